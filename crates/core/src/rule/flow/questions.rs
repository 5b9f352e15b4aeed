//! What a flow asks a person, and what their word changes.

use std::fmt;

use super::{Flow, Flows, Sketch, lore::QUICK};
use crate::{
    access::{Guidance, Windows},
    records::{Claim, Pairing},
    values::{FlowId, Span},
};

const WORTH_ASKING: u64 = 5;

/// A person's word on two requests.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Judgement {
    Separate,
    Same,
}

/// What traffic cannot tell.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Question {
    /// `count` times, a payer paid the same amount again `from` to `to` later.
    AreSeparate { count: u64, from: Span, to: Span },
    /// Payers pay about every `cadence`. Is a repeat within half of that a retry?
    ShouldReplay { cadence: Span },
}

/// Half, in whole seconds, so that a loop's uneven pace is covered.
fn half(gap: Span) -> Span {
    Span::seconds(gap.0 / 2_000)
}

fn twice(gap: Span) -> Span {
    Span::seconds((gap.0 / 500).saturating_add(2))
}

impl Question {
    /// The flow's guidance once the question has had this answer.
    pub fn answered(self, yes: bool, old: Guidance) -> Guidance {
        match (self, yes) {
            (Self::AreSeparate { from, .. }, true) => {
                Guidance { separate_after: Some(half(from)), ..old }
            }
            (Self::AreSeparate { to, .. }, false) => {
                Guidance { same_within: Some(twice(to)), ..old }
            }
            (Self::ShouldReplay { cadence }, true) => {
                Guidance { same_within: Some(half(cadence)), ..old }
            }
            (Self::ShouldReplay { .. }, false) => Guidance { asks_nothing: true, ..old },
        }
    }
}

impl fmt::Display for Question {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::AreSeparate { count, from, to } => {
                let (from, to) = (from.in_words(), to.in_words());
                let gap =
                    if from == to { format!("about {to}") } else { format!("{from} to {to}") };
                write!(
                    f,
                    "{count} times, the same payer and amount came again {gap} later. Are these separate payments?"
                )
            }
            Self::ShouldReplay { cadence } => write!(
                f,
                "A payer pays about every {} here. Should a repeat within {} get the first answer?",
                cadence.in_words(),
                half(cadence).in_words()
            ),
        }
    }
}

impl Flow {
    pub fn question(&self) -> Option<Question> {
        let lore = self.lore();
        if self.guidance != Guidance::default() || lore.references().next().is_some() {
            return None;
        }
        let hold = Windows::default().hold;
        // Far inside the cadence they are a bug, and asking would invite the wrong answer.
        let from = lore.cadence.filter(|_| !lore.is_quick).map_or(Span::ZERO, half);
        let equal = self.evidence.equal_gaps.within(from, hold);
        match (equal.quantile(10).zip(equal.quantile(90)), lore.cadence) {
            (Some((from, to)), _) if equal.count() >= WORTH_ASKING => {
                Some(Question::AreSeparate { count: equal.count(), from, to })
            }
            (_, Some(cadence)) if cadence > QUICK && !self.kind.comes_in_runs() => {
                Some(Question::ShouldReplay { cadence })
            }
            _ => None,
        }
    }
}

impl Flows {
    /// Applies a word on one pair to the flow of its first request. Nothing if there is no room for it.
    pub fn remember(
        &mut self,
        first: &Claim,
        pairing: &Pairing,
        judgement: Judgement,
    ) -> Option<FlowId> {
        let (claim, first) = (first.id, Sketch::of_claim(first)?);
        let position = self.take_in(&first, claim)?;
        let flow = self.all.get_mut(position)?;
        flow.show(&first);
        flow.guidance = flow.guidance.after(pairing, judgement, flow.lore().cadence);
        Some(flow.id)
    }
}

impl Guidance {
    /// Where the new word contradicts an older one, the new one stands.
    fn after(mut self, pairing: &Pairing, judgement: Judgement, cadence: Option<Span>) -> Self {
        let gap = pairing.gap;
        let separate_after = match pairing.shares_a_reference {
            true => &mut self.reference_recurs_after,
            false => &mut self.separate_after,
        };
        match judgement {
            _ if pairing.crosses_flows => {
                self.apart_from_other_flows = judgement == Judgement::Separate
            }
            Judgement::Separate => {
                *separate_after = Some(separate_after.map_or(half(gap), |old| old.min(half(gap))));
                self.same_within = self.same_within.map(|old| old.min(half(gap)));
            }
            Judgement::Same => {
                // It must not reach the payer's next real payment.
                let before_the_next =
                    cadence.filter(|own| gap < *own).map(|own| Span(gap.0.midpoint(own.0)));
                let within = twice(gap).min(before_the_next.unwrap_or(Span(i64::MAX)));
                *separate_after = separate_after.map(|old| if old <= gap { within } else { old });
                self.same_within = self.same_within.max(Some(within));
                self.even_if_changed |= pairing.is_changed;
            }
        }
        self
    }

    /// What it says of another pair of its flow.
    pub fn covers(&self, pairing: &Pairing) -> Option<Judgement> {
        let separate_after = self.separates(pairing.crosses_flows, pairing.shares_a_reference);
        if pairing.was_seen && separate_after.is_some_and(|after| pairing.gap >= after) {
            return Some(Judgement::Separate);
        }
        let is_such = !pairing.crosses_flows && (self.even_if_changed || !pairing.is_changed);
        (is_such && self.same_within.is_some_and(|within| pairing.gap < within))
            .then_some(Judgement::Same)
    }

    /// From what gap it calls such a pair separate.
    pub(crate) fn separates(&self, crosses_flows: bool, shares_a_reference: bool) -> Option<Span> {
        match (crosses_flows, shares_a_reference) {
            (true, _) => self.apart_from_other_flows.then_some(Span::ZERO),
            (false, true) => self.reference_recurs_after,
            (false, false) => self.separate_after,
        }
    }
}
