//! A payment's parameters as the fields that the duplicate rule compares.

use std::collections::{BTreeMap, BTreeSet};

use onceward_core::{Alias, Counterparty, Digest, Field, Kind, Role};
use serde_json::Value;

use super::params::{Params, root};

/// In the order in which they stand for a payer who is no customer.
const INSTRUMENTS: &[&str] = &[
    "payment_method",
    "source",
    "confirmation_token",
    "shared_payment_granted_token",
    "card",
    "payment_method_data",
];
/// What a subscription is paid with.
const DEFAULT_INSTRUMENTS: &[&str] = &["default_payment_method", "default_source"];
/// Test mode's ready-made cards, which any number of customers can have.
const TEST_CARDS: &[&str] = &[
    "pm_card_",
    "pm_usBankAccount",
    "pm_success_",
    "tok_visa",
    "tok_mastercard",
    "tok_amex",
    "tok_charge",
    "tok_bypass",
];
/// An address under such a name is not the payer's, and many payers' requests would share it.
const OTHER_PEOPLE: &[&str] = &[
    "seller", "vendor", "merchant", "shop", "store", "host", "organi", "support", "agent", "admin",
    "staff",
];
/// Enough to tell two invoices apart.
const MOST_LINES: usize = 4;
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
/// `created` parts a subscription's overdue invoices. Between a job's attempts it is clock noise.
const SHOWN_BY_AN_INVOICE: &[&str] = &[
    "created",
    "customer",
    "customer_account",
    "description",
    "metadata",
    "parent",
    "subscription",
];
const DESTINATIONS: &[&str] =
    &["destination", "destination_payment_method", "payout_method", "to[recipient]"];

/// By name.
pub(super) struct Fields(BTreeMap<String, String>);

impl Fields {
    pub(super) fn of(params: &Params) -> Self {
        Self(BTreeMap::new()).and(params)
    }

    pub(super) fn of_object(object: &Value) -> Self {
        Self::shown_by(object, SHOWN_BY_AN_INTENT)
    }

    /// What a charge, a refund or their like shows of the request that made it.
    pub(super) fn of_made(object: &Value, kind: Kind) -> Self {
        let mut fields = Self::of_object(object);
        let others: &[&str] = match kind {
            Kind::Refund => &["charge", "payment_intent"],
            Kind::Transfer => &["destination", "source_transaction"],
            _ => &[],
        };
        fields.0.extend(Self::shown_by(object, others).0);
        // Stripe fills this in where the request gave none.
        fields.0.retain(|name, value| name != "transfer_group" || !value.starts_with("group_"));
        let email = object.pointer("/billing_details/email").and_then(Value::as_str);
        let email = email.filter(|_| !fields.0.contains_key("receipt_email"));
        fields.with("billing_details[email]", email)
    }

    /// Who pays a Checkout Session and for what, under the names that an intent would give them.
    pub(super) fn of_session(params: &Params) -> Self {
        let mut fields = Self(BTreeMap::new());
        for (name, value) in params.iter() {
            let of_intent =
                name.strip_prefix("payment_intent_data[").map(|own| own.replacen(']', "", 1));
            match of_intent.as_deref().unwrap_or(name) {
                "customer_email" => fields.add("receipt_email", value),
                "client_reference_id" => fields.add("metadata[client_reference_id]", value),
                name if SHOWN_BY_AN_INTENT.contains(&root(name)) || root(name) == "line_items" => {
                    fields.add(name, value)
                }
                _ => {}
            }
        }
        fields
    }

    /// Those of [`Self::of_session`] that name an order, from the session itself.
    pub(super) fn order_of_session(session: &Value) -> Self {
        let reference = session.get("client_reference_id").and_then(Value::as_str);
        Self::shown_by(session, &["metadata"]).with("metadata[client_reference_id]", reference)
    }

    /// A confirm is judged by its intent's parameters, as the confirm leaves them.
    pub(super) fn of_confirm(intent: &Value, params: &Params) -> Self {
        let mut fields = Self::of_object(intent);
        if INSTRUMENTS.iter().any(|name| params.has(name)) {
            fields.0.remove("payment_method");
        }
        fields.and(params)
    }

    pub(super) fn of_invoice(invoice: &Value, params: &Params) -> Self {
        let mut fields = Self::shown_by(invoice, SHOWN_BY_AN_INVOICE);
        let lines = invoice.pointer("/lines/data").and_then(Value::as_array).into_iter().flatten();
        for (number, line) in lines.take(MOST_LINES).enumerate() {
            for name in ["description", "metadata"] {
                fields.add_json(
                    &format!("lines[{number}][{name}]"),
                    line.get(name).unwrap_or(&Value::Null),
                );
            }
        }
        fields.and(params)
    }

    fn shown_by(object: &Value, names: &[&str]) -> Self {
        let mut fields = Self(BTreeMap::new());
        for name in names {
            fields.add_json(name, object.get(name).unwrap_or(&Value::Null));
        }
        fields
    }

    fn and(mut self, params: &Params) -> Self {
        params.iter().for_each(|(name, value)| self.add(name, value));
        self
    }

    fn add(&mut self, name: &str, value: &str) {
        let is_flag = value.eq_ignore_ascii_case("true") || value.eq_ignore_ascii_case("false");
        let value = match role(name) {
            _ if value.is_empty() || name == "confirm" => return,
            Role::Metadata | Role::Description => value.to_owned(),
            _ if is_security_code(name) => return,
            _ if is_number(name) => Digest::of([value.replace([' ', '-'], "")]).to_string(),
            _ if is_flag || name == "currency" || name.ends_with("[currency]") => {
                value.to_ascii_lowercase()
            }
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

    /// For one spelling, whether an id was in the body, in an alias path, or read from Stripe.
    pub(super) fn with(mut self, name: &str, id: Option<&str>) -> Self {
        self.add(name, id.unwrap_or_default());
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

    /// The card and the e-mail addresses by which another request could name the same payer.
    pub(super) fn aliases(&self, payer: &Counterparty) -> Vec<Alias> {
        let is_a_customer = matches!(payer, Counterparty::Customer(_));
        let card = INSTRUMENTS.iter().find_map(|name| self.0.get(*name));
        let card =
            card.filter(|id| is_a_customer && !TEST_CARDS.iter().any(|test| id.starts_with(test)));
        let is_the_payers = |name: &str| {
            let name = name.to_lowercase();
            let says_so = ["[email]", "receipt_email", "customer_email]"]
                .iter()
                .any(|end| name.ends_with(end));
            // Nothing else names a guest.
            says_so
                || (!is_a_customer
                    && role(&name).is_descriptive()
                    && !OTHER_PEOPLE.iter().any(|own| name.contains(own)))
        };
        let texts =
            self.0.iter().filter(|(name, value)| value.contains('@') && is_the_payers(name));
        let words = texts.flat_map(|(_, value)| {
            value.split(|c: char| c.is_whitespace() || "<>(),;:".contains(c))
        });
        let is_an_address = |word: &&str| {
            word.split_once('@').is_some_and(|(own, host)| !own.is_empty() && host.contains('.'))
        };
        let emails: BTreeSet<Digest> = words
            .filter(is_an_address)
            .map(|own| Alias::hash_of(own.trim_end_matches('.')))
            .collect();
        // Of several, one may be the shop's own.
        let email = emails.first().filter(|_| emails.len() == 1);
        card.cloned().map(Alias::Card).into_iter().chain(email.copied().map(Alias::Email)).collect()
    }

    pub(super) fn destination(&self) -> Counterparty {
        let named = DESTINATIONS.iter().find_map(|name| self.0.get(*name)).cloned();
        named.map_or(Counterparty::Default, Counterparty::Object)
    }

    pub(super) fn sorted(self) -> Vec<Field> {
        self.0.into_iter().map(|(name, value)| Field { role: role(&name), name, value }).collect()
    }
}

pub(super) fn is_card_detail(name: &str) -> bool {
    is_security_code(name) || (role(name) != Role::Metadata && is_number(name))
}

pub(super) fn is_security_code(name: &str) -> bool {
    role(name) != Role::Metadata && name.ends_with("[cvc]")
}

fn is_number(name: &str) -> bool {
    ["[number]", "[account_number]", "[iban]"].iter().any(|end| name.ends_with(end))
}

fn role(name: &str) -> Role {
    match root(name) {
        "metadata" => Role::Metadata,
        "description" => Role::Description,
        "lines" if name.contains("][metadata][") => Role::Metadata,
        "lines" if name.ends_with("][description]") => Role::Description,
        "expand" | "return_url" => Role::Presentation,
        root if INSTRUMENTS.contains(&root) || DEFAULT_INSTRUMENTS.contains(&root) => {
            Role::Instrument
        }
        _ => Role::Setting,
    }
}
