//! One request's road: authenticate, look up its key, draw a fault, execute, save, record.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderValue, Method, Response, StatusCode};
use serde_json::json;
use tokio::time::Instant;

use super::{
    auth::{Caller, authenticate},
    body::Outcome,
    call::Call,
    endpoints::events,
    error::Error,
    idempotency::Saved,
    ids::new_id,
    origin::Origin,
    params::{self, Params},
    routes::{self, Matched},
    spaces::{Space, Stripe},
    version::API_VERSION,
};
use crate::{
    exchange::{Delivery, Request, json_response},
    faults::{FaultKind, Target},
    fields::Text,
    journal::{Handling, Movement, RequestRecord},
    world::{Locked, World},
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
    /// An answer from in front of the idempotency layer, which knows nothing of the key.
    fn gateway_error(&self) -> Option<Error> {
        match self.fault? {
            FaultKind::UnavailableAfterCommit => Some(Error::unavailable()),
            FaultKind::TimeoutAfterCommit => Some(Error::timed_out()),
            _ => None,
        }
    }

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
    request_id: &'a Text,
    version: &'a str,
    host: &'a str,
}

pub(crate) fn handle(
    world: &Locked<World>,
    stripe: &Locked<Stripe>,
    request: &Request,
) -> Delivery {
    let method = &request.head.method;
    let path: Text = request.path().into();
    let key: Option<Text> = request.header("idempotency-key").map(Text::from);
    let caller = authenticate(request);
    let params = params::parse(request);
    let request_id = new_id("req");
    let version = request.header("stripe-version").unwrap_or(API_VERSION.into());
    let host = request.header("host").unwrap_or_default();

    let mut world = world.lock();
    let origin = Origin { time_ms: world.now_ms(), request_id: Some(request_id.clone()), key };
    let params = params.map(|params| match world.settings().event_delay_seconds {
        delay @ 1.. if &*path == "/v1/events" => {
            events::until(params, origin.seconds() - i64::from(delay))
        }
        _ => params,
    });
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
            request_id: &request_id,
            version: &version,
            host: &host,
        })
    });
    match visit {
        Ok(visit) => serve(&mut world, &mut stripe.lock(), method, &visit, &mut served),
        Err(error) => served.set(Handling::Rejected, Err(error)),
    }
    if !method.is_safe() {
        world.journal.requests.push(RequestRecord {
            time_ms: origin.time_ms,
            request_id,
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
    Delivery { response: respond(method, &version, &origin, &served), due: served.due }
}

fn serve(
    world: &mut World,
    stripe: &mut Stripe,
    method: &Method,
    visit: &Visit,
    served: &mut Served,
) {
    let Visit { caller, params, matched, path, origin, .. } = visit;
    let key =
        origin.key.as_ref().filter(|_| method == Method::POST && world.settings().idempotency);
    let space = stripe.spaces.entry((*caller).clone()).or_default();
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
    if let Some(error) = served.gateway_error() {
        served.outcome = Some(Err(error));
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
        version: visit.version,
        host: visit.host,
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
            request_id: visit.request_id.clone(),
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

fn respond(
    method: &Method,
    version: &str,
    origin: &Origin,
    served: &Served,
) -> Option<Response<Bytes>> {
    let outcome =
        served.outcome.as_ref().filter(|_| served.fault != Some(FaultKind::LoseAnswer))?;
    let (body, should_retry) = match outcome {
        Ok(body) => (body.render(), (!method.is_safe()).then_some(false)),
        Err(error) => (json!({"error": error.render()}), error.should_retry()),
    };
    let behind_gateway = served.gateway_error().is_none();
    let first_request = served.original_request.as_ref().or(origin.request_id.as_ref());
    let under_key = behind_gateway && origin.key.is_some() && served.handling != Handling::Rejected;
    let headers = [
        ("request-id", origin.request_id.as_deref()),
        ("stripe-version", Some(version)),
        ("idempotency-key", origin.key.as_deref()),
        ("original-request", first_request.filter(|_| under_key).map(Text::as_ref)),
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
