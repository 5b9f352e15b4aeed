//! SetupIntents, which save a card and move no money.

use serde_json::json;

use crate::{
    faults::FaultKind,
    stripe::{
        body::Outcome,
        call::{Call, Store},
        cards::{Behaviour, Card},
        declines::{self, Decline},
        endpoints::{customers, payment_methods},
        error::{Error, Failure},
        ids::derived_id,
        objects::record::Record,
    },
};

const INTENT: &str = "setup_intent";
const UNFINISHED: &[&str] =
    &["requires_payment_method", "requires_confirmation", "requires_action"];

pub(crate) fn create(call: &mut Call) -> Outcome {
    let card = Card::given(call.params);
    let confirm = call.params.flag("confirm")?.unwrap_or(false);
    if confirm && card.is_none() {
        return Err(Error::missing_param("payment_method"));
    }
    let intent = call.new_record(INTENT, json!({
        "customer": customers::payer(call)?,
        "last_setup_error": null,
        "next_action": null,
        "on_behalf_of": null,
        "payment_method": card.as_ref().map(|card| &card.id),
        "payment_method_types": ["card"],
        "status": if card.is_some() { "requires_confirmation" } else { "requires_payment_method" },
        "usage": call.params.choice("usage", &["off_session", "on_session"])?.unwrap_or("off_session"),
    }))?;
    let secret = format!("{}_{}", intent.id, derived_id("secret", &intent.id));
    let intent = intent.with(json!({"client_secret": secret}));
    let created = intent.clone().store(call, "setup_intent.created");
    card.filter(|_| confirm).map_or(Ok(created), |card| try_card(call, intent, &card))
}

pub(crate) fn confirm(call: &mut Call) -> Outcome {
    let intent = call.record(INTENT, call.id)?.in_status(UNFINISHED)?;
    let card =
        Card::given(call.params).or_else(|| Some(Card::named(&intent.text("payment_method")?)));
    try_card(call, intent, &card.ok_or_else(|| Error::missing_param("payment_method"))?)
}

pub(crate) fn cancel(call: &mut Call) -> Outcome {
    let intent = call.record(INTENT, call.id)?.in_status(UNFINISHED)?;
    Ok(intent.with(json!({"status": "canceled"})).store(call, "setup_intent.canceled"))
}

/// Ends a 3-D Secure challenge.
pub(crate) fn finish(call: &mut Call, passed: bool) -> Result<(), Error> {
    let intent = call.record(INTENT, call.id)?.in_status(&["requires_action"])?;
    let card = intent.text("payment_method").unwrap_or_default();
    // No request waits for this answer.
    drop(conclude(call, intent, &card, (!passed).then_some(&declines::FAILED_CHALLENGE)));
    Ok(())
}

fn try_card(call: &mut Call, intent: Record, card: &Card) -> Outcome {
    if matches!(card.behaviour, Behaviour::NeedsAuthentication)
        || call.fault == Some(FaultKind::NeedsAction)
    {
        let waiting = json!({"status": "requires_action", "payment_method": card.id, "next_action": {"type": "use_stripe_sdk"}});
        return Ok(intent.with(waiting).store(call, "setup_intent.requires_action"));
    }
    conclude(call, intent, &card.id, card.decline(call.fault))
}

fn conclude(
    call: &mut Call,
    intent: Record,
    card: &str,
    decline: Option<&'static Decline>,
) -> Outcome {
    let intent = intent.with(json!({"next_action": null}));
    if let Some(decline) = decline {
        let error = Error::declined(Failure { decline, charge: None, intent: None });
        let failed = json!({"status": "requires_payment_method", "payment_method": null, "last_setup_error": error.render()});
        intent.with(failed).store(call, "setup_intent.setup_failed");
        return Err(error);
    }
    let saved = intent
        .text("customer")
        .and_then(|customer| payment_methods::attached(call, card, &customer).ok());
    let card = saved.map_or(card.into(), |method| method.id);
    let done = json!({"status": "succeeded", "payment_method": card, "last_setup_error": null});
    Ok(intent.with(done).store(call, "setup_intent.succeeded"))
}
