//! Judges a history by the vendor's journal and by what callers were told.
//!
//! It is written from the documented rule, and uses nothing of `onceward_core`.

mod answers;
mod caps;
mod never_worse;
mod once;
mod rest;

use std::fmt;

use crate::{
    fault::Fault,
    history::{Call, Decision, Event, History, Movement, Object, Reply},
    plan::{Action, Millis},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Property {
    /// At most one movement for each business intent.
    Once,
    /// No real payment with a reference is taken for another.
    NotSwallowed,
    WithinCaps,
    /// What a caller was told stays true.
    Stable,
    /// Once faults stop, everything is settled or flagged.
    AtRest,
    /// Running totals equal a recount.
    Counted,
    /// A stable key protects a job as well as it would without the proxy.
    NeverWorse,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Violation {
    pub property: Property,
    pub what: String,
}

#[derive(Debug, Default)]
pub struct Judgement {
    pub violations: Vec<Violation>,
    /// What the rule allows though it is unwelcome, and limits that were reached.
    pub(crate) remarks: Vec<&'static str>,
}

pub fn check(history: &History) -> Judgement {
    let mut judgement = Judgement::default();
    for check in [once::check, answers::check, caps::check, rest::check, never_worse::check] {
        check(history, &mut judgement);
    }
    // Every window and key seems long past on such a clock. A node that has a database's clock to
    // hold its own against does not serve then; this is about one that has not.
    if history.has_a_leap() {
        let needs_windows =
            |own: Property| matches!(own, Property::Once | Property::Stable | Property::AtRest);
        judgement.violations.retain(|violation| !needs_windows(violation.property));
    }
    judgement
}

impl Judgement {
    fn broke(&mut self, property: Property, what: String) {
        self.violations.push(Violation { property, what });
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.property, self.what)
    }
}

impl History {
    /// Each time that any caller was handed this success: the event's place and the node's clock.
    fn deliveries(&self, action: Action, object: Object) -> impl Iterator<Item = (usize, Millis)> {
        self.events().enumerate().filter_map(move |(place, event)| match event {
            Event::Told(call, Reply::Success { object: told, .. }, clock)
                if (call.action, *told) == (action, object) =>
            {
                Some((place, *clock))
            }
            _ => None,
        })
    }

    /// The place of the first such decision about a claim of these calls.
    fn decision(&self, wanted: Decision, is_about: impl Fn(&Call) -> bool) -> Option<usize> {
        self.events().position(
            |event| matches!(event, Event::Decided(call, own) if *own == wanted && is_about(call)),
        )
    }

    fn has_a_leap(&self) -> bool {
        self.events().any(|event| *event == Event::Fault(Fault::ClockLeaps))
    }

    /// An operator wrote its claim off, with nothing at the vendor to show better by then. A claim
    /// that is dated a year ahead is searched for in the wrong year.
    fn was_written_off(&self, (place, movement): (usize, &Movement)) -> bool {
        let claim = movement.clearance.as_ref().map(|own| own.claim);
        let written_off = self.decision(Decision::WriteOff, |call| Some(call.number) == claim);
        written_off.is_some_and(|at| at < place || !self.plan.has_events || self.has_a_leap())
    }

    /// The place of the event that cancelled or fully refunded an object.
    fn undoing(&self, object: Object) -> Option<usize> {
        self.journal().find_map(|(place, movement)| {
            let request = &movement.request;
            let undoes = matches!(
                request.action,
                Action::RefundAll | Action::Cancel | Action::CancelOutside
            );
            (undoes && request.target == Some(object)).then_some(place)
        })
    }
}
