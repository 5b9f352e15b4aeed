//! Invoice items, each on a draft invoice or pending for the customer's next one.

use serde_json::json;

use crate::{
    fields::Text,
    stripe::{
        body::{Body, Outcome},
        call::{Call, Store},
        endpoints::{customers, invoices, prices},
        error::Error,
        objects::record::Record,
    },
};

/// The invoice that an item is on, if any. Only a draft's items can change.
fn draft(call: &Call, id: Option<Text>) -> Result<Option<Record>, Error> {
    id.map(|id| call.record("invoice", &id)?.in_status(&["draft"])).transpose()
}

fn grow(call: &mut Call, invoice: Option<Record>, by: i64) {
    if let Some(invoice) = invoice {
        let total = invoice.number("total").saturating_add(by);
        invoices::totalled(call, invoice, total).store(call, "invoice.updated");
    }
}

pub(crate) fn create(call: &mut Call) -> Outcome {
    let sum = prices::line(call, str::to_owned)?;
    let invoice = draft(call, call.params.text("invoice"))?;
    let fields = json!({
        "amount": sum.amount,
        "currency": sum.currency(),
        "customer": customers::required(call)?,
        "invoice": call.params.get("invoice"),
    });
    let item = call.new_record("invoiceitem", fields)?;
    grow(call, invoice, sum.amount);
    Ok(item.store(call, "invoiceitem.created"))
}

/// Stripe has no event for this.
pub(crate) fn update(call: &mut Call) -> Outcome {
    let mut item = call.record("invoiceitem", call.id)?;
    let invoice = draft(call, item.text("invoice"))?;
    let before = item.number("amount");
    let amount = call.params.integer("amount")?.unwrap_or(before);
    item.labels = item.labels.updated(call.params)?;
    grow(call, invoice, amount.saturating_sub(before));
    Ok(Body::of(call.books.records.put(item.with(json!({"amount": amount})))))
}

pub(crate) fn delete(call: &mut Call) -> Outcome {
    let item = call.record("invoiceitem", call.id)?;
    let invoice = draft(call, item.text("invoice"))?;
    grow(call, invoice, item.number("amount").saturating_neg());
    item.with(json!({"deleted": true})).store(call, "invoiceitem.deleted");
    Ok(Body::Json(json!({"id": call.id, "object": "invoiceitem", "deleted": true})))
}
