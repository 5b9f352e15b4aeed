//! A PaymentIntent.

use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    fields::Text,
    stripe::{
        cards::Card,
        declines::Decline,
        error::{Error, Failure},
        ids::derived_id,
        labels::shape,
        objects::charge::Terms,
        row::Row,
    },
};

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    RequiresPaymentMethod,
    RequiresConfirmation,
    RequiresAction,
    Processing,
    RequiresCapture,
    Succeeded,
    Canceled,
}

impl Status {
    pub(crate) fn is_unpaid(self) -> bool {
        matches!(
            self,
            Self::RequiresPaymentMethod | Self::RequiresConfirmation | Self::RequiresAction
        )
    }
}

#[derive(Clone)]
pub(crate) struct Intent {
    pub(crate) id: Text,
    pub(crate) created: i64,
    pub(crate) terms: Terms,
    pub(crate) status: Status,
    pub(crate) capture_method: &'static str,
    pub(crate) may_overcapture: bool,
    pub(crate) card: Option<Card>,
    pub(crate) latest_charge: Option<Text>,
    /// Why the latest attempt failed.
    pub(crate) decline: Option<&'static Decline>,
    pub(crate) received: i64,
    pub(crate) canceled_at: Option<i64>,
    pub(crate) cancellation_reason: Option<&'static str>,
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
        let error = self.decline.map(|decline| {
            let charge = self.latest_charge.clone();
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
