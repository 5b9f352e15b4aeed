//! Records what came of a claim: success, definite failure, or unknown.

use super::{
    KEY_LIFETIME, Ticket,
    attend::{lose_track, store},
    deliver::raise_unseen,
    outside::own_up,
    update::{cancel, claims_on, count_anyway, touch},
};
use crate::{
    calls::Aftermath,
    ledger::{Book, Found},
    records::{
        Claim, Completion, Concern, Delivery, Receipt, Reservation, ReviewKind, Standing, State,
    },
    rule::{failure_tags, object_tag, tags_at_sending},
    storage::{Slot, Tx, TxResult},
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
    pub receipt: Option<Receipt>,
    /// The vendor answered from memory, so this send moved nothing.
    pub was_replayed: bool,
}

/// What one send showed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    Succeeded(Success),
    /// The attempt failed, and left an intent that its customer can still pay.
    Declined {
        answer: Answer,
        object: String,
        /// The customer is about to be asked to authenticate it.
        keeps_room: bool,
    },
    Failed {
        answer: Answer,
        /// The vendor would give the same key this answer again.
        saved: bool,
    },
    NeverSent,
    /// With the reason.
    Unknown(String),
    /// A resend that the vendor did not act on. It says nothing of the sends before it.
    Inert {
        /// The vendor replayed the error that it saved for the first send, so no resend will tell
        /// more.
        saved: bool,
    },
}

/// What a search, or an operator, says of an unknown claim.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Conclusion {
    Happened(Success),
    /// An object that matches in every field, though nothing ties it to this claim's key.
    Likely(Success),
    DidNotHappen,
    /// It failed, and left this intent, which its customer can still pay.
    Declined(String),
    /// Still unknown, with something that an operator should know.
    Hint(String),
}

impl Success {
    /// For an object whose own answer is not at hand.
    pub fn without_answer(object: Option<String>, standing: Standing) -> Self {
        Self { answer: None, object, standing, actual: None, receipt: None, was_replayed: false }
    }
}

impl Outcome {
    pub(super) fn was_replayed(&self) -> bool {
        matches!(self, Self::Succeeded(success) if success.was_replayed)
    }

    pub(super) fn object(&self) -> Option<&str> {
        match self {
            Self::Succeeded(success) => success.object.as_deref(),
            Self::Declined { object, .. } => Some(object),
            Self::Failed { .. } | Self::NeverSent | Self::Unknown(_) | Self::Inert { .. } => None,
        }
    }
}

/// Records what one send showed. It is safe to repeat.
pub fn settle(
    tx: &mut dyn Tx,
    ticket: &Ticket,
    outcome: &Outcome,
    completion: &Completion,
    now: Time,
) -> TxResult<()> {
    tx.complete_audit_row(ticket.call(), completion)?;
    let Some(mut claim) = tx.claim(ticket.claim.id)? else { return Ok(()) };
    let speaks_for_it = claim.sender == ticket.call() && !claim.is_settled();
    match outcome {
        // A success is true whoever reports it, but the first one to be recorded stands.
        Outcome::Succeeded(success) if claim.standing().is_none() => {
            hear_of_success(tx, ticket, claim, success, now)
        }
        Outcome::Succeeded(_) => Ok(()),
        _ if !speaks_for_it => Ok(()),
        Outcome::Declined { answer, object, keeps_room } => {
            tx.put_answer(claim.id, Slot::First, answer)?;
            decline(tx, claim, object, *keeps_room, now)
        }
        Outcome::Failed { answer, saved } => {
            tx.put_answer(claim.id, Slot::First, answer)?;
            fail(tx, claim, *saved, now)
        }
        Outcome::NeverSent if !ticket.is_resend() => fail(tx, claim, false, now),
        Outcome::Inert { saved: true } if ticket.follows_write_off => fail(tx, claim, true, now),
        Outcome::NeverSent | Outcome::Inert { .. } if ticket.follows_write_off => {
            put_aside(tx, claim, now)
        }
        Outcome::NeverSent | Outcome::Inert { .. } => {
            Book::open(tx, claim.account, claim.subject)?
                .void(tx, |own| ticket.is_resend() && ticket.made(own))?;
            lose_track(tx, &mut claim, "a resend did not tell", now)
        }
        Outcome::Unknown(why) => lose_track(tx, &mut claim, why, now),
    }
}

impl Ticket {
    fn made(&self, reservation: &Reservation) -> bool {
        (reservation.claim, reservation.send) == (self.claim.id, self.claim.sends)
    }
}

fn hear_of_success(
    tx: &mut dyn Tx,
    ticket: &Ticket,
    mut claim: Claim,
    success: &Success,
    now: Time,
) -> TxResult<()> {
    let mut book = Book::open(tx, claim.account, claim.subject)?;
    let mut reopened = None;
    if claim.is_settled() {
        // Its sender was frozen, and went on after the claim had been given up.
        count_anyway(tx, &mut book, &mut claim, now)?;
        tx.unfile(&failure_tags(&ticket.account, &claim), claim.sent_at, claim.id)?;
        tx.file(&tags_at_sending(&ticket.account, &claim), claim.sent_at, claim.id)?;
        reopened = Some(
            "this payment went through after it was recorded as failed; look for a second one",
        );
    } else if success.was_replayed && ticket.follows_write_off {
        reopened =
            Some("a retry showed that this payment had gone through before it was written off");
    } else if success.was_replayed && ticket.claim.sends == claim.sends {
        // A send that was slow may be answered from the memory of its own resend, which did pay.
        book.void(tx, |own| ticket.made(own))?;
    }
    if success.was_replayed && !ticket.is_resend() {
        tx.mark_replayed(ticket.call())?;
    }
    if let Some(reason) = reopened {
        Concern::about(&claim, ReviewKind::Reopened, reason, now).raise(tx)?;
    }
    succeed(tx, &mut book, claim, success, Delivery::Pending { node: ticket.node, since: now }, now)
}

/// Returns whether that settled the claim. It does not if the object is another claim's, or
/// if the claim has been sent again since `unknown` was loaded.
pub fn conclude(
    tx: &mut dyn Tx,
    unknown: &Claim,
    conclusion: &Conclusion,
    now: Time,
) -> TxResult<bool> {
    let Some(claim) = as_it_stands(tx, unknown)? else { return Ok(false) };
    match conclusion {
        Conclusion::Likely(_) if has_unsettled_twin(tx, &claim)? => return Ok(false),
        Conclusion::Happened(success) | Conclusion::Likely(success) => {
            if is_anothers(tx, &claim, success.object.as_deref())? {
                return Ok(false);
            }
            let mut book = Book::open(tx, claim.account, claim.subject)?;
            succeed(tx, &mut book, claim, success, Delivery::Unseen, now)?;
        }
        Conclusion::Declined(object) => decline(tx, claim, object, false, now)?,
        Conclusion::DidNotHappen => fail(tx, claim, true, now)?,
        Conclusion::Hint(hint) => {
            Concern::about(&claim, ReviewKind::Unknown, hint, now).raise(tx)?;
            return Ok(false);
        }
    }
    Ok(true)
}

/// The claim as it is stored now, unless it has been settled or resent since `unknown` was loaded.
pub(super) fn as_it_stands(tx: &mut dyn Tx, unknown: &Claim) -> TxResult<Option<Claim>> {
    Ok(tx
        .claim(unknown.id)?
        .filter(|own| own.state == State::Unknown && own.sends == unknown.sends))
}

pub(super) fn is_anothers(tx: &mut dyn Tx, claim: &Claim, object: Option<&str>) -> TxResult<bool> {
    let Some(object) = object else { return Ok(false) };
    if let Some(target) = &claim.movement.target {
        return Ok(target != object);
    }
    let made_it = |other: &Claim| {
        other.origin.is_none()
            && other.movement.target.is_none()
            && other.upstream_key != claim.upstream_key
    };
    let account = tx.account(claim.account)?;
    Ok(claims_on(tx, &account, object)?.iter().any(made_it))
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
    book: &mut Book,
    mut claim: Claim,
    success: &Success,
    delivery: Delivery,
    now: Time,
) -> TxResult<()> {
    let account = &*tx.account(claim.account)?;
    let found = Found { standing: success.standing, actual: success.actual.as_ref(), at: now };
    book.post(tx, claim.id, found)?;
    if let Some(answer) = &success.answer {
        tx.put_answer(claim.id, Slot::First, answer)?;
    }
    if let (None, Some(object)) = (&claim.object, &success.object) {
        // A first answer comes before any event, so it need not look.
        claim.has_made_object = !success.was_replayed && claim.is_under_way();
        if !claim.has_made_object {
            own_up(tx, account, &claim, object)?;
        }
        tx.file(&[object_tag(account, object)], claim.sent_at, claim.id)?;
        claim.object = Some(object.clone());
    }
    claim.receipt = success.receipt.clone();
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
    let checked_at = match success.answer {
        Some(_) if !success.was_replayed => now,
        // An answer from the vendor's memory shows the object as it was at the first send.
        Some(_) if claim.sends > 1 => claim.sent_at,
        _ => Time::EPOCH,
    };
    close(
        tx,
        &mut claim,
        State::Executed { standing: success.standing, checked_at, delivery },
        now,
    )?;
    if delivery == Delivery::Unseen {
        raise_unseen(tx, &claim, now)?;
    }
    match (&claim.object, success.standing) {
        (Some(object), Standing::Cancelled) => cancel(tx, account, object, now),
        _ => Ok(()),
    }
}

/// The claim counts as seen: no money moved, so a lost answer needs no review item.
fn decline(
    tx: &mut dyn Tx,
    claim: Claim,
    object: &str,
    keeps_room: bool,
    now: Time,
) -> TxResult<()> {
    let mut book = Book::open(tx, claim.account, claim.subject)?;
    book.void(tx, |own| own.claim == claim.id && !keeps_room)?;
    let success = Success::without_answer(Some(object.to_owned()), Standing::Declined);
    let delivery = Delivery::Seen { at: claim.sent_at };
    succeed(tx, &mut book, claim, &success, delivery, now)
}

fn fail(tx: &mut dyn Tx, mut claim: Claim, saved: bool, now: Time) -> TxResult<()> {
    Book::open(tx, claim.account, claim.subject)?.void(tx, |own| own.claim == claim.id)?;
    // A failed claim matches nothing. Left in the index, it would only slow later searches.
    let account = tx.account(claim.account)?;
    let tags = tags_at_sending(&account, &claim);
    tx.unfile(&tags, claim.sent_at, claim.id)?;
    tx.file(&failure_tags(&account, &claim), claim.sent_at, claim.id)?;
    close(tx, &mut claim, State::Failed { saved }, now)
}

/// Writes a claim off: its room comes back, and its request stays for a retry under the same key.
pub(super) fn put_aside(tx: &mut dyn Tx, mut claim: Claim, now: Time) -> TxResult<()> {
    Book::open(tx, claim.account, claim.subject)?.void(tx, |own| own.claim == claim.id)?;
    claim.replayable_until = claim.replayable_until.max(claim.sent_at + KEY_LIFETIME);
    close(tx, &mut claim, State::WrittenOff, now)
}

fn close(tx: &mut dyn Tx, claim: &mut Claim, state: State, now: Time) -> TxResult<()> {
    let was_in_doubt = claim.state == State::Unknown || claim.sends > 1;
    claim.state = state;
    if was_in_doubt {
        let how = if claim.is_fruitless() { "it did not go through" } else { "it went through" };
        tx.close_review(claim.id.into(), ReviewKind::Unknown, how)?;
    }
    if claim.is_fruitless() {
        claim.faltered_at.get_or_insert(now);
        tx.close_review(claim.id.into(), ReviewKind::Suspected, "it did not go through")?;
    }
    if state != State::WrittenOff {
        // It can never be resent, and may hold a card's number.
        tx.forget_request(claim.id)?;
    }
    store(tx, claim, now)
}
