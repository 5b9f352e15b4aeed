//! Payments that nobody is driving: when to look at them, and what to do then.

use super::{LONGEST_DELIVERY, LONGEST_SEND, deliver::miss};
use crate::{
    AccountId, Concern, Delivery, Lineage, Payment, ReviewKind, Span, State, Time, Tx, TxResult,
};

/// Past the vendor's events and past a monthly cap, there is nothing more to learn or to gain.
const WATCH_FOR: Span = Span::days(32);
const OWNER_CHECK: Span = Span::seconds(3);
const SOONEST_SEARCH: Span = Span::seconds(2);
const SOONEST_REFRESH: Span = Span::minutes(1);

/// Background work only reads: a resend could make a payment that the application has given up on.
#[derive(Debug, Clone)]
pub enum Chore {
    /// Look for what came of it, then `conclude`.
    Search(Payment),
    /// Read its object, then `observe`.
    Refresh(Payment),
}

/// Takes up to `most` due payments, and puts each off, so that no other node takes it too.
pub fn attend(tx: &mut dyn Tx, account: AccountId, most: usize, now: Time) -> TxResult<Vec<Chore>> {
    let mut chores = Vec::new();
    for id in tx.due(account, now, most)? {
        let Some(mut payment) = tx.payment(id)? else { continue };
        catch_up(tx, &mut payment, now)?;
        store(tx, &mut payment, now)?;
        if payment.state == State::Unknown {
            chores.push(Chore::Search(payment));
        } else if is_watched(tx, &payment)? {
            chores.push(Chore::Refresh(payment));
        }
    }
    Ok(chores)
}

/// Takes a payment over from a node that has died, frozen or lost it.
pub(super) fn catch_up(tx: &mut dyn Tx, payment: &mut Payment, now: Time) -> TxResult<()> {
    match payment.state {
        State::InFlight { node }
            if now.since(payment.last_sent_at) > LONGEST_SEND || !tx.node_is_alive(node)? =>
        {
            lose_track(tx, payment, "the server that was sending it stopped", now)
        }
        State::Succeeded { delivery: Delivery::Pending { node, since }, .. }
            if now.since(since) > LONGEST_DELIVERY || !tx.node_is_alive(node)? =>
        {
            miss(tx, payment, now)
        }
        _ => Ok(()),
    }
}

pub(super) fn lose_track(
    tx: &mut dyn Tx,
    payment: &mut Payment,
    why: &str,
    now: Time,
) -> TxResult<()> {
    payment.state = State::Unknown;
    store(tx, payment, now)?;
    let reason = format!("the outcome is unknown: {why}");
    Concern::about(payment, ReviewKind::Unknown, &reason, now).raise(tx)
}

/// Writes a payment, with the time at which it next needs a look.
pub(super) fn store(tx: &mut dyn Tx, payment: &mut Payment, now: Time) -> TxResult<()> {
    // Each look comes after half as long again, which keeps within the vendor's read allowance.
    let age = now.since(payment.last_sent_at);
    let backing_off =
        |soonest: Span| (age < WATCH_FOR).then(|| Span(age.0 / 2).clamp(soonest, Span::days(1)));
    let wait = match payment.state {
        State::InFlight { .. } | State::Succeeded { delivery: Delivery::Pending { .. }, .. } => {
            Some(OWNER_CHECK)
        }
        State::Unknown => backing_off(SOONEST_SEARCH),
        State::Succeeded { .. } if is_watched(tx, payment)? => backing_off(SOONEST_REFRESH),
        State::Succeeded { .. } | State::Failed { .. } => None,
    };
    payment.due_at = wait.map(|wait| now + wait);
    tx.put_payment(payment)
}

/// It takes room under a cap, and could be cancelled or priced outside the proxy.
fn is_watched(tx: &mut dyn Tx, payment: &Payment) -> TxResult<bool> {
    Ok(payment.standing().is_some_and(|standing| standing.is_open())
        && payment.movement.cost.is_some()
        && payment.object.is_some()
        // A resend may have reserved under another key.
        && (payment.sends > 1 || Lineage::of(tx, payment.key)?.needs().price))
}
