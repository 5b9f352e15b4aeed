//! What each key has spent: reserve before the call leaves, then restate or void if need be.
//!
//! Entries are never changed. They are grouped by *subject*, which is one claim, or all calls on
//! one intent. A subject weighs on a period as much as its largest live reservation in that
//! period, so an intent that is created, raised, confirmed and captured counts once, and counts
//! again in a later period. A cap that counts what is paid leaves a reservation out while its
//! customer has yet to pay. A running total is kept for each [`Meter`].

mod alerts;
mod check;
mod meter;

use std::collections::BTreeMap;

pub(crate) use check::check;
pub use meter::{weigh, weigh_supposing};

use crate::{
    access::Counts,
    calls::Price,
    records::{Action, Entry, Paid, Reservation, Standing},
    storage::{StoreError, Tx, TxResult},
    values::{AccountId, ClaimId, Money, Time},
};

/// The reservations of one subject that have not been voided, as they last stood.
pub fn live<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Vec<Reservation> {
    let mut in_order: Vec<&Entry> = entries.into_iter().collect();
    in_order.sort_by_key(|entry| entry.action);
    let latest: BTreeMap<_, _> = in_order.into_iter().map(|e| (e.send(), e)).collect();
    let standing = latest.into_values().filter(|entry| entry.action != Action::Void);
    standing.map(|entry| entry.reservation.clone()).collect()
}

/// What the vendor showed of a claim's object.
#[derive(Clone, Copy)]
pub(crate) struct Found<'a> {
    pub standing: Standing,
    /// Its own figure.
    pub actual: Option<&'a Money>,
    pub at: Time,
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
        let mut reservations = reservations.into_iter().peekable();
        if reservations.peek().is_none() {
            return Ok(());
        }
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

    /// Restates what a claim has reserved, where the vendor's answer shows something else.
    pub(crate) fn post(
        &mut self,
        tx: &mut dyn Tx,
        claim: ClaimId,
        found: Found<'_>,
    ) -> TxResult<()> {
        self.restate(tx, Action::Post, claim, found)
    }

    /// The first figure that the vendor states later stands, and so does the first news of payment.
    pub(crate) fn reprice(
        &mut self,
        tx: &mut dyn Tx,
        claim: ClaimId,
        found: Found<'_>,
    ) -> TxResult<()> {
        let own = || self.entries.iter().filter(|entry| entry.reservation.claim == claim);
        let is_news =
            found.actual.is_some() || own().any(|own| own.reservation.paid == Paid::NotYet);
        if is_news && !own().any(|entry| entry.action == Action::Reprice) {
            self.restate(tx, Action::Reprice, claim, found)
        } else {
            Ok(())
        }
    }

    fn restate(
        &mut self,
        tx: &mut dyn Tx,
        action: Action,
        claim: ClaimId,
        Found { standing, actual, at }: Found<'_>,
    ) -> TxResult<()> {
        let live = self.live();
        // If another call on its object has been counted as paid, this is the same payment.
        let paid_at =
            live.iter().filter_map(|own| own.counted_at(Counts::Paid)).max().unwrap_or(at);
        let (mut restated, mut unchecked) = (Vec::new(), None);
        for old in live.into_iter().filter(|own| own.claim == claim) {
            let mut new = old.clone();
            if let Some(money) = actual {
                new.cost.price = Price::Known(money.clone());
            }
            if standing.may_yet_be_paid() {
                new.paid = Paid::NotYet;
            } else if standing.has_moved() && old.paid == Paid::NotYet {
                new.paid = Paid::At(paid_at);
            }
            unchecked = (new != old).then(|| new.clone()).or(unchecked);
            // Only a repricing tells something by itself: that no later figure counts.
            restated.extend((new != old || action == Action::Reprice).then_some(new));
        }
        self.record(tx, action, restated)?;
        unchecked.map_or(Ok(()), |own| alerts::alert_once_paid(tx, &own, at))
    }
}

#[cfg(test)]
mod tests;
