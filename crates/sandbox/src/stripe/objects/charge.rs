//! A charge.

use serde_json::{Value, json};

use crate::{
    fields::Text,
    stripe::{
        cards::{Behaviour, Card},
        declines::Decline,
        error::Error,
        ids::derived_id,
        labels::{Labels, shape},
        row::Row,
    },
};

/// What is asked of a card.
#[derive(Clone)]
pub(crate) struct Terms {
    pub(crate) amount: i64,
    pub(crate) currency: Text,
    pub(crate) customer: Option<Text>,
    pub(crate) labels: Labels,
}

impl Terms {
    pub(crate) fn checked(self) -> Result<Self, Error> {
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
pub(crate) struct Charge {
    pub(crate) id: Text,
    pub(crate) created: i64,
    pub(crate) terms: Terms,
    pub(crate) card: Text,
    pub(crate) intent: Option<Text>,
    pub(crate) decline: Option<&'static Decline>,
    pub(crate) captured: i64,
    pub(crate) refunded: i64,
    /// What was never captured, where the API version shows that as refunded.
    pub(crate) released: i64,
    /// A bank debit that has not ended.
    pub(crate) is_pending: bool,
}

impl Charge {
    /// Refunding an authorisation releases all of it.
    pub(crate) fn refundable(&self) -> i64 {
        (if self.captured > 0 { self.captured } else { self.terms.amount - self.released })
            - self.refunded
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
            "amount_refunded": self.refunded + self.released,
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
            "paid": paid && !self.is_pending,
            "payment_intent": self.intent,
            "payment_method": self.card,
            "receipt_url": paid.then(|| format!("https://sandbox.invalid/receipts/payment/{}", self.id)),
            "refunded": self.refundable() == 0,
            "transfer_data": self.terms.labels.transfer_data(),
            "status": if self.is_pending { "pending" } else if paid { "succeeded" } else { "failed" },
        });
        let mut charge = self.terms.labels.render(shape!("charge"), fields);
        if let (Behaviour::Debits, Some(details)) =
            (Card::named(&self.card).behaviour, charge.get_mut("payment_method_details"))
        {
            *details = json!({"type": "us_bank_account"});
        }
        charge
    }
}
