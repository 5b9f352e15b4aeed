//! One account's objects.

use std::collections::BTreeMap;

use super::{
    body::Body,
    charges::Charge,
    customers::Customer,
    events::Event,
    intents::Intent,
    params::Params,
    payouts::Payout,
    records::Record,
    refunds::Refund,
    table::{Row, Table},
    transfers::{Reversal, Transfer},
};
use crate::Text;

pub(super) struct Books {
    pub(super) customers: Table<Customer>,
    pub(super) charges: Table<Charge>,
    pub(super) intents: Table<Intent>,
    pub(super) refunds: Table<Refund>,
    pub(super) transfers: Table<Transfer>,
    pub(super) reversals: Table<Reversal>,
    pub(super) payouts: Table<Payout>,
    pub(super) records: Table<Record>,
    pub(super) events: Table<Event>,
    /// By currency. It may fall below zero, so that tests need not fund it.
    pub(super) balance: BTreeMap<Text, i64>,
}

impl Default for Books {
    fn default() -> Self {
        Self {
            customers: Table::new("customer"),
            charges: Table::new("charge"),
            intents: Table::new("payment_intent"),
            refunds: Table::new("refund"),
            transfers: Table::new("transfer"),
            reversals: Table::new("transfer reversal"),
            payouts: Table::new("payout"),
            records: Table::new("object"),
            events: Table::new("event"),
            balance: BTreeMap::from([("usd".into(), 0)]),
        }
    }
}

impl Books {
    pub(super) fn credit(&mut self, currency: &Text, amount: i64) {
        let balance = self.balance.entry(currency.clone()).or_default();
        *balance = balance.saturating_add(amount);
    }

    /// What `field` of `row` expands to.
    pub(super) fn linked(&self, row: &dyn Row, field: &str) -> Option<Body> {
        if field == "refunds" && row.id().starts_with("ch_") {
            let url = format!("/v1/charges/{}/refunds", row.id());
            return self
                .refunds
                .list(&url, &Params::default(), &[vec![("charge", row.id().clone())]])
                .ok();
        }
        let object = row.render();
        let id = object.get(field)?.as_str()?;
        match field {
            "customer" => self.customers.get(id).map(Body::of).ok(),
            "charge" | "latest_charge" => self.charges.get(id).map(Body::of).ok(),
            "payment_intent" => self.intents.get(id).map(Body::of).ok(),
            "transfer" => self.transfers.get(id).map(Body::of).ok(),
            "invoice" | "latest_invoice" => self.records.get(id).map(Body::of).ok(),
            _ => None,
        }
    }
}
