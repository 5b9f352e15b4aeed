//! Whether the application has heard of a success.

use super::attend::store;
use crate::{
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

fn see(tx: &mut dyn Tx, mut claim: Claim, at: Time, how: &str, now: Time) -> TxResult<()> {
    let State::Executed {
        delivery: delivery @ (Delivery::Pending { .. } | Delivery::Unseen), ..
    } = &mut claim.state
    else {
        return Ok(());
    };
    *delivery = Delivery::Seen { at };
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
        store(tx, claim, now)?;
        raise_unseen(tx, claim, now)?;
    }
    Ok(())
}

pub(super) fn raise_unseen(tx: &mut dyn Tx, claim: &Claim, now: Time) -> TxResult<()> {
    if !claim.movement.is_immediate || !claim.standing().is_some_and(Standing::is_paid) {
        return Ok(());
    }
    let reason =
        format!("{} went through, and the application never received the answer", claim.name());
    Concern::about(claim, ReviewKind::Unseen, &reason, now).raise(tx).map(drop)
}
