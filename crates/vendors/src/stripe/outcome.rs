//! What an answer says of the payment that was sent.

use onceward_core::{
    Aftermath, Answer, Claim, Movement, Standing,
    machine::{Outcome, Success},
};
use serde_json::Value;

use super::{
    REPLAYED,
    gist::gist,
    objects::{id_of, json, text},
    receipt::receipt_for,
    resource,
    standing::{actual, standing, standing_for},
};

pub(super) fn outcome(claim: &Claim, is_resend: bool, answer: &Answer) -> Outcome {
    let outcome = outcome_of(claim, is_resend, answer, &gist(&answer.body));
    // The gist overlooks a fault, such as bad UTF-8, in a field that it skips.
    debug_assert!(
        json(answer).is_null() || outcome == outcome_of(claim, is_resend, answer, &json(answer))
    );
    outcome
}

fn outcome_of(claim: &Claim, is_resend: bool, answer: &Answer, body: &Value) -> Outcome {
    let error = body.get("error").unwrap_or(&Value::Null);
    // The status does not show whether Stripe began to execute, which is when it saves a result.
    let was_executed = match (answer.status, text(error, "code")) {
        (402, _) => true,
        (400 | 404, Some(code)) => {
            !code.starts_with("parameter_") && text(error, "type") != Some("idempotency_error")
        }
        _ => false,
    };
    // Under the same key, v2 runs failed work again.
    let saved = was_executed && !claim.operation.starts_with("v2.");
    let intent = error.get("payment_intent").filter(|_| resource::name(claim) == "payment_intents");
    let live_intent = intent.filter(|own| standing(own).may_yet_be_paid()).and_then(id_of);
    match (answer.status, live_intent) {
        (200..300, _) => Outcome::Succeeded(success(claim, body, answer.clone())),
        (402, Some(intent)) => {
            let says = |name| text(error, name) == Some("authentication_required");
            let keeps_room = says("code") || says("decline_code");
            Outcome::Declined { answer: answer.clone(), object: intent.to_owned(), keeps_room }
        }
        (401 | 409 | 429, _) if is_resend => Outcome::Inert { saved: false },
        (500.., _) if is_resend && answer.headers.get(REPLAYED) == Some("true") => {
            Outcome::Inert { saved: true }
        }
        (408 | 409 | 424, _) => unknown(answer),
        // What was not executed may have been stopped in front of the first attempt's result.
        (400..500, _) if was_executed || !is_resend => {
            Outcome::Failed { answer: answer.clone(), saved }
        }
        _ => unknown(answer),
    }
}

fn unknown(answer: &Answer) -> Outcome {
    Outcome::Unknown(format!("Stripe answered {}", answer.status))
}

pub(super) fn success(claim: &Claim, object: &Value, answer: Answer) -> Success {
    let was_replayed = answer.headers.get(REPLAYED) == Some("true");
    Success { was_replayed, answer: Some(answer), ..shown_by(claim, object) }
}

/// All of a success but its answer.
pub(super) fn shown_by(claim: &Claim, object: &Value) -> Success {
    let content = claim.movement.content.as_ref();
    let parent = content.filter(|own| own.kind.gives_back()).map(|own| own.counterparty.token());
    // The oldest alias of a refund answers with the charge, which tells nothing of the refund.
    let own =
        Some(object).filter(|object| is_followed(claim) && text(object, "id") != parent.as_deref());
    let id = own.and_then(|own| text(own, "id")).map(str::to_owned);
    let standing = own.map_or(Standing::Done, |own| standing_for(claim, own));
    Success {
        actual: own.and_then(|own| actual(claim, own)),
        receipt: own.and_then(|own| receipt_for(claim, own)),
        ..Success::without_answer(id, standing)
    }
}

/// An unpriced call on an existing object answers with it, and neither made it nor speaks for it.
pub(super) fn is_followed(claim: &Claim) -> bool {
    !matches!(*claim.movement, Movement { content: None, aftermath: Aftermath::Touches(_), .. })
}
