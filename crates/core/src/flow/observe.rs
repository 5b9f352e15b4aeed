//! Keeps up with what happens to an object after its payment has succeeded.

use std::collections::BTreeSet;

use super::attend::store;
use crate::{
    Account, Answer, Money, Payment, Slot, Standing, State, Time, Tx, TxResult, ledger::Book,
    rule::object_tag,
};

/// A payment's object, as read from the vendor.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Observation {
    pub standing: Standing,
    /// The vendor's final figure, if it has one that the answer to the payment lacked.
    pub actual: Option<Money>,
    /// In the shape of the payment's own answer.
    pub answer: Answer,
}

/// `before` is the payment as it was when the read began. If it has moved on, the read is old news.
pub fn observe(tx: &mut dyn Tx, before: &Payment, seen: &Observation, now: Time) -> TxResult<()> {
    let Some(mut payment) =
        tx.payment(before.id)?.filter(|own| own.standing() == before.standing())
    else {
        return Ok(());
    };
    let State::Succeeded { standing, checked_at, .. } = &mut payment.state else { return Ok(()) };
    // A repeat must not be asked to authenticate a payment that is already made.
    if !standing.is_paid() && seen.standing.is_paid() && payment.movement.content.is_some() {
        tx.put_answer(payment.id, Slot::Latest, &seen.answer)?;
    }
    let has_closed = standing.is_open() && !seen.standing.is_open();
    (*standing, *checked_at) = (seen.standing, now);
    if let Some(actual) = seen.actual.as_ref().filter(|_| has_closed) {
        Book::open(tx, payment.account, payment.subject)?.reprice(tx, payment.id, actual)?;
    }
    store(tx, &mut payment, now)?;
    match (&payment.object, seen.standing) {
        (Some(object), Standing::Cancelled) => {
            let account = tx.account(payment.account)?;
            cancel(tx, &account, object, now)
        }
        _ => Ok(()),
    }
}

pub(super) fn payments_on(
    tx: &mut dyn Tx,
    account: &Account,
    object: &str,
) -> TxResult<Vec<Payment>> {
    let filed = tx.filed(object_tag(account, object), Time::EPOCH, usize::MAX)?;
    filed.into_iter().filter_map(|(_, id)| tx.payment(id).transpose()).collect()
}

/// Gives the payments on these objects a new standing, or else has them read before they next decide.
pub(super) fn touch(
    tx: &mut dyn Tx,
    account: &Account,
    objects: &[String],
    new: Option<Standing>,
) -> TxResult<()> {
    for object in objects {
        for mut payment in payments_on(tx, account, object)? {
            if let State::Succeeded { standing, checked_at, .. } = &mut payment.state {
                (*standing, *checked_at) = (new.unwrap_or(*standing), Time::EPOCH);
                tx.put_payment(&payment)?;
            }
        }
    }
    Ok(())
}

/// A cancelled intent gives its room back to each period and key that counted it.
pub(super) fn cancel(tx: &mut dyn Tx, account: &Account, object: &str, now: Time) -> TxResult<()> {
    let mut subjects = BTreeSet::new();
    for mut payment in payments_on(tx, account, object)? {
        subjects.insert(payment.subject);
        if let State::Succeeded { standing, .. } = &mut payment.state {
            *standing = Standing::Cancelled;
            store(tx, &mut payment, now)?;
        }
    }
    subjects
        .into_iter()
        .try_for_each(|subject| Book::open(tx, account.id, subject)?.void(tx, |_| true))
}
