//! The answers that Stripe saves under an `Idempotency-Key`.

use std::collections::HashMap;

use http::StatusCode;
use tokio::time::Instant;

use super::{body::Outcome, error::Error};
use crate::fields::Text;

const MAX_KEY_CHARACTERS: usize = 255;
const RETENTION_MS: i64 = 24 * 60 * 60 * 1000;

pub(super) struct Saved {
    pub(super) path: Text,
    pub(super) params: blake3::Hash,
    pub(super) request_id: Text,
    pub(super) time_ms: i64,
    /// When the first answer leaves. A deadline frees the key even if the caller hangs up.
    pub(super) in_flight_until: Instant,
    pub(super) outcome: Outcome,
}

#[derive(Default)]
pub(super) struct Keys(HashMap<Text, Box<Saved>>);

impl Keys {
    /// The answer to replay, or `None` if the request is to execute.
    pub(super) fn find(
        &self,
        key: &str,
        path: &str,
        params: blake3::Hash,
        now_ms: i64,
    ) -> Result<Option<&Saved>, Error> {
        if key.chars().count() > MAX_KEY_CHARACTERS {
            return Err(Error::idempotency(format!(
                "An idempotency key can be at most {MAX_KEY_CHARACTERS} characters long."
            )));
        }
        let Some(saved) = self.0.get(key).filter(|saved| now_ms - saved.time_ms < RETENTION_MS)
        else {
            return Ok(None);
        };
        if Instant::now() < saved.in_flight_until {
            let message = format!(
                "Another request with the idempotency key '{key}' is in progress. Try again later."
            );
            return Err(Error::idempotency(message)
                .status(StatusCode::CONFLICT)
                .code("idempotency_key_in_use"));
        }
        if *saved.path != *path {
            return Err(Error::idempotency(format!(
                "Keys for idempotent requests can only be used for the same endpoint they were first used for ('{path}' vs '{}'). Use a key other than '{key}' for a different request.",
                saved.path
            )));
        }
        if saved.params != params {
            return Err(Error::idempotency(format!(
                "Keys for idempotent requests can only be used with the same parameters they were first used with. Use a key other than '{key}' for a different request."
            )));
        }
        Ok(Some(saved))
    }

    pub(super) fn save(&mut self, key: Text, saved: Saved) {
        self.0.insert(key, Box::new(saved));
    }
}
