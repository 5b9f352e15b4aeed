//! What the object that a call named shows of that call.

use onceward_core::{
    Claim, Standing,
    machine::{Conclusion, Miss},
};

use crate::{
    Reader,
    stripe::{
        objects::{amount_of, number, text},
        outcome::success,
        resource,
        standing::standing,
    },
};

pub(super) async fn shown_by_target(
    claim: &Claim,
    from: &dyn Reader,
) -> Result<Option<Conclusion>, Miss> {
    let Some(target) = &claim.movement.target else { return Ok(None) };
    let read = resource::read(claim, target, from).await?;
    let (object, now) = (&read.object, standing(&read.object));
    let has_paid = now.is_paid() || now == Standing::Undone;
    let happened = match claim.operation.as_str() {
        "payment_intents.cancel" => text(object, "status") == Some("canceled"),
        "checkout.sessions.expire" | "invoices.void_invoice" => now == Standing::Cancelled,
        _ if now == Standing::Cancelled => return Ok(Some(Conclusion::DidNotHappen)),
        "payment_intents.confirm" => has_paid,
        "payment_intents.capture" => has_paid && now != Standing::Authorised,
        "charges.capture" => number(object, "amount_captured") > 0,
        "payment_intents.update" | "payment_intents.increment_authorization" => {
            amount_of(object).as_ref() == claim.movement.money()
        }
        "invoices.finalize_invoice" => text(object, "status") != Some("draft"),
        "invoices.pay" => text(object, "status") == Some("paid"),
        _ => false,
    };
    Ok(happened.then(|| Conclusion::Happened(success(claim, object, read.answer))))
}
