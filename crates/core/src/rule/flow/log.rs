//! Reads a call of the audit log as attempts, for the learner.

use super::{Attempt, EARLIER_ATTEMPTS, Fate, Flows, Sketch};
use crate::{
    access::Account,
    calls::Verdict,
    records::{AuditRow, Claim, Delivery, State},
    rule::index::attempt_tags,
    storage::{Tx, TxResult},
    values::{ClaimId, Digest, Span, Time},
};

/// An application that gives up on a slow answer has waited at least this long.
const SHORTEST_TIME_OUT: Span = Span::seconds(1);

impl Flows {
    /// What the learner asks of [`Tx::filed_until`] for a claim, so that it can be fetched ahead.
    pub fn lists_before(account: &Account, claim: &Claim) -> Vec<(Digest, Time, usize)> {
        let list = |tag| (tag, claim.sent_at, EARLIER_ATTEMPTS + 1);
        attempt_tags(account, claim).into_iter().map(list).collect()
    }

    /// For each call, once it has ended. It only reads.
    pub fn learn_from_call(&mut self, tx: &mut dyn Tx, call: &AuditRow) -> TxResult<()> {
        let made = Some(ClaimId::from(call.id)).filter(|own| call.claim == Some(*own));
        if let Some(made) = made.map(|id| tx.claim(id)).transpose()?.flatten()
            && let Some(attempt) = Attempt::of(&made, made.arrived_at)
        {
            let earlier = claims_before(tx, &made)?;
            let earlier = earlier.iter().filter(|own| !ran_beside(own, &made));
            let earlier = earlier.filter_map(|own| Attempt::of(own, made.arrived_at));
            self.learn(&attempt, &Vec::from_iter(earlier));
        }
        match (&call.likeness, call.claim) {
            (Some(likeness), _) => {
                tx.claim(likeness.claim)?.iter().for_each(|own| self.learn_from_repeat(own, call));
            }
            (None, Some(first)) if call.verdict == Verdict::Replayed && made.is_none() => {
                let was_lost = |own: &&Claim| own.seen_at().is_some_and(|at| at >= call.at);
                tx.claim(first)?
                    .iter()
                    .filter(was_lost)
                    .for_each(|own| self.learn_from_own_key(own));
            }
            (None, _) => {}
        }
        Ok(())
    }
}

/// Whether `later` left before anything had gone wrong with `first`, and so is no retry of it.
fn ran_beside(first: &Claim, later: &Claim) -> bool {
    let may_have_timed_out = Fate::of(first, later.arrived_at) == Fate::Lost
        && later.sent_at.since(first.sent_at) >= SHORTEST_TIME_OUT;
    first.faltered_at.is_some_and(|at| later.sent_at < at) && !may_have_timed_out
}

/// Its payer's latest, newest first.
fn claims_before(tx: &mut dyn Tx, claim: &Claim) -> TxResult<Vec<Claim>> {
    let mut ids: Vec<ClaimId> = Vec::new();
    for (tag, until, most) in Flows::lists_before(&*tx.account(claim.account)?, claim) {
        ids.extend(tx.filed_until(tag, until, most)?);
    }
    ids.retain(|id| *id < claim.id);
    ids.sort_unstable_by(|own, other| other.cmp(own));
    ids.dedup();
    ids.into_iter().take(EARLIER_ATTEMPTS).filter_map(|id| tx.claim(id).transpose()).collect()
}

impl<'a> Attempt<'a> {
    fn of(claim: &'a Claim, at: Time) -> Option<Self> {
        claim.movement.content.as_ref()?;
        Some(Self { claim: claim.id, sketch: Sketch::of_claim(claim)?, fate: Fate::of(claim, at) })
    }
}

impl Fate {
    /// What the application knew of the claim at that time.
    fn of(claim: &Claim, at: Time) -> Self {
        match claim.state {
            State::Failed { .. } => Self::Declined,
            State::Executed { standing, .. } if !standing.was_paid() => Self::Declined,
            // A double click arrives before the first answer too, and yet nothing was lost.
            State::Executed { delivery: Delivery::Seen { at: seen_at }, .. }
                if seen_at.since(at) > Span::minutes(2) =>
            {
                Self::Lost
            }
            State::Executed { delivery: Delivery::Unseen, .. }
            | State::Unknown
            | State::WrittenOff => Self::Lost,
            State::Executed { .. } | State::InFlight { .. } => Self::Paid,
        }
    }
}
