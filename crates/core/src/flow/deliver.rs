//! Whether the application has heard of a success.

use super::attend::store;
use crate::{
    Concern, Delivery, Payment, PaymentId, ReviewKind, Standing, State, Time, Tx, TxResult,
};

/// Call this after answering with a success. `delivered_at` is absent if the caller had hung up.
pub fn deliver(
    tx: &mut dyn Tx,
    id: PaymentId,
    delivered_at: Option<Time>,
    now: Time,
) -> TxResult<()> {
    match (delivered_at, tx.payment(id)?) {
        (Some(at), Some(payment)) => see(tx, payment, at, "a retry received the answer", now),
        (None, Some(mut payment)) => miss(tx, &mut payment, now),
        (_, None) => Ok(()),
    }
}

/// An operator says that the application knows of this payment.
pub fn mark_seen(tx: &mut dyn Tx, id: PaymentId, now: Time) -> TxResult<()> {
    // As of its sending, since no answer is going out now that a twin could be repeating.
    tx.payment(id)?.map_or(Ok(()), |payment| {
        let at = payment.sent_at;
        see(tx, payment, at, "an operator marked it as seen", now)
    })
}

fn see(tx: &mut dyn Tx, mut payment: Payment, at: Time, how: &str, now: Time) -> TxResult<()> {
    let State::Succeeded {
        delivery: delivery @ (Delivery::Pending { .. } | Delivery::Unseen), ..
    } = &mut payment.state
    else {
        return Ok(());
    };
    *delivery = Delivery::Seen { at };
    if let Some((tag, at)) = payment.late_tag() {
        tx.file(&[tag], at, payment.id)?;
    }
    tx.close_review(payment.id, ReviewKind::Unseen, how)?;
    store(tx, &mut payment, now)
}

pub(super) fn miss(tx: &mut dyn Tx, payment: &mut Payment, now: Time) -> TxResult<()> {
    if let State::Succeeded { delivery: delivery @ Delivery::Pending { .. }, .. } =
        &mut payment.state
    {
        *delivery = Delivery::Unseen;
        store(tx, payment, now)?;
        raise_unseen(tx, payment, now)?;
    }
    Ok(())
}

pub(super) fn raise_unseen(tx: &mut dyn Tx, payment: &Payment, now: Time) -> TxResult<()> {
    if !payment.movement.is_immediate || !payment.standing().is_some_and(Standing::is_paid) {
        return Ok(());
    }
    let reason =
        format!("{} went through, and the application never received the answer", payment.name());
    Concern::about(payment, ReviewKind::Unseen, &reason, now).raise(tx)
}
