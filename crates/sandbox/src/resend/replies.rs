//! The parts of Resend's answers.

use http::StatusCode;
use serde_json::{Value, json};

use crate::messaging::Reply;

pub(super) fn new_id() -> String {
    let [a, b, c, d, e] = rand::random::<[u64; 5]>();
    format!("{:08x}-{:04x}-4{:03x}-8{:03x}-{:012x}", a >> 32, b >> 48, c >> 52, d >> 52, e >> 16)
}

pub(super) fn ok(body: Value) -> Reply {
    Reply::executed(StatusCode::OK, body)
}

pub(super) fn failure(status: StatusCode) -> Reply {
    let is_busy = status == StatusCode::TOO_MANY_REQUESTS;
    let name = if is_busy { "rate_limit_exceeded" } else { "application_error" };
    error(status, name, status.canonical_reason().unwrap_or_default())
}

pub(super) fn not_found() -> Reply {
    error(StatusCode::NOT_FOUND, "not_found", "The requested resource was not found.")
}

pub(super) fn invalid(problem: impl ToString) -> Reply {
    error(StatusCode::UNPROCESSABLE_ENTITY, "validation_error", &problem.to_string())
}

pub(super) fn error(status: StatusCode, name: &str, message: &str) -> Reply {
    Reply::rejected(
        status,
        json!({"statusCode": status.as_u16(), "name": name, "message": message}),
    )
}
