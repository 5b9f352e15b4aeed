//! Charges, whether made directly or by confirming an intent.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    adjustments,
    body::{Body, Outcome},
    call::Call,
    cards::{self, Behaviour, Card, Decline},
    customers, derived_id,
    error::{Error, Failure},
    kept::{Kept, named},
    labels::{Labels, shape},
    new_id,
    table::Row,
};
use crate::{FaultKind, MovementKind, Text};

/// What is asked of a card.
#[derive(Clone)]
pub(super) struct Terms {
    pub(super) amount: i64,
    pub(super) currency: Text,
    pub(super) customer: Option<Text>,
    pub(super) labels: Labels,
}

impl Terms {
    pub(super) fn new(call: &Call) -> Result<Self, Error> {
        let (amount, currency) = call.params.money()?;
        let labels = Labels::new(call.params)?;
        Self { amount, currency, labels, customer: customers::payer(call)? }.checked()
    }

    pub(super) fn checked(self) -> Result<Self, Error> {
        let minimum = match &*self.currency {
            "usd" | "eur" | "jpy" => 50,
            "gbp" => 30,
            _ => 1,
        };
        if self.amount < minimum {
            let message = format!(
                "Amount must be at least {minimum} in the minor unit of {}.",
                self.currency
            );
            return Err(Error::refused(message).code("amount_too_small").param("amount"));
        }
        Ok(self)
    }
}

#[derive(Clone)]
pub(super) struct Charge {
    pub(super) id: Text,
    created: i64,
    pub(super) terms: Terms,
    card: Text,
    pub(super) intent: Option<Text>,
    pub(super) decline: Option<&'static Decline>,
    pub(super) captured: i64,
    pub(super) refunded: i64,
}

impl Charge {
    /// Refunding an authorisation releases all of it.
    pub(super) fn refundable(&self) -> i64 {
        (if self.captured > 0 { self.captured } else { self.terms.amount }) - self.refunded
    }
}

impl Row for Charge {
    fn id(&self) -> &Text {
        &self.id
    }

    fn created(&self) -> i64 {
        self.created
    }

    fn filters(&self) -> Vec<(&'static str, Option<Text>)> {
        vec![
            ("customer", self.terms.customer.clone()),
            ("payment_intent", self.intent.clone()),
            ("transfer_group", self.terms.labels.text("transfer_group")),
        ]
    }

    fn render(&self) -> Value {
        let paid = self.decline.is_none();
        let fields = json!({
            "id": self.id,
            "created": self.created,
            "amount": self.terms.amount,
            "amount_captured": self.captured,
            "amount_refunded": self.refunded,
            "balance_transaction": (self.captured > 0).then(|| derived_id("txn", &self.id)),
            "captured": self.captured > 0,
            "currency": self.terms.currency,
            "customer": self.terms.customer,
            "failure_code": self.decline.map(|decline| decline.code),
            "failure_message": self.decline.map(|decline| decline.message),
            "outcome": {
                "advice_code": null,
                "network_advice_code": null,
                "network_decline_code": null,
                "network_status": if paid { "approved_by_network" } else { "declined_by_network" },
                "reason": self.decline.map(|decline| decline.reason),
                "risk_level": "normal",
                "risk_score": 32,
                "seller_message": if paid { "Payment complete." } else { "The bank declined the payment." },
                "type": if paid { "authorized" } else { "issuer_declined" },
            },
            "paid": paid,
            "payment_intent": self.intent,
            "payment_method": self.card,
            "receipt_url": paid.then(|| format!("https://sandbox.invalid/receipts/payment/{}", self.id)),
            "refunded": self.refundable() == 0,
            "transfer_data": self.terms.labels.transfer_data(),
            "status": if paid { "succeeded" } else { "failed" },
        });
        self.terms.labels.render(shape!("charge"), fields)
    }
}

/// One attempt on a card.
pub(super) struct Attempt {
    pub(super) terms: Terms,
    pub(super) card: Text,
    pub(super) intent: Option<Text>,
    pub(super) decline: Option<&'static Decline>,
    pub(super) capture: bool,
}

/// Makes the attempt's charge, failed or not.
pub(super) fn attempt(call: &mut Call, attempt: Attempt) -> Arc<Charge> {
    let Attempt { terms, card, intent, decline, capture } = attempt;
    let id = new_id("ch");
    let captured = if capture && decline.is_none() { terms.amount } else { 0 };
    if decline.is_none() {
        call.books.credit(&terms.currency, captured);
        let movement =
            call.moved(MovementKind::Charge, &id, terms.amount, &terms.currency, &terms.labels);
        movement.customer = terms.customer.clone();
        movement.payment_intent = intent.clone();
    }
    let created = call.origin.seconds();
    let charge = call.books.charges.put(Charge {
        id,
        created,
        terms,
        card,
        intent,
        decline,
        captured,
        refunded: 0,
    });
    call.announce(
        if decline.is_none() { "charge.succeeded" } else { "charge.failed" },
        charge.clone(),
    );
    if decline.is_none() {
        adjustments::take_fee(call, &charge);
    }
    charge
}

/// Captures `amount` more of an authorisation, or all that remains.
pub(super) fn collect(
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
    call.books.credit(&charge.terms.currency, amount);
    let charge = call.books.charges.put(charge);
    call.announce("charge.captured", charge.clone());
    Ok(charge)
}

pub(super) fn create(call: &mut Call) -> Outcome {
    let capture = call.params.flag("capture")?.unwrap_or(true);
    let terms = Terms::new(call)?;
    let card = Card::given(call.params).or_else(|| terms.customer.as_deref().map(Card::on_file));
    let card = card.ok_or_else(|| {
        Error::invalid("Must provide source or customer.").code("parameter_missing")
    })?;
    let decline = match (call.fault, card.behaviour) {
        (Some(FaultKind::Decline), _) => Some(&cards::GENERIC),
        // A charge has no way to ask the customer.
        (Some(FaultKind::NeedsAction), _) | (_, Behaviour::NeedsAuthentication) => {
            Some(&cards::UNAUTHENTICATED)
        }
        (_, Behaviour::Declines(decline)) => Some(decline),
        (_, Behaviour::Pays) => None,
    };
    let charge = attempt(call, Attempt { terms, card: card.id, intent: None, decline, capture });
    match decline {
        Some(decline) => {
            Err(Error::declined(Failure { decline, charge: charge.id.clone(), intent: None }))
        }
        None => Ok(Body::of(charge)),
    }
}

pub(super) fn capture(call: &mut Call) -> Outcome {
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
    collect(call, id, amount, false).map(Body::of)
}

pub(super) fn update(call: &mut Call) -> Outcome {
    let mut charge: Charge = named(call)?;
    charge.terms.labels = charge.terms.labels.updated(call.params)?;
    charge.terms.customer = charge.terms.customer.or(customers::payer(call)?);
    Ok(charge.store(call, "charge.updated"))
}
