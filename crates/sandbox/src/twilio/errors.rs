//! Twilio's error answers.

use http::StatusCode;
use serde_json::json;

use crate::{form::Form, messaging::Reply};

pub(super) fn required<'a>(form: &'a Form, name: &str, code: u32) -> Result<&'a str, Reply> {
    form.get(name).ok_or_else(|| invalid(code, &format!("The '{name}' parameter is required.")))
}

pub(super) fn failure(status: StatusCode) -> Reply {
    let code = 20_000 + u32::from(status.as_u16());
    error(status, code, status.canonical_reason().unwrap_or_default())
}

pub(super) fn unauthorised() -> Reply {
    let message = "Authenticate. In the sandbox, an account's token is its SID's digits backwards.";
    error(StatusCode::UNAUTHORIZED, 20003, message)
}

pub(super) fn not_found() -> Reply {
    error(StatusCode::NOT_FOUND, 20404, "The requested resource was not found.")
}

pub(super) fn invalid(code: u32, message: &str) -> Reply {
    error(StatusCode::BAD_REQUEST, code, message)
}

pub(super) fn error(status: StatusCode, code: u32, message: &str) -> Reply {
    let more_info = format!("https://www.twilio.com/docs/errors/{code}");
    let body = json!({"code": code, "message": message, "more_info": more_info, "status": status.as_u16()});
    Reply::rejected(status, body)
}
