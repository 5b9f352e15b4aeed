//! Refunds.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    body::{Body, Outcome},
    call::Call,
    charges::Charge,
    derived_id,
    error::Error,
    intents,
    kept::relabel,
    labels::{Labels, shape},
    new_id,
    table::Row,
};
use crate::{MovementKind, Text};

const REASONS: [&str; 3] = ["duplicate", "fraudulent", "requested_by_customer"];

#[derive(Clone)]
pub(super) struct Refund {
    id: Text,
    created: i64,
    amount: i64,
    /// As this refund left it.
    charge: Arc<Charge>,
    reason: Option<&'static str>,
    labels: Labels,
}

impl Row for Refund {
    fn id(&self) -> &Text {
        &self.id
    }

    fn created(&self) -> i64 {
        self.created
    }

    fn filters(&self) -> Vec<(&'static str, Option<Text>)> {
        vec![
            ("charge", Some(self.charge.id.clone())),
            ("payment_intent", self.charge.intent.clone()),
        ]
    }

    fn render(&self) -> Value {
        let fields = json!({
            "id": self.id,
            "created": self.created,
            "amount": self.amount,
            "balance_transaction": derived_id("txn", &self.id),
            "charge": self.charge.id,
            "currency": self.charge.terms.currency,
            "payment_intent": self.charge.intent,
            "reason": self.reason,
        });
        self.labels.render(shape!("refund"), fields)
    }
}

/// The charge named by the path or by a parameter.
fn named_charge(call: &Call) -> Result<Charge, Error> {
    let in_path = Some(call.id).filter(|id| !id.is_empty());
    let id = match (in_path.or(call.params.get("charge")), call.params.get("payment_intent")) {
        (Some(charge), _) => charge.into(),
        (None, Some(intent)) => intents::paid_charge(call, intent)?,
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
    if charge.captured > 0 {
        call.books.credit(&charge.terms.currency, -amount);
    }
    let id = new_id("re");
    let movement = call.moved(MovementKind::Refund, &id, amount, &charge.terms.currency, &labels);
    movement.customer = charge.terms.customer.clone();
    movement.payment_intent = charge.intent.clone();
    movement.reverses = Some(charge.id.clone());
    let charge = call.books.charges.put(charge);
    let refund = call.books.refunds.put(Refund {
        id,
        created: call.origin.seconds(),
        amount,
        charge,
        reason,
        labels,
    });
    call.announce("refund.created", refund.clone());
    call.announce("charge.refunded", refund.charge.clone());
    Ok(refund)
}

pub(super) fn create(call: &mut Call) -> Outcome {
    refund(call).map(Body::of)
}

/// The oldest way to refund answers with the charge.
pub(super) fn create_answering_charge(call: &mut Call) -> Outcome {
    Ok(Body::of(refund(call)?.charge.clone()))
}

pub(super) fn update(call: &mut Call) -> Outcome {
    relabel(call, "refund.updated", |refund: &mut Refund| &mut refund.labels)
}

pub(super) fn list_of_charge(call: &mut Call) -> Outcome {
    let charge = call.books.charges.get(call.id)?;
    call.books.refunds.list(call.path, call.params, &[vec![("charge", charge.id.clone())]])
}
