//! Replays: the caller gets an earlier claim's answer, and nothing is sent.

use super::{Admission, Decision, Step, gate::Trouble};
use crate::{
    access::Mode,
    calls::Verdict,
    machine::{FRESH_FOR, KEY_LIFETIME, Urgency, attend::catch_up, attend::store},
    records::{Claim, Concern, Delivery, ReviewKind, Standing, State, Swallowed, Word},
    rule::{Basis, Finding, Ground, Ruling},
    storage::{Slot, TxResult},
    values::{Answer, Span},
};

/// For one review item. A storm of retries beyond that is only counted.
const MOST_SWALLOWED: u64 = 1_000;
const PLAIN_RETRY_WITHIN: Span = Span::hours(1);

impl Admission<'_> {
    pub(super) fn repeat_by_key(&mut self, mut claim: Claim) -> TxResult<Decision> {
        catch_up(self.tx, &mut claim, self.now)?;
        let (age, first) = (self.now.since(claim.sent_at), claim.name());
        let is_forgotten = age >= KEY_LIFETIME;
        match claim.state {
            State::InFlight { .. } => return Ok(Decision::interim(Step::Wait(claim.id))),
            State::Unknown
                if (is_forgotten || self.cannot_be_resent(&claim))
                    && !self.progress.may_search(claim.id) =>
            {
                return self
                    .hold_by_key(&claim, &format!("repeats {first}, whose outcome is unknown"));
            }
            State::Unknown => return self.settle_for_repeat(claim),
            State::Executed { .. } | State::Failed { .. } | State::WrittenOff => {}
        }
        // The first answer about a debit says "processing" for ever, even once the debit has failed.
        let key = &self.call.description.client_key;
        let was_declined =
            self.tx.answer(claim.id, Slot::First)?.is_some_and(|first| !first.is_success());
        let is_outdated = if claim.client_key == *key {
            is_forgotten || (claim.is_fruitless() && !was_declined)
        } else {
            // Another key keeps the decline that it was given, as it would at the vendor. Any other
            // was given a success.
            !key.as_ref().is_some_and(|key| claim.declined_keys.contains(key))
        };
        let answer = self.stored_answer(&claim, is_outdated)?;
        let refresh = match (&answer, claim.standing()) {
            (None, _) => self.refresh(&claim, Urgency::Required),
            (Some(_), Some(Standing::Processing)) => self.refresh_if_stale(&claim),
            (Some(_), _) => None,
        };
        if let Some(refresh) = refresh {
            return Ok(refresh);
        }
        let reason = format!("same Idempotency-Key as {first}, {} later", age.roughly());
        match answer {
            Some(answer) => {
                // Enforcing would have held this key's first use, and so this one too.
                let is_observing = self.lineage.duplicates().mode == Mode::Observe;
                let would_be = claim
                    .would_repeat
                    .map(|(_, how)| how)
                    .filter(|how| is_observing && *how == Verdict::Held);
                Ok(Decision { would_be, ..self.replay(&mut claim, answer, &reason)? })
            }
            None => self.hold_by_key(&claim, &format!("{reason}, whose answer is not stored")),
        }
    }

    /// In case a person has undone it. If the read fails, the stored state decides.
    pub(super) fn refresh_if_stale(&self, claim: &Claim) -> Option<Decision> {
        let is_stale = matches!(claim.state, State::Executed { checked_at, .. } if self.now.since(checked_at) > FRESH_FOR);
        self.refresh(claim, Urgency::Optional).filter(|_| is_stale)
    }

    pub(super) fn refresh(&self, claim: &Claim, urgency: Urgency) -> Option<Decision> {
        let step = || Step::Refresh(self.lineage.account.clone(), claim.clone().into(), urgency);
        let is_possible = claim.object.is_some() && self.progress.may_refresh(claim.id, urgency);
        is_possible.then(|| Decision::interim(step()))
    }

    /// Nothing if no answer is stored, as after an operator vouched for the claim.
    pub(super) fn replay_by_content(&mut self, finding: &Finding) -> TxResult<Option<Decision>> {
        let (mut claim, reason) = (finding.claim.clone(), finding.reason(Ruling::Replay, self.now));
        let Some(answer) = self.stored_answer(&claim, true)? else { return Ok(None) };
        if finding.ground == Ground::Confirmation {
            let confirmed =
                claim.holds.iter_mut().filter(|hold| matches!(hold.word, Word::Confirmed { .. }));
            confirmed.for_each(|hold| hold.word = Word::Nothing);
        }
        self.bind(&mut claim)?;
        let decision = self.replay(&mut claim, answer, &reason)?;
        if matches!(finding.ground, Ground::Identity | Ground::Confirmation)
            || finding.basis == Some(Basis::Told)
            || self.heals_a_time_out(finding)
        {
            return Ok(Some(decision));
        }
        let (call, key) = (self.call, self.lineage.key.id);
        let concern = Concern::about(&claim, ReviewKind::Replayed, &reason, self.now);
        // A resolved item keeps its requests so that it can be undone. They are not this one's.
        if self.tx.review(concern.item, concern.kind)?.is_some_and(|old| old.resolution.is_some()) {
            self.tx.forget_swallowed(claim.id, None)?;
        }
        let pairing = finding.pairing.clone();
        let count = Concern { key, pairing, call: Some(call.id), ..concern }.raise(self.tx)?;
        let request = call.description.request.clone();
        if count <= MOST_SWALLOWED
            && !call.description.has_card_details
            && request.large_body.is_none()
        {
            self.tx.put_swallowed(claim.id, &Swallowed { call: call.id, key, request })?;
        }
        Ok(Some(Decision { trouble: Some(Trouble::Duplicate), ..decision }))
    }

    /// The application never had the first answer, so this one swallows nothing. After longer it may
    /// have heard by a webhook, and be asking for the next payment.
    fn heals_a_time_out(&self, Finding { claim, bearing, pair, .. }: &Finding) -> bool {
        let was_lost = matches!(claim.state, State::Executed { delivery: Delivery::Unseen, .. })
            || (self.progress.resent == Some(claim.id) && claim.seen_at().is_none());
        // An application that names its payments would have named its retry.
        was_lost
            && claim.identity.is_none()
            && (self.now.since(claim.sent_at) < PLAIN_RETRY_WITHIN
                || bearing.shares_a_reference(pair))
    }

    pub(super) fn stored_answer(
        &mut self,
        claim: &Claim,
        prefers_latest: bool,
    ) -> TxResult<Option<Answer>> {
        let slots =
            if prefers_latest { [Slot::Latest, Slot::First] } else { [Slot::First, Slot::Latest] };
        slots.into_iter().find_map(|slot| self.tx.answer(claim.id, slot).transpose()).transpose()
    }

    fn replay(&mut self, claim: &mut Claim, answer: Answer, reason: &str) -> TxResult<Decision> {
        let mut awaits_delivery = false;
        if let State::Executed { delivery, .. } = &mut claim.state
            && !matches!(delivery, Delivery::Seen { .. })
        {
            *delivery = Delivery::Pending { node: self.call.node, since: self.now };
            awaits_delivery = true;
            store(self.tx, claim, self.now)?;
        } else {
            self.tx.put_claim(claim)?;
        }
        let step = Step::Replay { claim: claim.id, answer, awaits_delivery };
        Ok(Decision::new(step, reason).about(claim))
    }
}
