//! The few fields of an answer that its outcome depends on. Building the rest would cost more than
//! judging the payment does.

use std::{borrow::Cow, fmt};

use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

/// At any depth. A debug build checks each outcome against that of the whole answer.
fn is_read(name: &str) -> bool {
    matches!(
        name,
        "amount"
            | "amount_captured"
            | "amount_due"
            | "amount_paid"
            | "amount_paid_off_stripe"
            | "amount_received"
            | "amount_total"
            | "billing_reason"
            | "captured"
            | "charge"
            | "code"
            | "collection_method"
            | "created"
            | "currency"
            | "customer"
            | "customer_account"
            | "decline_code"
            | "deleted"
            | "error"
            | "id"
            | "latest_charge"
            | "latest_invoice"
            | "monetary"
            | "object"
            | "paid_at"
            | "paid_out_of_band"
            | "payment_intent"
            | "payment_status"
            | "refunded"
            | "reversed"
            | "reversed_by"
            | "status"
            | "status_transitions"
            | "type"
            | "value"
            | "voided_at"
    )
}

/// Null if the body is not JSON.
pub(super) fn gist(body: &[u8]) -> Value {
    serde_json::from_slice(body).map_or(Value::Null, |Gist(value)| value)
}

struct Gist(Value);

#[derive(serde::Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Deserialize<'de> for Gist {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(GistVisitor).map(Self)
    }
}

struct GistVisitor;

macro_rules! as_they_are {
    ($($visit:ident: $kind:ty),+) => {$(
        fn $visit<E>(self, value: $kind) -> Result<Value, E> {
            Ok(value.into())
        }
    )+};
}

impl<'de> Visitor<'de> for GistVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    as_they_are!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Value, A::Error> {
        IgnoredAny.visit_seq(list).map(|_| Value::Array(Vec::new()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Value, A::Error> {
        let mut kept = Map::new();
        while let Some(Name(name)) = fields.next_key()? {
            if is_read(&name) {
                kept.insert(name.into_owned(), fields.next_value::<Gist>()?.0);
            } else {
                fields.next_value::<IgnoredAny>()?;
            }
        }
        Ok(Value::Object(kept))
    }
}
