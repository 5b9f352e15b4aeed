//! Step 5: the verdict in a flow that has learned, or that a person has spoken of.

use super::{
    Comparison, Difference, Earlier, Object, Relation, Ruling,
    flow::{Bearing, Sameness},
    ruling,
};
use crate::{access::Windows, values::Span};

/// What a verdict rests on, where that is more than the cold rule.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Basis {
    Reference,
    PerAttempt,
    Cadence,
    QuickSuccession,
    /// A person's guidance.
    Told,
}

impl Bearing {
    /// Something names one order, one period or one attempt's successor in both.
    pub fn shares_a_reference(&self, pair: &Comparison) -> bool {
        matches!(self.reference, Some((Sameness::Same, _)))
            || pair.one_order
            || pair.one_period
            || pair.counts_attempts
    }

    pub fn is_changed(&self, pair: &Comparison) -> bool {
        pair.relation > Relation::Doubtful && self.per_attempt.is_none()
    }
}

/// Only a reference or a person lets a payment through. Only a person adds a replay, since one deploy
/// can turn a value that was new on each attempt into the one that names the payment.
#[rustfmt::skip]
pub fn learned_ruling(pair: &Comparison, earlier: Earlier, within: &Windows, flow: &Bearing) -> (Ruling, Option<Basis>) {
    use Ruling::{Forward, Hold, Replay, Suspect};
    use Basis::{Cadence, PerAttempt, QuickSuccession, Reference, Told};

    let cold = ruling(pair, earlier, within);
    let as_a_repeat = || ruling(&Comparison { relation: Relation::Repeat, ..pair.clone() }, earlier, within);
    let (age, seen, said) = (earlier.since_sent, earlier.since_seen.is_some(), flow.guidance);
    let is_under = |window: Option<Span>| window.is_some_and(|window| age < window);
    let of_cadence = |quarters: i64| flow.cadence.map(|cadence| Span(cadence.0 / 4 * quarters));

    let (same, differs, recurs_after) = match &flow.reference {
        Some((sameness, place)) => (*sameness == Sameness::Same, *sameness == Sameness::Different, place.recurs_after),
        None => (false, false, None),
    };
    let is_trusted = pair.differences.contains(&Difference::TrustedKey);
    let same = same && !is_trusted && is_under(Some(recurs_after.map_or(within.hold_same_reference(), |own| Span(own.0 / 2))));
    let inside_cadence = flow.goes_by_timing && is_under(of_cadence(2));
    let would_be_replayed = flow.per_attempt.is_some() && as_a_repeat() == Replay;
    let on_timing = cold == Replay && seen && !flow.shares_a_reference(pair) && earlier.object == Object::Made;

    let separate_after = said.separates(flow.crosses_flows, flow.shares_a_reference(pair));
    let said_separate = earlier.since_seen.zip(separate_after).is_some_and(|(gap, after)| gap >= after);
    let is_a_label = |own: &Difference| own.relation() == Relation::Repeat || matches!(own, Difference::Label(_));
    let answer_fits = earlier.object != Object::Another && !pair.differences.contains(&Difference::ScopedKey)
        && (pair.differences.iter().all(is_a_label) || flow.per_attempt.is_some());
    // Where the payer's pace is known, the cold rule's 20 hours could reach their next payment.
    let held_anyway = same || inside_cadence
        || (flow.cadence.is_none() && ruling(pair, Earlier { has_held: false, ..earlier }, within) >= Hold);
    let said_same = said.same_within.is_some() && !flow.crosses_flows && (is_under(said.same_within) || held_anyway)
        && (!flow.is_changed(pair) || (said.even_if_changed && pair.relation < Relation::Distinct));
    let early = pair.is_for_the_same && pair.relation <= Relation::Changed && !pair.ids.are_numbered && is_under(of_cadence(3));

    // A few retries can make a host's name look like a reference. Here a mistake would pay twice.
    let order_is_in_doubt = pair.one_order && !seen && cold >= Hold;

    let table = [
        (Hold,    None,                  differs && order_is_in_doubt),
        (Forward, Some(Reference),       differs),
        (Forward, Some(Told),            said_separate),
        (Replay,  Some(Told),            said_same && answer_fits),
        (Hold,    Some(QuickSuccession), on_timing && flow.is_quick),
        (Replay,  None,                  cold == Replay),
        (Hold,    Some(Reference),       same),
        (Hold,    None,                  cold == Hold),
        (Hold,    Some(Cadence),         inside_cadence),
        (Hold,    Some(PerAttempt),      would_be_replayed && (!seen || flow.cadence.is_none())),
        (Hold,    Some(Told),            said_same),
        (Suspect, Some(Cadence),         early),
        (Suspect, None,                  cold == Suspect && !flow.crosses_flows && (flow.cadence.is_none() || is_under(of_cadence(2)))),
    ];
    table.into_iter().find(|(.., applies)| *applies).map_or((Forward, None), |(ruling, basis, _)| (ruling, basis))
}
