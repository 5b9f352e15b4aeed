//! Keeps up with what happens to an object after its claim has succeeded.

use std::collections::BTreeSet;

use super::attend::store;
use crate::{
    access::Account,
    ledger::Book,
    records::{Claim, Standing, State},
    rule::object_tag,
    storage::{Slot, Tx, TxResult},
    values::{Answer, Money, Time},
};

/// A claim's object, as read from the vendor.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reading {
    pub standing: Standing,
    /// The vendor's final figure, if it has one that the answer to the claim lacked.
    pub actual: Option<Money>,
    /// In the shape of the claim's own answer.
    pub answer: Answer,
}

/// `before` is the claim as it was when the read began. If it has moved on, the read is old news.
pub fn update(tx: &mut dyn Tx, before: &Claim, seen: &Reading, now: Time) -> TxResult<()> {
    let Some(mut claim) = tx.claim(before.id)?.filter(|own| own.standing() == before.standing())
    else {
        return Ok(());
    };
    let State::Executed { standing, checked_at, .. } = &mut claim.state else { return Ok(()) };
    // A repeat must not be asked to authenticate a payment that is already made.
    if !standing.is_paid() && seen.standing.is_paid() && claim.movement.content.is_some() {
        tx.put_answer(claim.id, Slot::Latest, &seen.answer)?;
    }
    let has_closed = standing.is_open() && !seen.standing.is_open();
    (*standing, *checked_at) = (seen.standing, now);
    if let Some(actual) = seen.actual.as_ref().filter(|_| has_closed) {
        Book::open(tx, claim.account, claim.subject)?.reprice(tx, claim.id, actual)?;
    }
    store(tx, &mut claim, now)?;
    match (&claim.object, seen.standing) {
        (Some(object), Standing::Cancelled) => {
            let account = tx.account(claim.account)?;
            cancel(tx, &account, object, now)
        }
        _ => Ok(()),
    }
}

pub(super) fn claims_on(tx: &mut dyn Tx, account: &Account, object: &str) -> TxResult<Vec<Claim>> {
    let filed = tx.filed(object_tag(account, object), Time::EPOCH, usize::MAX)?;
    filed.into_iter().filter_map(|(_, id)| tx.claim(id).transpose()).collect()
}

/// Gives the claims on these objects a new standing, or else has them read before they next decide.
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
