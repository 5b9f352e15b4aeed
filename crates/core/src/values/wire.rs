//! Requests and answers as plain data.

use std::{fmt, sync::Arc};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::values::Digest;

/// Names are in lower case. Copies share the list until one of them changes.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Headers(Arc<Vec<(String, String)>>);

/// A request without its credential.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    pub method: String,
    /// The path and query, as the vendor is to see them.
    pub target: String,
    pub headers: Headers,
    /// Empty if there is a `large_body`.
    pub body: Bytes,
    pub large_body: Option<LargeBody>,
}

/// A body that stays on disk with its call, and is not stored. Only a repeat with an equal body can
/// resend it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct LargeBody {
    pub digest: Digest,
    pub length: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    pub status: u16,
    pub headers: Headers,
    pub body: Bytes,
}

impl FromIterator<(String, String)> for Headers {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(pairs: I) -> Self {
        Self(Arc::new(pairs.into_iter().collect()))
    }
}

impl Headers {
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.iter().filter(move |(own, _)| *own == name).map(|(_, value)| value)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    pub fn retain(&mut self, is_kept: impl Fn(&str) -> bool) {
        if !self.iter().all(|(name, _)| is_kept(name)) {
            Arc::make_mut(&mut self.0).retain(|(name, _)| is_kept(name));
        }
    }

    pub fn remove(&mut self, name: &str) {
        self.retain(|own| own != name);
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.remove(name);
        Arc::make_mut(&mut self.0).push((name.to_owned(), value.into()));
    }
}

impl Request {
    /// With no headers and no body.
    pub fn new(method: &str, target: impl Into<String>) -> Self {
        let (method, target) = (method.to_owned(), target.into());
        Self { method, target, headers: Headers::default(), body: Bytes::new(), large_body: None }
    }

    pub fn path(&self) -> &str {
        self.target.split_once('?').map_or(&self.target, |(path, _)| path)
    }

    pub fn query(&self) -> &str {
        self.target.split_once('?').map_or("", |(_, query)| query)
    }
}

/// Leaves out the query and the body, which may hold a card number.
impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, crate::redact(self.path()))
    }
}

impl Answer {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn setting_a_header_replaces_every_one_of_its_name() {
        let pairs = [("a", "1"), ("b", "2"), ("a", "3")];
        let mut headers =
            Headers::from_iter(pairs.map(|(name, value)| (name.into(), value.into())));
        assert_eq!(Vec::from_iter(headers.all("a")), ["1", "3"]);
        headers.set("a", "4");
        assert_eq!(["a", "b", "c"].map(|name| headers.get(name)), [Some("4"), Some("2"), None]);
    }

    #[test]
    fn a_request_prints_without_its_query() {
        let request = Request::new("GET", "/v1/tokens?card=4242?");
        assert_eq!((request.path(), request.query()), ("/v1/tokens", "card=4242?"));
        assert_eq!(format!("{request:?}"), "GET /v1/tokens");
    }

    #[test]
    fn only_a_2xx_is_a_success() {
        let answer = |status| Answer { status, headers: Headers::default(), body: Bytes::new() };
        let successes = [199, 200, 299, 300].map(|status| answer(status).is_success());
        assert_eq!(successes, [false, true, true, false]);
    }
}
