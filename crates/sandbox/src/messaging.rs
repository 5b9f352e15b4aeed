//! A request's road through Twilio or Resend: draw a fault, execute, record, answer.

use std::time::Duration;

use http::StatusCode;
use serde_json::Value;
use tokio::time::Instant;

use crate::{
    exchange::{Delivery, Request, json_response},
    faults::{FaultKind, Target},
    fields::{Fields, Text},
    journal::{Handling, RequestRecord, Sent, SentKind},
    world::{Locked, World},
};

/// What an endpoint answers.
#[derive(Clone)]
pub(crate) struct Reply {
    pub(crate) status: StatusCode,
    pub(crate) body: Value,
    pub(crate) handling: Handling,
}

impl Reply {
    pub(crate) fn executed(status: StatusCode, body: Value) -> Self {
        Self { status, body, handling: Handling::Executed }
    }

    pub(crate) fn rejected(status: StatusCode, body: Value) -> Self {
        Self { status, body, handling: Handling::Rejected }
    }
}

/// What a vendor has made of a request before the world is locked.
pub(crate) struct Arrival {
    pub(crate) account: Result<Text, Reply>,
    pub(crate) params: Fields,
    /// The vendor's own shape for a fault with this status.
    pub(crate) failure: fn(StatusCode) -> Reply,
}

/// An authenticated request that is about to execute.
pub(crate) struct Visit {
    pub(crate) account: Text,
    pub(crate) time_ms: i64,
    /// When its answer leaves.
    pub(crate) due: Instant,
    request_id: Text,
}

impl Visit {
    pub(crate) fn sent(&self, kind: SentKind, id: &str, to: Vec<String>, text: &str) -> Sent {
        Sent {
            time_ms: self.time_ms,
            request_id: self.request_id.clone(),
            account: self.account.clone(),
            kind,
            id: id.into(),
            from: None,
            to,
            text: text.to_owned(),
            price_micros: 0,
            attachment_bytes: 0,
        }
    }
}

pub(crate) fn random_hex() -> String {
    format!("{:032x}", rand::random::<u128>())
}

pub(crate) fn serve(
    world: &Locked<World>,
    request: &Request,
    arrival: Arrival,
    execute: impl FnOnce(&mut World, &Visit) -> Reply,
) -> Delivery {
    let Arrival { account, params, failure } = arrival;
    let is_read = request.head.method.is_safe();
    let request_id: Text = format!("RQ{}", random_hex()).into();
    let mut world = world.lock();
    let time_ms = world.now_ms();
    let target = if is_read { Target::Read } else { Target::Write };
    let fault = account.is_ok().then(|| world.faults.next(target, request.path())).flatten();
    let held_ms = u64::from(world.settings().latency_ms)
        + fault.as_ref().map_or(0, |fault| u64::from(fault.ms));
    let due = Instant::now() + Duration::from_millis(held_ms);
    let fault = fault.map(|fault| fault.kind);
    let reply = match (account.clone(), fault) {
        (Err(refusal), _) => Some(refusal),
        (_, Some(FaultKind::LoseRequest)) => None,
        (_, Some(FaultKind::RateLimited)) => Some(failure(StatusCode::TOO_MANY_REQUESTS)),
        (_, Some(FaultKind::Unavailable)) => Some(failure(StatusCode::SERVICE_UNAVAILABLE)),
        (_, Some(FaultKind::FailRead)) => Some(failure(StatusCode::INTERNAL_SERVER_ERROR)),
        (Ok(account), _) => {
            let visit = Visit { account, time_ms, due, request_id: request_id.clone() };
            Some(execute(&mut world, &visit))
        }
    };
    let handling = reply.as_ref().map_or(Handling::Rejected, |reply| reply.handling);
    let object_id = reply
        .as_ref()
        .and_then(|reply| reply.body.get("sid").or(reply.body.get("id"))?.as_str().map(Text::from));
    let reply = match fault {
        Some(FaultKind::ErrorAfterCommit) => Some(failure(StatusCode::INTERNAL_SERVER_ERROR)),
        Some(FaultKind::UnavailableAfterCommit) => Some(failure(StatusCode::SERVICE_UNAVAILABLE)),
        Some(FaultKind::TimeoutAfterCommit) => Some(failure(StatusCode::REQUEST_TIMEOUT)),
        _ => reply,
    };
    if !is_read {
        world.journal.requests.push(RequestRecord {
            time_ms,
            request_id,
            account: account.ok(),
            method: request.head.method.as_str().into(),
            path: request.path().into(),
            idempotency_key: request.header("idempotency-key").map(Text::from),
            params,
            fault,
            status: reply.as_ref().map(|reply| reply.status.as_u16()),
            handling,
            object_id,
        });
    }
    let reply = reply.filter(|_| fault != Some(FaultKind::LoseAnswer));
    Delivery {
        response: reply.map(|reply| json_response(reply.status, reply.body.to_string())),
        due,
    }
}
