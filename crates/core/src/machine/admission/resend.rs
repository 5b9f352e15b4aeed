//! A repeat of a claim whose outcome is in doubt sends the first request again, under the first key.

use std::sync::Arc;

use super::{Admission, Decision, Step};
use crate::{
    calls::{Code, Kind, Movement, Refusal},
    machine::{KEY_LIFETIME, RESEND_WINDOW, attend::store},
    records::{Claim, Standing, State},
    storage::{Slot, TxResult},
    values::Span,
};

/// As many as an SDK's own retries make.
const PROMPT_SENDS: u32 = 4;
const LONGEST_SPACING: Span = Span::seconds(30);

/// Resends that tell nothing come ever more slowly, however fast the application retries.
fn spacing(sends: u32) -> Span {
    let doubled = |times: u32| Span(250_i64 << times.min(16)).min(LONGEST_SPACING);
    sends.checked_sub(PROMPT_SENDS).map_or(Span::ZERO, doubled)
}

impl Admission<'_> {
    /// Resends, then reads. If neither tells, the caller hears that the outcome is unknown.
    pub(super) fn settle_for_repeat(&mut self, unknown: Claim) -> TxResult<Decision> {
        if self.now.since(unknown.sent_at) < RESEND_WINDOW
            && self.now.since(unknown.last_sent_at) >= spacing(unknown.sends)
            && let Some(decision) = self.resend(&unknown)?
        {
            return Ok(decision);
        }
        if self.progress.may_search(unknown.id) {
            return Ok(self.search(unknown));
        }
        Ok(still_unknown(&unknown))
    }

    pub(super) fn search(&self, unknown: Claim) -> Decision {
        Decision::interim(Step::Search(self.lineage.account.clone(), Box::new(unknown)))
    }

    /// If it did happen, the vendor then answers from memory. Nothing, once it may have forgotten.
    pub(super) fn retry_written_off(&mut self, claim: &Claim) -> TxResult<Option<Decision>> {
        if self.now.since(claim.sent_at) < KEY_LIFETIME { self.resend(claim) } else { Ok(None) }
    }

    /// Nothing where that could pay twice or pass a cap.
    fn resend(&mut self, first: &Claim) -> TxResult<Option<Decision>> {
        let description = &self.call.description;
        let is_safe =
            self.lineage.account.vendor_idempotency && !first.sent_at.is_clearly_after(self.now);
        if !is_safe || self.progress.resent.is_some() {
            return Ok(None);
        }
        let stored = self
            .tx
            .request(first.id)?
            .filter(|own| own.large_body == description.request.large_body);
        let whole =
            stored.and_then(|own| description.security_codes.put_back(own, &description.request));
        let Some(request) = whole else { return Ok(None) };
        let mut movement = Movement::clone(&first.movement);
        if let Some(now) = description
            .movement()
            .filter(|own| own.target.is_some() && own.target == movement.target)
        {
            (movement.cost, movement.parts) = (now.cost.clone(), now.parts.clone());
        }
        if let Some(detour) = self.settle_parts(&movement)? {
            return Ok(Some(detour));
        }
        let claim = Claim {
            movement: Arc::new(movement),
            last_sent_at: self.now,
            sender: self.call.id,
            sends: first.sends.saturating_add(1),
            state: State::InFlight { node: self.call.node },
            ..first.clone()
        };
        // If the first send never arrived, the money moves now: in this period, by this key.
        if self.reserve(&claim)?.is_err() {
            return Ok(None);
        }
        let follows_write_off = first.state == State::WrittenOff;
        let why =
            if follows_write_off { "which was written off" } else { "whose outcome was unknown" };
        let reason = format!("resent {}, {why}", claim.name());
        self.issue(claim, request, follows_write_off, reason).map(Some)
    }

    /// A repeat whose resend was declined gets that decline. It does not go on to try again.
    pub(super) fn failure_of_own_resend(&mut self) -> TxResult<Option<Decision>> {
        let resent = self.progress.resent.map(|id| self.tx.claim(id)).transpose()?.flatten();
        let Some(mut claim) = resent else { return Ok(None) };
        let answer = match claim.state {
            State::WrittenOff => return Ok(Some(still_unknown(&claim))),
            State::Failed { .. } | State::Executed { standing: Standing::Declined, .. } => {
                self.tx.answer(claim.id, Slot::First)?
            }
            State::InFlight { .. } | State::Unknown | State::Executed { .. } => None,
        };
        let Some(answer) = answer else { return Ok(None) };
        claim.declined_keys.extend(self.call.description.client_key.clone());
        self.bind(&mut claim)?;
        store(self.tx, &mut claim, self.now)?;
        let step = Step::Replay { claim: claim.id, answer, awaits_delivery: false };
        let reason = format!("retry of {}, which a resend showed to have failed", claim.name());
        Ok(Some(Decision::new(step, reason).about(&claim)))
    }

    /// A retry cannot settle such a message, and some SDKs retry every 5xx. So it is held instead.
    pub(super) fn cannot_be_resent(&self, claim: &Claim) -> bool {
        let kind = claim.movement.content.as_ref().map(|content| content.kind);
        kind == Some(Kind::Message) && !self.lineage.account.vendor_idempotency
    }
}

fn still_unknown(claim: &Claim) -> Decision {
    let message = format!(
        "This request repeats {}, and the vendor has not shown whether that went through. No \
         second payment was made. Retry later, or settle it with `onceward review`.",
        claim.name()
    );
    Decision::refuse(Refusal::new(Code::OutcomeUnknown, message)).about(claim)
}
