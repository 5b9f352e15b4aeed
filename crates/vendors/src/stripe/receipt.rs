//! What an object has really moved, for the books.

use onceward_core::{Claim, Money, PaymentState, Receipt, Time};
use serde_json::Value;

use super::{
    objects::{amount_of, id_of, money_in, number, text},
    standing::standing,
};

/// Nothing if the object says no more than its standing does.
pub(super) fn receipt_for(claim: &Claim, object: &Value) -> Option<Receipt> {
    let (state, amount) = match text(object, "object")? {
        "credit_note" => of_credit_note(claim, object),
        "subscription" => of_subscription(object)?,
        _ => moved_by(object)?,
    };
    let paid_at = [
        "/latest_charge/created",
        "/payment_intent/created",
        "/status_transitions/paid_at",
        "/latest_invoice/status_transitions/paid_at",
    ]
    .into_iter()
    .find_map(|place| object.pointer(place)?.as_i64());
    let paid_at = paid_at.map(|seconds| Time(seconds.saturating_mul(1_000)).min(Time::NEVER));
    Some(Receipt { state, amount, payer: customer_of(object), paid_at })
}

pub(super) fn customer_of(object: &Value) -> Option<String> {
    ["customer", "customer_account"]
        .iter()
        .find_map(|name| id_of(object.get(name)?))
        .map(Into::into)
}

/// A charge that was only authorised.
pub(super) fn is_uncaptured(charge: &Value) -> bool {
    charge.get("captured") == Some(&Value::Bool(false))
}

pub(super) fn moved_by(object: &Value) -> Option<(PaymentState, Option<Money>)> {
    use PaymentState::{Authorised, Cancelled, NoMoney, Paid, Pending, Refunded};

    let (state, asked) = (PaymentState::from(standing(object)), amount_of(object));
    let taken = |name| money_in(object, name).filter(|own| own.minor > 0);
    Some(match (text(object, "object")?, text(object, "status").unwrap_or_default()) {
        ("charge", "succeeded") if is_uncaptured(object) => {
            (if state == Refunded { Cancelled } else { Authorised }, asked)
        }
        ("charge", _) => (state, taken("amount_captured").or(asked)),
        // One that is captured in parts has moved money before it is done.
        ("payment_intent", _) => match taken("amount_received") {
            Some(received) => (if state == Refunded { state } else { Paid }, Some(received)),
            None => (state, asked),
        },
        ("invoice", _) => of_invoice(object),
        ("checkout.session", _) => {
            let total = money_in(object, "amount_total");
            let is_free = text(object, "payment_status") == Some("no_payment_required")
                || total.as_ref().is_some_and(|own| own.minor == 0);
            (if state == Paid && is_free { NoMoney } else { state }, total)
        }
        ("payout" | "refund" | "topup", "canceled") => (Cancelled, asked),
        ("refund", "requires_action") | ("topup", "pending") => (Pending, asked),
        ("refund", _) if object.get("charge").is_some_and(is_uncaptured) => (NoMoney, asked),
        ("fee_refund" | "payout" | "refund" | "topup" | "transfer" | "transfer_reversal", _) => {
            (state, asked)
        }
        // A dispute's money left when it was opened.
        ("customer" | "dispute", _) => (NoMoney, None),
        _ => return None,
    })
}

fn of_invoice(invoice: &Value) -> (PaymentState, Option<Money>) {
    let elsewhere = match invoice.get("paid_out_of_band") {
        Some(Value::Bool(true)) => u64::MAX,
        _ => number(invoice, "amount_paid_off_stripe"),
    };
    let paid = money_in(invoice, "amount_paid");
    let paid = paid.map(|own| own.with_minor(own.minor.saturating_sub(elsewhere)));
    match (paid.filter(|own| own.minor > 0), text(invoice, "status")) {
        (Some(paid), _) => (PaymentState::Paid, Some(paid)),
        (None, Some("paid")) => (PaymentState::NoMoney, money_in(invoice, "amount_due")),
        (None, Some("void")) => (PaymentState::Cancelled, money_in(invoice, "amount_due")),
        (None, _) => (PaymentState::Unpaid, money_in(invoice, "amount_due")),
    }
}

/// Its first invoice. Renewals are payments of their own.
fn of_subscription(subscription: &Value) -> Option<(PaymentState, Option<Money>)> {
    if let Some(invoice) = subscription.get("latest_invoice").filter(|own| own.is_object()) {
        let is_first = text(invoice, "billing_reason") == Some("subscription_create");
        return is_first.then(|| of_invoice(invoice));
    }
    let state = match (text(subscription, "status")?, text(subscription, "collection_method")) {
        ("trialing", _) => PaymentState::NoMoney,
        ("incomplete", _) | (_, Some("send_invoice")) => PaymentState::Unpaid,
        _ => return None,
    };
    Some((state, None))
}

/// Only its refund moves money. The rest lowers what is owed, now or later.
fn of_credit_note(claim: &Claim, note: &Value) -> (PaymentState, Option<Money>) {
    let asked = claim.movement.content.as_ref().and_then(|own| own.field("refund_amount"));
    match asked.and_then(|own| own.value.parse().ok()).filter(|minor| *minor > 0) {
        Some(minor) => (PaymentState::Paid, amount_of(note).map(|own| own.with_minor(minor))),
        None => (PaymentState::NoMoney, amount_of(note)),
    }
}
