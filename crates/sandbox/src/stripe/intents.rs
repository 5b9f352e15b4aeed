//! PaymentIntents.

use serde::Serialize;
use serde_json::{Value, json};

use super::{
    body::{Body, Outcome},
    call::Call,
    cards::{self, Behaviour, Card, Decline},
    charges::{self, Attempt, Charge, Terms},
    customers, derived_id,
    error::{Error, Failure},
    kept::{Kept, named},
    labels::shape,
    new_id,
    table::Row,
};
use crate::{FaultKind, Text};

const CAPTURE_METHODS: [&str; 3] = ["automatic", "automatic_async", "manual"];
const CANCELLATION_REASONS: [&str; 4] =
    ["abandoned", "duplicate", "fraudulent", "requested_by_customer"];

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    RequiresPaymentMethod,
    RequiresConfirmation,
    RequiresAction,
    RequiresCapture,
    Succeeded,
    Canceled,
}

impl Status {
    fn is_unpaid(self) -> bool {
        matches!(
            self,
            Self::RequiresPaymentMethod | Self::RequiresConfirmation | Self::RequiresAction
        )
    }
}

#[derive(Clone)]
pub(super) struct Intent {
    pub(super) id: Text,
    created: i64,
    terms: Terms,
    status: Status,
    capture_method: &'static str,
    may_overcapture: bool,
    card: Option<Card>,
    latest_charge: Option<Text>,
    /// Why the latest attempt failed.
    decline: Option<&'static Decline>,
    received: i64,
    canceled_at: Option<i64>,
    cancellation_reason: Option<&'static str>,
}

impl Row for Intent {
    fn id(&self) -> &Text {
        &self.id
    }

    fn created(&self) -> i64 {
        self.created
    }

    fn filters(&self) -> Vec<(&'static str, Option<Text>)> {
        vec![("customer", self.terms.customer.clone())]
    }

    fn render(&self) -> Value {
        let failure = self.decline.zip(self.latest_charge.clone());
        let error = failure.map(|(decline, charge)| {
            Error::declined(Failure { decline, charge, intent: None }).render()
        });
        let next_action = (self.status == Status::RequiresAction)
            .then(|| json!({"type": "use_stripe_sdk", "use_stripe_sdk": {"type": "stripe_3ds2_fingerprint"}}));
        let capturable = if self.status == Status::RequiresCapture {
            self.terms.amount - self.received
        } else {
            0
        };
        let fields = json!({
            "id": self.id,
            "created": self.created,
            "amount": self.terms.amount,
            "amount_capturable": capturable,
            "amount_received": self.received,
            "canceled_at": self.canceled_at,
            "cancellation_reason": self.cancellation_reason,
            "capture_method": self.capture_method,
            "client_secret": format!("{}_{}", self.id, derived_id("secret", &self.id)),
            "currency": self.terms.currency,
            "customer": self.terms.customer,
            "last_payment_error": error,
            "latest_charge": self.latest_charge,
            "next_action": next_action,
            "payment_method": self.card.as_ref().map(|card| &card.id),
            "status": self.status,
            "transfer_data": self.terms.labels.transfer_data(),
        });
        self.terms.labels.render(shape!("payment_intent"), fields)
    }
}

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
    fn card_to_try(&self) -> Result<Card, Error> {
        let on_file =
            || self.terms.customer.as_deref().filter(|_| self.decline.is_none()).map(Card::on_file);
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
        self.decline = match (call.fault, card.behaviour) {
            (Some(FaultKind::Decline), _) => Some(&cards::GENERIC),
            (Some(FaultKind::NeedsAction), _) => return Ok(self.await_customer(call)),
            (_, Behaviour::NeedsAuthentication) if unattended => Some(&cards::UNAUTHENTICATED),
            (_, Behaviour::NeedsAuthentication) => return Ok(self.await_customer(call)),
            (_, Behaviour::Declines(decline)) => Some(decline),
            (_, Behaviour::Pays) => None,
        };
        let capture = self.capture_method != "manual";
        let attempt = Attempt {
            terms: self.terms.clone(),
            card: card.id,
            intent: Some(self.id.clone()),
            decline: self.decline,
            capture,
        };
        let charge = charges::attempt(call, attempt);
        self.latest_charge = Some(charge.id.clone());
        let Some(decline) = self.decline else {
            return Ok(self.authorised(call, &charge, capture));
        };
        let intent = call.books.intents.put(Self {
            status: Status::RequiresPaymentMethod,
            card: None,
            ..self
        });
        call.announce("payment_intent.payment_failed", intent.clone());
        Err(Error::declined(Failure { decline, charge: charge.id.clone(), intent: Some(intent) }))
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

pub(super) fn create(call: &mut Call) -> Outcome {
    let confirm = call.params.flag("confirm")?.unwrap_or(false);
    let mut intent = Intent {
        id: new_id("pi"),
        created: call.origin.seconds(),
        terms: Terms::new(call)?,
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
    let card = confirm.then(|| intent.card_to_try()).transpose()?;
    let created = intent.clone().store(call, "payment_intent.created");
    card.map_or(Ok(created), |card| intent.pay(call, card))
}

pub(super) fn update(call: &mut Call) -> Outcome {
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

pub(super) fn confirm(call: &mut Call) -> Outcome {
    let mut intent: Intent = named(call)?;
    intent.terms.labels = intent.terms.labels.updated(call.params)?;
    if !intent.status.is_unpaid() {
        return Err(intent.wrong_state("confirm"));
    }
    intent.configure(call)?;
    let card = intent.card_to_try()?;
    intent.pay(call, card)
}

pub(super) fn capture(call: &mut Call) -> Outcome {
    let mut intent: Intent = named(call)?;
    let amount = call.params.amount("amount_to_capture")?;
    let last = call.params.flag("final_capture")?.unwrap_or(true);
    intent.terms.labels = intent.terms.labels.updated(call.params)?;
    let (Status::RequiresCapture, Some(charge)) = (intent.status, &intent.latest_charge) else {
        return Err(intent.wrong_state("capture"));
    };
    let charge = charges::collect(call, charge, amount, intent.may_overcapture)?;
    Ok(intent.authorised(call, &charge, last || charge.captured >= charge.terms.amount))
}

pub(super) fn increment(call: &mut Call) -> Outcome {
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

pub(super) fn cancel(call: &mut Call) -> Outcome {
    let intent: Intent = named(call)?;
    let cancellation_reason = call.params.choice("cancellation_reason", &CANCELLATION_REASONS)?;
    if matches!(intent.status, Status::Succeeded | Status::Canceled) {
        return Err(intent.wrong_state("cancel"));
    }
    let canceled_at = Some(call.origin.seconds());
    Ok(Intent { status: Status::Canceled, canceled_at, cancellation_reason, ..intent }
        .store(call, "payment_intent.canceled"))
}

/// The charge that a refund of this intent draws on.
pub(super) fn paid_charge(call: &Call, id: &str) -> Result<Text, Error> {
    let intent = call.books.intents.get(id).map_err(|error| error.param("payment_intent"))?;
    let charge = intent.latest_charge.clone().filter(|_| !intent.status.is_unpaid());
    charge.ok_or_else(|| {
        Error::refused(format!(
            "This PaymentIntent ({id}) does not have a successful charge to refund."
        ))
    })
}
