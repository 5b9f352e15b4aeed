//! Records what came of a claim: success, definite failure, or unknown.

use super::{
    Ticket,
    attend::{lose_track, store},
    deliver::raise_unseen,
    update::{cancel, claims_on, touch},
};
use crate::{
    access::Account,
    calls::Aftermath,
    ledger::Book,
    records::{
        Action, Claim, Completion, Concern, Delivery, Reservation, ReviewKind, Standing, State,
    },
    rule::object_tag,
    storage::{Kept, Slot, Tx, TxResult},
    values::{Answer, ClaimId, Money, Time},
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Success {
    /// Absent where an operator vouches for the claim.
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

/// What a search, or an operator, says of an unknown claim.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Conclusion {
    Happened(Success),
    /// An object that matches in every field, though nothing ties it to this claim's key.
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
    let Some(mut claim) = tx.claim(ticket.claim.id)? else { return Ok(false) };
    let speaks_for_it = claim.sender == ticket.call() && !claim.is_settled();
    let this_send =
        |own: &Reservation| own.claim == ticket.claim.id && own.send == ticket.claim.sends;
    match outcome {
        // A success is true whoever reports it, but the first one to be recorded stands.
        Outcome::Succeeded(success) if claim.standing().is_none() => {
            let mut book = Book::open(tx, claim.account, claim.subject)?;
            if matches!(claim.state, State::Failed { .. }) {
                reopen(tx, &mut book, &mut claim, now)?;
            } else if success.was_replayed && ticket.is_resend() {
                book.void(tx, this_send)?;
            }
            let delivery = Delivery::Pending { node: ticket.node, since: now };
            succeed(tx, &ticket.account, &mut book, claim, success, delivery, now)?;
        }
        Outcome::Succeeded(_) => {}
        _ if !speaks_for_it => {}
        Outcome::Failed { answer, saved } => {
            tx.put_answer(claim.id, Slot::First, answer)?;
            fail(tx, claim, *saved, now)?;
        }
        Outcome::NeverSent if !ticket.is_resend() => fail(tx, claim, false, now)?,
        Outcome::NeverSent | Outcome::Inert => {
            Book::open(tx, claim.account, claim.subject)?
                .void(tx, |own| ticket.is_resend() && this_send(own))?;
            lose_track(tx, &mut claim, "a resend did not tell", now)?;
        }
        Outcome::Unknown(why) => lose_track(tx, &mut claim, why, now)?,
    }
    Ok(matches!(outcome, Outcome::Succeeded(_)))
}

/// Returns whether that settled the claim. It does not if the object is another claim's, or
/// if the claim has been sent again since `unknown` was loaded.
pub fn conclude(
    tx: &mut dyn Tx,
    unknown: &Claim,
    conclusion: &Conclusion,
    now: Time,
) -> TxResult<bool> {
    let is_unchanged = |own: &Claim| own.state == State::Unknown && own.sends == unknown.sends;
    let Some(claim) = tx.claim(unknown.id)?.filter(is_unchanged) else { return Ok(false) };
    let account = tx.account(claim.account)?;
    match conclusion {
        Conclusion::Likely(_) if has_unsettled_twin(tx, &claim)? => return Ok(false),
        Conclusion::Happened(success) | Conclusion::Likely(success) => {
            if is_anothers(tx, &account, &claim, success)? {
                return Ok(false);
            }
            let mut book = Book::open(tx, claim.account, claim.subject)?;
            succeed(tx, &account, &mut book, claim, success, Delivery::Unseen, now)?;
        }
        Conclusion::DidNotHappen => fail(tx, claim, false, now)?,
        Conclusion::Hint(hint) => {
            Concern::about(&claim, ReviewKind::Unknown, hint, now).raise(tx)?;
            return Ok(false);
        }
    }
    Ok(true)
}

fn is_anothers(
    tx: &mut dyn Tx,
    account: &Account,
    claim: &Claim,
    success: &Success,
) -> TxResult<bool> {
    let Some(object) = &success.object else { return Ok(false) };
    if let Some(target) = &claim.movement.target {
        return Ok(target != object);
    }
    let made_it =
        |other: &Claim| other.movement.target.is_none() && other.upstream_key != claim.upstream_key;
    Ok(claims_on(tx, account, object)?.iter().any(made_it))
}

fn has_unsettled_twin(tx: &mut dyn Tx, claim: &Claim) -> TxResult<bool> {
    let Some(filing) = &claim.filing else { return Ok(true) };
    let others: Vec<ClaimId> = tx.unseen(filing, Time::EPOCH)?;
    for id in others.into_iter().filter(|id| *id != claim.id) {
        if tx.claim(id)?.is_some_and(|other| !other.is_settled()) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn succeed(
    tx: &mut dyn Tx,
    account: &Account,
    book: &mut Book,
    mut claim: Claim,
    success: &Success,
    delivery: Delivery,
    now: Time,
) -> TxResult<()> {
    book.post(tx, claim.id, success.actual.as_ref())?;
    if let Some(answer) = &success.answer {
        tx.put_answer(claim.id, Slot::First, answer)?;
    }
    if let (None, Some(object)) = (&claim.object, &success.object) {
        tx.file(&[object_tag(account, object)], claim.sent_at, claim.id)?;
        claim.object = Some(object.clone());
    }
    touch(tx, account, claim.movement.target.as_slice(), None)?;
    match &claim.movement.aftermath {
        Aftermath::Undoes(objects) if success.standing.is_paid() => {
            touch(tx, account, objects, Some(Standing::Undone))?;
        }
        Aftermath::Undoes(objects) | Aftermath::Touches(objects) => {
            touch(tx, account, objects, None)?
        }
        Aftermath::Nothing => {}
    }
    let checked_at = if success.was_replayed { claim.sent_at } else { now };
    let state = State::Executed { standing: success.standing, checked_at, delivery };
    close(tx, &mut claim, state, "it went through", now)?;
    if delivery == Delivery::Unseen {
        raise_unseen(tx, &claim, now)?;
    }
    match (&claim.object, success.standing) {
        (Some(object), Standing::Cancelled) => cancel(tx, account, object, now),
        _ => Ok(()),
    }
}

fn fail(tx: &mut dyn Tx, mut claim: Claim, saved: bool, now: Time) -> TxResult<()> {
    Book::open(tx, claim.account, claim.subject)?.void(tx, |own| own.claim == claim.id)?;
    close(tx, &mut claim, State::Failed { saved }, "it did not go through", now)
}

fn close(tx: &mut dyn Tx, claim: &mut Claim, state: State, how: &str, now: Time) -> TxResult<()> {
    if claim.state == State::Unknown || claim.sends > 1 {
        tx.close_review(claim.id, ReviewKind::Unknown, how)?;
    }
    claim.state = state;
    // It can never be resent, and may hold a card's details.
    tx.forget_request(claim.id, Kept::Own)?;
    store(tx, claim, now)
}

/// A sender that was frozen went through after the claim was written off. The money has moved,
/// so it counts, whether or not it fits.
fn reopen(tx: &mut dyn Tx, book: &mut Book, claim: &mut Claim, now: Time) -> TxResult<()> {
    claim.sends = claim.sends.saturating_add(1);
    if let Some(reservation) = claim.reservation(claim.key, now) {
        book.record(tx, Action::Reserve, reservation)?;
    }
    let reason = "this payment went through after it was recorded as failed; look for a second one";
    Concern::about(claim, ReviewKind::Reopened, reason, now).raise(tx)
}
