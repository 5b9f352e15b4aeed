//! Refunds.

use std::sync::Arc;

use crate::{
    fields::Text,
    journal::MovementKind,
    stripe::{
        body::{Body, Outcome},
        call::Call,
        endpoints::kept::relabel,
        error::Error,
        ids::new_id,
        labels::Labels,
        objects::{charge::Charge, refund::Refund},
    },
};

const REASONS: [&str; 3] = ["duplicate", "fraudulent", "requested_by_customer"];

/// The charge that a refund of an intent draws on.
fn paid_charge(call: &Call, id: &str) -> Result<Text, Error> {
    let intent = call.books.intents.get(id).map_err(|error| error.param("payment_intent"))?;
    let charge = intent.latest_charge.clone().filter(|_| !intent.status.is_unpaid());
    charge.ok_or_else(|| {
        Error::refused(format!(
            "This PaymentIntent ({id}) does not have a successful charge to refund."
        ))
    })
}

/// The charge named by the path or by a parameter.
fn named_charge(call: &Call) -> Result<Charge, Error> {
    let in_path = Some(call.id).filter(|id| !id.is_empty());
    let id = match (in_path.or(call.params.get("charge")), call.params.get("payment_intent")) {
        (Some(charge), _) => charge.into(),
        (None, Some(intent)) => paid_charge(call, intent)?,
        (None, None) => {
            return Err(Error::invalid("Provide one of payment_intent or charge.")
                .code("parameter_missing"));
        }
    };
    Ok(Charge::clone(&*call.books.charges.get(&id).map_err(|error| error.param("charge"))?))
}

fn allowed_amount(charge: &Charge, asked: Option<i64>) -> Result<i64, Error> {
    let (id, remaining) = (&charge.id, charge.refundable());
    let amount = asked.unwrap_or(remaining);
    if charge.decline.is_some() {
        return Err(Error::refused(format!("Charge {id} failed, and cannot be refunded.")));
    }
    if charge.is_pending {
        return Err(Error::refused(format!("Charge {id} is pending, and cannot be refunded yet.")));
    }
    if remaining == 0 {
        return Err(Error::refused(format!("Charge {id} has already been refunded."))
            .code("charge_already_refunded"));
    }
    if amount > remaining {
        let message = format!(
            "Refund amount ({amount}) is greater than unrefunded amount on charge ({remaining})."
        );
        return Err(Error::refused(message).code("amount_too_large").param("amount"));
    }
    if charge.captured == 0 && charge.intent.is_some() {
        return Err(Error::refused(format!(
            "Charge {id} is not captured. Cancel its PaymentIntent instead."
        )));
    }
    if charge.captured == 0 && amount < remaining {
        return Err(Error::refused(
            "You cannot partially refund an uncaptured charge. Capture less instead.",
        )
        .param("amount"));
    }
    Ok(amount)
}

fn refund(call: &mut Call) -> Result<Arc<Refund>, Error> {
    let asked = call.params.amount("amount")?;
    let reason = call.params.choice("reason", &REASONS)?;
    let labels = Labels::new(call.params)?;
    let mut charge = named_charge(call)?;
    let amount = allowed_amount(&charge, asked)?;

    charge.refunded += amount;
    let charge = call.books.charges.put(charge);
    let refund = record(call, charge.clone(), amount, reason, labels);
    if charge.captured > 0 {
        call.credit("refund", &refund.id, &charge.terms.currency, -amount);
    }
    let currency = &charge.terms.currency;
    let movement = call.moved(MovementKind::Refund, &refund.id, amount, currency, &refund.labels);
    movement.customer = charge.terms.customer.clone();
    movement.payment_intent = charge.intent.clone();
    movement.reverses = Some(charge.id.clone());
    Ok(refund)
}

/// Stores and announces a refund that `charge` already shows.
pub(crate) fn record(
    call: &mut Call,
    charge: Arc<Charge>,
    amount: i64,
    reason: Option<&'static str>,
    labels: Labels,
) -> Arc<Refund> {
    let (id, created) = (new_id("re"), call.origin.seconds());
    let refund = call.books.refunds.put(Refund { id, created, amount, charge, reason, labels });
    call.announce("refund.created", refund.clone());
    call.announce("charge.refunded", refund.charge.clone());
    refund
}

pub(crate) fn create(call: &mut Call) -> Outcome {
    refund(call).map(Body::of)
}

/// The oldest way to refund answers with the charge.
pub(crate) fn create_answering_charge(call: &mut Call) -> Outcome {
    Ok(Body::of(refund(call)?.charge.clone()))
}

pub(crate) fn update(call: &mut Call) -> Outcome {
    relabel(call, "refund.updated", |refund: &mut Refund| &mut refund.labels)
}

pub(crate) fn list_of_charge(call: &mut Call) -> Outcome {
    let charge = call.books.charges.get(call.id)?;
    call.books.refunds.list(call.path, call.params, &[vec![("charge", charge.id.clone())]])
}
