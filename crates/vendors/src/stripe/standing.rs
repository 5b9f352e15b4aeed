//! What has become of an object, and what it really cost.

use onceward_core::{Claim, Cost, Kind, Money, Price, Standing};
use serde_json::Value;

use super::{
    objects::{amount_of, money_in, number, text},
    price::defers_billing,
};

/// A subscription is `incomplete` after a decline too. Only one that was made to wait for a browser
/// is the answer to a repeat: after a decline, a repeat has to try the customer's card again.
pub(super) fn standing_for(claim: &Claim, object: &Value) -> Standing {
    let behaviour = claim.movement.content.as_ref().and_then(|own| own.field("payment_behavior"));
    let waits_for_a_browser = behaviour.is_some_and(|own| own.value == "default_incomplete");
    match (text(object, "object"), standing(object)) {
        (Some("subscription"), Standing::AwaitingCustomer) if !waits_for_a_browser => {
            Standing::Idle
        }
        (_, standing) => standing,
    }
}

pub(super) fn standing(object: &Value) -> Standing {
    let is_set = |name| object.get(name) == Some(&Value::Bool(true));
    let status = text(object, "status").unwrap_or_default();
    match (text(object, "object").unwrap_or_default(), status) {
        ("payment_intent", _) => of_intent(object, status),
        ("invoice", "void") if number(object, "amount_paid") == 0 => Standing::Cancelled,
        ("checkout.session", "expired") | ("subscription", "incomplete_expired") => {
            Standing::Cancelled
        }
        ("invoice", "draft" | "uncollectible") | ("checkout.session", "open") => Standing::Idle,
        ("invoice", "open") => Standing::Authorised,
        ("checkout.session", _) if text(object, "payment_status") == Some("unpaid") => {
            of_unpaid_session(object)
        }
        ("charge", "pending") => Standing::Processing,
        (_, "failed") => Standing::Cancelled,
        // It bills no more, so an equal one is no duplicate.
        ("subscription", "unpaid" | "paused") => Standing::Undone,
        ("subscription", "incomplete") => Standing::AwaitingCustomer,
        (_, "canceled" | "void" | "reversed" | "returned") => Standing::Undone,
        ("subscription", _) if object.get("latest_invoice").is_some_and(Value::is_string) => {
            Standing::AwaitingPrice
        }
        _ if ["refunded", "reversed", "deleted"].into_iter().any(is_set) => Standing::Undone,
        _ if text(object, "reversed_by").is_some() || number(object, "voided_at") > 0 => {
            Standing::Undone
        }
        _ => Standing::Done,
    }
}

/// Its customer chose a bank debit. Only its intent shows whether that has failed, which is final.
fn of_unpaid_session(session: &Value) -> Standing {
    match session.get("payment_intent").filter(|own| own.is_object()).map(standing) {
        Some(Standing::Idle | Standing::Cancelled) => Standing::Cancelled,
        _ => Standing::Processing,
    }
}

fn of_intent(intent: &Value, status: &str) -> Standing {
    match status {
        "canceled" if number(intent, "amount_received") == 0 => Standing::Cancelled,
        "requires_capture" => Standing::Authorised,
        "processing" => Standing::Processing,
        "requires_action" | "requires_source_action" => Standing::AwaitingCustomer,
        "requires_payment_method" | "requires_source" | "requires_confirmation" => Standing::Idle,
        "succeeded" => intent
            .get("latest_charge")
            .filter(|own| own.is_object())
            .map_or(Standing::Done, standing),
        _ => Standing::Done,
    }
}

/// What a browser paid, if the intent had been lowered. Whoever raises one is counted for that.
pub(super) fn paid_of_intent(claim: &Claim, intent: &Value) -> Option<Money> {
    let is_lower = |paid: &Money| {
        claim
            .movement
            .money()
            .is_none_or(|own| own.currency == paid.currency && paid.minor < own.minor)
    };
    amount_of(intent).filter(|paid| claim.movement.waits_for_payer && is_lower(paid))
}

/// Stripe's own figure, where it can differ from the one that was reserved.
pub(super) fn actual(claim: &Claim, object: &Value) -> Option<Money> {
    let (content, reserved) = (claim.movement.content.as_ref(), claim.movement.money());
    let figure = match (text(object, "object")?, content) {
        ("invoice", _) => money_in(object, "amount_due"),
        // Until it ends, the customer can still choose more.
        ("checkout.session", _) if reserved.is_some() && standing(object) == Standing::Idle => None,
        ("checkout.session", _) => money_in(object, "amount_total"),
        ("subscription", Some(content)) => {
            let invoice = object.get("latest_invoice")?;
            let is_first = text(invoice, "billing_reason") == Some("subscription_create");
            let is_deferred = text(object, "status") == Some("trialing")
                || content.fields.iter().any(|field| defers_billing(&field.name));
            let first = money_in(invoice, "amount_due").filter(|_| is_first)?;
            (!is_deferred || reserved.is_none_or(|own| first.minor > own.minor)).then_some(first)
        }
        (_, Some(content))
            if content.kind.gives_back()
                || content.kind == Kind::InvoiceItem
                || content.confirms.is_some() =>
        {
            amount_of(object)
        }
        // The look-up that would have priced it failed.
        _ if matches!(claim.movement.cost, Some(Cost { price: Price::Unknown(_), .. })) => {
            amount_of(object)
        }
        _ => None,
    };
    // In another currency it would leave the cap that it was counted under.
    figure.filter(|figure| reserved.is_none_or(|own| own.currency == figure.currency))
}
