//! A payment's parameters as the fields that the duplicate rule compares.

use std::collections::BTreeMap;

use onceward_core::{Counterparty, Digest, Field, Role};
use serde_json::Value;

use super::params::{Params, root};

/// In the order in which they stand for a payer who is no customer.
const INSTRUMENTS: &[&str] =
    &["payment_method", "source", "confirmation_token", "card", "payment_method_data"];
/// What an intent shows of the request that made it.
const SHOWN_BY_AN_INTENT: &[&str] = &[
    "amount",
    "currency",
    "customer",
    "customer_account",
    "payment_method",
    "description",
    "metadata",
    "transfer_group",
    "transfer_data",
    "application_fee_amount",
    "on_behalf_of",
    "receipt_email",
    "shipping",
    "statement_descriptor",
    "statement_descriptor_suffix",
];

/// By name.
pub(super) struct Fields(BTreeMap<String, String>);

impl Fields {
    pub(super) fn of(params: &Params) -> Self {
        let mut fields = Self(BTreeMap::new());
        params.iter().for_each(|(name, value)| fields.add(name, value));
        fields
    }

    fn add(&mut self, name: &str, value: &str) {
        let is_flag = value.eq_ignore_ascii_case("true") || value.eq_ignore_ascii_case("false");
        let is_number =
            ["[number]", "[account_number]", "[iban]"].iter().any(|end| name.ends_with(end));
        let value = match role(name) {
            _ if value.is_empty() || name == "confirm" => return,
            Role::Metadata | Role::Description => value.to_owned(),
            _ if name.ends_with("[cvc]") => return,
            _ if is_number => Digest::of([value.replace([' ', '-'], "")]).to_string(),
            _ if is_flag || name == "currency" => value.to_ascii_lowercase(),
            _ => value.to_owned(),
        };
        self.0.insert(name.to_owned(), value);
    }

    fn add_json(&mut self, name: &str, value: &Value) {
        match value {
            Value::Null | Value::Array(_) => {}
            Value::String(text) => self.add(name, text),
            Value::Bool(_) | Value::Number(_) => self.add(name, &value.to_string()),
            Value::Object(inner) => {
                inner
                    .iter()
                    .for_each(|(key, value)| self.add_json(&format!("{name}[{key}]"), value));
            }
        }
    }

    /// One spelling, whether the request named the charge, its intent, or used an alias path.
    pub(super) fn of_refund(mut self, charge: Option<&str>, intent: Option<&str>) -> Self {
        for (name, id) in [("charge", charge), ("payment_intent", intent)] {
            self.add(name, id.unwrap_or_default());
        }
        self
    }

    pub(super) fn payer(&self) -> Counterparty {
        let named = |names: &[&str]| names.iter().find_map(|name| self.0.get(*name)).cloned();
        let details = self.0.iter().filter(|(name, _)| role(name) == Role::Instrument);
        let details: Vec<&String> = details.flat_map(<[_; 2]>::from).collect();
        match (named(&["customer", "customer_account"]), named(INSTRUMENTS)) {
            (Some(customer), _) => Counterparty::Customer(customer),
            (None, Some(token)) => Counterparty::Object(token),
            (None, None) if details.is_empty() => Counterparty::Default,
            (None, None) => Counterparty::Details(Digest::of(details)),
        }
    }

    pub(super) fn destination(&self) -> Counterparty {
        self.0.get("destination").cloned().map_or(Counterparty::Default, Counterparty::Object)
    }

    pub(super) fn sorted(self) -> Vec<Field> {
        self.0.into_iter().map(|(name, value)| Field { role: role(&name), name, value }).collect()
    }
}

/// A confirm is judged by its intent's parameters, as the confirm leaves them.
pub(super) fn of_confirm(intent: &Value, params: &Params) -> Fields {
    let mut fields = of_object(intent);
    if INSTRUMENTS.iter().any(|name| params.has(name)) {
        fields.0.remove("payment_method");
    }
    params.iter().for_each(|(name, value)| fields.add(name, value));
    fields
}

pub(super) fn of_object(object: &Value) -> Fields {
    let mut fields = Fields(BTreeMap::new());
    for name in SHOWN_BY_AN_INTENT {
        fields.add_json(name, object.get(name).unwrap_or(&Value::Null));
    }
    fields
}

fn role(name: &str) -> Role {
    match root(name) {
        "metadata" => Role::Metadata,
        "description" => Role::Description,
        "expand" | "return_url" => Role::Presentation,
        root if INSTRUMENTS.contains(&root) => Role::Instrument,
        _ => Role::Setting,
    }
}
