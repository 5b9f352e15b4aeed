//! Puts a history through the proxy's learner, before any of it is judged.

use std::collections::BTreeMap;

use onceward_core::{
    ClaimId, Content, Duplicates, FlowId, Span,
    rule::flow::{Attempt, EARLIER_ATTEMPTS, Fate, Flows, Sketch},
};

use crate::{
    History,
    outline::Vocabulary,
    pace::{Gathered, Pace},
    payment::Payment,
};

/// Votes and quantiles gain nothing from more, so a longer history is sampled by payer.
const ENOUGH_ATTEMPTS: usize = 40_000;
/// One huge payer does not speak for the others.
const MOST_OF_A_PAYER: usize = 500;

pub(crate) struct Lessons {
    pub policy: Duplicates,
    pub flows: Flows,
    pub paces: BTreeMap<FlowId, Pace>,
    pub vocabulary: Vocabulary,
}

impl Lessons {
    pub(crate) fn of(history: &History) -> Self {
        let sample = sample(history);
        let contents: Vec<Vec<Content>> = sample.iter().map(|own| contents(own)).collect();
        let attempts: Vec<Vec<Attempt<'_>>> =
            sample.iter().zip(&contents).map(|(own, contents)| attempts(own, contents)).collect();
        // The learner compares each payer's request with the next payer's, so it needs their order.
        let mut turns = Vec::new();
        for (payments, attempts) in sample.iter().zip(&attempts) {
            let from_each = (0..attempts.len()).rev().filter_map(|place| attempts.get(place..));
            turns.extend(payments.iter().rev().map(|own| own.at).zip(from_each));
        }
        turns.sort_by_key(|(at, _)| *at);
        let mut flows = Flows::default();
        for (attempt, earlier) in turns.iter().filter_map(|(_, own)| own.split_first()) {
            flows.learn(attempt, earlier.get(..EARLIER_ATTEMPTS).unwrap_or(earlier));
        }

        let mut gathered = Gathered::default();
        for (payments, attempts) in sample.iter().zip(&attempts) {
            let paid = payments.iter().zip(attempts).rev().filter(|(own, _)| own.succeeded());
            gathered.add(paid.filter_map(|(own, it)| Some((flows.of(&it.sketch)?.id, own.at))));
        }
        let vocabulary =
            Vocabulary::of(sample.iter().filter_map(|own| own.first().copied()), &flows);
        Self { policy: Duplicates::default(), paces: gathered.paces(), vocabulary, flows }
    }

    /// How old a payment can be, and matter to one with which it shares no value.
    pub(crate) fn reach(&self) -> Span {
        let cadences = self.flows.all().iter().filter_map(|flow| flow.lore().cadence);
        cadences.map(|own| Span(own.0 / 4 * 3)).fold(self.policy.windows.reach(false), Span::max)
    }
}

/// Some payers' attempts, each newest first.
fn sample(history: &History) -> Vec<Vec<&Payment>> {
    let total: usize = history.by_payer().map(|own| own.len().min(MOST_OF_A_PAYER)).sum();
    let payers = history.by_payer().step_by(total.div_ceil(ENOUGH_ATTEMPTS).max(1));
    payers.map(|own| own.iter().rev().take(MOST_OF_A_PAYER).collect()).collect()
}

/// Under one name, or a guest's retry with a retyped card would count as another payer's request.
fn contents(payments: &[&Payment]) -> Vec<Content> {
    let Some(newest) = payments.first() else { return Vec::new() };
    let name = newest.parts().names.counterparty();
    payments.iter().map(|own| Content { counterparty: name.clone(), ..own.content() }).collect()
}

fn attempts<'a>(payments: &[&Payment], contents: &'a [Content]) -> Vec<Attempt<'a>> {
    let attempt = |(payment, content): (&&Payment, &'a Content)| {
        Some(Attempt {
            claim: ClaimId(crate::hash((payment.id(), payment.at)).into()),
            sketch: Sketch::of(&payment.profile(content))?,
            fate: if payment.succeeded() { Fate::Paid } else { Fate::Declined },
        })
    };
    payments.iter().zip(contents).filter_map(attempt).collect()
}
