//! Turns attempts into votes. An attempt that soon follows a failed one of the same payer and
//! amount is nearly always its retry, and two that were paid are nearly always two payments.

use super::{
    Flow, Flows, Sketch,
    evidence::Evidence,
    sketch::{Sort, Value, hint},
};
use crate::{
    records::{AuditRow, Claim},
    rule::reference::IN_KEY,
    values::{ClaimId, Span},
};

/// Enough to find a payer's last attempt in one flow among those in others.
pub const EARLIER_ATTEMPTS: usize = 6;
/// Dunning waits for days. An application that lost an answer does not.
const RETRIES_A_DECLINE_WITHIN: Span = Span::days(7);
const RETRIES_A_LOST_ANSWER_WITHIN: Span = Span::days(1);
/// Few bugs repeat a payment later than this.
const PLAINLY_ANOTHER_AFTER: Span = Span::days(7);

pub struct Attempt<'a> {
    pub claim: ClaimId,
    pub sketch: Sketch<'a>,
    pub fate: Fate,
}

/// As the application knows it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Paid,
    /// Or failed in any other way.
    Declined,
    /// It may have been paid, and the application has not heard.
    Lost,
}

impl Flows {
    /// `earlier` are the latest attempts of the same payer before this one, newest first.
    pub fn learn(&mut self, attempt: &Attempt<'_>, earlier: &[Attempt<'_>]) {
        let Attempt { claim, sketch: request, fate } = attempt;
        let sketches: Vec<&Sketch<'_>> = earlier.iter().map(|own| &own.sketch).collect();
        let position = self.take_in(request, *claim);
        let position = position.and_then(|own| self.reword(own, (request, *claim), &sketches));
        let is_its = |own: &&Attempt<'_>| self.position_of(&own.sketch) == position;
        let earlier: Vec<&Attempt<'_>> = earlier.iter().filter(is_its).collect();
        let Some(flow) = position.and_then(|own| self.all.get_mut(own)) else { return };

        flow.payers = flow.payers.saturating_add(earlier.is_empty().into());
        flow.last_seen = flow.last_seen.max(request.at);
        if *fate != Fate::Declined {
            (flow.example, flow.payments) = (*claim, flow.payments.saturating_add(1));
        }
        let evidence = flow.evidence_mut();
        evidence.forget_slowly(request.at);
        evidence.count_payer(request);
        let retried = earlier.first().filter(|first| first.is_retried_by(request));
        if let Some(first) = retried {
            for (old, new) in first.sketch.beside(request) {
                let Some(tally) = evidence.tally(old) else { continue };
                tally.add_retry(first.fate == Fate::Lost, old.text == new.text);
            }
        }
        let paid = earlier.iter().find(|own| own.fate != Fate::Declined);
        if let Some(paid) = paid.filter(|own| own.fate == Fate::Paid && *fate != Fate::Declined) {
            evidence.count_payments(&paid.sketch, request);
        }
    }

    /// Without these, an application with correct keys would show only the lost answers that it did
    /// not retry, and its references would seem to change.
    pub(super) fn learn_from_own_key(&mut self, first: &Claim) {
        let Some(request) = Sketch::of_claim(first) else { return };
        let flow = self.position_of(&request).and_then(|own| self.all.get_mut(own));
        let Some(evidence) = flow.map(Flow::evidence_mut) else { return };
        if !evidence.is_first_repeat_of(first.id) {
            return;
        }
        let in_key = || request.values.iter().filter(|own| own.field == IN_KEY);
        for value in
            request.values.iter().filter(|value| in_key().any(|own| own.text == value.text))
        {
            let Some(tally) = evidence.tally(value) else { continue };
            tally.under_own_key = tally.under_own_key.saturating_add(1);
        }
    }

    /// For a call that the rule matched with `first`. If it was stopped, it made no attempt of its own.
    pub(super) fn learn_from_repeat(&mut self, first: &Claim, call: &AuditRow) {
        let is_stopped = call.claim == Some(first.id);
        let Some(request) =
            Sketch::of_claim(first).filter(|_| is_stopped || call.would_be.is_some())
        else {
            return;
        };
        let Some(flow) = self.position_of(&request).and_then(|own| self.all.get_mut(own)) else {
            return;
        };
        flow.duplicates = flow.duplicates.saturating_add(1);
        let pairing = call.likeness.as_ref().and_then(|own| own.pairing.as_ref());
        let Some(pairing) = pairing.filter(|own| is_stopped && own.is_for_the_same_sum) else {
            return;
        };
        let evidence = flow.evidence_mut();
        if !evidence.is_first_repeat_of(first.id) {
            return;
        }
        if !pairing.was_seen {
            for value in &request.values {
                let is_kept = !pairing.changes.iter().any(|place| value.is_at(place));
                evidence.tally(value).into_iter().for_each(|own| own.add_retry(true, is_kept));
            }
        } else if !pairing.is_changed && !pairing.shares_a_reference {
            evidence.equal_gaps.add(pairing.gap);
            evidence.stopped = evidence.stopped.saturating_add(1);
        }
    }
}

impl Attempt<'_> {
    fn is_retried_by(&self, later: &Sketch<'_>) -> bool {
        let within = match self.fate {
            Fate::Paid => Span::ZERO,
            Fate::Declined => RETRIES_A_DECLINE_WITHIN,
            Fate::Lost => RETRIES_A_LOST_ANSWER_WITHIN,
        };
        self.sketch.amount == later.amount && later.at.since(self.sketch.at) < within
    }
}

impl Evidence {
    fn count_payer(&mut self, request: &Sketch<'_>) {
        let is_another = std::mem::replace(&mut self.latest_payer, request.payer) != request.payer;
        for value in &request.values {
            let (Some(tally), new) = (self.tally(value), hint(&value.text)) else { continue };
            if let Some(old) = tally.latest_hint.replace(new).filter(|_| is_another) {
                tally.between_payers.add(old == new);
            }
        }
    }

    fn count_payments(&mut self, first: &Sketch<'_>, later: &Sketch<'_>) {
        let (gap, is_one_amount) = (later.at.since(first.at), first.amount == later.amount);
        let mut is_equal = is_one_amount;
        for (old, new) in first.beside(later) {
            let is_kept = old.text == new.text;
            is_equal &= is_kept || old.field == IN_KEY || new.sort == Sort::Now;
            let Some(tally) = self.tally(old) else { continue };
            tally.between_payments.add(is_kept);
            if !is_kept {
                tally.steps = tally.steps.saturating_add(is_a_step(old, new).into());
                tally.readings = tally.readings.saturating_add((new.sort == Sort::Now).into());
            } else if gap >= PLAINLY_ANOTHER_AFTER || !is_one_amount {
                tally.recurrences.add(gap);
            }
        }
        self.gaps.add(gap);
        if is_equal {
            self.equal_gaps.add(gap);
        } else if !is_one_amount {
            self.unequal_gaps.add(gap);
        }
    }
}

/// To another period, or to the next number.
fn is_a_step(old: &Value<'_>, new: &Value<'_>) -> bool {
    let number =
        |value: &Value<'_>| value.text.trim_start_matches(char::is_alphabetic).parse::<u64>().ok();
    new.sort == Sort::Period
        || number(old).zip(number(new)).is_some_and(|(old, new)| old.checked_add(1) == Some(new))
}
