//! What a flow has counted.

use std::collections::VecDeque;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{gaps::Gaps, sketch::Value};
use crate::{
    records::Place,
    values::{ClaimId, Span, Time},
};

const MOST_PLACES: usize = 64;
/// Retries count half beyond this, so that a deploy is followed within some dozens of them.
const MOST_RETRIES: u32 = 96;
/// Payments count half beyond this, but no more often than `FORGETS_EVERY`. Otherwise one batch
/// that ran twice would outweigh a year.
const MOST_PAYMENTS: u64 = 1_000;
const FORGETS_EVERY: Span = Span::days(30);
const MOST_RECENT: usize = 16;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Evidence {
    pub places: Vec<Tally>,
    /// Between one payer's successive payments.
    pub gaps: Gaps,
    /// Those of them whose amounts differ, and which so are hardly ever duplicates.
    pub unequal_gaps: Gaps,
    /// Between a payment that was seen and an equal request, whether or not that was stopped.
    pub equal_gaps: Gaps,
    /// How many of the equal requests were stopped, and so are not among `gaps`.
    pub stopped: u32,
    pub latest_payer: u16,
    /// The claims whose stopped repeats were counted last. A storm of retries is one vote.
    recent: VecDeque<ClaimId>,
    halved_at: Option<Time>,
}

/// Of one place.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Tally {
    pub place: Place,
    pub after_declines: Votes,
    pub after_lost_answers: Votes,
    /// Lost answers that were asked for again under the same key, which has this value in it.
    pub under_own_key: u32,
    pub between_payments: Votes,
    /// Between one payer's request and the next payer's.
    pub between_payers: Votes,
    /// Of the changes between payments: to the next number or period, and to a reading of the clock.
    pub steps: u32,
    pub readings: u32,
    /// The gaps after which a payment kept the value, and yet was plainly another payment.
    pub recurrences: Gaps,
    pub latest_hint: Option<u16>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Votes {
    pub kept: u32,
    pub changed: u32,
}

impl Votes {
    pub fn total(self) -> u32 {
        self.kept.saturating_add(self.changed)
    }

    /// In percent.
    pub(super) fn kept_share(self) -> u64 {
        u64::from(self.kept) * 100 / u64::from(self.total().max(1))
    }

    pub(super) fn and(self, other: Self) -> Self {
        Self {
            kept: self.kept.saturating_add(other.kept),
            changed: self.changed.saturating_add(other.changed),
        }
    }

    pub(super) fn add(&mut self, is_kept: bool) {
        *self = self.and(Self { kept: is_kept.into(), changed: (!is_kept).into() });
    }

    fn halve(&mut self) {
        (self.kept, self.changed) = (self.kept / 2, self.changed / 2);
    }
}

impl Tally {
    pub(super) fn add_retry(&mut self, follows_a_lost_answer: bool, is_kept: bool) {
        if self.after_declines.and(self.after_lost_answers).total() >= MOST_RETRIES {
            self.after_declines.halve();
            self.after_lost_answers.halve();
            self.under_own_key /= 2;
        }
        match follows_a_lost_answer {
            true => self.after_lost_answers.add(is_kept),
            false => self.after_declines.add(is_kept),
        }
    }
}

impl Evidence {
    /// When there is no room, the place that has been seen least makes way.
    pub(super) fn tally(&mut self, value: &Value<'_>) -> Option<&mut Tally> {
        if let Some(known) = self.places.iter().position(|own| value.is_at(&own.place)) {
            return self.places.get_mut(known);
        }
        if self.places.len() >= MOST_PLACES {
            let seen = |own: &Tally| own.between_payers.and(own.between_payments).total();
            let (least, _) = self.places.iter().enumerate().min_by_key(|(_, own)| seen(own))?;
            self.places.remove(least);
        }
        self.places.push(Tally { place: value.place(), ..Tally::default() });
        self.places.last_mut()
    }

    pub(super) fn is_first_repeat_of(&mut self, claim: ClaimId) -> bool {
        let is_first = !self.recent.contains(&claim);
        if is_first {
            self.recent.truncate(MOST_RECENT - 1);
            self.recent.push_front(claim);
        }
        is_first
    }

    pub(super) fn forget_slowly(&mut self, now: Time) {
        let since = now.since(*self.halved_at.get_or_insert(now));
        if since < FORGETS_EVERY || self.gaps.count() + u64::from(self.stopped) < MOST_PAYMENTS {
            return;
        }
        (self.halved_at, self.stopped) = (Some(now), self.stopped / 2);
        [&mut self.gaps, &mut self.unequal_gaps, &mut self.equal_gaps]
            .into_iter()
            .for_each(Gaps::halve);
        for tally in &mut self.places {
            [&mut tally.between_payments, &mut tally.between_payers]
                .into_iter()
                .for_each(Votes::halve);
            (tally.steps, tally.readings) = (tally.steps / 2, tally.readings / 2);
            tally.recurrences.halve();
        }
    }
}
