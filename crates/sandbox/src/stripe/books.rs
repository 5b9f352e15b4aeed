//! One account's objects.

use std::collections::BTreeMap;

use super::{
    body::Body,
    charges::Charge,
    customers::Customer,
    events::Event,
    intents::Intent,
    kept::Kept,
    params::Params,
    payouts::Payout,
    records::Record,
    refunds::Refund,
    table::{Row, Table},
    transfers::{Reversal, Transfer},
};
use crate::Text;

/// Each table's field, its rows, and what an error calls one of them.
macro_rules! books {
    ($($field:ident: $row:ty = $noun:literal,)+) => {
        pub(super) struct Books {
            $(pub(super) $field: Table<$row>,)+
            /// By currency. It may fall below zero, so that tests need not fund it.
            pub(super) balance: BTreeMap<Text, i64>,
        }

        impl Default for Books {
            fn default() -> Self {
                Self { $($field: Table::new($noun),)+ balance: [("usd".into(), 0)].into() }
            }
        }

        $(impl Kept for $row {
            fn table(books: &mut Books) -> &mut Table<Self> {
                &mut books.$field
            }
        })+
    };
}

books! {
    customers: Customer = "customer",
    charges: Charge = "charge",
    intents: Intent = "payment_intent",
    refunds: Refund = "refund",
    transfers: Transfer = "transfer",
    reversals: Reversal = "transfer reversal",
    payouts: Payout = "payout",
    records: Record = "object",
    events: Event = "event",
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
