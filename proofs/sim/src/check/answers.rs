//! What callers were told is true, is about their own payment, and stays so.

use super::{Judgement, Property};
use crate::{
    history::{Call, ClaimState, Decision, Event, History, Object, Reply},
    plan::{Action, DAY, Job, MOST_SKEW, Millis, Reference},
};

/// A key lasts a day by the clocks of two nodes, which may be wrong in opposite ways.
const KEY_SURELY_LASTS: Millis = DAY - 2 * MOST_SKEW;

pub(super) fn check(history: &History, judgement: &mut Judgement) {
    for (at, event) in &history.events {
        match event {
            Event::Told(call, Reply::Success { object, .. }, clock) => {
                check_success(history, call, (*object, *clock), judgement);
                check_same_key(history, (*at, call), *object, judgement);
            }
            Event::Told(call, Reply::Held { against }, _) => {
                check_hold(history, call, *against, judgement)
            }
            _ => {}
        }
    }
}

fn check_success(
    history: &History,
    call: &Call,
    (object, clock): (Object, Millis),
    judgement: &mut Judgement,
) {
    // Whoever cancelled an intent, it is cancelled.
    let is_done = |action| {
        action == call.action || (action, call.action) == (Action::CancelOutside, Action::Cancel)
    };
    let mut journal = history.journal().map(|(_, movement)| movement);
    let Some(done) = journal.find(|own| own.object == object && is_done(own.request.action)) else {
        return judgement
            .broke(Property::Stable, format!("{call} was told of what never happened"));
    };
    let claims = history.books.claims.iter().filter(|claim| {
        (claim.action, claim.object, claim.state)
            == (call.action, Some(object), ClaimState::Succeeded)
    });
    if call.action.pays() && claims.clone().next().is_none() {
        judgement.broke(Property::Stable, format!("the success of {call} is not on the books"));
    }
    let (own, other) = (call.job, done.request.job);
    if own == other {
        return;
    }
    let is_alike = (own.party, own.cents) == (other.party, other.cents);
    let has_flag = |flag| claims.clone().any(|claim| claim.flags.contains(&flag));
    let is_listed = has_flag("replayed");
    let is_confirmed = history.decision(Decision::Confirm, |call| call.job == other).is_some();
    let first_told = history.events().find_map(|event| match event {
        Event::Told(first, Reply::Success { object: told, .. }, _)
            if (first.action, *told) == (call.action, object) =>
        {
            Some(first.job)
        }
        _ => None,
    });
    // What went around the proxy had its application's key.
    let key = done
        .clearance
        .as_ref()
        .map(|own| &own.upstream_key)
        .or(done.request.idempotency_key.as_ref());
    let is_its_resend = |event: &Event| matches!(event, Event::Cleared(leave) if Some(&leave.upstream_key) == key && leave.by.job == own);
    let was_lost = history.events().any(is_its_resend)
        || first_told != Some(other)
        || has_flag("unseen")
        || has_flag("unknown");
    let sent = history.events().filter_map(|event| match event {
        Event::Cleared(first) if Some(&first.upstream_key) == key => Some(first.clock),
        _ => None,
    });
    let is_from_the_future = sent.min().is_some_and(|first| first - clock > 7 * DAY)
        && !may_have_been_decided_in_a_leap(history, own, clock);
    let is_timely = own.reference == Reference::None && is_alike && !is_from_the_future;
    if is_timely && is_listed {
        judgement.remarks.push("allowed: no reference, given an equal payment's answer and listed");
    } else if is_timely && was_lost {
        judgement.remarks.push("allowed: no reference, given an equal payment's lost answer");
    } else if is_alike && is_confirmed {
        judgement.remarks.push("allowed: an operator had confirmed it as a duplicate");
    } else {
        judgement
            .broke(Property::NotSwallowed, format!("{call} got the answer of {}", done.request));
    }
}

/// Whether a call of the job was answered by a clock far ahead of this one, or while one leapt back.
fn may_have_been_decided_in_a_leap(history: &History, job: Job, clock: Millis) -> bool {
    let returns = || history.events.iter().filter(|(_, event)| *event == Event::LEAPS_BACK);
    history.events.iter().any(|(told_at, event)| match event {
        Event::Told(call, _, then) if call.job == job => {
            then - clock > 7 * DAY
                || returns().any(|(at, _)| (call.made_at..=*told_at).contains(at))
        }
        _ => false,
    })
}

/// A call that is made after a success, with the same key and target, gets that success or the proxy's error.
fn check_same_key(
    history: &History,
    (told_at, call): (Millis, &Call),
    object: Object,
    judgement: &mut Judgement,
) {
    // Raising an intent to the amount that it has is a plain write, which is the vendor's to replay.
    let Some(key) = call.idempotency_key.as_ref().filter(|_| call.action != Action::Raise) else {
        return;
    };
    let has_key = |other: &Call| other.idempotency_key.as_ref() == Some(key);
    let first_use = history
        .events
        .iter()
        .find(|(_, event)| matches!(event, Event::Called(own) if has_key(own)));
    // A frozen sender can still succeed after that, beside the retry that took its key.
    let was_written_off =
        history.decision(Decision::WriteOff, |own| own.number == call.number).is_some();
    let until = first_use.map_or(told_at, |(at, _)| at + KEY_SURELY_LASTS);
    for (_, event) in history.events.iter().filter(|(at, _)| (told_at..until).contains(at)) {
        let Event::Told(later, reply, _) = event else { continue };
        let agrees = match reply {
            Reply::Success { object: told, .. } => *told == object || was_written_off,
            Reply::Refused { status, .. } => matches!(status, 429 | 500..),
            Reply::Challenge | Reply::VendorError(_) | Reply::Held { .. } => false,
        };
        if !agrees && later.made_at > told_at && has_key(later) && later.target == call.target {
            judgement
                .broke(Property::Stable, format!("{call} succeeded, then {later} got {reply:?}"));
        }
    }
}

fn check_hold(history: &History, call: &Call, against: Option<Job>, judgement: &mut Judgement) {
    let own = call.job;
    let Some(other) =
        against.filter(|_| history.books.claims.iter().any(|claim| claim.flags.contains(&"held")))
    else {
        return judgement.broke(Property::AtRest, format!("{call} was held in silence"));
    };
    if own == other {
        return;
    }
    let are_two_orders = own.names_an_order() && other.names_an_order();
    if are_two_orders && history.plan.lie.is_some() {
        judgement.remarks.push("allowed: held against another order, by a misled flow");
    } else if own.reference == Reference::Declared || are_two_orders {
        judgement
            .broke(Property::NotSwallowed, format!("{call} was held against job {}", other.number));
    } else {
        judgement.remarks.push("allowed: held against another payment, for want of references");
    }
}
