//! A change of the account's balance. There are no fees, and funds are available at once.

use serde_json::{Value, json};

use crate::{fields::Text, stripe::row::Row};

#[derive(Clone)]
pub(crate) struct BalanceTransaction {
    pub(crate) id: Text,
    pub(crate) created: i64,
    pub(crate) kind: &'static str,
    pub(crate) source: Text,
    pub(crate) amount: i64,
    pub(crate) currency: Text,
}

impl Row for BalanceTransaction {
    fn id(&self) -> &Text {
        &self.id
    }

    fn created(&self) -> i64 {
        self.created
    }

    fn filters(&self) -> Vec<(&'static str, Option<Text>)> {
        vec![("source", Some(self.source.clone())), ("type", Some(self.kind.into()))]
    }

    fn render(&self) -> Value {
        let category = match self.kind {
            "application_fee_refund" => "platform_earning_refund",
            "payout_cancel" => "payout_reversal",
            "transfer_refund" => "transfer_reversal",
            other => other,
        };
        json!({
            "id": self.id,
            "object": "balance_transaction",
            "amount": self.amount,
            "available_on": self.created,
            "created": self.created,
            "currency": self.currency,
            "description": null,
            "exchange_rate": null,
            "fee": 0,
            "fee_details": [],
            "net": self.amount,
            "reporting_category": category,
            "source": self.source,
            "status": "available",
            "type": self.kind,
        })
    }
}
