//! Charges, whether made directly or by confirming an intent.

use std::sync::Arc;

use crate::{
    fields::Text,
    journal::MovementKind,
    stripe::{
        body::{Body, Outcome},
        call::{Call, Store},
        cards::Card,
        declines::Decline,
        endpoints::{adjustments, customers, kept::named, refunds},
        error::{Error, Failure},
        ids::new_id,
        labels::Labels,
        objects::charge::{Charge, Terms},
        version::refunds_the_uncaptured,
    },
};

pub(crate) fn terms(call: &Call) -> Result<Terms, Error> {
    let (amount, currency) = call.params.money()?;
    let labels = Labels::new(call.params)?;
    Terms { amount, currency, labels, customer: customers::payer(call)? }.checked()
}

/// One attempt on a card.
pub(crate) struct Attempt {
    pub(crate) terms: Terms,
    pub(crate) card: Text,
    pub(crate) intent: Option<Text>,
    pub(crate) decline: Option<&'static Decline>,
    pub(crate) capture: bool,
    pub(crate) is_debit: bool,
}

/// Makes the attempt's charge, failed or not.
pub(crate) fn attempt(call: &mut Call, attempt: Attempt) -> Arc<Charge> {
    let Attempt { terms, card, intent, decline, capture, is_debit } = attempt;
    let charge = Charge {
        id: new_id(if is_debit { "py" } else { "ch" }),
        created: call.origin.seconds(),
        terms,
        card,
        intent,
        decline: None,
        captured: 0,
        refunded: 0,
        released: 0,
        is_pending: true,
    };
    if is_debit && decline.is_none() {
        let charge = call.books.charges.put(charge);
        call.announce("charge.pending", charge.clone());
        return charge;
    }
    conclude(call, charge, decline, capture)
}

/// Gives a charge the bank's answer.
pub(crate) fn conclude(
    call: &mut Call,
    charge: Charge,
    decline: Option<&'static Decline>,
    capture: bool,
) -> Arc<Charge> {
    let captured = if capture && decline.is_none() { charge.terms.amount } else { 0 };
    let charge = call.books.charges.put(Charge { decline, captured, is_pending: false, ..charge });
    if decline.is_some() {
        call.announce("charge.failed", charge.clone());
        return charge;
    }
    let Terms { amount, currency, customer, labels } = &charge.terms;
    call.credit("charge", &charge.id, currency, captured);
    let movement = call.moved(MovementKind::Charge, &charge.id, *amount, currency, labels);
    (movement.customer, movement.payment_intent) = (customer.clone(), charge.intent.clone());
    call.announce("charge.succeeded", charge.clone());
    adjustments::take_fee(call, &charge);
    charge
}

/// Ends an authorisation. No money moves back, since the uncaptured part never moved.
pub(crate) fn release(call: &mut Call, charge: Arc<Charge>) -> Arc<Charge> {
    let released = charge.terms.amount - charge.captured;
    if released <= 0 || !refunds_the_uncaptured(call.version) {
        return charge;
    }
    let charge = call.books.charges.put(Charge { released, ..Arc::unwrap_or_clone(charge) });
    refunds::record(call, charge.clone(), released, None, Labels::default());
    charge
}

/// Captures `amount` more of an authorisation, or all that remains.
pub(crate) fn collect(
    call: &mut Call,
    id: &str,
    amount: Option<i64>,
    may_exceed: bool,
) -> Result<Arc<Charge>, Error> {
    let mut charge = Charge::clone(&*call.books.charges.get(id)?);
    let remaining = charge.terms.amount - charge.captured;
    let amount = amount.unwrap_or(remaining);
    if amount > remaining && !may_exceed {
        let message = format!(
            "The amount to capture ({amount}) is greater than the capturable amount ({remaining})."
        );
        return Err(Error::refused(message).code("amount_too_large"));
    }
    charge.captured += amount;
    call.credit("charge", &charge.id, &charge.terms.currency, amount);
    let charge = call.books.charges.put(charge);
    call.announce("charge.captured", charge.clone());
    Ok(charge)
}

pub(crate) fn create(call: &mut Call) -> Outcome {
    let capture = call.params.flag("capture")?.unwrap_or(true);
    let terms = terms(call)?;
    let card = Card::given(call.params)
        .or_else(|| Some(customers::card(call, terms.customer.as_deref()?)));
    let card = card.ok_or_else(|| {
        Error::invalid("Must provide source or customer.").code("parameter_missing")
    })?;
    let decline = card.decline(call.fault);
    let charge = attempt(
        call,
        Attempt { terms, card: card.id, intent: None, decline, capture, is_debit: false },
    );
    match decline {
        Some(decline) => {
            Err(Error::declined(Failure { decline, charge: Some(charge.id.clone()), intent: None }))
        }
        None => Ok(Body::of(charge)),
    }
}

pub(crate) fn capture(call: &mut Call) -> Outcome {
    let (id, amount) = (call.id, call.params.amount("amount")?);
    let charge = call.books.charges.get(id)?;
    if let Some(intent) = &charge.intent {
        return Err(Error::refused(format!(
            "Charge {id} belongs to a PaymentIntent. Capture {intent} instead."
        )));
    }
    if charge.decline.is_some() {
        return Err(Error::refused(format!("Charge {id} failed, and cannot be captured.")));
    }
    if charge.captured > 0 {
        return Err(Error::refused(format!("Charge {id} has already been captured."))
            .code("charge_already_captured"));
    }
    if charge.refunded > 0 {
        return Err(Error::refused(format!("Charge {id} has been refunded."))
            .code("charge_already_refunded"));
    }
    let charge = collect(call, id, amount, false)?;
    Ok(Body::of(release(call, charge)))
}

pub(crate) fn update(call: &mut Call) -> Outcome {
    let mut charge: Charge = named(call)?;
    charge.terms.labels = charge.terms.labels.updated(call.params)?;
    charge.terms.customer = charge.terms.customer.or(customers::payer(call)?);
    Ok(charge.store(call, "charge.updated"))
}
