//! Invoices.

use serde_json::{Value, json};

use crate::{
    fields::Text,
    stripe::{
        body::{Body, Outcome},
        call::{Call, Store},
        cards::Card,
        endpoints::{
            charges::{self, Attempt},
            customers,
            prices::{self, Sum},
        },
        error::{Error, Failure},
        objects::{charge::Terms, record::Record},
        params::Params,
        row::Row,
    },
};

pub(crate) fn pending_items(call: &Call, customer: &Text) -> Vec<Record> {
    let own = call.books.records.tagged(&("customer", customer.clone()));
    own.filter(|own| own.is("object", "invoiceitem") && own.text("invoice").is_none())
        .cloned()
        .collect()
}

pub(crate) fn totalled(call: &Call, invoice: Record, total: i64) -> Record {
    let balance = customers::balance(call, &invoice.text("customer").unwrap_or_default());
    let due = total.saturating_add(balance).max(0);
    invoice.with(json!({"total": total, "amount_due": due, "amount_remaining": due}))
}

/// One line for each item, on a single page.
pub(crate) fn lines<'a>(items: impl IntoIterator<Item = &'a Record>) -> Value {
    let line = |item: &Record| {
        let details = json!({"invoice_item": item.id});
        json!({
            "id": item.id.replacen("ii", "il", 1),
            "object": "line_item",
            "amount": item.number("amount"),
            "parent": {"type": "invoice_item_details", "invoice_item_details": details},
        })
    };
    let data: Vec<Value> = items.into_iter().filter(|item| item.listed()).map(line).collect();
    json!({"object": "list", "data": data, "has_more": false})
}

pub(crate) fn draft(call: &Call, customer: &Text, sum: Sum, items: &[Record]) -> Record {
    let of_item =
        |item: &Record| Sum { amount: item.number("amount"), currency: item.text("currency") };
    let sum = items.iter().map(of_item).fold(sum, Sum::and);
    let fields = json!({
        "amount_paid": 0,
        "attempt_count": 0,
        "attempted": false,
        "auto_advance": false,
        "currency": sum.currency(),
        "customer": customer,
        "lines": lines(items),
        "status": "draft",
    });
    totalled(call, Record::new("invoice", call.origin.seconds(), fields), sum.amount)
}

pub(crate) fn take_items(call: &mut Call, invoice: &Record, items: Vec<Record>) {
    for item in items {
        call.books.records.put(item.with(json!({"invoice": invoice.id})));
    }
}

pub(crate) fn create(call: &mut Call) -> Outcome {
    let customer = customers::required(call)?;
    let includes = call.params.get("pending_invoice_items_behavior") == Some("include");
    let items = if includes { pending_items(call, &customer) } else { Vec::new() };
    let sum = Sum { amount: 0, currency: call.params.currency()? };
    let mut invoice = draft(call, &customer, sum, &items);
    invoice.labels = invoice.labels.updated(call.params)?;
    take_items(call, &invoice, items);
    Ok(invoice.store(call, "invoice.created"))
}

/// What a subscription's items and extra lines bill at once.
pub(crate) fn first_lines(
    call: &Call,
    items: &str,
    extra: &str,
    is_trial: bool,
) -> Result<Sum, Error> {
    let mut recurring = prices::lines(call, items)?;
    recurring.amount *= i64::from(!is_trial);
    Ok(recurring.and(prices::lines(call, extra)?))
}

pub(crate) fn preview(call: &mut Call) -> Outcome {
    let customer = customers::payer(call)?.unwrap_or_default();
    let is_trial =
        call.params.get("subscription_details[trial_end]").is_some_and(|end| end != "now");
    let sum = first_lines(call, "subscription_details[items]", "invoice_items", is_trial)?;
    let mut invoice = draft(call, &customer, sum, &pending_items(call, &customer));
    invoice.id = format!("upcoming_{}", invoice.id).into();
    Ok(Body::of(invoice.into()))
}

/// Draws on the customer's balance.
pub(crate) fn finalised(call: &mut Call, invoice: Record) -> Record {
    let (total, customer) = (invoice.number("total"), invoice.text("customer").unwrap_or_default());
    let invoice = totalled(call, invoice, total);
    let due = invoice.number("amount_due");
    customers::adjust(call, &customer, due.saturating_sub(total));
    let invoice = invoice.with(json!({"status": if due == 0 { "paid" } else { "open" }}));
    invoice.clone().store(call, "invoice.finalized");
    invoice
}

fn subscription_of(call: &Call, invoice: &Record) -> Option<Record> {
    call.record("subscription", &invoice.subscription()?).ok()
}

fn default_card(call: &Call, invoice: &Record) -> Card {
    match subscription_of(call, invoice).and_then(|own| own.text("default_payment_method")) {
        Some(id) => Card::named(&id),
        None => customers::card(call, &invoice.text("customer").unwrap_or_default()),
    }
}

pub(crate) fn collect(call: &mut Call, mut invoice: Record, card: Option<Card>) -> Outcome {
    if invoice.is("status", "draft") {
        invoice = finalised(call, invoice);
    }
    let (amount, customer) = (invoice.number("amount_remaining"), invoice.text("customer"));
    if amount > 0 && call.params.flag("paid_out_of_band")? != Some(true) {
        let card = card.unwrap_or_else(|| default_card(call, &invoice));
        let decline = card.decline(call.fault);
        let attempts = invoice.number("attempt_count") + 1;
        invoice = invoice.with(json!({"attempted": true, "attempt_count": attempts}));
        let description = match invoice.subscription() {
            Some(_) => "Subscription creation",
            None => "Payment for Invoice",
        };
        let labels =
            invoice.labels.clone().updated(&Params::default().with("description", description))?;
        let terms = Terms { amount, currency: invoice.currency(), customer, labels };
        let attempt =
            Attempt { terms, card: card.id, intent: None, decline, capture: true, is_debit: false };
        let charge = charges::attempt(call, attempt).id.clone();
        if let Some(decline) = decline {
            invoice.store(call, "invoice.payment_failed");
            return Err(Error::declined(Failure { decline, charge: Some(charge), intent: None }));
        }
        invoice = invoice.with(json!({"charge": charge}));
    }
    if let Some(waiting) =
        subscription_of(call, &invoice).filter(|own| own.is("status", "incomplete"))
    {
        waiting.with(json!({"status": "active"})).store(call, "customer.subscription.updated");
    }
    let paid = json!({"status": "paid", "amount_paid": amount, "amount_remaining": 0});
    Ok(invoice.with(paid).store(call, "invoice.paid"))
}

pub(crate) fn finalize(call: &mut Call) -> Outcome {
    let invoice = call.record("invoice", call.id)?.in_status(&["draft"])?;
    Ok(Body::of(finalised(call, invoice).into()))
}

pub(crate) fn pay(call: &mut Call) -> Outcome {
    call.params.flag("paid_out_of_band")?;
    let invoice = call.record("invoice", call.id)?.in_status(&["draft", "open"])?;
    collect(call, invoice, Card::given(call.params))
}

pub(crate) fn void(call: &mut Call) -> Outcome {
    void_open(call, call.id)
}

pub(crate) fn void_open(call: &mut Call, id: &str) -> Outcome {
    let invoice = call.record("invoice", id)?.in_status(&["open"])?;
    Ok(invoice.with(json!({"status": "void"})).store(call, "invoice.voided"))
}

pub(crate) fn list_lines(call: &mut Call) -> Outcome {
    Ok(Body::Json(call.record("invoice", call.id)?.field("lines").clone()))
}
