//! One account's objects.

use std::collections::BTreeMap;

use super::{
    objects::{
        balance_transaction::BalanceTransaction,
        charge::Charge,
        customer::Customer,
        event::Event,
        intent::Intent,
        payout::Payout,
        record::Record,
        refund::Refund,
        transfer::{Reversal, Transfer},
    },
    row::Row,
    table::Table,
};
use crate::{fields::Text, journal::BalanceChange};

/// A kind of object that has a table in the books.
pub(crate) trait Kept: Row + Sized + 'static {
    fn table(books: &mut Books) -> &mut Table<Self>;
}

/// Each table's field, its rows, and what an error calls one of them.
macro_rules! books {
    ($($field:ident: $row:ty = $noun:literal,)+) => {
        pub(crate) struct Books {
            $(pub(super) $field: Table<$row>,)+
            /// By currency. It may fall below zero, so that tests need not fund it.
            pub(super) balance: BTreeMap<Text, i64>,
            pub(super) changes: Vec<BalanceChange>,
        }

        impl Default for Books {
            fn default() -> Self {
                Self { $($field: Table::new($noun),)+ balance: [("usd".into(), 0)].into(), changes: Vec::new() }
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
    transactions: BalanceTransaction = "balance transaction",
    records: Record = "object",
    events: Event = "event",
}
