//! What an answer says of the payment that was sent.

use onceward_core::{
    Answer, Kind, Payment, Standing,
    flow::{Outcome, Success},
};
use serde_json::Value;

use super::{
    REPLAYED,
    objects::{amount_of, json, standing, text},
};

pub(super) fn outcome(payment: &Payment, is_resend: bool, answer: &Answer) -> Outcome {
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
        200..300 => Outcome::Succeeded(success(payment, &body, answer.clone())),
        409 | 424 => unknown(answer),
        // What is not saved may come from in front of the first attempt's result.
        400..500 if saved || !is_resend => Outcome::Failed { answer: answer.clone(), saved },
        _ => unknown(answer),
    }
}

fn unknown(answer: &Answer) -> Outcome {
    Outcome::Unknown(format!("Stripe answered {}", answer.status))
}

pub(super) fn success(payment: &Payment, object: &Value, answer: Answer) -> Success {
    let content = payment.movement.content.as_ref();
    let is_refund = content.is_some_and(|content| content.kind == Kind::Refund);
    let was_looked_up = is_refund || content.is_some_and(|content| content.confirms.is_some());
    // The oldest alias of a refund answers with the charge, which tells nothing of the refund.
    let is_own = !is_refund || text(object, "object") == Some("refund");
    Success {
        object: text(object, "id").filter(|_| is_own).map(str::to_owned),
        standing: if is_own { standing(object) } else { Standing::Done },
        actual: amount_of(object).filter(|_| is_own && was_looked_up),
        was_replayed: answer.headers.get(REPLAYED) == Some("true"),
        answer: Some(answer),
    }
}
