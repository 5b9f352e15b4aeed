//! Keeps up with what happens to an object after its claim has succeeded.

use std::collections::BTreeSet;

use super::attend::store;
use crate::{
    access::Account,
    ledger::{Book, Found},
    records::{Action, Claim, PaymentState, Receipt, Standing, State},
    rule::object_tag,
    storage::{Slot, Tx, TxResult, claims_filed},
    values::{Answer, Digest, Money, Time},
};

/// A claim's object, as read from the vendor.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reading {
    pub standing: Standing,
    /// The vendor's final figure, if it has one that the answer to the claim lacked.
    pub actual: Option<Money>,
    pub receipt: Option<Receipt>,
    /// In the shape of the claim's own answer.
    pub answer: Answer,
}

/// `before` is the claim as it was when the read began.
pub fn update(tx: &mut dyn Tx, before: &Claim, seen: &Reading, now: Time) -> TxResult<()> {
    let Some(mut claim) = tx.claim(before.id)? else { return Ok(()) };
    let State::Executed { standing, checked_at, .. } = &mut claim.state else { return Ok(()) };
    let (old, is_paid_at_last) =
        (*standing, standing.may_yet_be_paid() && seen.standing.was_paid());
    // If the standing changed during the read, the reading may be the older of the two. It is
    // dropped, unless it is the first to show that the object was paid.
    if Some(old) != before.standing() && !is_paid_at_last {
        return Ok(());
    }
    let new = match (old, seen.standing) {
        (Standing::Processing | Standing::Declined, Standing::Idle) => Standing::Declined,
        (_, new) => new,
    };
    (*standing, *checked_at) = (new, now);
    claim.has_news &= !before.has_news;
    if new != old || (seen.receipt.is_some() && seen.receipt != claim.receipt) {
        tx.note_change(claim.subject)?;
    }
    if claim.origin.is_some() {
        // It has no room and no answer. An intent that can be paid again will have another charge.
        *standing = match &seen.receipt {
            Some(Receipt { state: PaymentState::Authorised, .. }) => Standing::Authorised,
            Some(Receipt { state: PaymentState::Cancelled, .. }) => Standing::Cancelled,
            _ if new.was_paid() => new,
            _ => Standing::Cancelled,
        };
        return tx.put_claim(&claim);
    }
    claim.receipt = seen.receipt.clone().or(claim.receipt);
    let has_bounced = old == Standing::Processing && !new.was_paid();
    // The first answer may now be untrue: it asks for 3-D Secure on what is paid, or says
    // "processing" of what failed. Replays get this one instead.
    if is_paid_at_last
        || has_bounced
        || (new.is_paid() && tx.answer(claim.id, Slot::First)?.is_none())
    {
        tx.put_answer(claim.id, Slot::Latest, &seen.answer)?;
    }
    let account = tx.account(claim.account)?;
    if old.is_open() && new != old {
        let mut book = Book::open(tx, claim.account, claim.subject)?;
        let found = Found { standing: new, actual: seen.actual.as_ref(), at: now };
        if is_paid_at_last && book.live().is_empty() {
            count_anyway(tx, &mut book, &mut claim, now)?;
            book.post(tx, claim.id, found)?;
        } else if has_bounced {
            // A later attempt on the same intent keeps its room.
            book.void(tx, |own| own.at <= claim.last_sent_at)?;
        } else if new.has_moved() {
            book.reprice(tx, claim.id, found)?;
        }
    }
    store(tx, &mut claim, now)?;
    match (&claim.object, new) {
        (Some(object), Standing::Cancelled) => cancel(tx, &account, object, now),
        _ => Ok(()),
    }
}

/// Money has moved for a claim that had given its room back. It counts, whether or not it fits.
pub(super) fn count_anyway(
    tx: &mut dyn Tx,
    book: &mut Book,
    claim: &mut Claim,
    now: Time,
) -> TxResult<()> {
    claim.sends = claim.sends.saturating_add(1);
    book.record(tx, Action::Reserve, claim.reservation(claim.key, now))
}

pub(super) fn claims_on(tx: &mut dyn Tx, account: &Account, object: &str) -> TxResult<Vec<Claim>> {
    claims_under(tx, object_tag(account, object))
}

pub(super) fn claims_under(tx: &mut dyn Tx, tag: Digest) -> TxResult<Vec<Claim>> {
    claims_filed(tx, (tag, Time::EPOCH, usize::MAX))
}

/// Marks the claims on these objects as stale, so that each is read before it next decides a
/// verdict. `new` also replaces their standing.
pub(super) fn touch(
    tx: &mut dyn Tx,
    account: &Account,
    objects: &[String],
    new: Option<Standing>,
) -> TxResult<()> {
    for object in objects {
        for mut claim in claims_on(tx, account, object)? {
            if let State::Executed { standing, checked_at, .. } = &mut claim.state {
                (*standing, *checked_at) = (new.unwrap_or(*standing), Time::EPOCH);
                tx.put_claim(&claim)?;
            }
        }
    }
    Ok(())
}

/// A cancelled intent gives its room back to each period and key that counted it.
pub(super) fn cancel(tx: &mut dyn Tx, account: &Account, object: &str, now: Time) -> TxResult<()> {
    let mut subjects = BTreeSet::new();
    for mut claim in claims_on(tx, account, object)? {
        subjects.insert(claim.subject);
        if let State::Executed { standing, .. } = &mut claim.state {
            *standing = Standing::Cancelled;
            store(tx, &mut claim, now)?;
        }
    }
    subjects
        .into_iter()
        .try_for_each(|subject| Book::open(tx, account.id, subject)?.void(tx, |_| true))
}
