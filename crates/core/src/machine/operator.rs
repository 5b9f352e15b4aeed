//! What an operator decides about a review item. Each is one transaction.

use super::{
    Conclusion, Miss, OPERATORS_WORD_LASTS, Success, conclude,
    deliver::{mark_seen, unmark_seen},
    settle::{as_it_stands, is_anothers, put_aside},
};
use crate::{
    records::{Claim, Hold, Review, ReviewKind, Standing, Word},
    rule::{Index, Profile},
    storage::{Tx, TxResult},
    values::{CallId, ClaimId, Invalid, ItemId, Span, Time, redact},
};

/// Starts the resolution of an item whose requests an operator has sent after all.
pub(crate) const SENT_ON_ITS_OWN: &str = "sent as a payment of its own";
/// How many of a payer's equal payments are read, to see whether they are made daily.
const HABIT_SAMPLE: usize = 64;
/// Two payments that are this far apart were made on consecutive days, at whatever hours.
const A_DAY_APART: std::ops::Range<Span> = Span::hours(12)..Span::hours(48);

/// The ways to close an item that need no word from the vendor.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Resolution {
    Release,
    Confirm,
    Approve,
    Deny,
    MarkSeen,
    Close,
}

impl Resolution {
    /// Nothing if an item of that kind does not take it.
    fn in_words(self, kind: ReviewKind) -> Option<&'static str> {
        use {Resolution::*, ReviewKind::*};

        Some(match (kind, self) {
            (Unknown, _) => return None,
            (Held, Release) => "the next attempt may pass",
            (Approval, Approve) => "approved",
            (Approval, Deny | Close) => "denied",
            (Held | Replayed | Suspected, Confirm) => "confirmed as a duplicate",
            (Unseen, MarkSeen) => "an operator marked it as seen",
            (_, Close) => "an operator closed it",
            _ => return None,
        })
    }

    /// The one that closed this item, if an operator's word alone did.
    pub fn of(review: &Review) -> Option<Self> {
        use Resolution::*;

        let how = review.resolution.as_ref()?;
        let said =
            |own: &Self| own.in_words(review.latest.kind).is_some_and(|w| how.starts_with(w));
        [Release, Confirm, Approve, Deny, MarkSeen, Close].into_iter().find(said)
    }
}

/// An error says why that cannot be done with the item.
pub fn resolve(
    tx: &mut dyn Tx,
    item: ItemId,
    kind: ReviewKind,
    resolution: Resolution,
    now: Time,
) -> TxResult<Result<(), Invalid>> {
    use {Resolution::*, ReviewKind::*};

    // Two operators who act at once must not let two calls through.
    let Some(mut review) = tx.review(item, kind)?.filter(|own| own.resolution.is_none()) else {
        return Ok(Ok(()));
    };
    let refuse = |why: String| Ok(Err(Invalid(why)));
    let how = match (kind, resolution, resolution.in_words(kind)) {
        (Unknown, ..) => {
            return refuse(
                "this payment's money is still reserved; say whether it happened or did not".into(),
            );
        }
        (Held, Release, _) if !review.latest.can_be_released => {
            return refuse(
                "no next attempt could be told from the first payment; have the application send it \
                 with a new Idempotency-Key, and release the item that this opens".into(),
            );
        }
        (_, _, Some(how)) => how,
        _ => return refuse(format!("that cannot be done with an item of the kind `{kind}`")),
    };
    let until = now + OPERATORS_WORD_LASTS;
    review.resolution = Some(how.to_owned());
    review.granted_until = matches!(resolution, Release | Approve).then_some(until);
    tx.put_review(&review)?;
    let claim = review.latest.claim.map(|id| tx.claim(id)).transpose()?.flatten();
    match (claim, kind, resolution) {
        (Some(claim), Held, Release) => note_word(tx, claim, item, Word::Released)?,
        // The next attempt of someone who pays daily may be the next day's payment.
        (Some(claim), Held, Confirm) if !pays_daily(tx, &claim)? => {
            note_word(tx, claim, item, Word::Confirmed { until })?
        }
        (Some(claim), Unseen, _) => mark_seen(tx, claim, now)?,
        _ => {}
    }
    Ok(Ok(()))
}

/// Takes back a [`Resolution`] that the application has not acted on, and opens its item again.
pub fn undo(
    tx: &mut dyn Tx,
    item: ItemId,
    kind: ReviewKind,
    now: Time,
) -> TxResult<Result<(), Invalid>> {
    use {Resolution::*, ReviewKind::*};

    let refuse = |why: &str| Ok(Err(Invalid(why.into())));
    let Some(review) = tx.review(item, kind)?.filter(|own| own.resolution.is_some()) else {
        return refuse("the item is open, so there is nothing to undo");
    };
    let Some(resolution) = Resolution::of(&review) else {
        return refuse("only a decision that moved no money and settled no outcome can be undone");
    };
    if matches!(resolution, Release | Approve) && review.granted_until.is_none() {
        return refuse("the request has since been let through");
    }
    match (review.latest.claim.map(|id| tx.claim(id)).transpose()?.flatten(), kind) {
        (Some(claim), Held) => {
            let is_used = |hold: &Hold| hold.item == item && hold.word == Word::Nothing;
            if resolution == Confirm && claim.holds.iter().any(is_used) && !pays_daily(tx, &claim)?
            {
                return refuse("the application has since been given the first payment's answer");
            }
            note_word(tx, claim, item, Word::Nothing)?;
        }
        (Some(claim), Unseen) => unmark_seen(tx, claim, now)?,
        _ => {}
    }
    tx.put_review(&Review { resolution: None, granted_until: None, ..review }).map(Ok)
}

fn note_word(tx: &mut dyn Tx, mut claim: Claim, item: ItemId, word: Word) -> TxResult<()> {
    claim.holds.iter_mut().filter(|hold| hold.item == item).for_each(|hold| hold.word = word);
    tx.note_change(claim.subject)?;
    tx.put_claim(&claim)
}

fn pays_daily(tx: &mut dyn Tx, claim: &Claim) -> TxResult<bool> {
    let Some(profile) = Profile::of(claim) else { return Ok(false) };
    let group = Index::new(&*tx.account(claim.account)?, claim.history(), &profile).group;
    let mut paid_at = Vec::new();
    for (at, id) in tx.filed(group, Time::EPOCH, HABIT_SAMPLE)? {
        let standing = tx.claim(id)?.and_then(|own| own.standing());
        paid_at.extend(standing.is_some_and(Standing::was_paid).then_some(at));
    }
    let has_a_day_before =
        |at: &Time| paid_at.iter().any(|other| A_DAY_APART.contains(&at.since(*other)));
    Ok(paid_at.iter().any(has_a_day_before))
}

/// Records that an operator sent the request of the call `swallowed`, which had been given the
/// answer of `first`. The operator's call was `by`, and led to the claim `made`. The item closes
/// once each of its requests has moved money.
pub fn sent(
    tx: &mut dyn Tx,
    first: ClaimId,
    swallowed: CallId,
    (by, made): (CallId, ClaimId),
    now: Time,
) -> TxResult<Result<(), Invalid>> {
    let Some(made) = tx.claim(made)?.filter(|own| own.standing().is_some_and(Standing::was_paid))
    else {
        return Ok(Err(Invalid(format!(
            "the request was sent, and no money has moved: its customer still has to act, as for 3-D \
             Secure. The item stays open; see `onceward log --id {by}`"
        ))));
    };
    // The application already takes this payment for made. An unseen claim would be replayed to its
    // next equal request, which is a new payment.
    mark_seen(tx, made, now)?;
    let is_waiting = tx.swallowed(first)?.is_some_and(|oldest| oldest.call == swallowed);
    if let Some(mut review) = tx.review(first.into(), ReviewKind::Replayed)?.filter(|_| is_waiting)
    {
        tx.forget_swallowed(first, Some(swallowed))?;
        match review.count {
            0 | 1 => review.resolution = Some(format!("{SENT_ON_ITS_OWN} in {by}")),
            _ => review.count -= 1,
        }
        tx.put_review(&review)?;
        tx.claim(first)?.map_or(Ok(()), |own| tx.note_change(own.subject))?;
    }
    Ok(Ok(()))
}

/// An operator says that an unknown claim happened, with the object as it was just read.
pub fn vouch(
    tx: &mut dyn Tx,
    unknown: &Claim,
    success: Success,
    now: Time,
) -> TxResult<Result<(), Invalid>> {
    let (object, standing) = (success.object.clone().unwrap_or_default(), success.standing);
    Ok(if unknown.movement.is_immediate && !standing.was_paid() {
        Err(Invalid(format!(
            "{object} was not paid: it is {}",
            standing.as_str().replace('_', " ")
        )))
    } else if conclude(tx, unknown, &Conclusion::Happened(success), now)? {
        Ok(())
    } else {
        Err(moved_on())
    })
}

/// An operator says that an unknown claim did not happen, and a search has just given `found`.
pub fn write_off(
    tx: &mut dyn Tx,
    unknown: &Claim,
    found: &Result<Conclusion, Miss>,
    now: Time,
) -> TxResult<Result<(), Invalid>> {
    let Some(claim) = as_it_stands(tx, unknown)? else { return Ok(Err(moved_on())) };
    let shown = tx.review(claim.id.into(), ReviewKind::Unknown)?.map(|item| item.latest.reason);
    let objection = match found {
        Err(Miss::Unreadable) => Some(
            "the vendor could not be asked whether it happened; try again when it answers"
                .to_owned(),
        ),
        Ok(Conclusion::Happened(success) | Conclusion::Likely(success))
            if !is_anothers(tx, &claim, success.object.as_deref())? =>
        {
            let object = success.object.as_deref().unwrap_or_default();
            Some(format!("it was not written off, since the vendor shows it as {object}"))
        }
        Ok(Conclusion::Hint(hint)) if shown != Some(redact(hint)) => Some(format!(
            "it was not written off: {hint}. Look at those, and say so again if none is this payment"
        )),
        Ok(Conclusion::DidNotHappen | Conclusion::Declined(_)) => None,
        Ok(_) | Err(Miss::NotShown) => return put_aside(tx, claim, now).map(Ok),
    };
    if let Ok(conclusion) = found {
        conclude(tx, unknown, conclusion, now)?;
    }
    Ok(objection.map_or(Ok(()), |why| Err(Invalid(why))))
}

fn moved_on() -> Invalid {
    let why = "the payment is being resent or has just been settled, or that object is another \
               payment's; look again";
    Invalid(why.into())
}
