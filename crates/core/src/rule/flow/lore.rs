//! What a flow concludes from its counts. Some declines are abandoned, and up to a third of a
//! history may be duplicates, so each conclusion is a vote or a quantile.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Votes,
    evidence::{Evidence, Tally},
    sketch::Value,
};
use crate::{
    records::Place,
    values::{Span, named_enum},
};

const ENOUGH_RETRIES: u32 = 5;
const ENOUGH_LOST_ANSWERS: u32 = 3;
const ENOUGH_REPEATS: u64 = 30;
const ENOUGH_CASES: u64 = 5;
/// The shares of retries, in percent, from which a place counts as kept, and up to which as changed.
const KEPT: u64 = 60;
const CHANGED: u64 = 25;
pub(super) const QUICK: Span = Span::minutes(2);

named_enum!(pub Meaning {
    /// It names the payment.
    Reference = "reference",
    PerAttempt = "per_attempt",
    /// It changes between payments, and too few retries have shown what they do to it.
    Undecided = "undecided",
    /// It is constant, the payer's own, or a run's.
    Nothing = "nothing",
});

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Lore {
    pub places: Vec<PlaceLore>,
    /// How soon one payer usually pays again.
    pub cadence: Option<Span>,
    /// How many payments have followed an earlier one of their payer.
    pub repeats: u64,
    /// Equal payments within two minutes are common.
    pub is_quick: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PlaceLore {
    pub place: Place,
    pub meaning: Meaning,
    /// The retries that `meaning` rests on.
    pub retries: Votes,
    /// For a reference: how soon another payment has been seen to have the same one.
    pub recurs_after: Option<Span>,
}

impl Lore {
    pub(super) fn of(evidence: &Evidence, payments: u64) -> Self {
        let (repeats, cadence) = (evidence.gaps.count(), cadence(evidence));
        let mut places: Vec<_> = evidence.places.iter().map(|own| own.conclude(cadence)).collect();
        // One that retries often change is no reference beside one that they keep.
        let is_reference = |own: &PlaceLore| own.meaning == Meaning::Reference;
        let best =
            places.iter().filter(|own| is_reference(own)).map(|own| own.retries.kept_share()).max();
        for own in places.iter_mut().filter(|own| is_reference(own)) {
            if Some(own.retries.kept_share() + 20) < best {
                own.meaning = Meaning::Undecided;
            }
        }
        let quick = evidence.equal_gaps.within(Span::ZERO, QUICK).count();
        let is_quick = repeats + u64::from(evidence.stopped) >= ENOUGH_REPEATS
            && quick >= ENOUGH_CASES
            && quick * 25 >= payments.min(repeats * 4 + 1_000);
        Self { places, cadence, repeats, is_quick }
    }

    pub fn references(&self) -> impl Iterator<Item = &PlaceLore> {
        self.places.iter().filter(|own| own.meaning == Meaning::Reference)
    }

    pub(super) fn at(&self, value: &Value<'_>) -> Option<&PlaceLore> {
        self.places.iter().find(|own| value.is_at(&own.place))
    }
}

fn cadence(Evidence { gaps, unequal_gaps, .. }: &Evidence) -> Option<Span> {
    // Duplicates are the shortest gaps, and this quantile lies beyond them.
    let usual = gaps.quantile(40).filter(|_| gaps.count() >= ENOUGH_REPEATS)?;
    // Payers differ, so shorter gaps of the same order are real too.
    let soon = gaps.within(Span(usual.0 / 8), Span(i64::MAX)).quantile(10)?;
    let surely_real =
        unequal_gaps.quantile(25).filter(|_| unequal_gaps.count() >= 2 * ENOUGH_CASES);
    Some(soon.min(surely_real.unwrap_or(soon)))
}

impl Tally {
    fn conclude(&self, cadence: Option<Span>) -> PlaceLore {
        // An SDK's own retry keeps every value, so it counts only for one that declines keep too.
        let is_stable = self.after_declines.kept_share() >= KEPT;
        let by_key = if is_stable { self.under_own_key.min(self.after_declines.kept) } else { 0 };
        let lost = self.after_lost_answers.and(Votes { kept: by_key, changed: 0 });
        let all = self.after_declines.and(lost);
        // An application may make a new order after a decline, or keep one only in its memory.
        let is_clear = !(CHANGED + 1..KEPT).contains(&lost.kept_share());
        let retries = if lost.total() >= ENOUGH_LOST_ANSWERS && is_clear { lost } else { all };
        let (is_known, kept) = (all.total() >= ENOUGH_RETRIES, retries.kept_share());
        let payments = self.between_payments;
        let is_compared = u64::from(payments.total()) >= ENOUGH_CASES;
        let is_mostly = |count: u32| u64::from(count) * 4 >= u64::from(payments.changed) * 3;
        // A run's id is kept by its own retries, yet a rerun has a new one.
        let is_a_runs = self.between_payers.kept >= 2
            && self.between_payers.kept_share() >= 5
            && !is_mostly(self.steps);
        let is_disputed = lost.kept == 0 && lost.changed > 0;
        let meaning = match () {
            () if is_known && kept <= CHANGED => Meaning::PerAttempt,
            () if is_compared && (payments.kept_share() > 45 || is_a_runs) => Meaning::Nothing,
            () if is_compared
                && is_known
                && kept >= KEPT
                && !is_disputed
                && !is_mostly(self.readings) =>
            {
                Meaning::Reference
            }
            () => Meaning::Undecided,
        };
        let later =
            self.recurrences.within(Span(cadence.unwrap_or(Span::ZERO).0 / 2), Span(i64::MAX));
        let is_common =
            later.count() >= ENOUGH_CASES && later.count() * 7 >= payments.total().into();
        let recurs_after =
            later.quantile(10).filter(|_| is_common && meaning == Meaning::Reference);
        PlaceLore { place: self.place.clone(), meaning, retries, recurs_after }
    }
}
