//! The admin API's errors, and extractors that give them.

use aide::{
    OperationInput, OperationOutput,
    generate::GenContext,
    openapi::{self, Operation},
};
use axum::{
    Extension, Json,
    body::Bytes,
    extract::{
        DefaultBodyLimit, FromRequest, FromRequestParts, Query, Request, rejection::JsonRejection,
    },
    response::{IntoResponse, Response},
};
use http::{StatusCode, request::Parts};
use onceward_core::{Invalid, StoreError, TxResult, redact};
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::api::{Difference, ErrorBody, Problem, Seen};

const STORE_UNAVAILABLE: &str = "store_unavailable";
/// A plan has the old and the new policy of each of its keys. Any other body has axum's 2 MB.
const LARGEST_PLAN: usize = 32 << 20;

#[derive(Debug, Clone)]
pub(crate) struct ApiError {
    status: StatusCode,
    code: &'static str,
    pub message: String,
    field: Option<String>,
    changes: Vec<Difference>,
}

pub(super) type ApiResult<T> = Result<T, ApiError>;

impl ApiError {
    pub(super) fn new(status: StatusCode, code: &'static str, message: impl Into<String>) -> Self {
        // A secret that was pasted into the wrong field would be quoted back.
        Self { status, code, message: redact(&message.into()), field: None, changes: Vec::new() }
    }

    /// Names the part of the request that is at fault.
    pub(super) fn at(self, field: &str) -> Self {
        Self { field: Some(redact(field)), ..self }
    }

    /// Says what it was about, among several things.
    pub(super) fn within(self, what: &str) -> Self {
        Self { message: redact(&format!("{what}: {}", self.message)), ..self }
    }

    /// In the parser's own words, without the web framework's preface or a place in the text.
    fn unparsed(rejection: &dyn std::error::Error) -> Self {
        let whole = rejection.source().map_or_else(|| rejection.to_string(), ToString::to_string);
        let message = whole.rsplit_once(" at line 1 column ").map_or(&*whole, |(text, _)| text);
        match message.split_once(": ").filter(|(path, _)| !path.contains(' ')) {
            Some((path, _)) => Self::invalid(message).at(path),
            None => Self::invalid(message),
        }
    }

    /// A mistake's own words may quote a secret that was put in the wrong field.
    pub(super) fn for_the_record(&self) -> String {
        match self.status {
            StatusCode::CONFLICT | StatusCode::FORBIDDEN => self.message.clone(),
            _ => self.code.replace('_', " "),
        }
    }

    pub(super) fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid_request", message)
    }

    pub(super) fn not_found(message: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", message)
    }

    /// `command` is the one that manages such things.
    pub(super) fn no_such(noun: &str, name: &str, command: &str) -> Self {
        Self::not_found(format!(
            "there is no {noun} `{name}`; `onceward {command} list` shows them"
        ))
    }

    pub(super) fn conflict(message: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, "conflict", message)
    }

    pub(super) fn is_the_stores(&self) -> bool {
        self.code == STORE_UNAVAILABLE
    }

    /// Lets the store's own errors out, so that they roll their transaction back.
    pub(super) fn split<T>(result: ApiResult<T>) -> TxResult<ApiResult<T>> {
        match result {
            Err(error) if error.is_the_stores() => Err(StoreError::Passing(error.message)),
            other => Ok(other),
        }
    }
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, STORE_UNAVAILABLE, error.to_string())
    }
}

impl From<Invalid> for ApiError {
    fn from(invalid: Invalid) -> Self {
        Self::invalid(invalid.0)
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (self.status, Extension(self.clone()), Json(ErrorBody { error: self.into() }))
            .into_response()
    }
}

impl From<ApiError> for Problem {
    fn from(error: ApiError) -> Self {
        Self {
            code: error.code.to_owned(),
            message: error.message,
            field: error.field,
            changes: error.changes,
        }
    }
}

/// Refuses a change whose sender saw other values than `current` has.
pub(super) fn check_seen(
    what: &str,
    seen: Option<&Seen>,
    current: &impl Serialize,
) -> ApiResult<()> {
    let Some(seen) = seen else { return Ok(()) };
    let current = json!(current);
    let present = seen.keys().map(|name| match current.get(name) {
        Some(value) => Ok((name.clone(), value.clone())),
        None => {
            Err(ApiError::invalid(format!("`seen` has `{name}`, and {what} has no such field")))
        }
    });
    let changes = Difference::between(&json!(seen), &present.collect::<ApiResult<Value>>()?);
    if changes.is_empty() {
        return Ok(());
    }
    let listed: Vec<String> = changes.iter().map(ToString::to_string).collect();
    let message = format!(
        "{what} has changed since it was read, so nothing was saved: {}",
        listed.join("; ")
    );
    Err(ApiError { changes, ..ApiError::new(StatusCode::CONFLICT, "stale", message) })
}

pub(super) struct Created<T>(pub T);

impl<T: Serialize> IntoResponse for Created<T> {
    fn into_response(self) -> Response {
        (StatusCode::CREATED, Json(self.0)).into_response()
    }
}

/// Within its limit of size, and without a byte-order mark.
pub(super) async fn read_body(mut request: Request) -> ApiResult<Bytes> {
    if request.uri().path() == "/apply" {
        DefaultBodyLimit::max(LARGEST_PLAN).apply(&mut request);
    }
    let body = Bytes::from_request(request, &()).await;
    let body =
        body.map_err(|why| ApiError::new(why.status(), "invalid_request", why.body_text()))?;
    Ok(body.slice_ref(body.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&body)))
}

/// A JSON body, whatever its content type. No body at all reads as `{}`.
pub(super) struct Input<T>(pub T);

pub(super) struct Filter<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Input<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> ApiResult<Self> {
        let body = read_body(request).await?;
        let parsed = Json::from_bytes(if body.is_empty() { b"{}" } else { &body });
        parsed.map(|Json(input)| Self(input)).map_err(|why| match why {
            JsonRejection::JsonDataError(why) => ApiError::unparsed(&why),
            other => ApiError::invalid(other.body_text()),
        })
    }
}

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Filter<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> ApiResult<Self> {
        let parsed = Query::try_from_uri(&parts.uri);
        parsed.map(|Query(filter)| Self(filter)).map_err(|why| ApiError::unparsed(&why))
    }
}

/// What an answer's type adds to the OpenAPI document, by status.
pub(super) type Responses = Vec<(Option<openapi::StatusCode>, openapi::Response)>;

impl OperationOutput for ApiError {
    type Inner = ErrorBody;

    fn operation_response(
        context: &mut GenContext,
        to: &mut Operation,
    ) -> Option<openapi::Response> {
        let description = "An error, with its cause and its cure".into();
        Some(openapi::Response {
            description,
            ..Json::<ErrorBody>::operation_response(context, to)?
        })
    }
}

impl<T: JsonSchema> OperationOutput for Created<T> {
    type Inner = T;

    fn operation_response(
        context: &mut GenContext,
        to: &mut Operation,
    ) -> Option<openapi::Response> {
        Json::<T>::operation_response(context, to)
    }

    fn inferred_responses(context: &mut GenContext, to: &mut Operation) -> Responses {
        let created = Some(openapi::StatusCode::Code(201));
        Vec::from_iter(Self::operation_response(context, to).map(|response| (created, response)))
    }
}

impl<T: JsonSchema> OperationInput for Input<T> {
    fn operation_input(context: &mut GenContext, to: &mut Operation) {
        Json::<T>::operation_input(context, to);
        if let Some(body) = to.request_body.as_mut().and_then(|body| body.as_item_mut()) {
            body.required = false;
        }
    }
}

impl<T: JsonSchema> OperationInput for Filter<T> {
    fn operation_input(context: &mut GenContext, to: &mut Operation) {
        Query::<T>::operation_input(context, to);
    }
}
