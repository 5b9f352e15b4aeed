//! What each key has spent: reserve before the call leaves, then post or void.
//!
//! Entries are never changed. They are grouped by *subject*, which is one claim, or all calls on
//! one intent. A subject weighs on a period as much as its largest live reservation in that
//! period, so an intent that is created, raised, confirmed and captured counts once, and counts
//! again in a later period. A running total is kept for each [`Meter`].

mod check;
mod meter;

use std::collections::BTreeMap;

pub(crate) use check::check;
pub use meter::{weigh, weigh_supposing};

use crate::{
    calls::Price,
    records::{Action, Entry, Reservation},
    storage::{StoreError, Tx, TxResult},
    values::{AccountId, ClaimId, Money},
};

/// The reservations of one subject that have not been voided, as they last stood.
pub fn live<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Vec<Reservation> {
    let mut in_order: Vec<&Entry> = entries.into_iter().collect();
    in_order.sort_by_key(|entry| entry.action);
    let latest: BTreeMap<_, _> = in_order.into_iter().map(|e| (e.send(), e)).collect();
    let standing = latest.into_values().filter(|entry| entry.action != Action::Void);
    standing.map(|entry| entry.reservation.clone()).collect()
}

/// One subject's entries, open for more.
pub(crate) struct Book {
    account: AccountId,
    subject: ClaimId,
    entries: Vec<Entry>,
}

impl Book {
    pub(crate) fn blank(account: AccountId, subject: ClaimId) -> Self {
        Self { account, subject, entries: Vec::new() }
    }

    pub(crate) fn open(tx: &mut dyn Tx, account: AccountId, subject: ClaimId) -> TxResult<Self> {
        Ok(Self { account, subject, entries: tx.entries(account, subject)? })
    }

    pub(crate) fn live(&self) -> Vec<Reservation> {
        live(&self.entries)
    }

    /// Whether the claim's earlier sends already take all of this room. A thousand resends in one
    /// period then leave one reservation.
    pub(crate) fn covers(&self, tx: &mut dyn Tx, wanted: &Reservation) -> TxResult<bool> {
        let is_like = |own: &Reservation| {
            (own.claim, own.key, &own.cost) == (wanted.claim, wanted.key, &wanted.cost)
        };
        let Some(latest) = self.live().into_iter().rfind(is_like) else { return Ok(false) };
        Ok(weigh(tx, &[latest])? == weigh(tx, std::slice::from_ref(wanted))?)
    }

    /// Appends an entry for each, and moves every total by the change in this subject's weight.
    pub(crate) fn record(
        &mut self,
        tx: &mut dyn Tx,
        action: Action,
        reservations: impl IntoIterator<Item = Reservation>,
    ) -> TxResult<()> {
        let before = weigh(tx, &self.live())?;
        for reservation in reservations {
            let entry = Entry { subject: self.subject, action, reservation };
            tx.append_entry(self.account, &entry)?;
            self.entries.push(entry);
        }
        let after = weigh(tx, &self.live())?;
        for meter in before.keys().chain(after.keys().filter(|meter| !before.contains_key(meter))) {
            let (old, new) = (before.get(meter).unwrap_or(&0), after.get(meter).unwrap_or(&0));
            if old != new {
                let total = tx.total(meter)?;
                // Its period or its key ended long ago, and it has been pruned.
                if total == 0 && *old > 0 {
                    continue;
                }
                let total = total.checked_add(*new).and_then(|total| total.checked_sub(*old));
                let wrong = || {
                    StoreError::Lasting("a running total is wrong; run `onceward verify`".into())
                };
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
        self.record(tx, Action::Void, self.live().into_iter().filter(which))
    }

    /// Posts what a claim has reserved, at the vendor's own figure where it gave one.
    pub(crate) fn post(
        &mut self,
        tx: &mut dyn Tx,
        claim: ClaimId,
        actual: Option<&Money>,
    ) -> TxResult<()> {
        self.restate(tx, Action::Post, claim, actual)
    }

    /// The first figure that the vendor states later stands.
    pub(crate) fn reprice(
        &mut self,
        tx: &mut dyn Tx,
        claim: ClaimId,
        actual: &Money,
    ) -> TxResult<()> {
        let is_done =
            |entry: &Entry| entry.action == Action::Reprice && entry.reservation.claim == claim;
        if self.entries.iter().any(is_done) {
            Ok(())
        } else {
            self.restate(tx, Action::Reprice, claim, Some(actual))
        }
    }

    fn restate(
        &mut self,
        tx: &mut dyn Tx,
        action: Action,
        claim: ClaimId,
        actual: Option<&Money>,
    ) -> TxResult<()> {
        let restated = |mut reservation: Reservation| {
            if let Some(money) = actual {
                reservation.cost.price = Price::Known(money.clone());
            }
            reservation
        };
        self.record(
            tx,
            action,
            self.live().into_iter().filter(|own| own.claim == claim).map(restated),
        )
    }
}

#[cfg(test)]
mod tests;
