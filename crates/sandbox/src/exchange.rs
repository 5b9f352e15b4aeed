//! What the server hands to a vendor, and what it gets back.

use bytes::Bytes;
use http::{HeaderValue, Response, StatusCode, header::CONTENT_TYPE};
use tokio::time::Instant;

pub(crate) const MAX_BODY_BYTES: usize = 2 << 20;

pub(crate) fn body_limit(path: &str) -> usize {
    match path {
        // An attachment written as a list of numbers takes five bytes for each of its own.
        "/emails" => 256 << 20,
        "/emails/batch" | "/v1/files" => 64 << 20,
        _ => MAX_BODY_BYTES,
    }
}

pub(crate) struct Request {
    pub(crate) head: http::request::Parts,
    /// `None` if it is larger than its [`body_limit`].
    pub(crate) body: Option<Bytes>,
}

impl Request {
    pub(crate) fn path(&self) -> &str {
        self.head.uri.path()
    }

    pub(crate) fn header(&self, name: &str) -> Option<std::borrow::Cow<'_, str>> {
        let value = self.head.headers.get(name).filter(|value| !value.is_empty())?;
        Some(String::from_utf8_lossy(value.as_bytes()))
    }
}

pub(crate) struct Delivery {
    /// `None` closes the connection instead.
    pub(crate) response: Option<Response<Bytes>>,
    pub(crate) due: Instant,
}

pub(crate) fn json_response(status: StatusCode, body: impl Into<Bytes>) -> Response<Bytes> {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}
