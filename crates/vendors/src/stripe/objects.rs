//! Reading Stripe's objects.

use onceward_core::{Answer, Headers, Money, Payment, Request, Standing};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::{currency::money, params::root};
use crate::Reader;

/// Marks a namespace that came from the `Stripe-Context` header.
pub(super) const CONTEXT: &str = "context ";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_');

pub(super) struct Read {
    pub object: Value,
    /// As the payment's own request would have been answered.
    pub answer: Answer,
}

pub(super) fn json(answer: &Answer) -> Value {
    serde_json::from_slice(&answer.body).unwrap_or_default()
}

pub(super) fn text<'a>(object: &'a Value, name: &str) -> Option<&'a str> {
    object.get(name)?.as_str()
}

pub(super) fn number(object: &Value, name: &str) -> u64 {
    object.get(name).and_then(Value::as_u64).unwrap_or(0)
}

/// Of an object, or of a reference to one.
pub(super) fn id_of(value: &Value) -> Option<&str> {
    value.as_str().or_else(|| text(value, "id"))
}

pub(super) fn amount_of(object: &Value) -> Option<Money> {
    Some(money(object.get("amount")?.as_u64()?, text(object, "currency")?.parse().ok()?))
}

pub(super) fn escape(text: &str) -> impl std::fmt::Display {
    utf8_percent_encode(text, ESCAPED)
}

pub(super) fn path(collection: &str, id: &str) -> String {
    format!("/v1/{collection}/{}", escape(id))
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

/// `charges` for `charges.create`.
pub(super) fn collection(payment: &Payment) -> &str {
    payment.operation.split('.').next().unwrap_or_default()
}

/// Reads an object of the payment's kind, with the expansions that the payment asked for.
pub(super) async fn read(payment: &Payment, id: &str, from: &dyn Reader) -> Option<Read> {
    let fields = payment.movement.content.iter().flat_map(|content| &content.fields);
    let mut expand: Vec<&str> = fields
        .filter(|field| root(&field.name) == "expand")
        .map(|field| field.value.as_str())
        .collect();
    // An intent stays `succeeded` after a refund. Only its charge shows that.
    let adds_charge = collection(payment) == "payment_intents"
        && !expand.iter().any(|asked| asked.starts_with("latest_charge"));
    expand.extend(adds_charge.then_some("latest_charge"));
    let query: Vec<String> =
        expand.iter().map(|name| format!("expand[]={}", escape(name))).collect();
    let mark = if query.is_empty() { "" } else { "?" };
    let target = format!("{}{mark}{}", path(collection(payment), id), query.join("&"));
    let request = get(target, &payment.namespace, payment.api_version.as_deref());
    let mut answer = from.read(request).await.filter(Answer::is_success)?;
    let object = json(&answer);
    text(&object, "id").filter(|own| *own == id)?;
    let mut as_asked = object.clone();
    if let Some(charge) = as_asked.get_mut("latest_charge").filter(|_| adds_charge) {
        *charge = id_of(charge).into();
        answer.body = format!("{as_asked:#}").into();
    }
    Some(Read { object, answer })
}

pub(super) fn standing(object: &Value) -> Standing {
    let is_set = |name| object.get(name) == Some(&Value::Bool(true));
    let charge = object.get("latest_charge").filter(|charge| charge.is_object());
    match (text(object, "object"), text(object, "status")) {
        (Some("payment_intent"), Some("canceled")) if number(object, "amount_received") == 0 => {
            Standing::Cancelled
        }
        (Some("payment_intent"), Some("requires_capture")) => Standing::Authorised,
        (Some("payment_intent"), Some("requires_action" | "requires_source_action")) => {
            Standing::AwaitingCustomer
        }
        (
            Some("payment_intent"),
            Some("requires_payment_method" | "requires_source" | "requires_confirmation"),
        ) => Standing::Idle,
        (Some("payment_intent"), Some("succeeded")) => charge.map_or(Standing::Done, standing),
        (Some("payment_intent"), _) => Standing::Done,
        (_, Some("failed" | "canceled")) => Standing::Undone,
        _ if is_set("refunded") || is_set("reversed") || text(object, "reversed_by").is_some() => {
            Standing::Undone
        }
        _ => Standing::Done,
    }
}
