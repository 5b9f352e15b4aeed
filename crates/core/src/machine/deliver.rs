//! Whether the application has heard of a success.

use super::attend::store;
use crate::{
    calls::Verdict,
    records::{Claim, Concern, Delivery, ReviewKind, Standing, State},
    storage::{Tx, TxResult},
    values::{ClaimId, Time},
};

/// Call this after answering with a success. `delivered_at` is absent if the caller had hung up.
pub fn deliver(
    tx: &mut dyn Tx,
    id: ClaimId,
    delivered_at: Option<Time>,
    now: Time,
) -> TxResult<()> {
    match (delivered_at, tx.claim(id)?) {
        (Some(at), Some(claim)) => see(tx, claim, at, "a retry received the answer", now),
        (None, Some(mut claim)) => miss(tx, &mut claim, now),
        (_, None) => Ok(()),
    }
}

/// An operator says that the application knows of this claim.
pub(super) fn mark_seen(tx: &mut dyn Tx, claim: Claim, now: Time) -> TxResult<()> {
    // Dating this now would open a new replay window, and swallow the next equal payment.
    let at = claim.sent_at;
    see(tx, claim, at, "an operator marked it as seen", now)
}

/// The operator takes that back.
pub(super) fn unmark_seen(tx: &mut dyn Tx, mut claim: Claim, now: Time) -> TxResult<()> {
    if let State::Executed { delivery, .. } = &mut claim.state {
        *delivery = Delivery::Unseen;
    }
    pass_on(tx, &claim, |old| old.filter(|at| *at != claim.sent_at))?;
    store(tx, &mut claim, now)
}

fn see(tx: &mut dyn Tx, mut claim: Claim, at: Time, how: &str, now: Time) -> TxResult<()> {
    let State::Executed {
        delivery: delivery @ (Delivery::Pending { .. } | Delivery::Unseen), ..
    } = &mut claim.state
    else {
        return Ok(());
    };
    // A clock that was set back meanwhile must not close the replay window early.
    let at = at.max(claim.sent_at);
    *delivery = Delivery::Seen { at };
    pass_on(tx, &claim, |old| old.or(Some(at)))?;
    if let Some((tag, at)) = claim.late_tag() {
        tx.file(&[tag], at, claim.id)?;
    }
    tx.close_review(claim.id.into(), ReviewKind::Unseen, how)?;
    store(tx, &mut claim, now)
}

pub(super) fn miss(tx: &mut dyn Tx, claim: &mut Claim, now: Time) -> TxResult<()> {
    if let State::Executed { delivery: delivery @ Delivery::Pending { .. }, .. } = &mut claim.state
    {
        *delivery = Delivery::Unseen;
        claim.faltered_at.get_or_insert(now);
        pass_on(tx, claim, |old| old.filter(|at| *at != claim.sent_at))?;
        store(tx, claim, now)?;
        raise_unseen(tx, claim, now)?;
    }
    Ok(())
}

/// Where enforcing would have replayed an earlier claim, it is that one's answer that arrives or not.
fn pass_on(
    tx: &mut dyn Tx,
    claim: &Claim,
    change: impl FnOnce(Option<Time>) -> Option<Time>,
) -> TxResult<()> {
    let Some((first, Verdict::Replayed)) = claim.would_repeat else { return Ok(()) };
    match tx.claim(first)?.filter(|own| own.seen_at().is_none()) {
        Some(first) => {
            tx.put_claim(&Claim { would_be_seen_at: change(first.would_be_seen_at), ..first })
        }
        None => Ok(()),
    }
}

pub(super) fn raise_unseen(tx: &mut dyn Tx, claim: &Claim, now: Time) -> TxResult<()> {
    if !claim.movement.is_immediate || !claim.standing().is_some_and(Standing::is_paid) {
        return Ok(());
    }
    let reason =
        format!("{} went through, and the application never received the answer", claim.name());
    Concern::about(claim, ReviewKind::Unseen, &reason, now).raise(tx).map(drop)
}
