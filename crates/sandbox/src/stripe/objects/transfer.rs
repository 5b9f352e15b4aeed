//! A transfer and its reversals.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::{
    fields::Text,
    stripe::{
        ids::derived_id,
        labels::{Labels, shape},
        row::Row,
    },
};

pub(crate) const REVERSALS_SHOWN: usize = 10;

#[derive(Clone)]
pub(crate) struct Transfer {
    pub(crate) id: Text,
    pub(crate) created: i64,
    pub(crate) amount: i64,
    pub(crate) currency: Text,
    pub(crate) destination: Text,
    pub(crate) source_transaction: Option<Text>,
    pub(crate) labels: Labels,
    pub(crate) reversed: i64,
    pub(crate) reversal_count: usize,
    /// Newest first.
    pub(crate) latest_reversals: Vec<Arc<Reversal>>,
}

pub(crate) struct Reversal {
    pub(crate) id: Text,
    pub(crate) created: i64,
    pub(crate) amount: i64,
    pub(crate) currency: Text,
    pub(crate) transfer: Text,
    pub(crate) labels: Labels,
}

impl Row for Transfer {
    fn id(&self) -> &Text {
        &self.id
    }

    fn created(&self) -> i64 {
        self.created
    }

    fn filters(&self) -> Vec<(&'static str, Option<Text>)> {
        vec![
            ("destination", Some(self.destination.clone())),
            ("transfer_group", self.labels.text("transfer_group")),
        ]
    }

    fn render(&self) -> Value {
        let reversals: Vec<Value> =
            self.latest_reversals.iter().map(|reversal| reversal.render()).collect();
        let fields = json!({
            "id": self.id,
            "created": self.created,
            "amount": self.amount,
            "amount_reversed": self.reversed,
            "balance_transaction": derived_id("txn", &self.id),
            "currency": self.currency,
            "destination": self.destination,
            "destination_payment": derived_id("py", &self.id),
            "reversals": {
                "object": "list",
                "data": reversals,
                "has_more": self.reversal_count > REVERSALS_SHOWN,
                "total_count": self.reversal_count,
                "url": format!("/v1/transfers/{}/reversals", self.id),
            },
            "reversed": self.reversed == self.amount,
            "source_transaction": self.source_transaction,
        });
        self.labels.render(shape!("transfer"), fields)
    }
}

impl Row for Reversal {
    fn id(&self) -> &Text {
        &self.id
    }

    fn created(&self) -> i64 {
        self.created
    }

    fn filters(&self) -> Vec<(&'static str, Option<Text>)> {
        vec![("transfer", Some(self.transfer.clone()))]
    }

    fn render(&self) -> Value {
        let fields = json!({
            "id": self.id,
            "created": self.created,
            "amount": self.amount,
            "balance_transaction": derived_id("txn", &self.id),
            "currency": self.currency,
            "destination_payment_refund": derived_id("pyr", &self.id),
            "transfer": self.transfer,
        });
        self.labels.render(shape!("transfer_reversal"), fields)
    }
}
