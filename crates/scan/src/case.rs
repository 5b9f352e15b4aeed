//! Two payments as the rule sees them, and how sure that makes a duplicate.

use onceward_core::{
    Span,
    rule::{
        Basis, Comparison, Difference, Earlier, Ruling, compare,
        flow::{Bearing, Sketch},
        learned_ruling,
    },
};

use crate::{lessons::Lessons, payment::Payment};

/// Equal payments closer than this are shown, however common they are. It may be a frequent bug.
const QUICK: Span = Span::minutes(2);

/// All that the verdict needs, but for the time between the two.
#[derive(PartialEq)]
pub(crate) struct Case {
    pair: Comparison,
    bearing: Bearing,
    has_two_invoices: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Confidence {
    /// The proxy would hold it and ask, and the history shows that such payments are real.
    Ordinary,
    Probable,
    Likely,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Outcome {
    pub confidence: Confidence,
    pub ruling: Ruling,
    pub basis: Option<Basis>,
    pub has_two_invoices: bool,
}

impl Outcome {
    pub(crate) fn strength(self) -> (Confidence, Ruling) {
        (self.confidence, self.ruling)
    }
}

impl Case {
    pub(crate) fn of(first: &Payment, later: &Payment, lessons: &Lessons) -> Self {
        let contents = (first.content(), later.content());
        let (old, new) = (first.profile(&contents.0), later.profile(&contents.1));
        let mut pair = compare(&old, &new, false);
        let invoices = [first, later].map(|own| own.parts().invoice);
        let are_invoiced = !invoices.contains(&"");
        pair.one_order |= are_invoiced && invoices[0] == invoices[1];
        let bearing =
            Sketch::of(&new).map(|own| lessons.flows.bearing((&old, &own), &pair, &lessons.policy));
        let has_two_invoices = are_invoiced && invoices[0] != invoices[1];
        Self { pair, bearing: bearing.unwrap_or_default(), has_two_invoices }
    }

    /// Nothing if the later one is plainly a payment of its own.
    pub(crate) fn outcome(&self, gap: Span, lessons: &Lessons) -> Option<Outcome> {
        use Confidence::{Likely, Ordinary, Probable};

        let Self { pair, bearing, has_two_invoices } = self;
        let (ruling, basis) =
            learned_ruling(pair, Earlier::seen(gap), &lessons.policy.windows, bearing);
        (ruling > Ruling::Forward).then_some(())?;
        let (is_stopped, by_cadence) = (ruling >= Ruling::Hold, basis == Some(Basis::Cadence));
        let is_equal = pair.is_one_sum && (!bearing.is_changed(pair) || pair.ids.only_card);
        let pace = bearing.flow.and_then(|flow| lessons.paces.get(&flow)).zip(bearing.cadence);
        let is_usual = !bearing.shares_a_reference(pair)
            && pace.is_some_and(|(pace, cadence)| {
                gap > Span::ZERO && (by_cadence || pace.is_a_habit()) && pace.is_usual(gap, cadence)
            });
        let confidence = match () {
            () if !is_stopped && (!pair.is_one_sum || *has_two_invoices) => return None,
            () if is_usual && is_equal && gap < QUICK && !has_two_invoices => Probable,
            () if is_usual && is_stopped && !has_two_invoices => Ordinary,
            () if is_usual => return None,
            () if !is_stopped || !pair.is_one_sum || *has_two_invoices => Probable,
            () if by_cadence && !is_equal => Probable,
            () => Likely,
        };
        Some(Outcome { confidence, ruling, basis, has_two_invoices: *has_two_invoices })
    }

    pub(crate) fn reason(&self, outcome: Outcome) -> Vec<String> {
        let pair = &self.pair;
        let evidence = outcome.basis.and_then(|own| self.bearing.evidence(outcome.ruling, own));
        let grounds = [
            (pair.differences.is_empty() && !self.has_two_invoices, "nothing differs"),
            (self.has_two_invoices, "each has its own invoice"),
            (pair.one_order, "both name one order"),
            (pair.one_period, "both name one period"),
        ];
        let grounds = grounds.into_iter().filter(|(is_so, _)| *is_so).map(|(_, text)| text.into());
        let decisive = pair
            .differences
            .iter()
            .filter(|own| own.relation() == pair.relation || **own == Difference::Payer);
        evidence.into_iter().chain(grounds).chain(decisive.map(Difference::in_words)).collect()
    }
}
