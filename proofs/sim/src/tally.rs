//! How often each fault, answer and rare turn occurred, to show what a run has covered.

use std::{collections::BTreeMap, fmt};

use crate::{
    Judgement,
    fault::Fault,
    history::{Decision, Event, History, Reply},
    plan::Action,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Item {
    Total(&'static str),
    Moved(Action),
    Told(&'static str),
    Decided(Decision),
    Fault(Fault),
    Remark(&'static str),
}

#[derive(Default)]
pub struct Tally(BTreeMap<Item, u64>);

impl Tally {
    pub fn add(&mut self, history: &History, judgement: &Judgement) {
        let runs = [
            (true, "histories"),
            (!history.plan.vendor_idempotency, "histories without the vendor's idempotency"),
        ];
        let runs = runs.into_iter().filter(|(is_so, _)| *is_so).map(|(_, name)| Item::Total(name));
        let movements = history.journal().map(|_| Item::Total("changes at the vendor"));
        let remarks = judgement.remarks.iter().map(|remark| Item::Remark(remark));
        for item in
            runs.chain(movements).chain(history.events().flat_map(items).flatten()).chain(remarks)
        {
            *self.0.entry(item).or_default() += 1;
        }
    }
}

fn items(event: &Event) -> [Option<Item>; 2] {
    let own = match event {
        Event::Called(_) => Some(Item::Total("calls")),
        Event::Moved(movement) if movement.by_browser_after.is_some() => {
            Some(Item::Remark("paid in a browser"))
        }
        Event::Moved(movement) => Some(Item::Moved(movement.request.action)),
        Event::Told(_, reply, _) => Some(Item::Told(match reply {
            Reply::Success { is_replay: false, .. } => "a success, forwarded",
            Reply::Success { is_replay: true, .. } => "a success, replayed",
            Reply::Challenge => "to authenticate",
            Reply::VendorError(_) => "the vendor's error",
            Reply::Held { .. } => "possible_duplicate",
            Reply::Refused { code, .. } => code,
        })),
        Event::Fault(fault) => Some(Item::Fault(*fault)),
        Event::Decided(_, decision) => Some(Item::Decided(*decision)),
        Event::Note(note) => Some(Item::Remark(note)),
        Event::Cleared(_) | Event::Broke(_) => None,
    };
    let total = match event {
        Event::Fault(Fault::Crash(_)) => Some("crashes"),
        Event::Fault(Fault::Freeze(_)) => Some("freezes"),
        Event::Fault(_) => Some("other faults"),
        _ => None,
    };
    [own, total.map(Item::Total)]
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(item, count)| match item {
            Item::Total(name) | Item::Remark(name) => writeln!(f, "{count:>10}  {name}"),
            Item::Moved(action) => writeln!(f, "{count:>10}  vendor did: {action:?}"),
            Item::Told(what) => writeln!(f, "{count:>10}  caller was told: {what}"),
            Item::Decided(decision) => writeln!(f, "{count:>10}  operator: {decision:?}"),
            Item::Fault(fault) => writeln!(f, "{count:>10}  fault: {fault:?}"),
        })
    }
}
