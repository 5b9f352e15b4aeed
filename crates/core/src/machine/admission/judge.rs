//! Turns what the rule finds into a step: wait, read, resend, replay, hold or forward.

use std::sync::Arc;

use super::{Admission, Decision, Step, claim::Findable, client_key::KeyPast};
use crate::{
    access::Mode,
    calls::{Code, Movement, Refusal, Verdict},
    machine::{Miss, Urgency, attend::catch_up, review::use_grant},
    records::{Concern, Delivery, ReviewKind, State},
    rule::{
        Finding, Index, Inquiry, Object, Profile, Relation, Ruling, declared_identity, findings,
    },
    storage::TxResult,
};

impl Admission<'_> {
    pub(super) fn judge(&mut self, movement: &Arc<Movement>, past: KeyPast) -> TxResult<Decision> {
        let Some(content) = &movement.content else {
            return self.make_claim(movement, None, past, "not matched by content".to_owned());
        };
        let (call, now, policy) = (self.call, self.now, self.lineage.duplicates());
        let (description, account) = (&call.description, &self.lineage.account);
        let profile = Profile::new(
            content,
            description.client_key.as_ref(),
            self.lineage.key.id,
            call.arrived_at,
        );
        let within = |history: &str| {
            let (root, header) = (account.tag_root(history), call.declared_intent.as_deref());
            (Index::within(root, &profile), declared_identity(root, content, header, policy, now))
        };
        let inquiry =
            |index, identity| Inquiry { index, identity, policy, same_key: past.claim, now };
        let searches: Vec<_> = description.histories().map(within).collect();
        let inquiries: Vec<Inquiry<'_>> =
            searches.iter().map(|(index, identity)| inquiry(index, *identity)).collect();
        let mut found = Vec::new();
        for inquiry in &inquiries {
            found.extend(findings(self.tx, inquiry)?.into_iter().map(|finding| (finding, inquiry)));
        }
        found.sort_by_key(|(finding, _)| finding.rank());
        let findable =
            searches.first().map(|(index, identity)| Findable { index, identity: *identity });
        let findable = findable.as_ref();

        if policy.mode == Mode::Enforce {
            for (finding, inquiry) in
                found.iter_mut().take_while(|(own, _)| own.ruling >= Ruling::Hold)
            {
                let decision = if self.is_released(finding, inquiry)? {
                    Some(self.let_through(movement, findable, past, finding, inquiry)?)
                } else {
                    self.enforce(finding, inquiry)?
                };
                if let Some(decision) = decision {
                    return Ok(Decision { likeness: Some(finding.likeness()), ..decision });
                }
            }
            if let Some((first, _)) = found.iter().find(|(own, _)| repeats_a_write_off(own))
                && let Some(resend) = self.retry_written_off(&first.claim)?
            {
                return Ok(resend);
            }
        }
        let rulings = found.iter().rev().map(|(finding, _)| (as_stored(finding), finding));
        let strongest = rulings
            .max_by_key(|(ruling, _)| *ruling)
            .filter(|(ruling, _)| *ruling > Ruling::Forward);
        let reason = strongest
            .map_or("a new payment".to_owned(), |(ruling, finding)| finding.reason(ruling, now));
        let mut decision = self.make_claim(movement, findable, past, reason)?;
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

    fn let_through(
        &mut self,
        movement: &Arc<Movement>,
        findable: Option<&Findable<'_>>,
        past: KeyPast,
        first: &Finding,
        inquiry: &Inquiry<'_>,
    ) -> TxResult<Decision> {
        let reason =
            format!("an operator let this through, after a hold against {}", first.claim.name());
        // The vendor may remember a key for longer than it promises, and would replay the first.
        let past =
            KeyPast { is_spent: past.is_spent || past.claim == Some(first.claim.id), ..past };
        let decision = self.make_claim(movement, findable, past, reason)?;
        if matches!(decision.step, Step::Send(_)) {
            use_grant(self.tx, inquiry.item_against(first.claim.id), ReviewKind::Held)?;
        }
        Ok(decision)
    }

    /// Nothing, if the earlier claim turns out not to stand in the way.
    fn enforce(
        &mut self,
        finding: &mut Finding,
        inquiry: &Inquiry<'_>,
    ) -> TxResult<Option<Decision>> {
        catch_up(self.tx, &mut finding.claim, self.now)?;
        let (claim, in_force) = (&finding.claim, finding.in_force());
        let wait = Ok(Some(Decision::interim(Step::Wait(claim.id))));
        let ruling = match claim.state {
            State::InFlight { .. } => return wait,
            State::Unknown if in_force == Ruling::Replay && !self.cannot_be_resent(claim) => {
                return self.settle_for_repeat(claim.clone()).map(Some);
            }
            State::Unknown if self.progress.may_search(claim.id) => {
                return Ok(Some(self.search(claim.clone())));
            }
            State::Unknown => Ruling::Hold,
            // This call's own resend brought that answer.
            State::Executed { .. } if self.progress.resent == Some(claim.id) => Ruling::Replay,
            // The vendor does not let one intent be paid twice. Two intents it does.
            State::Executed { standing, .. }
                if standing.may_yet_be_paid()
                    && in_force < Ruling::Hold
                    && finding.object != Object::Named =>
            {
                return self.make_sure_of_unpaid(finding, inquiry);
            }
            State::Executed { delivery, .. } => match self.refresh_if_stale(claim) {
                Some(refresh) => return Ok(Some(refresh)),
                None if matches!(delivery, Delivery::Pending { .. })
                    && in_force >= Ruling::Hold
                    && in_force != finding.ruling_once_seen =>
                {
                    return wait;
                }
                None => in_force,
            },
            State::Failed { .. } | State::WrittenOff => Ruling::Forward,
        };
        match ruling {
            Ruling::Replay => match self.replay_by_content(finding)? {
                None => self.hold(finding, inquiry, "; its answer is not stored").map(Some),
                replay => Ok(replay),
            },
            Ruling::Hold => self.hold(finding, inquiry, "").map(Some),
            Ruling::Suspect | Ruling::Forward => Ok(None),
        }
    }

    /// A stored "not paid" never decides, however fresh: the customer may have paid a moment later.
    fn make_sure_of_unpaid(
        &mut self,
        finding: &Finding,
        inquiry: &Inquiry<'_>,
    ) -> TxResult<Option<Decision>> {
        let claim = &finding.claim;
        match (self.progress.refreshed.get(&claim.id), self.refresh(claim, Urgency::Required)) {
            (Some(Ok(())), _) => Ok(None),
            (Some(Err(Miss::Unreadable)), _) => {
                let message = "An earlier attempt at this payment may have been paid since, and the vendor \
                               could not be asked. Nothing was sent. It is safe to retry.";
                Ok(Some(
                    Decision::refuse(Refusal::new(Code::VendorUnreadable, message)).about(claim),
                ))
            }
            (None, Some(refresh)) => Ok(Some(refresh)),
            (Some(Err(Miss::NotShown)), _) | (None, None) => self
                .hold(finding, inquiry, "; the vendor has not shown that the first is still unpaid")
                .map(Some),
        }
    }
}

fn repeats_a_write_off(Finding { claim, pair, object, ruling, .. }: &Finding) -> bool {
    claim.state == State::WrittenOff
        && *ruling >= Ruling::Hold
        && pair.relation == Relation::Repeat
        && *object != Object::Another
}

/// The ruling without waiting or reading: an answer on its way is taken to arrive.
fn as_stored(finding: &Finding) -> Ruling {
    let in_force = finding.in_force();
    if finding.claim.is_under_way() { in_force.min(finding.ruling_once_seen) } else { in_force }
}
