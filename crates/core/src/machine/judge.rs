//! Turns what the rule finds into a step: wait, read, resend, replay, hold or forward.

use std::sync::Arc;

use super::{
    FRESH_FOR, KEY_LIFETIME, Step,
    admit::{Admission, Decision},
    attend::{catch_up, store},
    gate::Trouble,
};
use crate::{
    access::Mode,
    calls::{Code, Kind, Movement, Refusal, Verdict},
    records::{Claim, Concern, Delivery, ReviewKind, Standing, State},
    rule::{Finding, Index, Inquiry, Profile, Ruling, declared_identity, findings},
    storage::{Kept, Slot, TxResult},
    values::ClaimId,
};

impl Admission<'_> {
    pub(super) fn judge(
        &mut self,
        movement: &Arc<Movement>,
        same_key: Option<ClaimId>,
    ) -> TxResult<Decision> {
        let Some(content) = &movement.content else {
            return self.make_claim(movement, None, None, "not matched by content".to_owned());
        };
        let (call, key, now) = (self.call, self.lineage.key.clone(), self.now);
        let (namespace, policy) = (&call.description.namespace, self.lineage.duplicates());
        let profile =
            Profile::new(content, call.description.client_key.as_ref(), key.id, call.arrived_at);
        let index = Index::new(&self.lineage.account, namespace, &profile);
        let root = self.lineage.account.tag_root(namespace);
        let identity =
            declared_identity(root, content, call.declared_intent.as_deref(), policy, now);
        let mut found =
            findings(self.tx, &Inquiry { index: &index, identity, policy, same_key, now })?;

        let mut released = None;
        if policy.mode == Mode::Enforce {
            for finding in found.iter_mut().take_while(|finding| finding.ruling >= Ruling::Hold) {
                if self.is_let_through(finding)? {
                    released = Some(finding);
                    break;
                } else if let Some(decision) = self.enforce(finding)? {
                    return Ok(Decision { likeness: Some(finding.likeness()), ..decision });
                }
            }
        }
        if let Some(first) = released {
            let reason = format!(
                "an operator let this through, after a hold against {}",
                first.claim.name()
            );
            let decision = self.make_claim(movement, Some(&index), identity, reason)?;
            if matches!(decision.step, Step::Send(_)) {
                self.tx.use_grant(first.claim.id, ReviewKind::Held)?;
            }
            return Ok(Decision { likeness: Some(first.likeness()), ..decision });
        }
        let rulings = found.iter().rev().map(|finding| (as_stored(finding), finding));
        let strongest = rulings
            .max_by_key(|(ruling, _)| *ruling)
            .filter(|(ruling, _)| *ruling > Ruling::Forward);
        let reason = strongest
            .map_or("a new payment".to_owned(), |(ruling, finding)| finding.reason(ruling, now));
        let mut decision = self.make_claim(movement, Some(&index), identity, reason)?;
        if let (Step::Send(ticket), Some((ruling, finding))) = (&decision.step, strongest) {
            decision.likeness = Some(finding.likeness());
            decision.would_be = match ruling {
                Ruling::Replay => Some(Verdict::Replayed),
                Ruling::Hold => Some(Verdict::Held),
                Ruling::Suspect | Ruling::Forward => None,
            };
            Concern::about(&ticket.claim, ReviewKind::Suspected, &decision.reason, now)
                .raise(self.tx)?;
        }
        Ok(decision)
    }

    /// An operator's grant lifts a hold. It never stands in for a replay.
    fn is_let_through(&mut self, Finding { claim, ruling, .. }: &Finding) -> TxResult<bool> {
        if !self.tx.is_granted(claim.id, ReviewKind::Held, self.now)? {
            return Ok(false);
        }
        Ok(*ruling == Ruling::Hold
            || match claim.state {
                State::Executed { .. } => self.tx.answer(claim.id, Slot::First)?.is_none(),
                State::Unknown => self.cannot_be_resent(claim),
                State::InFlight { .. } | State::Failed { .. } => false,
            })
    }

    fn cannot_be_resent(&self, claim: &Claim) -> bool {
        let kind = claim.movement.content.as_ref().map(|content| content.kind);
        kind == Some(Kind::Message) && !self.lineage.account.vendor_idempotency
    }

    /// Nothing, if the earlier claim turns out not to stand in the way.
    fn enforce(&mut self, finding: &mut Finding) -> TxResult<Option<Decision>> {
        catch_up(self.tx, &mut finding.claim, self.now)?;
        let claim = &finding.claim;
        let ruling = match claim.state {
            State::InFlight { .. } => return Ok(Some(Decision::interim(Step::Wait(claim.id)))),
            State::Unknown if finding.ruling == Ruling::Replay => {
                return self.settle_for_repeat(claim.clone()).map(Some);
            }
            State::Unknown if self.progress.may_search(claim.id) => {
                let search = Step::Search(self.lineage.account.clone(), Box::new(claim.clone()));
                return Ok(Some(Decision::interim(search)));
            }
            State::Executed { checked_at, .. }
                if self.now.since(checked_at) > FRESH_FOR
                    && claim.object.is_some()
                    && self.progress.may_refresh(claim.id) =>
            {
                let refresh = Step::Refresh(self.lineage.account.clone(), Box::new(claim.clone()));
                return Ok(Some(Decision::interim(refresh)));
            }
            State::Executed { delivery: Delivery::Pending { .. }, .. }
                if finding.in_force() == Ruling::Hold
                    && finding.ruling_once_seen != Ruling::Hold =>
            {
                return Ok(Some(Decision::interim(Step::Wait(claim.id))));
            }
            // This call's resend is the confirm that the customer is now asked about.
            State::Executed { standing: Standing::AwaitingCustomer, .. }
                if self.progress.resent == Some(claim.id) =>
            {
                finding.ruling
            }
            State::Unknown | State::Executed { .. } | State::Failed { .. } => finding.in_force(),
        };
        match ruling {
            Ruling::Replay => self.replay_by_content(finding).map(Some),
            Ruling::Hold => self.hold(claim, &finding.reason(ruling, self.now)).map(Some),
            Ruling::Suspect | Ruling::Forward => Ok(None),
        }
    }

    fn replay_by_content(&mut self, finding: &Finding) -> TxResult<Decision> {
        let (mut claim, reason) = (finding.claim.clone(), finding.reason(Ruling::Replay, self.now));
        let decision = self.replay(&mut claim, &[Slot::Latest, Slot::First], &reason)?;
        if !matches!(decision.step, Step::Replay { .. }) {
            return Ok(decision);
        }
        self.bind(&mut claim)?;
        store(self.tx, &mut claim, self.now)?;
        if finding.by_identity {
            return Ok(decision);
        }
        let description = &self.call.description;
        if description.has_card_details || description.request.large_body.is_some() {
            self.tx.forget_request(claim.id, Kept::Swallowed)?;
        } else {
            self.tx.put_request(claim.id, Kept::Swallowed, &description.request)?;
        }
        self.concern(&claim, ReviewKind::Replayed, &reason)?;
        Ok(Decision { trouble: Some(Trouble::Duplicate), ..decision })
    }

    /// About an earlier claim, which may be another key's.
    fn concern(&mut self, claim: &Claim, kind: ReviewKind, reason: &str) -> TxResult<()> {
        Concern { key: self.lineage.key.id, ..Concern::about(claim, kind, reason, self.now) }
            .raise(self.tx)
    }

    pub(super) fn repeat_by_key(&mut self, mut claim: Claim) -> TxResult<Decision> {
        catch_up(self.tx, &mut claim, self.now)?;
        match claim.state {
            State::InFlight { .. } => Ok(Decision::interim(Step::Wait(claim.id))),
            // Only a success is replayed past the vendor's memory, and no retry can now settle it.
            State::Unknown
                if self.now.since(claim.sent_at) >= KEY_LIFETIME
                    && !self.progress.may_search(claim.id) =>
            {
                self.hold(&claim, &format!("repeats {}, whose outcome is unknown", claim.name()))
            }
            State::Unknown => self.settle_for_repeat(claim),
            State::Executed { .. } | State::Failed { .. } => {
                let gap = self.now.since(claim.sent_at).roughly();
                let reason = format!("same Idempotency-Key as {}, {gap} later", claim.name());
                // A key that was matched by content must not get an older answer than it had.
                let is_own = claim.client_key == self.call.description.client_key;
                let slots: &[Slot] =
                    if is_own { &[Slot::First] } else { &[Slot::Latest, Slot::First] };
                self.replay(&mut claim, slots, &reason)
            }
        }
    }

    /// A repeat whose resend was declined gets that decline. It does not go on to try again.
    pub(super) fn failure_of_own_resend(&mut self) -> TxResult<Option<Decision>> {
        let resent = self.progress.resent.map(|id| self.tx.claim(id)).transpose()?.flatten();
        let Some(mut claim) = resent.filter(|own| matches!(own.state, State::Failed { .. })) else {
            return Ok(None);
        };
        let Some(answer) = self.tx.answer(claim.id, Slot::First)? else { return Ok(None) };
        self.bind(&mut claim)?;
        store(self.tx, &mut claim, self.now)?;
        let step = Step::Replay { claim: claim.id, answer, awaits_delivery: false };
        let reason = format!("retry of {}, which a resend showed to have failed", claim.name());
        Ok(Some(Decision::new(step, reason).about(&claim)))
    }

    /// Holds instead where no answer is stored, as after an operator settled the claim.
    fn replay(&mut self, claim: &mut Claim, slots: &[Slot], reason: &str) -> TxResult<Decision> {
        let mut stored =
            slots.iter().filter_map(|slot| self.tx.answer(claim.id, *slot).transpose());
        let Some(answer) = stored.next().transpose()? else {
            return self.hold(claim, &format!("{reason}, whose answer is not stored"));
        };
        let mut awaits_delivery = false;
        if let State::Executed { delivery, .. } = &mut claim.state
            && !matches!(delivery, Delivery::Seen { .. })
        {
            *delivery = Delivery::Pending { node: self.call.node, since: self.now };
            awaits_delivery = true;
            store(self.tx, claim, self.now)?;
        }
        let step = Step::Replay { claim: claim.id, answer, awaits_delivery };
        Ok(Decision::new(step, reason).about(claim))
    }

    fn hold(&mut self, claim: &Claim, reason: &str) -> TxResult<Decision> {
        self.concern(claim, ReviewKind::Held, reason)?;
        let message = format!(
            "Onceward held this request and sent nothing: {reason}. If it is a retry, use {}. If it \
             is a new payment, send it with a new Idempotency-Key and an Onceward-Intent header that \
             names it, or with its own order id in the metadata.",
            claim.name()
        );
        let refusal =
            Refusal::new(Code::PossibleDuplicate, message).with("duplicate_of", claim.name());
        Ok(Decision {
            trouble: Some(Trouble::Duplicate),
            ..Decision::new(Step::Refuse(refusal), reason).about(claim)
        })
    }

    /// Resends, then reads. If neither tells, the caller hears that the outcome is unknown.
    fn settle_for_repeat(&mut self, claim: Claim) -> TxResult<Decision> {
        if let Some(decision) = self.resend(&claim)? {
            return Ok(decision);
        }
        if self.progress.may_search(claim.id) {
            return Ok(Decision::interim(Step::Search(
                self.lineage.account.clone(),
                Box::new(claim),
            )));
        }
        // Where nothing can be resent a retry cannot help, and some SDKs retry every 5xx.
        if self.cannot_be_resent(&claim) {
            return self
                .hold(&claim, &format!("repeats {}, whose outcome is unknown", claim.name()));
        }
        let message = format!(
            "This request repeats {}, and the vendor has not shown whether that went through. No \
             second payment was made. Retry later, or settle it with `onceward review`.",
            claim.name()
        );
        Ok(Decision::refuse(Refusal::new(Code::OutcomeUnknown, message)).about(&claim))
    }
}

/// The ruling without waiting or reading: an answer on its way is taken to arrive.
fn as_stored(finding: &Finding) -> Ruling {
    match finding.claim.state {
        State::InFlight { .. } | State::Executed { delivery: Delivery::Pending { .. }, .. } => {
            finding.in_force().min(finding.ruling_once_seen)
        }
        State::Unknown | State::Executed { .. } | State::Failed { .. } => finding.in_force(),
    }
}
