//! A refund.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::{
    fields::Text,
    stripe::{
        ids::derived_id,
        labels::{Labels, shape},
        objects::charge::Charge,
        row::Row,
    },
};

#[derive(Clone)]
pub(crate) struct Refund {
    pub(crate) id: Text,
    pub(crate) created: i64,
    pub(crate) amount: i64,
    /// As this refund left it.
    pub(crate) charge: Arc<Charge>,
    pub(crate) reason: Option<&'static str>,
    pub(crate) labels: Labels,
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
