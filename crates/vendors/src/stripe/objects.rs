//! Reading Stripe's objects.

use onceward_core::{Currency, Headers, Money, Request, Span, Time};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::currency::money;
pub(super) use crate::route::{json, text};

/// Marks a namespace that came from the `Stripe-Context` header.
pub(super) const CONTEXT: &str = "context ";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_');

pub(super) fn number(object: &Value, name: &str) -> u64 {
    object.get(name).and_then(Value::as_u64).unwrap_or(0)
}

pub(super) fn created(object: &Value) -> Time {
    Time::EPOCH + Span::seconds(u32::try_from(number(object, "created")).unwrap_or(0).into())
}

/// Of an object, or of a reference to one.
pub(super) fn id_of(value: &Value) -> Option<&str> {
    value.as_str().or_else(|| text(value, "id"))
}

pub(super) fn currency_of(object: &Value) -> Option<Currency> {
    text(object, "currency")?.parse().ok()
}

/// Its size, since a credit is below zero.
pub(super) fn money_in(object: &Value, name: &str) -> Option<Money> {
    Some(money(object.get(name)?.as_i64()?.unsigned_abs(), currency_of(object)?))
}

pub(super) fn amount_of(object: &Value) -> Option<Money> {
    let in_v2 = || money_in(object.get("amount")?, "value");
    let in_grant = || money_in(object.pointer("/amount/monetary")?, "value");
    money_in(object, "amount").or_else(in_v2).or_else(in_grant)
}

pub(super) fn escape(text: &str) -> impl std::fmt::Display {
    utf8_percent_encode(text, ESCAPED)
}

pub(super) fn encode<'a>(pairs: impl IntoIterator<Item = (impl AsRef<str>, &'a str)>) -> String {
    let pair = |(name, value)| format!("{}={}", escape(AsRef::as_ref(&name)), escape(value));
    pairs.into_iter().map(pair).collect::<Vec<_>>().join("&")
}

pub(super) fn get(target: String, namespace: &str, api_version: Option<&str>) -> Request {
    let mut headers = Headers::default();
    match namespace.strip_prefix(CONTEXT) {
        Some(context) => headers.set("stripe-context", context),
        None if !namespace.is_empty() => headers.set("stripe-account", namespace),
        None => {}
    }
    if let Some(version) = api_version {
        headers.set("stripe-version", version);
    }
    Request { headers, ..Request::new("GET", target) }
}
