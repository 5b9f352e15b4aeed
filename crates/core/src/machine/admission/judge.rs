//! Turns what the rule finds into a step: wait, read, resend, replay, hold or forward.

use std::sync::Arc;

use super::{Admission, Decision, Step, claim::Findable, client_key::KeyPast, with_known_email};
use crate::{
    access::Mode,
    calls::{Code, Movement, Refusal},
    machine::{Miss, Urgency, attend::catch_up, review::use_grant, update::claims_on},
    records::{Delivery, ReviewKind, State},
    rule::{
        Basis, Finding, Index, Inquiry, Object, Profile, Relation, Ruling, declared_identity,
        findings, flow::Sketch,
    },
    storage::TxResult,
};

const MOST_PARTS_ASKED: usize = 8;

impl Admission<'_> {
    pub(super) fn judge(&mut self, movement: &Arc<Movement>, past: KeyPast) -> TxResult<Decision> {
        let movement = &with_known_email(self.tx, &self.lineage.account, movement)?;
        let Some(content) = movement.content.as_ref().or(movement.offer.as_ref()) else {
            return self.make_claim(movement, None, past, "not matched by content".to_owned());
        };
        let (call, now, policy) = (self.call, self.now, self.lineage.duplicates());
        let (description, account, flows) =
            (&call.description, &self.lineage.account, &*self.progress.flows);
        let client_key = description.client_key.as_ref();
        let mut profile = Profile::new(content, client_key, self.lineage.key.id, call.arrived_at);
        profile.is_an_offer = movement.offer.is_some();
        let sketch = Sketch::of(&profile).filter(|_| !profile.is_an_offer);
        let sketch = sketch.as_ref();
        let reach = &sketch.map(|own| flows.reach(own, policy)).unwrap_or_default();
        let within = |history: &str| {
            let (root, header) = (account.tag_root(history), call.declared_intent.as_deref());
            let identity = declared_identity(root, content, header, policy, now);
            (Index::within(root, &profile), identity.filter(|_| !profile.is_an_offer))
        };
        let (searches, same_key) =
            (Vec::from_iter(description.histories().map(within)), past.claim);
        let inquiries = Vec::from_iter(searches.iter().map(|&(ref index, identity)| Inquiry {
            index,
            identity,
            policy,
            same_key,
            now,
            flows,
            sketch,
            reach,
        }));
        let mut found = self.find(movement, &inquiries)?;
        let overruled = found.iter().find(|(own, _)| own.ruling == Ruling::Forward);
        let new = overruled
            .map_or("a new payment".to_owned(), |(own, _)| own.reason(Ruling::Forward, now));
        let findable = searches.first().map(|(index, identity)| Findable {
            index,
            identity: *identity,
            reach,
            is_separate: overruled.is_some(),
            would_repeat: None,
        });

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
        let rulings =
            found.iter().rev().map(|(finding, inquiry)| (as_stored(finding), finding, *inquiry));
        match rulings
            .max_by_key(|(ruling, ..)| *ruling)
            .filter(|(ruling, ..)| *ruling > Ruling::Forward)
        {
            Some(strongest) => self.forward_and_list(movement, findable, past, strongest),
            None => self.make_claim(movement, findable.as_ref(), past, new),
        }
    }

    /// The strongest first, each with the inquiry that found it.
    fn find<'i>(
        &mut self,
        movement: &Movement,
        inquiries: &'i [Inquiry<'i>],
    ) -> TxResult<Vec<(Finding, &'i Inquiry<'i>)>> {
        let mut found = Vec::new();
        // The application has said that it means this one.
        let is_meant = movement.offer.is_some() && self.call.declared_intent.is_some();
        for inquiry in inquiries.iter().filter(|_| !is_meant) {
            found.extend(findings(self.tx, inquiry)?.into_iter().map(|finding| (finding, inquiry)));
        }
        if found.iter().any(|(own, _)| is_of_another_invoice(own))
            && self.continues_a_separate_payment(movement)?
        {
            found.retain(|(own, _)| !is_of_another_invoice(own));
        }
        found.sort_by_key(|(finding, _)| finding.rank());
        Ok(found)
    }

    /// An invoice's items, its finalising and its paying are one payment, and one word frees them all.
    fn continues_a_separate_payment(&mut self, movement: &Movement) -> TxResult<bool> {
        let Some(parts) = &movement.parts else { return Ok(false) };
        for object in movement.target.iter().chain(parts.iter().take(MOST_PARTS_ASKED)) {
            if claims_on(self.tx, &self.lineage.account, object)?.iter().any(|own| own.is_separate)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn let_through(
        &mut self,
        movement: &Arc<Movement>,
        findable: Option<Findable<'_>>,
        past: KeyPast,
        first: &Finding,
        inquiry: &Inquiry<'_>,
    ) -> TxResult<Decision> {
        let reason =
            format!("an operator let this through, after a hold against {}", first.claim.name());
        // The vendor may remember a key for longer than it promises, and would replay the first.
        let past =
            KeyPast { is_spent: past.is_spent || past.claim == Some(first.claim.id), ..past };
        let findable = findable.map(|own| Findable { is_separate: true, ..own });
        let decision = self.make_claim(movement, findable.as_ref(), past, reason)?;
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
                None => match self.refresh(&finding.claim, Urgency::Required) {
                    None => self.hold(finding, inquiry, "; its answer is not stored").map(Some),
                    read => Ok(read),
                },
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
            // An offer moves no money, so doubt is no reason to keep a customer from paying.
            (Some(Err(_)), _) | (None, None) if inquiry.index.profile.is_an_offer => Ok(None),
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

fn is_of_another_invoice(Finding { claim, object, basis, .. }: &Finding) -> bool {
    *object == Object::Another
        && claim.movement.parts.is_some()
        && claim.seen_at().is_some()
        && *basis != Some(Basis::Reference)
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
