//! A job's action happens once, unless the rule says that its first time no longer counts.

use super::{Judgement, Property};
use crate::{
    history::{Call, Decision, Event, History, Movement},
    plan::{Action, DAY, HOUR, Keys, MINUTE, Millis, Noise, Reference, SECOND},
};

/// A movement, and when the proxy first decided to send it.
struct Decided<'a> {
    movement: &'a Movement,
    place: usize,
    /// The place of the movement itself.
    moved: usize,
    clock: Millis,
}

pub(super) fn check(history: &History, judgement: &mut Judgement) {
    let mut paid = Vec::new();
    // What went around the proxy has only the vendor's protection.
    paid.extend(
        history
            .journal()
            .filter(|(_, own)| own.request.action.pays())
            .filter_map(|own| decided(history, own)),
    );
    paid.sort_by_key(|decided| decided.place);
    for (count, later) in paid.iter().enumerate() {
        let mut allowed = None;
        for first in
            paid.iter().take(count).filter(|first| is_same_deed(first.movement, later.movement))
        {
            allowed = allowance(history, first, later);
            if allowed.is_none() {
                let (first, later) = (&first.movement.request, &later.movement.request);
                judgement.broke(Property::Once, format!("the vendor did both {first} and {later}"));
            }
        }
        judgement.remarks.extend(allowed);
    }
}

fn decided<'a>(history: &History, (moved, movement): (usize, &'a Movement)) -> Option<Decided<'a>> {
    let claim = movement.clearance.as_ref()?.claim;
    history.events().enumerate().find_map(|(place, event)| match event {
        Event::Cleared(first) if first.claim == claim => {
            Some(Decided { movement, place, moved, clock: first.clock })
        }
        _ => None,
    })
}

/// A capture or a full refund only follows a payment, which is itself checked.
fn is_same_deed(one: &Movement, other: &Movement) -> bool {
    let (one, other) = (&one.request, &other.request);
    let follows = matches!(one.action, Action::Capture | Action::RefundAll);
    (one.job.number, one.action) == (other.job.number, other.action)
        && (!follows || one.target == other.target)
}

/// Why the rule lets `later` through after `first`, if it does. Ages are by the nodes' clocks.
fn allowance(history: &History, first: &Decided<'_>, later: &Decided<'_>) -> Option<&'static str> {
    let (request, object) = (&first.movement.request, first.movement.object);
    let (job, age) = (request.job, later.clock - first.clock);
    let is_of_job = |call: &Call| call.job == job;
    let decided =
        |decision| history.decision(decision, is_of_job).is_some_and(|place| place < later.place);
    let by_browser = first.movement.by_browser_after.is_some();
    let later_call = &later.movement.clearance.as_ref()?.claim;
    let called = history
        .events()
        .position(|event| matches!(event, Event::Called(call) if call.number == *later_call))?;
    if by_browser && first.moved > called {
        return Some("allowed again: a browser paid the first after the second had been asked for");
    } else if history.was_written_off((first.moved, first.movement)) {
        return Some("allowed again: the first was wrongly written off");
    } else if history
        .decision(Decision::Release, |call| {
            (call.job.party, call.job.cents) == (job.party, job.cents) || is_of_job(call)
        })
        .is_some_and(|place| place < later.place)
    {
        return Some("allowed again: an operator released it");
    }
    let varies = job.keys == Keys::Fresh || job.noise == Noise::HostLabel;
    if varies
        && job.reference != Reference::Declared
        && history.plan.lie.is_some_and(|lie| lie.has_false_references)
    {
        return Some("allowed again: it differs in what a misled flow takes for a reference");
    }
    let key_lasts = match job.keys {
        Keys::None | Keys::Fresh => Millis::MIN,
        Keys::Stable => DAY,
        Keys::StableUuid if by_browser => DAY,
        Keys::StableUuid => 30 * DAY,
    };
    let really = |place: usize| history.events.get(place).map_or(0, |(at, _)| *at);
    // The vendor too has forgotten a key that is really so old, whatever the nodes' clocks say.
    let real_age = really(later.place) - really(first.place);
    if real_age.max(latest_use_of_key(history, later) - first.clock) < key_lasts {
        return None;
    }
    if history.undoing(object).is_some_and(|place| place < later.place) {
        return Some("allowed again: the first was refunded or cancelled");
    }
    let earlier = history.deliveries(request.action, object).filter(|(at, _)| *at < later.place);
    let is_taken_as_seen = by_browser || decided(Decision::MarkSeen);
    // A clock that is set back just as it answers dates the delivery too early.
    let since =
        |(place, clock)| Millis::max(later.clock - clock, really(later.place) - really(place));
    let since_seen = earlier.map(since).chain(is_taken_as_seen.then_some(age)).max();
    let (is_past, why) = match (request.action, since_seen) {
        _ if job.reference == Reference::Declared => return None,
        (Action::Message, Some(since)) if since >= 30 * SECOND => {
            (true, "allowed again: a message, 30 seconds after it was seen")
        }
        (Action::Message, _) => (age >= 20 * HOUR, "allowed again: a message, after 20 hours"),
        (_, None) => (age >= 6 * DAY, "allowed again: unseen, after 6 days"),
        (Action::Refund, Some(_)) => {
            (age >= 10 * MINUTE, "allowed again: a seen refund, after 10 minutes")
        }
        _ if job.names_an_order() => (age >= 6 * DAY, "allowed again: one order, after 6 days"),
        _ => (age >= 20 * HOUR, "allowed again: no reference, after 20 hours"),
    };
    is_past.then_some(why)
}

/// A key that has expired by one node's clock stays expired, even if that clock is set back.
fn latest_use_of_key(history: &History, later: &Decided<'_>) -> Millis {
    let key = &later.movement.request.idempotency_key;
    let clocks = history.events().take(later.place).filter_map(|event| match event {
        Event::Cleared(other) if other.by.idempotency_key == *key => Some(other.clock),
        _ => None,
    });
    clocks.fold(later.clock, Millis::max)
}
