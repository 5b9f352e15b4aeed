//! Holds: the caller gets 403, an operator gets an item, and the earlier claim remembers.

use super::{Admission, Decision, Step, gate::Trouble};
use crate::{
    access::Scope,
    calls::{Code, Movement, Refusal},
    machine::{OPERATORS_WORD_LASTS, review::is_granted},
    records::{Claim, Concern, Hold, ReviewKind, State, Word},
    rule::{Finding, Inquiry, Relation, Ruling},
    storage::TxResult,
    values::ItemId,
};

/// Far more kinds of request than one payment's retries come in. Further holds are not remembered.
const MOST_HOLDS: usize = 32;

impl Admission<'_> {
    /// `why` follows the finding's own reason.
    pub(super) fn hold(
        &mut self,
        finding: &Finding,
        inquiry: &Inquiry<'_>,
        why: &str,
    ) -> TxResult<Decision> {
        let (claim, item) = self.remember_hold(finding, inquiry)?;
        let reason = finding.reason(Ruling::Hold, self.now) + why;
        self.refuse_as_duplicate(&claim, item, Some(finding), &reason)
    }

    pub(super) fn remember_hold(
        &mut self,
        finding: &Finding,
        inquiry: &Inquiry<'_>,
    ) -> TxResult<(Claim, ItemId)> {
        let (mut claim, item) = (finding.claim.clone(), inquiry.item_against(finding.claim.id));
        let is_alike = finding.pair.relation <= Relation::Doubtful;
        let is_own = |hold: &&mut Hold| (hold.item, hold.is_alike()) == (item, is_alike);
        if let Some(hold) = claim.holds.iter_mut().find(is_own) {
            hold.word = Word::Nothing;
        } else if claim.holds.len() < MOST_HOLDS {
            let tags = if is_alike { Vec::new() } else { inquiry.index.tags() };
            self.tx.file(&tags, claim.sent_at, claim.id)?;
            claim.holds.push(Hold { item, tags, word: Word::Nothing });
        }
        // An operator who confirms the duplicate needs the first answer to be there still.
        let remembered_until =
            claim.sent_at + inquiry.policy.windows.hold_again + OPERATORS_WORD_LASTS;
        claim.replayable_until = claim.replayable_until.max(remembered_until);
        self.tx.put_claim(&claim)?;
        Ok((claim, item))
    }

    /// For a request that has the claim's own key. No release could tell the two apart.
    pub(super) fn hold_by_key(&mut self, claim: &Claim, reason: &str) -> TxResult<Decision> {
        let item = self.request_digest().and(&[&claim.id.to_string()]).into();
        self.refuse_as_duplicate(claim, item, None, reason)
    }

    /// An operator's release lifts a hold. It never stands in for a replay.
    pub(super) fn is_released(
        &mut self,
        finding: &Finding,
        inquiry: &Inquiry<'_>,
    ) -> TxResult<bool> {
        let Finding { claim, ruling, .. } = finding;
        if claim.holds.is_empty()
            || !is_granted(self.tx, inquiry.item_against(claim.id), ReviewKind::Held, self.now)?
        {
            return Ok(false);
        }
        Ok(*ruling == Ruling::Hold
            || match claim.state {
                State::Executed { standing, .. } => {
                    !standing.is_paid() || self.stored_answer(claim, true)?.is_none()
                }
                State::Unknown => self.cannot_be_resent(claim),
                State::InFlight { .. } | State::Failed { .. } | State::WrittenOff => false,
            })
    }

    fn refuse_as_duplicate(
        &mut self,
        claim: &Claim,
        item: ItemId,
        finding: Option<&Finding>,
        reason: &str,
    ) -> TxResult<Decision> {
        let (key, amount) = (
            self.lineage.key.id,
            self.call.description.movement().and_then(Movement::money).cloned(),
        );
        let about_the_first = Concern::about(claim, ReviewKind::Held, reason, self.now);
        let (can_be_released, pairing) =
            (finding.is_some(), finding.and_then(|own| own.pairing.clone()));
        let call = Some(self.call.id);
        Concern { item, key, amount, can_be_released, pairing, call, ..about_the_first }
            .raise(self.tx)?;
        let cure = "If it is a new payment, send it with a new Idempotency-Key and an Onceward-Intent \
                    header that names it, or with its own order id in the metadata.";
        let refusal = if self.may_know_of(claim) {
            let first = claim.name();
            let message = format!(
                "Onceward held this request and sent nothing: {reason}. If it is a retry, use {first}. {cure}"
            );
            Refusal::new(Code::PossibleDuplicate, message).with("duplicate_of", first)
        } else {
            let message = format!(
                "Onceward held this request and sent nothing: it may repeat a payment that is outside this key's scope. {cure}"
            );
            Refusal::new(Code::PossibleDuplicate, message)
        };
        let decision = Decision::new(Step::Refuse(refusal), reason).about(claim);
        Ok(Decision { trouble: Some(Trouble::Duplicate), ..decision })
    }

    /// This call is in its key's scope, so a claim is too if it concerns nobody else.
    fn may_know_of(&self, claim: &Claim) -> bool {
        let is_scoped = self.lineage.keys().any(|key| key.policy.scope != Scope::default());
        let payer =
            |movement: &Movement| movement.content.as_ref().map(|own| own.counterparty.clone());
        let own = self.counterparties();
        !is_scoped
            || claim.key == self.lineage.key.id
            || (self.call.description.movement().and_then(payer) == payer(&claim.movement)
                && claim.counterparties.iter().all(|party| own.contains(party)))
    }
}
