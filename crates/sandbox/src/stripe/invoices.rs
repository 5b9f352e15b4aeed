//! Invoices, their items, and subscriptions, which bill their first invoice and never renew.

use serde_json::json;

use super::{
    body::{Body, Outcome},
    call::Call,
    cards::{Behaviour, Card},
    charges::{self, Attempt, Terms},
    customers,
    error::{Error, Failure},
    kept::Kept,
    prices::{self, Sum},
    records::Record,
};
use crate::Text;

pub(super) fn create_item(call: &mut Call) -> Outcome {
    let sum = prices::line(call, str::to_owned)?;
    let draft = |id| Record::load(call, "invoice", id)?.in_status(&["draft"]);
    let invoice = call.params.get("invoice").map(draft).transpose()?;
    let fields = json!({
        "amount": sum.amount,
        "currency": sum.currency(),
        "customer": customers::required(call)?,
        "invoice": call.params.get("invoice"),
    });
    let item = Record::new(call, "invoiceitem", fields)?;
    if let Some(invoice) = invoice {
        let total = invoice.number("total").saturating_add(sum.amount);
        totalled(call, invoice, total).store(call, "invoice.updated");
    }
    Ok(item.store(call, "invoiceitem.created"))
}

fn pending_items(call: &Call, customer: &Text) -> Vec<Record> {
    let own = call.books.records.tagged(&("customer", customer.clone()));
    own.filter(|own| own.is("object", "invoiceitem") && own.text("invoice").is_none())
        .cloned()
        .collect()
}

fn totalled(call: &Call, invoice: Record, total: i64) -> Record {
    let balance = customers::balance(call, &invoice.text("customer").unwrap_or_default());
    let due = total.saturating_add(balance).max(0);
    invoice.with(json!({"total": total, "amount_due": due, "amount_remaining": due}))
}

fn draft(call: &Call, customer: &Text, sum: Sum, items: &[Record]) -> Record {
    let of_item =
        |item: &Record| Sum { amount: item.number("amount"), currency: item.text("currency") };
    let sum = items.iter().map(of_item).fold(sum, Sum::and);
    let fields = json!({
        "amount_paid": 0,
        "auto_advance": false,
        "currency": sum.currency(),
        "customer": customer,
        "status": "draft",
    });
    totalled(call, Record::unlabelled(call, "invoice", fields), sum.amount)
}

fn take_items(call: &mut Call, invoice: &Record, items: Vec<Record>) {
    for item in items {
        call.books.records.put(item.with(json!({"invoice": invoice.id})));
    }
}

pub(super) fn create(call: &mut Call) -> Outcome {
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
fn first_lines(call: &Call, items: &str, extra: &str, is_trial: bool) -> Result<Sum, Error> {
    let mut recurring = prices::lines(call, items)?;
    recurring.amount *= i64::from(!is_trial);
    Ok(recurring.and(prices::lines(call, extra)?))
}

pub(super) fn preview(call: &mut Call) -> Outcome {
    let customer = customers::payer(call)?.unwrap_or_default();
    let is_trial =
        call.params.get("subscription_details[trial_end]").is_some_and(|end| end != "now");
    let sum = first_lines(call, "subscription_details[items]", "invoice_items", is_trial)?;
    let mut invoice = draft(call, &customer, sum, &pending_items(call, &customer));
    invoice.id = format!("upcoming_{}", invoice.id).into();
    Ok(Body::of(invoice.into()))
}

/// Draws on the customer's balance.
fn finalised(call: &mut Call, invoice: Record) -> Record {
    let (total, customer) = (invoice.number("total"), invoice.text("customer").unwrap_or_default());
    let invoice = totalled(call, invoice, total);
    let due = invoice.number("amount_due");
    customers::adjust(call, &customer, due.saturating_sub(total));
    let invoice = invoice.with(json!({"status": if due == 0 { "paid" } else { "open" }}));
    invoice.clone().store(call, "invoice.finalized");
    invoice
}

fn collect(call: &mut Call, mut invoice: Record, card: Option<Card>) -> Outcome {
    if invoice.is("status", "draft") {
        invoice = finalised(call, invoice);
    }
    let (amount, customer) = (invoice.number("amount_remaining"), invoice.text("customer"));
    if amount > 0 && call.params.flag("paid_out_of_band")? != Some(true) {
        let card = card.unwrap_or_else(|| Card::on_file(customer.as_deref().unwrap_or_default()));
        let decline = match card.behaviour {
            Behaviour::Declines(decline) => Some(decline),
            Behaviour::Pays | Behaviour::NeedsAuthentication => None,
        };
        let labels = invoice.labels.clone();
        let terms = Terms { amount, currency: invoice.currency(), customer, labels };
        let attempt = Attempt { terms, card: card.id, intent: None, decline, capture: true };
        let charge = charges::attempt(call, attempt).id.clone();
        if let Some(decline) = decline {
            invoice.store(call, "invoice.payment_failed");
            return Err(Error::declined(Failure { decline, charge, intent: None }));
        }
        invoice = invoice.with(json!({"charge": charge}));
    }
    let paid = json!({"status": "paid", "amount_paid": amount, "amount_remaining": 0});
    Ok(invoice.with(paid).store(call, "invoice.paid"))
}

pub(super) fn finalize(call: &mut Call) -> Outcome {
    let invoice = Record::load(call, "invoice", call.id)?.in_status(&["draft"])?;
    Ok(Body::of(finalised(call, invoice).into()))
}

pub(super) fn pay(call: &mut Call) -> Outcome {
    call.params.flag("paid_out_of_band")?;
    let invoice = Record::load(call, "invoice", call.id)?.in_status(&["draft", "open"])?;
    collect(call, invoice, Card::given(call.params))
}

pub(super) fn void(call: &mut Call) -> Outcome {
    let invoice = Record::load(call, "invoice", call.id)?.in_status(&["open"])?;
    Ok(invoice.with(json!({"status": "void"})).store(call, "invoice.voided"))
}

pub(super) fn subscribe(call: &mut Call) -> Outcome {
    let customer = if call.id.is_empty() { customers::required(call)? } else { call.id.into() };
    let is_given = |name| call.params.get(name).is_some_and(|value| !["now", "0"].contains(&value));
    let is_trial = is_given("trial_end") || is_given("trial_period_days");
    let sum = first_lines(call, "items", "add_invoice_items", is_trial)?;
    if sum.currency.is_none() {
        return Err(Error::missing_param("items"));
    }
    let items = pending_items(call, &customer);
    let invoice = draft(call, &customer, sum, &items);
    let waits = call.params.get("payment_behavior") == Some("default_incomplete");
    let fields = json!({
        "currency": invoice.currency(),
        "customer": customer,
        "latest_invoice": invoice.id,
        "status": if is_trial { "trialing" } else if waits { "incomplete" } else { "active" },
    });
    let subscription = Record::new(call, "subscription", fields)?;
    take_items(call, &invoice, items);
    let invoice = finalised(call, invoice.with(json!({"billing_reason": "subscription_create"})));
    if !waits {
        collect(call, invoice, None)?;
    }
    Ok(subscription.store(call, "customer.subscription.created"))
}

pub(super) fn unsubscribe(call: &mut Call) -> Outcome {
    let subscription = Record::load(call, "subscription", call.id)?;
    let cancelled = subscription.with(json!({"status": "canceled"}));
    Ok(cancelled.store(call, "customer.subscription.deleted"))
}
