//! The verdict on reported usage. Equal reports are ordinary, so something else has to show a retry.

use super::{Comparison, Difference, Earlier, Profile, Relation, Ruling};
use crate::{
    access::Windows,
    calls::usage::{IDENTIFIER, QUANTITY, TIMESTAMP},
    records::Claim,
    values::{Span, Time},
};

/// No caller gives up sooner. Until then an equal report does not wait for the one under way.
const SOONEST_TIME_OUT: Span = Span::seconds(5);
/// After this, an equal report is more likely new than the retry of one whose answer was lost.
const RETRIED_WITHIN: Span = Span::hours(1);
/// A report that stays unknown must not turn away all that equal it.
const MOST_SENDS: u32 = 3;
const FRESH_FOR_SECONDS: u64 = 60;
/// A timestamp on such a boundary names a period, to which equal amounts may be added.
const PERIOD_SECONDS: i64 = 15 * 60;

#[rustfmt::skip]
pub(super) fn ruling(claim: &Claim, (first, later): (&Profile<'_>, &Profile<'_>), pair: &Comparison, earlier: Earlier, within: &Windows) -> Ruling {
    use Ruling::{Hold, Replay};

    let (age, unseen) = (earlier.since_sent, earlier.since_seen.is_none());
    let named = later.field(IDENTIFIER).is_some();
    let are_of_now = is_of_now(first) && is_of_now(later);
    let equal = pair.differences.iter().all(|difference| match difference {
        Difference::Field(name) => name == TIMESTAMP && (named || are_of_now),
        Difference::KeysDisagree => named,
        other => other.relation() == Relation::Repeat,
    });
    let lost = unseen && (!claim.is_under_way() || age >= SOONEST_TIME_OUT)
        && (claim.is_settled() || claim.sends < MOST_SENDS);
    // What happened in one second is reported together, and single events come in crowds.
    let reported_again = age >= within.replay_bare
        && seconds(first).is_some_and(|own| Some(own) == seconds(later) && own % PERIOD_SECONDS != 0)
        && later.field(QUANTITY).is_some_and(|(own, _)| own.value != "1");

    let table = [
        (Replay, named,                within.replay_unseen),
        (Hold,   named,                within.hold_same_order),
        (Replay, lost,                 within.replay_unseen.min(RETRIED_WITHIN)),
        (Replay, pair.counts_attempts, within.replay),
        (Hold,   reported_again,       within.hold),
    ];
    table.iter().find(|(_, applies, window)| equal && *applies && age < *window).map_or(Ruling::Forward, |row| row.0)
}

fn seconds(report: &Profile<'_>) -> Option<i64> {
    let text = &report.field(TIMESTAMP)?.0.value;
    text.parse().ok().or_else(|| Some(text.parse::<Time>().ok()?.timestamp().as_second()))
}

/// Its timestamp was read from the clock as it was sent, so a retry has another.
fn is_of_now(report: &Profile<'_>) -> bool {
    let arrived = report.arrived_at.timestamp().as_second();
    seconds(report).is_some_and(|own| own.abs_diff(arrived) < FRESH_FOR_SECONDS)
}
