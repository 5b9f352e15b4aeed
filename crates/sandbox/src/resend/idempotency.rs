//! The answers that Resend saves under an `Idempotency-Key`. No header marks a replay.

use std::collections::HashMap;

use http::StatusCode;
use tokio::time::Instant;

use super::replies::error;
use crate::{
    exchange::Request,
    fields::Text,
    journal::Handling,
    messaging::{Reply, Visit},
    world::World,
};

const MOST_KEY_CHARACTERS: usize = 256;
const RETENTION_MS: i64 = 24 * 60 * 60 * 1000;

/// By account and idempotency key.
pub(super) type Keys = HashMap<(Text, String), Saved>;

pub(super) struct Saved {
    body: blake3::Hash,
    time_ms: i64,
    in_flight_until: Instant,
    reply: Reply,
}

/// Runs `send`, unless the request's key has already succeeded.
pub(super) fn once(
    world: &mut World,
    keys: &mut Keys,
    visit: &Visit,
    request: &Request,
    send: impl FnOnce(&mut World) -> Result<Reply, Reply>,
) -> Result<Reply, Reply> {
    let Some(key) = request.header("idempotency-key").filter(|_| world.settings().idempotency)
    else {
        return send(world);
    };
    if key.chars().count() > MOST_KEY_CHARACTERS {
        let message = "The key must have 1 to 256 characters.";
        return Err(error(StatusCode::BAD_REQUEST, "invalid_idempotency_key", message));
    }
    let key = (visit.account.clone(), key.into_owned());
    let body = blake3::hash(request.body.as_deref().unwrap_or_default());
    let conflict = |name, message| Err(error(StatusCode::CONFLICT, name, message));
    match keys.get(&key).filter(|saved| visit.time_ms - saved.time_ms < RETENTION_MS) {
        Some(saved) if saved.body != body => {
            conflict("invalid_idempotent_request", "This key was used with another payload.")
        }
        Some(saved) if Instant::now() < saved.in_flight_until => {
            conflict("concurrent_idempotent_requests", "This key's first request is in progress.")
        }
        Some(saved) => Ok(Reply { handling: Handling::Replayed, ..saved.reply.clone() }),
        None => {
            let reply = send(world)?;
            let saved = Saved {
                body,
                time_ms: visit.time_ms,
                in_flight_until: visit.due,
                reply: reply.clone(),
            };
            keys.insert(key, saved);
            Ok(reply)
        }
    }
}
