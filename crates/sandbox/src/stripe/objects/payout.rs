//! A payout.

use serde_json::{Value, json};

use crate::{
    fields::Text,
    stripe::{
        ids::derived_id,
        labels::{Labels, shape},
        row::Row,
    },
};

const SECONDS_TO_ARRIVE: i64 = 2 * 24 * 60 * 60;

#[derive(Clone)]
pub(crate) struct Payout {
    pub(crate) id: Text,
    pub(crate) created: i64,
    pub(crate) amount: i64,
    pub(crate) currency: Text,
    pub(crate) destination: Text,
    pub(crate) method: &'static str,
    pub(crate) canceled: bool,
    pub(crate) labels: Labels,
}

impl Payout {
    fn status(&self) -> &'static str {
        if self.canceled { "canceled" } else { "pending" }
    }
}

impl Row for Payout {
    fn id(&self) -> &Text {
        &self.id
    }

    fn created(&self) -> i64 {
        self.created
    }

    fn filters(&self) -> Vec<(&'static str, Option<Text>)> {
        vec![
            ("destination", Some(self.destination.clone())),
            ("status", Some(self.status().into())),
        ]
    }

    fn render(&self) -> Value {
        let fields = json!({
            "id": self.id,
            "created": self.created,
            "amount": self.amount,
            "arrival_date": self.created + SECONDS_TO_ARRIVE,
            "balance_transaction": derived_id("txn", &self.id),
            "currency": self.currency,
            "destination": self.destination,
            "method": self.method,
            "status": self.status(),
        });
        self.labels.render(shape!("payout"), fields)
    }
}
