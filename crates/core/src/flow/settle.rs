//! Records what came of a payment: success, definite failure, or unknown.

use super::{
    Ticket,
    attend::{lose_track, store},
    deliver::raise_unseen,
    observe::{cancel, payments_on, touch},
};
use crate::{
    Account, Aftermath, Answer, Completion, Concern, Delivery, Kept, Money, Payment, PaymentId,
    ReviewKind, Slot, Standing, State, Time, Tx, TxResult,
    ledger::{Action, Book, Reservation},
    rule::object_tag,
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Success {
    /// Absent where an operator vouches for the payment.
    pub answer: Option<Answer>,
    pub object: Option<String>,
    pub standing: Standing,
    /// The vendor's own figure, where it may differ from the one that was reserved.
    pub actual: Option<Money>,
    /// The vendor answered from memory, so this send moved nothing.
    pub was_replayed: bool,
}

/// What one send showed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    Succeeded(Success),
    Failed {
        answer: Answer,
        /// The vendor would give the same key this answer again.
        saved: bool,
    },
    NeverSent,
    /// With the reason.
    Unknown(String),
    /// A resend that the vendor did not act on. It says nothing of the sends before it.
    Inert,
}

/// What a search, or an operator, says of an unknown payment.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Conclusion {
    Happened(Success),
    /// An object that matches in every field, though nothing ties it to this payment's key.
    Likely(Success),
    DidNotHappen,
    /// Still unknown, with something that an operator should know.
    Hint(String),
}

/// Safe to repeat. Returns whether the sender now has to `deliver`.
pub fn settle(
    tx: &mut dyn Tx,
    ticket: &Ticket,
    outcome: &Outcome,
    completion: &Completion,
    now: Time,
) -> TxResult<bool> {
    tx.complete_audit_row(ticket.call(), completion)?;
    let Some(mut payment) = tx.payment(ticket.payment.id)? else { return Ok(false) };
    let speaks_for_it = payment.sender == ticket.call() && !payment.is_settled();
    let this_send =
        |own: &Reservation| own.payment == ticket.payment.id && own.send == ticket.payment.sends;
    match outcome {
        // A success is true whoever reports it, but the first one to be recorded stands.
        Outcome::Succeeded(success) if payment.standing().is_none() => {
            let mut book = Book::open(tx, payment.account, payment.subject)?;
            if matches!(payment.state, State::Failed { .. }) {
                reopen(tx, &mut book, &mut payment, now)?;
            } else if success.was_replayed && ticket.is_resend() {
                book.void(tx, this_send)?;
            }
            let delivery = Delivery::Pending { node: ticket.node, since: now };
            succeed(tx, &ticket.account, &mut book, payment, success, delivery, now)?;
        }
        Outcome::Succeeded(_) => {}
        _ if !speaks_for_it => {}
        Outcome::Failed { answer, saved } => {
            tx.put_answer(payment.id, Slot::First, answer)?;
            fail(tx, payment, *saved, now)?;
        }
        Outcome::NeverSent if !ticket.is_resend() => fail(tx, payment, false, now)?,
        Outcome::NeverSent | Outcome::Inert => {
            Book::open(tx, payment.account, payment.subject)?
                .void(tx, |own| ticket.is_resend() && this_send(own))?;
            lose_track(tx, &mut payment, "a resend did not tell", now)?;
        }
        Outcome::Unknown(why) => lose_track(tx, &mut payment, why, now)?,
    }
    Ok(matches!(outcome, Outcome::Succeeded(_)))
}

/// Returns whether that settled the payment. It does not if the object is another payment's, or
/// if the payment has been sent again since `unknown` was loaded.
pub fn conclude(
    tx: &mut dyn Tx,
    unknown: &Payment,
    conclusion: &Conclusion,
    now: Time,
) -> TxResult<bool> {
    let is_unchanged = |own: &Payment| own.state == State::Unknown && own.sends == unknown.sends;
    let Some(payment) = tx.payment(unknown.id)?.filter(is_unchanged) else { return Ok(false) };
    let account = tx.account(payment.account)?;
    match conclusion {
        Conclusion::Likely(_) if has_unsettled_twin(tx, &payment)? => return Ok(false),
        Conclusion::Happened(success) | Conclusion::Likely(success) => {
            if is_anothers(tx, &account, &payment, success)? {
                return Ok(false);
            }
            let mut book = Book::open(tx, payment.account, payment.subject)?;
            succeed(tx, &account, &mut book, payment, success, Delivery::Unseen, now)?;
        }
        Conclusion::DidNotHappen => fail(tx, payment, false, now)?,
        Conclusion::Hint(hint) => {
            Concern::about(&payment, ReviewKind::Unknown, hint, now).raise(tx)?;
            return Ok(false);
        }
    }
    Ok(true)
}

fn is_anothers(
    tx: &mut dyn Tx,
    account: &Account,
    payment: &Payment,
    success: &Success,
) -> TxResult<bool> {
    let Some(object) = &success.object else { return Ok(false) };
    if let Some(target) = &payment.movement.target {
        return Ok(target != object);
    }
    let made_it = |other: &Payment| {
        other.movement.target.is_none() && other.upstream_key != payment.upstream_key
    };
    Ok(payments_on(tx, account, object)?.iter().any(made_it))
}

fn has_unsettled_twin(tx: &mut dyn Tx, payment: &Payment) -> TxResult<bool> {
    let Some(filing) = &payment.filing else { return Ok(true) };
    let others: Vec<PaymentId> = tx.unseen(filing, Time::EPOCH)?;
    for id in others.into_iter().filter(|id| *id != payment.id) {
        if tx.payment(id)?.is_some_and(|other| !other.is_settled()) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn succeed(
    tx: &mut dyn Tx,
    account: &Account,
    book: &mut Book,
    mut payment: Payment,
    success: &Success,
    delivery: Delivery,
    now: Time,
) -> TxResult<()> {
    book.post(tx, payment.id, success.actual.as_ref())?;
    if let Some(answer) = &success.answer {
        tx.put_answer(payment.id, Slot::First, answer)?;
    }
    if let (None, Some(object)) = (&payment.object, &success.object) {
        tx.file(&[object_tag(account, object)], payment.sent_at, payment.id)?;
        payment.object = Some(object.clone());
    }
    touch(tx, account, payment.movement.target.as_slice(), None)?;
    match &payment.movement.aftermath {
        Aftermath::Undoes(objects) if success.standing.is_paid() => {
            touch(tx, account, objects, Some(Standing::Undone))?;
        }
        Aftermath::Undoes(objects) | Aftermath::Touches(objects) => {
            touch(tx, account, objects, None)?
        }
        Aftermath::Nothing => {}
    }
    let checked_at = if success.was_replayed { payment.sent_at } else { now };
    let state = State::Succeeded { standing: success.standing, checked_at, delivery };
    close(tx, &mut payment, state, "it went through", now)?;
    if delivery == Delivery::Unseen {
        raise_unseen(tx, &payment, now)?;
    }
    match (&payment.object, success.standing) {
        (Some(object), Standing::Cancelled) => cancel(tx, account, object, now),
        _ => Ok(()),
    }
}

fn fail(tx: &mut dyn Tx, mut payment: Payment, saved: bool, now: Time) -> TxResult<()> {
    Book::open(tx, payment.account, payment.subject)?.void(tx, |own| own.payment == payment.id)?;
    close(tx, &mut payment, State::Failed { saved }, "it did not go through", now)
}

fn close(
    tx: &mut dyn Tx,
    payment: &mut Payment,
    state: State,
    how: &str,
    now: Time,
) -> TxResult<()> {
    if payment.state == State::Unknown || payment.sends > 1 {
        tx.close_review(payment.id, ReviewKind::Unknown, how)?;
    }
    payment.state = state;
    // It can never be resent, and may hold a card's details.
    tx.forget_request(payment.id, Kept::Own)?;
    store(tx, payment, now)
}

/// A sender that was frozen went through after the payment was written off. The money has moved,
/// so it counts, whether or not it fits.
fn reopen(tx: &mut dyn Tx, book: &mut Book, payment: &mut Payment, now: Time) -> TxResult<()> {
    payment.sends = payment.sends.saturating_add(1);
    if let Some(reservation) = payment.reservation(payment.key, now) {
        book.record(tx, Action::Reserve, reservation)?;
    }
    let reason = "this payment went through after it was recorded as failed; look for a second one";
    Concern::about(payment, ReviewKind::Reopened, reason, now).raise(tx)
}
