//! What each key has spent: reserve before the call leaves, then post or void.
//!
//! Entries are never changed. They are grouped by *subject*, which is one payment, or all calls on
//! one intent. A subject weighs on a period as much as its largest live reservation in that
//! period, so an intent that is created, raised, confirmed and captured counts once, and counts
//! again in a later period. A running total is kept for each [`Meter`].

mod check;
mod meter;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub(crate) use check::check;
pub use meter::{Holder, Meter, Totals, weigh, weigh_supposing};

use crate::{
    AccountId, Digest, Direction, KeyId, Money, PaymentId, StoreError, Time, Tx, TxResult,
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cost {
    pub price: Price,
    /// What it adds to a cap by count. Absent if that cannot be known, as for a broadcast.
    pub count: Option<u32>,
    pub direction: Direction,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Price {
    Known(Money),
    /// It was not read, for this reason. It never passes under a money cap.
    Unknown(String),
    /// Nothing could tell it, for this reason. It passes under a money cap if the key names it.
    Unpriceable(String),
}

/// The room that one send of one payment takes. The order of its fields is stored.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reservation {
    pub payment: PaymentId,
    pub send: u32,
    pub key: KeyId,
    pub at: Time,
    pub cost: Cost,
    /// Once for each time that they count.
    pub counterparties: Vec<Digest>,
}

/// In the order in which they can follow each other.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Reserve,
    /// The money moved, in the amount that this entry gives.
    Post,
    /// The vendor stated its price later.
    Reprice,
    Void,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub subject: PaymentId,
    pub action: Action,
    pub reservation: Reservation,
}

/// The reservations of one subject that have not been voided, as they last stood.
pub fn live<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Vec<Reservation> {
    let mut in_order: Vec<&Entry> = entries.into_iter().collect();
    in_order.sort_by_key(|entry| entry.action);
    let by_send = |entry: &Entry| (entry.reservation.payment, entry.reservation.send);
    let latest: BTreeMap<_, _> = in_order.into_iter().map(|e| (by_send(e), e)).collect();
    let standing = latest.into_values().filter(|entry| entry.action != Action::Void);
    standing.map(|entry| entry.reservation.clone()).collect()
}

/// One subject's entries, open for more.
pub(crate) struct Book {
    account: AccountId,
    subject: PaymentId,
    entries: Vec<Entry>,
}

impl Book {
    pub(crate) fn blank(account: AccountId, subject: PaymentId) -> Self {
        Self { account, subject, entries: Vec::new() }
    }

    pub(crate) fn open(tx: &mut dyn Tx, account: AccountId, subject: PaymentId) -> TxResult<Self> {
        Ok(Self { account, subject, entries: tx.entries(account, subject)? })
    }

    pub(crate) fn live(&self) -> Vec<Reservation> {
        live(&self.entries)
    }

    /// Appends an entry, and moves every total by the change in this subject's weight.
    pub(crate) fn record(
        &mut self,
        tx: &mut dyn Tx,
        action: Action,
        reservation: Reservation,
    ) -> TxResult<()> {
        let before = weigh(tx, &self.live())?;
        let entry = Entry { subject: self.subject, action, reservation };
        tx.append_entry(self.account, &entry)?;
        self.entries.push(entry);
        let after = weigh(tx, &self.live())?;
        for meter in before.keys().chain(after.keys().filter(|meter| !before.contains_key(meter))) {
            let (old, new) = (before.get(meter).unwrap_or(&0), after.get(meter).unwrap_or(&0));
            if old != new {
                let total = tx.total(meter)?.checked_add(*new).and_then(|t| t.checked_sub(*old));
                let wrong = || StoreError("a running total is wrong; run `onceward verify`".into());
                tx.put_total(meter, total.ok_or_else(wrong)?)?;
            }
        }
        Ok(())
    }

    pub(crate) fn void(
        &mut self,
        tx: &mut dyn Tx,
        which: impl Fn(&Reservation) -> bool,
    ) -> TxResult<()> {
        let voided = self.live().into_iter().filter(which);
        voided.into_iter().try_for_each(|reservation| self.record(tx, Action::Void, reservation))
    }

    /// Posts what a payment has reserved, at the vendor's own figure where it gave one.
    pub(crate) fn post(
        &mut self,
        tx: &mut dyn Tx,
        payment: PaymentId,
        actual: Option<&Money>,
    ) -> TxResult<()> {
        self.restate(tx, Action::Post, payment, actual)
    }

    /// The first figure that the vendor states later stands.
    pub(crate) fn reprice(
        &mut self,
        tx: &mut dyn Tx,
        payment: PaymentId,
        actual: &Money,
    ) -> TxResult<()> {
        let is_done =
            |entry: &Entry| entry.action == Action::Reprice && entry.reservation.payment == payment;
        if self.entries.iter().any(is_done) {
            Ok(())
        } else {
            self.restate(tx, Action::Reprice, payment, Some(actual))
        }
    }

    fn restate(
        &mut self,
        tx: &mut dyn Tx,
        action: Action,
        payment: PaymentId,
        actual: Option<&Money>,
    ) -> TxResult<()> {
        for mut reservation in self.live().into_iter().filter(|own| own.payment == payment) {
            if let Some(money) = actual {
                reservation.cost.price = Price::Known(money.clone());
            }
            self.record(tx, action, reservation)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
