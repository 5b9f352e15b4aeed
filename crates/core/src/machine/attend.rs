//! Claims that no call is waiting on: when background work looks at them, and what it does then.

use std::sync::Arc;

use super::{KEY_LIFETIME, LONGEST_DELIVERY, LONGEST_SEND, deliver::miss};
use crate::{
    access::{Account, Mode},
    calls::Kind,
    records::{Claim, Concern, Delivery, ReviewKind, Standing, State},
    storage::{Lineage, Tx, TxResult},
    values::{AccountId, Span, Time},
};

/// Background work stops looking after this. The vendor keeps its events for 30 days, and room that
/// comes back later is of no use to a monthly cap.
const WATCH_FOR: Span = Span::days(32);
const OWNER_CHECK: Span = Span::seconds(3);
const SOONEST_SEARCH: Span = Span::seconds(2);
const SOONEST_REFRESH: Span = Span::minutes(1);
const PAID_WITHIN: Span = Span::minutes(10);
/// A bank debit takes days to clear, so reading it sooner would tell nothing.
const SOONEST_FOR_A_DEBIT: Span = Span::hours(1);

/// How many unknown claims one round takes. Most are settled by one pass over the vendor's events.
/// Fewer are taken of those that need a read each.
const MOST_UNKNOWN: usize = 512;
const MOST_READ_ALONE: usize = 32;
/// How many unfinished objects one round reads. A claim that becomes unknown meanwhile waits for
/// the round to end, so this is small.
const MOST_OPEN: usize = 8;

/// What one round of background work has to read.
#[derive(Debug, Clone)]
pub struct Chores {
    pub account: Arc<Account>,
    /// Newest first.
    pub unknown: Arc<[Claim]>,
    pub open: Vec<Arc<Claim>>,
}

/// Takes the claims that are due, and moves their `due_at` on, so that no other node takes them
/// too.
pub fn attend(tx: &mut dyn Tx, account: AccountId, now: Time) -> TxResult<Chores> {
    let account = tx.account(account)?;
    let (mut unknown, mut open, mut read_alone) = (Vec::new(), Vec::new(), 0);
    for id in tx.due(account.id, now, MOST_UNKNOWN)? {
        let Some(mut claim) = tx.claim(id)? else { continue };
        catch_up(tx, &mut claim, now)?;
        store(tx, &mut claim, now)?;
        if now.since(claim.sent_at) >= KEY_LIFETIME && claim.standing().is_none() {
            // It can no longer be resent, and may hold a card's number.
            tx.forget_request(id)?;
        }
        if claim.state == State::Unknown {
            read_alone +=
                usize::from(claim.movement.target.is_some() || !account.vendor_idempotency);
            unknown.push(claim);
        } else if claim.has_news || is_watched(tx, &claim)? {
            open.push(Arc::new(claim));
        }
        if read_alone == MOST_READ_ALONE || open.len() == MOST_OPEN {
            break;
        }
    }
    Ok(Chores { account, unknown: unknown.into(), open })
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
    claim.faltered_at.get_or_insert(now);
    store(tx, claim, now)?;
    let reason = format!("the outcome is unknown: {why}");
    Concern::about(claim, ReviewKind::Unknown, &reason, now).raise(tx).map(drop)
}

/// Writes a claim, with the time at which it next needs a look.
pub(super) fn store(tx: &mut dyn Tx, claim: &mut Claim, now: Time) -> TxResult<()> {
    // Each wait is half the claim's age, so old claims use little of the vendor's read allowance.
    let age = now.since(claim.last_sent_at);
    let backing_off =
        |soonest: Span| (age < WATCH_FOR).then(|| Span(age.0 / 2).clamp(soonest, Span::days(1)));
    let wait = match claim.state {
        State::InFlight { .. } | State::Executed { delivery: Delivery::Pending { .. }, .. } => {
            Some(OWNER_CHECK)
        }
        State::Unknown => backing_off(SOONEST_SEARCH),
        State::Executed { .. } if claim.has_news => backing_off(SOONEST_REFRESH),
        // A quiet account's events are read seldom, and most customers pay in the first minutes.
        State::Executed { standing, .. } if is_told_by_events(tx, claim)? => {
            let is_soon = age < PAID_WITHIN && standing != Standing::Processing;
            (is_soon && is_watched(tx, claim)?).then(|| Span(age.0 * 3).max(SOONEST_REFRESH))
        }
        State::Executed { standing: Standing::Processing, .. } => backing_off(SOONEST_FOR_A_DEBIT),
        State::Executed { .. } if is_watched(tx, claim)? => backing_off(SOONEST_REFRESH),
        State::WrittenOff => {
            Some((claim.sent_at + KEY_LIFETIME).since(now)).filter(|left| *left > Span::ZERO)
        }
        State::Executed { .. } | State::Failed { .. } => None,
    };
    claim.due_at = wait.map(|wait| now + wait);
    tx.put_claim(claim)
}

/// A connected account's events are not in its platform's list, and no event gives a late price.
fn is_told_by_events(tx: &mut dyn Tx, claim: &Claim) -> TxResult<bool> {
    Ok(claim.standing().is_some_and(|own| own.is_open() && own != Standing::AwaitingPrice)
        && claim.history().is_empty()
        && tx.account(claim.account)?.is_followed)
}

/// Whether to keep reading its object: that can be paid, cancelled or priced outside the proxy, and
/// a cap or a report has to know.
fn is_watched(tx: &mut dyn Tx, claim: &Claim) -> TxResult<bool> {
    // Only its invoice shows the books what a subscription cost.
    let kind = claim.movement.content.as_ref().map(|content| content.kind);
    if (kind, claim.standing()) == (Some(Kind::Subscription), Some(Standing::AwaitingPrice)) {
        return Ok(true);
    }
    Ok(claim.standing().is_some_and(|standing| standing.is_open())
        && claim.movement.cost.is_some()
        && claim.object.is_some()
        && claim.origin.is_none()
        // A resend may have reserved under another key.
        && (claim.sends > 1 || claim.standing() == Some(Standing::Processing) || is_counted(&Lineage::of(tx, claim.key)?)))
}

/// What an observing key moves is the measure of the caps that are suggested for it.
fn is_counted(lineage: &Lineage) -> bool {
    lineage.needs().price || lineage.duplicates().mode == Mode::Observe
}
