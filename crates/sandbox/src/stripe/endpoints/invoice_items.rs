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

/// Comes after the item's own change, so that the lines show it.
fn grow(call: &mut Call, invoice: Option<Record>, by: i64) {
    if let Some(invoice) = invoice {
        let total = invoice.number("total").saturating_add(by);
        let items = call.books.records.tagged(&("invoice", invoice.id.clone()));
        let lines = invoices::lines(items.filter(|own| own.is("object", "invoiceitem")));
        invoices::totalled(call, invoice.with(json!({"lines": lines})), total)
            .store(call, "invoice.updated");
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
    let item = call.new_record("invoiceitem", fields)?.store(call, "invoiceitem.created");
    grow(call, invoice, sum.amount);
    Ok(item)
}

/// Stripe has no event for this.
pub(crate) fn update(call: &mut Call) -> Outcome {
    let mut item = call.record("invoiceitem", call.id)?;
    let invoice = draft(call, item.text("invoice"))?;
    let before = item.number("amount");
    let amount = call.params.integer("amount")?.unwrap_or(before);
    item.labels = item.labels.updated(call.params)?;
    let item = Body::of(call.books.records.put(item.with(json!({"amount": amount}))));
    grow(call, invoice, amount.saturating_sub(before));
    Ok(item)
}

pub(crate) fn delete(call: &mut Call) -> Outcome {
    let item = call.record("invoiceitem", call.id)?;
    let invoice = draft(call, item.text("invoice"))?;
    let amount = item.number("amount");
    item.with(json!({"deleted": true})).store(call, "invoiceitem.deleted");
    grow(call, invoice, amount.saturating_neg());
    Ok(Body::Json(json!({"id": call.id, "object": "invoiceitem", "deleted": true})))
}
