//! The stand-in for Resend.

mod emails;
mod idempotency;
mod replies;

use std::collections::HashMap;

use http::StatusCode;
use serde_json::{Value, json};

use self::replies::{error, failure, invalid, new_id, not_found, ok};
use crate::{
    exchange::{Delivery, Request},
    fields::{Fields, Text},
    journal::SentKind,
    messaging::{self, Arrival, Reply, Visit},
    world::{Locked, World},
};

#[derive(Default)]
pub(crate) struct Resend {
    keys: idempotency::Keys,
    /// Each broadcast's segment, by account and id.
    broadcasts: HashMap<(Text, String), String>,
}

pub(crate) fn serves(path: &str) -> bool {
    matches!(path.split('/').nth(1), Some("emails" | "broadcasts" | "domains"))
}

pub(crate) fn handle(
    world: &Locked<World>,
    resend: &Locked<Resend>,
    request: &Request,
) -> Delivery {
    let arrival = Arrival { account: authenticate(request), params: Fields::default(), failure };
    messaging::serve(world, request, arrival, |world, visit| {
        route(world, &mut resend.lock(), visit, request).unwrap_or_else(|refusal| refusal)
    })
}

fn route(
    world: &mut World,
    resend: &mut Resend,
    visit: &Visit,
    request: &Request,
) -> Result<Reply, Reply> {
    let body = request.body.as_deref().ok_or_else(|| failure(StatusCode::PAYLOAD_TOO_LARGE))?;
    let segments: Vec<&str> = request.path().split('/').skip(1).collect();
    match (request.head.method.as_str(), segments.as_slice()) {
        ("POST", ["emails"]) => {
            idempotency::once(world, &mut resend.keys, visit, request, |world| {
                emails::send(world, visit, body)
            })
        }
        ("POST", ["emails", "batch"]) => {
            let is_permissive =
                request.header("x-batch-validation").as_deref() == Some("permissive");
            idempotency::once(world, &mut resend.keys, visit, request, |world| {
                emails::batch(world, visit, body, is_permissive)
            })
        }
        ("GET", ["emails", id]) => emails::get(world, visit, id),
        ("POST", ["broadcasts"]) => create_broadcast(world, resend, visit, body),
        ("POST", ["broadcasts", id, "send"]) => send_broadcast(world, resend, visit, id),
        ("GET", ["domains"]) => Ok(ok(json!({"object": "list", "has_more": false, "data": []}))),
        _ => Err(not_found()),
    }
}

fn create_broadcast(
    world: &mut World,
    resend: &mut Resend,
    visit: &Visit,
    body: &[u8],
) -> Result<Reply, Reply> {
    let broadcast: Value = serde_json::from_slice(body).map_err(invalid)?;
    let segment = broadcast.get("segment_id").and_then(Value::as_str);
    let segment = segment.ok_or_else(|| invalid("Missing `segment_id` field."))?;
    let id = new_id();
    resend.broadcasts.insert((visit.account.clone(), id.clone()), segment.to_owned());
    if broadcast.get("send") == Some(&Value::Bool(true)) {
        send_broadcast(world, resend, visit, &id)?;
    }
    Ok(Reply::executed(StatusCode::CREATED, json!({"id": id})))
}

fn send_broadcast(
    world: &mut World,
    resend: &mut Resend,
    visit: &Visit,
    id: &str,
) -> Result<Reply, Reply> {
    let segment = resend.broadcasts.get(&(visit.account.clone(), id.to_owned()));
    let to = vec![segment.ok_or_else(not_found)?.clone()];
    world.journal.sends.push(visit.sent(SentKind::Broadcast, id, to, ""));
    Ok(ok(json!({"id": id})))
}

/// Every test key is a team of its own.
fn authenticate(request: &Request) -> Result<Text, Reply> {
    if request.header("user-agent").is_none() {
        return Err(error(StatusCode::FORBIDDEN, "1010", "A User-Agent header is required."));
    }
    match request.header("authorization") {
        Some(header) if header.starts_with("Bearer re_test_") => {
            Ok(format!("team_{:.16}", blake3::hash(header.as_bytes()).to_hex().as_str()).into())
        }
        Some(_) => {
            let message = "API key is invalid. The sandbox takes any that starts with re_test_.";
            Err(error(StatusCode::UNAUTHORIZED, "validation_error", message))
        }
        None => Err(error(StatusCode::UNAUTHORIZED, "missing_api_key", "Missing API key.")),
    }
}
