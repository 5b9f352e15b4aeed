//! One request's road: authenticate, look up its key, draw a fault, execute, save, record.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderValue, Method, Response, StatusCode};
use serde_json::json;
use tokio::time::Instant;

use super::{
    API_VERSION, Space,
    auth::{Caller, authenticate},
    body::Outcome,
    call::{Call, Origin},
    error::Error,
    idempotency::Saved,
    new_id,
    params::{self, Params},
    routes::{self, Matched},
};
use crate::{
    FaultKind, Handling, Movement, RequestRecord, Text,
    exchange::{Delivery, Request, json_response},
    faults::Target,
    world::{Shared, World},
};

/// What became of a request.
struct Served {
    /// `None` if the request was lost.
    outcome: Option<Outcome>,
    handling: Handling,
    fault: Option<FaultKind>,
    object_id: Option<Text>,
    /// The request that executed under the key, if it was not this one.
    original_request: Option<Text>,
    due: Instant,
}

impl Served {
    fn set(&mut self, handling: Handling, outcome: Outcome) {
        self.handling = handling;
        self.object_id = match &outcome {
            Ok(body) => body.object_id().cloned(),
            Err(error) => error.object_id().cloned(),
        };
        self.outcome = Some(outcome);
    }
}

/// A request that is understood and has a known caller.
struct Visit<'a> {
    caller: &'a Caller,
    params: &'a Params,
    matched: Matched<'a>,
    path: &'a Text,
    origin: &'a Origin,
}

pub(crate) fn handle(world: &Shared, request: &Request) -> Delivery {
    let method = &request.head.method;
    let path: Text = request.path().into();
    let key: Option<Text> = request.header("idempotency-key").map(Text::from);
    let caller = authenticate(request);
    let params = params::parse(request);
    let request_id = new_id("req");

    let mut world = world.lock();
    let origin = Origin { time_ms: world.now_ms(), request_id, key };
    let mut served = Served {
        outcome: None,
        handling: Handling::Rejected,
        fault: None,
        object_id: None,
        original_request: None,
        due: Instant::now() + Duration::from_millis(world.settings().latency_ms.into()),
    };
    let visit = caller.as_ref().map_err(Error::clone).and_then(|caller| {
        let params = params.as_ref().map_err(Error::clone)?;
        Ok(Visit {
            caller,
            params,
            matched: routes::find(method, &path)?,
            path: &path,
            origin: &origin,
        })
    });
    match visit {
        Ok(visit) => serve(&mut world, method, &visit, &mut served),
        Err(error) => served.set(Handling::Rejected, Err(error)),
    }
    if !method.is_safe() {
        world.journal.requests.push(RequestRecord {
            time_ms: origin.time_ms,
            request_id: origin.request_id.clone(),
            account: caller.ok().map(|caller| caller.account),
            method: method.as_str().into(),
            path,
            idempotency_key: origin.key.clone(),
            params: params.map(|params| params.masked()).unwrap_or_default(),
            fault: served.fault,
            status: served.outcome.as_ref().map(|outcome| status(outcome).as_u16()),
            handling: served.handling,
            object_id: served.object_id.clone(),
        });
    }
    drop(world);
    Delivery { response: respond(request, &origin, &served), due: served.due }
}

fn serve(world: &mut World, method: &Method, visit: &Visit, served: &mut Served) {
    let Visit { caller, params, matched, path, origin } = visit;
    let key =
        origin.key.as_ref().filter(|_| method == Method::POST && world.settings().idempotency);
    let space = world.stripe.spaces.entry((*caller).clone()).or_default();
    let earlier =
        key.map_or(Ok(None), |key| space.keys.find(key, path, params.digest(), origin.time_ms));
    let target = match earlier {
        _ if method.is_safe() => Target::Read,
        Ok(None) if matched.pays_by_card(params) => Target::CardPayment,
        Ok(None) => Target::Write,
        Ok(Some(_)) | Err(_) => Target::Answered,
    };
    if let Some(fault) = world.faults.next(target, path) {
        served.fault = Some(fault.kind);
        served.due += Duration::from_millis(fault.ms.into());
    }
    match (served.fault, earlier) {
        (Some(FaultKind::LoseRequest), _) => return,
        (Some(FaultKind::RateLimited), _) => {
            return served.set(Handling::Rejected, Err(Error::rate_limited()));
        }
        (Some(FaultKind::Unavailable), _) => {
            return served.set(Handling::Rejected, Err(Error::unavailable()));
        }
        (Some(FaultKind::FailRead), _) => {
            return served.set(Handling::Rejected, Err(Error::internal()));
        }
        (_, Err(error)) => served.set(Handling::Rejected, Err(error)),
        (_, Ok(Some(saved))) => {
            served.set(Handling::Replayed, saved.outcome.clone());
            served.original_request = Some(saved.request_id.clone());
        }
        (_, Ok(None)) => world.journal.movements.extend(execute(space, visit, key, served)),
    }
    if served.fault == Some(FaultKind::UnavailableAfterCommit) {
        served.outcome = Some(Err(Error::unavailable()));
    }
}

fn execute(
    space: &mut Space,
    visit: &Visit,
    key: Option<&Text>,
    served: &mut Served,
) -> Option<Movement> {
    let mut call = Call {
        books: &mut space.books,
        account: &visit.caller.account,
        origin: visit.origin,
        path: visit.path,
        id: visit.matched.id,
        params: visit.params,
        fault: served.fault,
        movement: None,
    };
    let outcome = visit.matched.run(&mut call);
    let executed = outcome.as_ref().err().is_none_or(|error| error.executed);
    served.set(if executed { Handling::Executed } else { Handling::Rejected }, outcome);
    if served.fault == Some(FaultKind::ErrorAfterCommit) {
        served.outcome = Some(Err(Error::internal()));
    }
    if let (true, Some(key), Some(outcome)) = (executed, key, &served.outcome) {
        let saved = Saved {
            path: visit.path.clone(),
            params: visit.params.digest(),
            request_id: visit.origin.request_id.clone(),
            time_ms: visit.origin.time_ms,
            in_flight_until: served.due,
            outcome: outcome.clone(),
        };
        space.keys.save(key.clone(), saved);
    }
    call.movement
}

fn status(outcome: &Outcome) -> StatusCode {
    outcome.as_ref().map_or_else(|error| error.status, |_| StatusCode::OK)
}

fn respond(request: &Request, origin: &Origin, served: &Served) -> Option<Response<Bytes>> {
    let outcome =
        served.outcome.as_ref().filter(|_| served.fault != Some(FaultKind::LoseAnswer))?;
    let (body, should_retry) = match outcome {
        Ok(body) => (body.render(), (!request.head.method.is_safe()).then_some(false)),
        Err(error) => (json!({"error": error.render()}), error.should_retry()),
    };
    // A 503 comes from in front of the idempotency layer, and so knows nothing of it.
    let behind_gateway = served.fault != Some(FaultKind::UnavailableAfterCommit);
    let first_request = served.original_request.as_ref().unwrap_or(&origin.request_id);
    let under_key = behind_gateway && origin.key.is_some() && served.handling != Handling::Rejected;
    let version = request.header("stripe-version");
    let headers = [
        ("request-id", Some(&*origin.request_id)),
        ("stripe-version", Some(version.as_deref().unwrap_or(API_VERSION))),
        ("idempotency-key", origin.key.as_deref()),
        ("original-request", under_key.then_some(&**first_request)),
        (
            "idempotent-replayed",
            (under_key && served.handling == Handling::Replayed).then_some("true"),
        ),
        ("stripe-should-retry", should_retry.map(|retry| if retry { "true" } else { "false" })),
        (
            "stripe-rate-limited-reason",
            (served.fault == Some(FaultKind::RateLimited)).then_some("global-rate"),
        ),
    ];
    let mut response = json_response(status(outcome), format!("{body:#}\n"));
    for (name, value) in headers {
        if let Some(Ok(value)) = value.map(HeaderValue::from_str) {
            response.headers_mut().insert(name, value);
        }
    }
    Some(response)
}
