//! Subscriptions, which bill their first invoice and never renew.

use serde_json::json;

use crate::stripe::{
    body::Outcome,
    call::{Call, Store},
    cards::Card,
    endpoints::{customers, invoices},
    error::Error,
};

const PAYMENT_BEHAVIOURS: [&str; 3] =
    ["allow_incomplete", "default_incomplete", "error_if_incomplete"];

pub(crate) fn create(call: &mut Call) -> Outcome {
    let customer = if call.id.is_empty() { customers::required(call)? } else { call.id.into() };
    let behaviour = call.params.choice("payment_behavior", &PAYMENT_BEHAVIOURS)?;
    let is_given = |name| call.params.get(name).is_some_and(|value| !["now", "0"].contains(&value));
    let is_trial = is_given("trial_end") || is_given("trial_period_days");
    let sum = invoices::first_lines(call, "items", "add_invoice_items", is_trial)?;
    if sum.currency.is_none() {
        return Err(Error::missing_param("items"));
    }
    let items = invoices::pending_items(call, &customer);
    let invoice = invoices::draft(call, &customer, sum, &items);
    let card = call.params.get("default_payment_method");
    let fields = json!({
        "currency": invoice.currency(),
        "customer": customer,
        "default_payment_method": card,
        "latest_invoice": invoice.id,
    });
    let subscription = call.new_record("subscription", fields)?;
    invoices::take_items(call, &invoice, items);
    let invoice = invoice.with(json!({
        "billing_reason": "subscription_create",
        "parent": {
            "type": "subscription_details",
            "subscription_details": {"subscription": subscription.id},
        },
    }));
    let invoice = invoices::finalised(call, invoice);
    let is_paid = if behaviour == Some("default_incomplete") {
        invoice.is("status", "paid")
    } else {
        let id = invoice.id.clone();
        match invoices::collect(call, invoice, card.map(Card::named)) {
            Err(decline) if behaviour == Some("error_if_incomplete") => {
                invoices::void_open(call, &id)?;
                return Err(decline);
            }
            outcome => outcome.is_ok(),
        }
    };
    let status = match (is_trial, is_paid) {
        (true, _) => "trialing",
        (false, true) => "active",
        (false, false) => "incomplete",
    };
    Ok(subscription.with(json!({"status": status})).store(call, "customer.subscription.created"))
}

/// Changes the labels and the card. Other parameters have no effect.
pub(crate) fn update(call: &mut Call) -> Outcome {
    let mut subscription = call.record("subscription", call.id)?;
    subscription.labels = subscription.labels.updated(call.params)?;
    if let Some(card) = call.params.get("default_payment_method") {
        subscription = subscription.with(json!({"default_payment_method": card}));
    }
    Ok(subscription.store(call, "customer.subscription.updated"))
}

pub(crate) fn cancel(call: &mut Call) -> Outcome {
    let subscription = call.record("subscription", call.id)?;
    let cancelled = subscription.with(json!({"status": "canceled"}));
    Ok(cancelled.store(call, "customer.subscription.deleted"))
}
