//! Stripe's error answers.

use std::sync::Arc;

use http::StatusCode;
use serde_json::{Value, json};

use super::{declines::Decline, row::Row};
use crate::fields::Text;

#[derive(Clone)]
pub(crate) struct Error {
    pub(super) status: StatusCode,
    /// Whether the endpoint had begun to execute, which is what makes Stripe save an answer.
    pub(super) executed: bool,
    kind: &'static str,
    code: Option<&'static str>,
    pub(super) message: Text,
    param: Option<Text>,
    failure: Option<Box<Failure>>,
}

/// A declined attempt to pay.
#[derive(Clone)]
pub(crate) struct Failure {
    pub(super) decline: &'static Decline,
    /// `None` if the customer failed 3-D Secure, since the bank was then never asked.
    pub(super) charge: Option<Text>,
    pub(super) intent: Option<Arc<dyn Row>>,
}

impl Error {
    /// A request that fails validation. Its idempotency key stays free.
    pub(super) fn invalid(message: impl Into<Text>) -> Self {
        Self {
            status: StatusCode::BAD_REQUEST,
            executed: false,
            kind: "invalid_request_error",
            code: None,
            message: message.into(),
            param: None,
            failure: None,
        }
    }

    /// A well-formed request that cannot be carried out.
    pub(super) fn refused(message: impl Into<Text>) -> Self {
        Self { executed: true, ..Self::invalid(message) }
    }

    pub(super) fn missing_param(name: &str) -> Self {
        Self::invalid(format!("Missing required param: {name}."))
            .code("parameter_missing")
            .param(name)
    }

    pub(super) fn no_such(noun: &str, id: &str) -> Self {
        Self::refused(format!("No such {noun}: '{id}'"))
            .code("resource_missing")
            .status(StatusCode::NOT_FOUND)
    }

    pub(super) fn idempotency(message: impl Into<Text>) -> Self {
        Self { kind: "idempotency_error", ..Self::invalid(message) }
    }

    pub(super) fn rate_limited() -> Self {
        Self::invalid("Too many requests hit the API too quickly.")
            .code("rate_limit")
            .status(StatusCode::TOO_MANY_REQUESTS)
    }

    pub(super) fn unavailable() -> Self {
        let error = Self::invalid("The service is temporarily unavailable.");
        Self { kind: "api_error", ..error.status(StatusCode::SERVICE_UNAVAILABLE) }
    }

    pub(super) fn timed_out() -> Self {
        Self::invalid("The request timed out.").status(StatusCode::REQUEST_TIMEOUT)
    }

    pub(super) fn internal() -> Self {
        let error = Self::refused("An unknown error occurred.");
        Self { kind: "api_error", ..error.status(StatusCode::INTERNAL_SERVER_ERROR) }
    }

    pub(super) fn declined(failure: Failure) -> Self {
        let error = Self::refused(failure.decline.message)
            .code(failure.decline.code)
            .status(StatusCode::PAYMENT_REQUIRED);
        Self { kind: "card_error", failure: Some(Box::new(failure)), ..error }
    }

    pub(super) fn status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    pub(super) fn code(self, code: &'static str) -> Self {
        Self { code: Some(code), ..self }
    }

    pub(super) fn param(self, param: &str) -> Self {
        Self { param: Some(param.into()), ..self }
    }

    /// The intent, or else the charge, that a decline left behind.
    pub(super) fn object_id(&self) -> Option<&Text> {
        let failure = self.failure.as_ref()?;
        failure.intent.as_ref().map(|intent| intent.id()).or(failure.charge.as_ref())
    }

    /// The value of `Stripe-Should-Retry`, where Stripe has an opinion.
    pub(super) fn should_retry(&self) -> Option<bool> {
        match self.status {
            StatusCode::CONFLICT | StatusCode::SERVICE_UNAVAILABLE => Some(true),
            _ => self.executed.then_some(false),
        }
    }

    /// The object that goes under `error`.
    pub(super) fn render(&self) -> Value {
        let failure = self.failure.as_ref();
        let mut error = json!({
            "type": self.kind,
            "code": self.code,
            "message": self.message,
            "param": self.param,
            "charge": failure.map(|failure| &failure.charge),
            "decline_code": failure.map(|failure| failure.decline.reason),
            "payment_intent": failure.and_then(|failure| Some(failure.intent.as_ref()?.render())),
        });
        if let Some(fields) = error.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        error
    }
}
