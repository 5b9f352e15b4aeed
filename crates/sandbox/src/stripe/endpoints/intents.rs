//! PaymentIntents.

use std::sync::Arc;

use serde_json::json;

use crate::{
    faults::FaultKind,
    stripe::{
        body::{Body, Outcome},
        call::{Call, Store},
        cards::{Behaviour, Card},
        declines::{self, Decline},
        endpoints::{
            charges::{self, Attempt},
            customers,
            kept::named,
        },
        error::{Error, Failure},
        ids::new_id,
        objects::{
            charge::{Charge, Terms},
            intent::{Intent, Status},
        },
    },
};

const CAPTURE_METHODS: [&str; 3] = ["automatic", "automatic_async", "manual"];
const CANCELLATION_REASONS: [&str; 4] =
    ["abandoned", "duplicate", "fraudulent", "requested_by_customer"];

impl Intent {
    /// Takes the parameters that create, update and confirm share.
    fn configure(&mut self, call: &Call) -> Result<(), Error> {
        self.capture_method =
            call.params.choice("capture_method", &CAPTURE_METHODS)?.unwrap_or(self.capture_method);
        self.may_overcapture |=
            call.params.get("payment_method_options[card][request_overcapture]")
                == Some("if_available");
        if let Some(card) = Card::given(call.params) {
            self.card = Some(card);
            self.status = Status::RequiresConfirmation;
        }
        Ok(())
    }

    /// The card to confirm with. After a decline the caller must name one.
    fn card_to_try(&self, call: &Call) -> Result<Card, Error> {
        let on_file = || {
            let customer = self.terms.customer.as_deref().filter(|_| self.decline.is_none());
            customer.map(|id| customers::card(call, id))
        };
        self.card.clone().or_else(on_file).ok_or_else(|| {
            Error::refused(
                "You cannot confirm this PaymentIntent because it's missing a payment method.",
            )
            .code("payment_intent_unexpected_state")
        })
    }

    fn wrong_state(&self, verb: &str) -> Error {
        let status = json!(self.status);
        let status = status.as_str().unwrap_or_default();
        Error::refused(format!(
            "You cannot {verb} this PaymentIntent because it has a status of {status}."
        ))
        .code("payment_intent_unexpected_state")
    }

    fn pay(mut self, call: &mut Call, card: Card) -> Outcome {
        let is_set =
            |name| call.params.get(name).is_some_and(|value| !value.eq_ignore_ascii_case("false"));
        let unattended = is_set("off_session") || is_set("error_on_requires_action");
        self.card = Some(card.clone());
        let asks_customer = match call.fault {
            Some(FaultKind::NeedsAction) => true,
            Some(FaultKind::Decline | FaultKind::AuthenticationRequired) => false,
            _ => matches!(card.behaviour, Behaviour::NeedsAuthentication) && !unattended,
        };
        if asks_customer {
            return Ok(self.await_customer(call));
        }
        let decline = card.decline(call.fault);
        let charge = self.attempt(call, card, decline);
        self.follow(call, &charge)
    }

    fn attempt(
        &self,
        call: &mut Call,
        card: Card,
        decline: Option<&'static Decline>,
    ) -> Arc<Charge> {
        let attempt = Attempt {
            terms: self.terms.clone(),
            is_debit: matches!(card.behaviour, Behaviour::Debits),
            card: card.id,
            intent: Some(self.id.clone()),
            decline,
            capture: self.capture_method != "manual",
        };
        charges::attempt(call, attempt)
    }

    /// Takes on the state of its newest charge.
    fn follow(self, call: &mut Call, charge: &Charge) -> Outcome {
        let intent = Self { latest_charge: Some(charge.id.clone()), decline: None, ..self };
        match charge.decline {
            Some(decline) => Err(intent.fail(call, decline)),
            None if charge.is_pending => Ok(Self { status: Status::Processing, ..intent }
                .store(call, "payment_intent.processing")),
            None => Ok(intent.authorised(call, charge, charge.captured > 0)),
        }
    }

    /// The intent lives on, and can be confirmed again.
    fn fail(self, call: &mut Call, decline: &'static Decline) -> Error {
        let (status, charge) = (Status::RequiresPaymentMethod, self.latest_charge.clone());
        let failed = Self { status, card: None, decline: Some(decline), ..self };
        let intent = call.books.intents.put(failed);
        call.announce("payment_intent.payment_failed", intent.clone());
        Error::declined(Failure { decline, charge, intent: Some(intent) })
    }

    fn await_customer(self, call: &mut Call) -> Body {
        Self { status: Status::RequiresAction, decline: None, ..self }
            .store(call, "payment_intent.requires_action")
    }

    fn authorised(self, call: &mut Call, charge: &Charge, finished: bool) -> Body {
        let (status, event) = if finished {
            (Status::Succeeded, "payment_intent.succeeded")
        } else {
            (Status::RequiresCapture, "payment_intent.amount_capturable_updated")
        };
        Self { status, received: charge.captured, ..self }.store(call, event)
    }
}

pub(crate) fn create(call: &mut Call) -> Outcome {
    let confirm = call.params.flag("confirm")?.unwrap_or(false);
    let mut intent = Intent {
        id: new_id("pi"),
        created: call.origin.seconds(),
        terms: charges::terms(call)?,
        status: Status::RequiresPaymentMethod,
        capture_method: "automatic_async",
        may_overcapture: false,
        card: None,
        latest_charge: None,
        decline: None,
        received: 0,
        canceled_at: None,
        cancellation_reason: None,
    };
    intent.configure(call)?;
    let card = confirm.then(|| intent.card_to_try(call)).transpose()?;
    let created = intent.clone().store(call, "payment_intent.created");
    card.map_or(Ok(created), |card| intent.pay(call, card))
}

pub(crate) fn update(call: &mut Call) -> Outcome {
    let mut intent: Intent = named(call)?;
    let (amount, currency) = (call.params.amount("amount")?, call.params.currency()?);
    let labels = intent.terms.labels.updated(call.params)?;
    let changes_payment =
        ["amount", "currency", "capture_method"].iter().any(|name| call.params.get(name).is_some());
    if !intent.status.is_unpaid() && (changes_payment || Card::given(call.params).is_some()) {
        return Err(intent.wrong_state("change the payment of"));
    }
    intent.configure(call)?;
    let terms = Terms {
        amount: amount.unwrap_or(intent.terms.amount),
        currency: currency.unwrap_or(intent.terms.currency),
        customer: customers::payer(call)?.or(intent.terms.customer),
        labels,
    };
    intent.terms = terms.checked()?;
    // Stripe has no event for this.
    Ok(Body::of(call.books.intents.put(intent)))
}

pub(crate) fn confirm(call: &mut Call) -> Outcome {
    let mut intent: Intent = named(call)?;
    intent.terms.labels = intent.terms.labels.updated(call.params)?;
    if !intent.status.is_unpaid() {
        return Err(intent.wrong_state("confirm"));
    }
    intent.configure(call)?;
    let card = intent.card_to_try(call)?;
    intent.pay(call, card)
}

pub(crate) fn capture(call: &mut Call) -> Outcome {
    let mut intent: Intent = named(call)?;
    let amount = call.params.amount("amount_to_capture")?;
    let last = call.params.flag("final_capture")?.unwrap_or(true);
    intent.terms.labels = intent.terms.labels.updated(call.params)?;
    let (Status::RequiresCapture, Some(charge)) = (intent.status, &intent.latest_charge) else {
        return Err(intent.wrong_state("capture"));
    };
    let charge = charges::collect(call, charge, amount, intent.may_overcapture)?;
    let finished = last || charge.captured >= charge.terms.amount;
    let charge = if finished { charges::release(call, charge) } else { charge };
    Ok(intent.authorised(call, &charge, finished))
}

pub(crate) fn increment(call: &mut Call) -> Outcome {
    let mut intent: Intent = named(call)?;
    let amount = call.params.amount("amount")?.ok_or_else(|| Error::missing_param("amount"))?;
    let (Status::RequiresCapture, Some(charge)) = (intent.status, &intent.latest_charge) else {
        return Err(intent.wrong_state("increment the authorization of"));
    };
    if amount <= intent.terms.amount {
        return Err(Error::refused("The new amount must be above the authorized amount."));
    }
    let mut charge = Charge::clone(&*call.books.charges.get(charge)?);
    (charge.terms.amount, intent.terms.amount) = (amount, amount);
    call.books.charges.put(charge);
    Ok(intent.store(call, "payment_intent.amount_capturable_updated"))
}

pub(crate) fn cancel(call: &mut Call) -> Outcome {
    let intent: Intent = named(call)?;
    let cancellation_reason = call.params.choice("cancellation_reason", &CANCELLATION_REASONS)?;
    if matches!(intent.status, Status::Processing | Status::Succeeded | Status::Canceled) {
        return Err(intent.wrong_state("cancel"));
    }
    if let (Status::RequiresCapture, Some(charge)) = (intent.status, &intent.latest_charge) {
        charges::release(call, call.books.charges.get(charge)?);
    }
    let canceled_at = Some(call.origin.seconds());
    Ok(Intent { status: Status::Canceled, canceled_at, cancellation_reason, ..intent }
        .store(call, "payment_intent.canceled"))
}

/// Ends a bank debit or a 3-D Secure challenge.
pub(crate) fn finish(call: &mut Call, paid: bool) -> Result<(), Error> {
    let intent: Intent = named(call)?;
    let charge = match (intent.status, &intent.latest_charge, intent.card.clone()) {
        (Status::Processing, Some(charge), _) => {
            let pending = Arc::unwrap_or_clone(call.books.charges.get(charge)?);
            charges::conclude(call, pending, (!paid).then_some(&declines::RETURNED_DEBIT), true)
        }
        (Status::RequiresAction, _, Some(card)) if paid => intent.attempt(call, card, None),
        (Status::RequiresAction, ..) => {
            intent.fail(call, &declines::FAILED_CHALLENGE);
            return Ok(());
        }
        _ => return Err(intent.wrong_state("finish")),
    };
    // No request waits for this answer, and a decline is what was asked for.
    drop(intent.follow(call, &charge));
    Ok(())
}
