//! Whether an object could be the one that a payment made.

use onceward_core::{Content, Counterparty, Field, Kind};
use serde_json::Value;

use crate::stripe::objects::{amount_of, id_of};

/// The field of the payment's object that names its counterparty.
fn party_field(content: &Content) -> Option<&'static str> {
    let given =
        |names: [&'static str; 2]| names.into_iter().find(|name| content.field(name).is_some());
    match (content.kind, &content.counterparty) {
        (_, Counterparty::Customer(_)) => given(["customer", "customer_account"]),
        (Kind::Refund, Counterparty::Object(id)) if id.starts_with("pi_") => Some("payment_intent"),
        (Kind::Refund, Counterparty::Object(_)) => Some("charge"),
        (Kind::Reversal, Counterparty::Object(id)) if id.starts_with("po_") => {
            Some("original_payout")
        }
        (Kind::CreditNote, Counterparty::Object(_)) => Some("invoice"),
        (Kind::Transfer | Kind::Payout, Counterparty::Object(_)) => {
            given(["destination", "destination_payment_method"])
        }
        _ => None,
    }
}

pub(super) fn is_for(content: &Content, object: &Value) -> bool {
    let is_party = |name| object.get(name).and_then(id_of) == Some(&content.counterparty.token());
    party_field(content).is_none_or(is_party)
        && content.amount.as_ref().is_none_or(|own| Some(own) == amount_of(object).as_ref())
}

/// The names and values that say what a payment is for. Its object has the very same.
pub(super) fn wording(fields: &[Field]) -> Vec<(&str, &str)> {
    let own = fields.iter().filter(|own| own.role.is_descriptive() || own.name == "transfer_group");
    own.map(|field| (field.name.as_str(), field.value.as_str())).collect()
}
