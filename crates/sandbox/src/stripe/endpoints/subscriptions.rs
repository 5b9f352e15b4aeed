//! Subscriptions, which bill their first invoice and never renew.

use serde_json::{Value, json};

use crate::stripe::{
    body::Outcome,
    call::{Call, Store},
    cards::Card,
    endpoints::{customers, invoices, subscription_items},
    error::Error,
    objects::record::Record,
    params::Params,
};

const PAYMENT_BEHAVIOURS: [&str; 3] =
    ["allow_incomplete", "default_incomplete", "error_if_incomplete"];

/// Nothing if there is no trial.
pub(crate) fn trial_end(call: &Call, params: &Params) -> Result<Option<i64>, Error> {
    if params.get("trial_end") == Some("now") {
        return Ok(None);
    }
    let now = call.origin.seconds();
    let after = |days: i64| now.saturating_add(days.saturating_mul(24 * 3600));
    let end = params.integer("trial_end")?.or(params.integer("trial_period_days")?.map(after));
    Ok(end.filter(|end| *end > now))
}

fn items_asked_for(call: &mut Call, subscription: &Record) -> Result<Vec<Record>, Error> {
    let lines = call.params.each("items");
    lines.iter().map(|line| subscription_items::asked_for(call, subscription, line)).collect()
}

pub(crate) fn create(call: &mut Call) -> Outcome {
    let customer = if call.id.is_empty() { customers::required(call)? } else { call.id.into() };
    let behaviour = call.params.choice("payment_behavior", &PAYMENT_BEHAVIOURS)?;
    let (now, trial_end) = (call.origin.seconds(), trial_end(call, call.params)?);
    let is_trial = trial_end.is_some();
    let sum = invoices::first_lines(call, "items", "add_invoice_items", is_trial)?;
    if sum.currency.is_none() {
        return Err(Error::missing_param("items"));
    }
    let items = invoices::pending_items(call, &customer);
    let invoice = invoices::draft(call, &customer, sum, &items);
    let card = call.params.get("default_payment_method");
    let fields = json!({
        "billing_cycle_anchor": trial_end.unwrap_or(now),
        "cancel_at": null,
        "cancel_at_period_end": false,
        "canceled_at": null,
        "collection_method": "charge_automatically",
        "currency": invoice.currency(),
        "customer": customer,
        "default_payment_method": card,
        "ended_at": null,
        "latest_invoice": invoice.id,
        "schedule": null,
        "start_date": now,
        "trial_end": trial_end,
        "trial_start": trial_end.map(|_| now),
    });
    let subscription = call.new_record("subscription", fields)?;
    let own_items = items_asked_for(call, &subscription)?;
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
    let subscription = subscription_items::save(call, subscription, own_items);
    Ok(subscription.with(json!({"status": status})).store(call, "customer.subscription.created"))
}

/// Changes the labels, the card, the items and when it ends. Other parameters have no effect.
pub(crate) fn update(call: &mut Call) -> Outcome {
    let mut subscription = call.record("subscription", call.id)?;
    subscription.labels = subscription.labels.updated(call.params)?;
    if let Some(card) = call.params.get("default_payment_method") {
        subscription = subscription.with(json!({"default_payment_method": card}));
    }
    let (at_period_end, cancel_at) =
        (call.params.flag("cancel_at_period_end")?, call.params.integer("cancel_at")?);
    let items = items_asked_for(call, &subscription)?;
    subscription = subscription_items::save(call, subscription, items);
    if at_period_end.is_some() || call.params.raw("cancel_at").is_some() {
        let period_end = subscription
            .field("items")
            .pointer("/data/0/current_period_end")
            .and_then(Value::as_i64);
        let at_period_end = at_period_end == Some(true);
        let cancel_at = if at_period_end { period_end } else { cancel_at };
        let asked_at = cancel_at.map(|_| call.origin.seconds());
        subscription = subscription.with(json!({"cancel_at": cancel_at, "cancel_at_period_end": at_period_end, "canceled_at": asked_at}));
    }
    Ok(subscription.store(call, "customer.subscription.updated"))
}

pub(crate) fn cancel(call: &mut Call) -> Outcome {
    let subscription = call.record("subscription", call.id)?;
    let now = call.origin.seconds();
    let cancelled =
        subscription.with(json!({"status": "canceled", "canceled_at": now, "ended_at": now}));
    Ok(cancelled.store(call, "customer.subscription.deleted"))
}
