//! Objects that are kept as their JSON, since few tests make many of them.

use serde_json::{Map, Value, json};

use crate::{
    fields::{Fields, Text},
    stripe::{error::Error, ids::new_id, labels::Labels, row::Row},
};

/// The end of a collection's path, the name of its objects, and the prefix of their ids.
pub(crate) const KINDS: &[(&str, &str, &str)] = &[
    ("application_fees", "application_fee", "fee"),
    ("application_fees/*/refunds", "fee_refund", "fr"),
    ("billing_portal/sessions", "billing_portal.session", "bps"),
    ("checkout/sessions", "checkout.session", "cs_test"),
    ("credit_notes", "credit_note", "cn"),
    ("customers/*/balance_transactions", "customer_balance_transaction", "cbtxn"),
    ("customers/*/payment_methods", "payment_method", "pm"),
    ("files", "file", "file"),
    ("invoiceitems", "invoiceitem", "ii"),
    ("invoices", "invoice", "in"),
    ("payment_methods", "payment_method", "pm"),
    ("prices", "price", "price"),
    ("products", "product", "prod"),
    ("products/*/features", "product_feature", "prodft"),
    ("setup_intents", "setup_intent", "seti"),
    ("subscription_items", "subscription_item", "si"),
    ("subscriptions", "subscription", "sub"),
    ("topups", "topup", "tu"),
];
const FILTERS: &[&str] = &[
    "object",
    "charge",
    "customer",
    "fee",
    "invoice",
    "lookup_key",
    "payment_intent",
    "product",
    "status",
    "subscription",
    "type",
];

#[derive(Clone)]
pub(crate) struct Record {
    pub(crate) id: Text,
    created: i64,
    pub(crate) labels: Labels,
    /// The parameters that made it, where they are needed later. No answer shows them.
    pub(crate) asked: Fields,
    fields: Map<String, Value>,
}

impl Row for Record {
    fn id(&self) -> &Text {
        &self.id
    }

    fn created(&self) -> i64 {
        self.created
    }

    fn filters(&self) -> Vec<(&'static str, Option<Text>)> {
        let is_pending = self.text("invoice").is_none();
        let pending = self.is("object", "invoiceitem").then(|| is_pending.to_string().into());
        let active = self.fields.get("active").map(|active| active.to_string().into());
        let others =
            [("pending", pending), ("active", active), ("subscription", self.subscription())];
        FILTERS.iter().map(|name| (*name, self.text(name))).chain(others).collect()
    }

    fn listed(&self) -> bool {
        !self.fields.contains_key("deleted")
    }

    fn render(&self) -> Value {
        let time = if self.is("object", "invoiceitem") { "date" } else { "created" };
        let shape =
            json!({"id": self.id, time: self.created, "description": null, "livemode": false});
        self.labels.render(&shape, self.fields.clone().into())
    }
}

impl Record {
    pub(crate) fn new(object: &str, created: i64, fields: Value) -> Self {
        let prefix = KINDS.iter().find(|kind| kind.1 == object).map_or(object, |kind| kind.2);
        let id = new_id(prefix);
        let blank = Self {
            id,
            created,
            labels: Labels::default(),
            asked: Fields::default(),
            fields: Map::new(),
        };
        blank.with(json!({"object": object})).with(fields)
    }

    pub(crate) fn with(mut self, fields: Value) -> Self {
        if let Value::Object(fields) = fields {
            self.fields.extend(fields);
        }
        self
    }

    pub(crate) fn field(&self, name: &str) -> &Value {
        self.fields.get(name).unwrap_or(&Value::Null)
    }

    pub(crate) fn text(&self, name: &str) -> Option<Text> {
        self.fields.get(name)?.as_str().map(Text::from)
    }

    /// The subscription that an invoice bills.
    pub(crate) fn subscription(&self) -> Option<Text> {
        let id = self.fields.get("parent")?.pointer("/subscription_details/subscription")?;
        id.as_str().map(Text::from)
    }

    pub(crate) fn number(&self, name: &str) -> i64 {
        self.fields.get(name).and_then(Value::as_i64).unwrap_or(0)
    }

    pub(crate) fn is(&self, name: &str, value: &str) -> bool {
        self.fields.get(name).is_some_and(|own| own == value)
    }

    pub(crate) fn currency(&self) -> Text {
        self.text("currency").unwrap_or_else(|| "usd".into())
    }

    pub(crate) fn in_status(self, allowed: &[&str]) -> Result<Self, Error> {
        let status = self.text("status").unwrap_or_default();
        if allowed.contains(&&*status) {
            return Ok(self);
        }
        Err(Error::refused(format!("{} is {status}, so this cannot be done to it.", self.id)))
    }
}
