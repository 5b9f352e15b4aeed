//! Judges a history by the vendor's journal and by what callers were told.
//!
//! It is written from the documented rule, and uses nothing of `onceward_core`.

mod answers;
mod caps;
mod once;
mod rest;

use std::fmt;

use crate::{
    history::{Event, History, Object, Reply},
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
    for check in [once::check, answers::check, caps::check, rest::check] {
        check(history, &mut judgement);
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
