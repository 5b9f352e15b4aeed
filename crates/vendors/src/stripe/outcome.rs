//! What an answer says of the payment that was sent.

use onceward_core::{
    Aftermath, Answer, Claim, Movement, Standing,
    machine::{Outcome, Success},
};
use serde_json::Value;

use super::{
    REPLAYED,
    objects::{json, text},
    standing::{actual, standing},
};

pub(super) fn outcome(claim: &Claim, is_resend: bool, answer: &Answer) -> Outcome {
    let body = json(answer);
    let error = body.get("error").unwrap_or(&Value::Null);
    // The status does not show whether Stripe began to execute, which is when it saves a result.
    let saved = match (answer.status, text(error, "code")) {
        (402, _) => true,
        (400 | 404, Some(code)) => {
            !code.starts_with("parameter_") && text(error, "type") != Some("idempotency_error")
        }
        _ => false,
    };
    match answer.status {
        200..300 => Outcome::Succeeded(success(claim, &body, answer.clone())),
        401 | 409 | 429 if is_resend => Outcome::Inert,
        500.. if is_resend && answer.headers.get(REPLAYED) == Some("true") => Outcome::Inert,
        409 | 424 => unknown(answer),
        // What is not saved may come from in front of the first attempt's result.
        400..500 if saved || !is_resend => Outcome::Failed { answer: answer.clone(), saved },
        _ => unknown(answer),
    }
}

fn unknown(answer: &Answer) -> Outcome {
    Outcome::Unknown(format!("Stripe answered {}", answer.status))
}

pub(super) fn success(claim: &Claim, object: &Value, answer: Answer) -> Success {
    let content = claim.movement.content.as_ref();
    let parent = content.filter(|own| own.kind.gives_back()).map(|own| own.counterparty.token());
    // The oldest alias of a refund answers with the charge, which tells nothing of the refund.
    let own =
        Some(object).filter(|object| is_followed(claim) && text(object, "id") != parent.as_deref());
    Success {
        object: own.and_then(|own| text(own, "id")).map(str::to_owned),
        standing: own.map_or(Standing::Done, standing),
        actual: own.and_then(|own| actual(claim, own)),
        was_replayed: answer.headers.get(REPLAYED) == Some("true"),
        answer: Some(answer),
    }
}

/// An unpriced call on an existing object answers with it, and neither made it nor speaks for it.
pub(super) fn is_followed(claim: &Claim) -> bool {
    !matches!(*claim.movement, Movement { content: None, aftermath: Aftermath::Touches(_), .. })
}
