//! Claims that nobody is driving: when to look at them, and what to do then.

use super::{LONGEST_DELIVERY, LONGEST_SEND, deliver::miss};
use crate::{
    records::{Claim, Concern, Delivery, ReviewKind, State},
    storage::{Lineage, Tx, TxResult},
    values::{AccountId, Span, Time},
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
    Search(Claim),
    /// Read its object, then `update`.
    Refresh(Claim),
}

/// Takes up to `most` due claims, and puts each off, so that no other node takes it too.
pub fn attend(tx: &mut dyn Tx, account: AccountId, most: usize, now: Time) -> TxResult<Vec<Chore>> {
    let mut chores = Vec::new();
    for id in tx.due(account, now, most)? {
        let Some(mut claim) = tx.claim(id)? else { continue };
        catch_up(tx, &mut claim, now)?;
        store(tx, &mut claim, now)?;
        if claim.state == State::Unknown {
            chores.push(Chore::Search(claim));
        } else if is_watched(tx, &claim)? {
            chores.push(Chore::Refresh(claim));
        }
    }
    Ok(chores)
}

/// Takes a claim over from a node that has died, frozen or lost it.
pub(super) fn catch_up(tx: &mut dyn Tx, claim: &mut Claim, now: Time) -> TxResult<()> {
    match claim.state {
        State::InFlight { node }
            if now.since(claim.last_sent_at) > LONGEST_SEND || !tx.node_is_alive(node)? =>
        {
            lose_track(tx, claim, "the server that was sending it stopped", now)
        }
        State::Executed { delivery: Delivery::Pending { node, since }, .. }
            if now.since(since) > LONGEST_DELIVERY || !tx.node_is_alive(node)? =>
        {
            miss(tx, claim, now)
        }
        _ => Ok(()),
    }
}

pub(super) fn lose_track(tx: &mut dyn Tx, claim: &mut Claim, why: &str, now: Time) -> TxResult<()> {
    claim.state = State::Unknown;
    store(tx, claim, now)?;
    let reason = format!("the outcome is unknown: {why}");
    Concern::about(claim, ReviewKind::Unknown, &reason, now).raise(tx)
}

/// Writes a claim, with the time at which it next needs a look.
pub(super) fn store(tx: &mut dyn Tx, claim: &mut Claim, now: Time) -> TxResult<()> {
    // Each look comes after half as long again, which keeps within the vendor's read allowance.
    let age = now.since(claim.last_sent_at);
    let backing_off =
        |soonest: Span| (age < WATCH_FOR).then(|| Span(age.0 / 2).clamp(soonest, Span::days(1)));
    let wait = match claim.state {
        State::InFlight { .. } | State::Executed { delivery: Delivery::Pending { .. }, .. } => {
            Some(OWNER_CHECK)
        }
        State::Unknown => backing_off(SOONEST_SEARCH),
        State::Executed { .. } if is_watched(tx, claim)? => backing_off(SOONEST_REFRESH),
        State::Executed { .. } | State::Failed { .. } => None,
    };
    claim.due_at = wait.map(|wait| now + wait);
    tx.put_claim(claim)
}

/// It takes room under a cap, and could be cancelled or priced outside the proxy.
fn is_watched(tx: &mut dyn Tx, claim: &Claim) -> TxResult<bool> {
    Ok(claim.standing().is_some_and(|standing| standing.is_open())
        && claim.movement.cost.is_some()
        && claim.object.is_some()
        // A resend may have reserved under another key.
        && (claim.sends > 1 || Lineage::of(tx, claim.key)?.needs().price))
}
