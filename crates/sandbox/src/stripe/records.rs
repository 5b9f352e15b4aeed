//! Objects that are kept as their JSON, since few tests make many of them.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::{
    body::{Body, Outcome},
    call::Call,
    customers,
    error::Error,
    kept::Kept,
    labels::Labels,
    new_id,
    table::{Row, conditions},
};
use crate::Text;

/// The end of a collection's path, the name of its objects, and the prefix of their ids.
const KINDS: &[(&str, &str, &str)] = &[
    ("application_fees", "application_fee", "fee"),
    ("application_fees/*/refunds", "fee_refund", "fr"),
    ("checkout/sessions", "checkout.session", "cs_test"),
    ("credit_notes", "credit_note", "cn"),
    ("customers/*/balance_transactions", "customer_balance_transaction", "cbtxn"),
    ("files", "file", "file"),
    ("invoiceitems", "invoiceitem", "ii"),
    ("invoices", "invoice", "in"),
    ("payment_methods", "payment_method", "pm"),
    ("prices", "price", "price"),
    ("subscriptions", "subscription", "sub"),
    ("topups", "topup", "tu"),
];
const FILTERS: &[&str] = &["object", "charge", "customer", "fee", "invoice", "status"];

#[derive(Clone)]
pub(super) struct Record {
    pub(super) id: Text,
    created: i64,
    pub(super) labels: Labels,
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
        FILTERS.iter().map(|name| (*name, self.text(name))).collect()
    }

    fn render(&self) -> Value {
        let shape =
            json!({"id": self.id, "created": self.created, "description": null, "livemode": false});
        self.labels.render(&shape, self.fields.clone().into())
    }
}

impl Record {
    /// With the request's metadata and description.
    pub(super) fn new(call: &Call, object: &str, fields: Value) -> Result<Self, Error> {
        let labels = Labels::new(call.params)?;
        Ok(Self { labels, ..Self::unlabelled(call, object, fields) })
    }

    pub(super) fn unlabelled(call: &Call, object: &str, fields: Value) -> Self {
        let prefix = KINDS.iter().find(|kind| kind.1 == object).map_or(object, |kind| kind.2);
        let (id, created) = (new_id(prefix), call.origin.seconds());
        let blank = Self { id, created, labels: Labels::default(), fields: Map::new() };
        blank.with(json!({"object": object})).with(fields)
    }

    pub(super) fn load(call: &Call, object: &str, id: &str) -> Result<Self, Error> {
        let found = call.books.records.get(id).ok().filter(|own| own.is("object", object));
        found.map(Arc::unwrap_or_clone).ok_or_else(|| Error::no_such(object, id))
    }

    pub(super) fn with(mut self, fields: Value) -> Self {
        if let Value::Object(fields) = fields {
            self.fields.extend(fields);
        }
        self
    }

    pub(super) fn text(&self, name: &str) -> Option<Text> {
        self.fields.get(name)?.as_str().map(Text::from)
    }

    pub(super) fn number(&self, name: &str) -> i64 {
        self.fields.get(name).and_then(Value::as_i64).unwrap_or(0)
    }

    pub(super) fn is(&self, name: &str, value: &str) -> bool {
        self.fields.get(name).is_some_and(|own| own == value)
    }

    pub(super) fn currency(&self) -> Text {
        self.text("currency").unwrap_or_else(|| "usd".into())
    }

    pub(super) fn in_status(self, allowed: &[&str]) -> Result<Self, Error> {
        let status = self.text("status").unwrap_or_default();
        if allowed.contains(&&*status) {
            return Ok(self);
        }
        Err(Error::refused(format!("{} is {status}, so this cannot be done to it.", self.id)))
    }
}

/// The name of the objects at a path, and the id of their parent if they have one.
fn collection(path: &str) -> (&'static str, Option<&str>) {
    let path = path.trim_start_matches("/v1/");
    let kind = |wanted: &str| KINDS.iter().find(|kind| kind.0 == wanted).map(|kind| kind.1);
    match *path.split('/').collect::<Vec<_>>() {
        [parents, id, own] => (kind(&format!("{parents}/*/{own}")).unwrap_or_default(), Some(id)),
        _ => (kind(path).unwrap_or_default(), None),
    }
}

fn named(call: &Call) -> Result<Record, Error> {
    let (object, _) = collection(call.path.rsplit_once('/').unwrap_or_default().0);
    Record::load(call, object, call.id)
}

pub(super) fn retrieve(call: &mut Call) -> Outcome {
    named(call).map(|record| Body::of(record.into()))
}

/// Changes the labels. Other parameters have no effect.
pub(super) fn update(call: &mut Call) -> Outcome {
    let mut record = named(call)?;
    record.labels = record.labels.updated(call.params)?;
    Ok(Body::of(call.books.records.put(record)))
}

pub(super) fn list(call: &mut Call) -> Outcome {
    let (object, parent) = collection(call.path);
    let mut conditions = conditions(call.params);
    conditions.push(vec![("object", object.into())]);
    conditions.extend(parent.map(|id| vec![("customer", id.into()), ("fee", id.into())]));
    call.books.records.list(call.path, call.params, &conditions)
}

pub(super) fn create_payment_method(call: &mut Call) -> Outcome {
    let fields = json!({"type": call.params.required("type")?, "customer": null});
    let method = Record::new(call, "payment_method", fields)?;
    Ok(Body::of(call.books.records.put(method)))
}

pub(super) fn attach_payment_method(call: &mut Call) -> Outcome {
    let customer = customers::required(call)?;
    let method = Record::load(call, "payment_method", call.id)?;
    Ok(method.with(json!({"customer": customer})).store(call, "payment_method.attached"))
}

pub(super) fn create_file(call: &mut Call) -> Outcome {
    let size = call.params.integer("file[size]")?.ok_or_else(|| Error::missing_param("file"))?;
    let fields = json!({"purpose": call.params.required("purpose")?, "size": size});
    Ok(Record::new(call, "file", fields)?.store(call, "file.created"))
}
