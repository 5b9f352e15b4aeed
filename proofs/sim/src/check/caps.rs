//! Spend at the vendor stays within every cap, and the proxy's totals account for it.

use std::collections::BTreeMap;

use super::{Judgement, Property};
use crate::{
    history::{Bucket, ClaimState, Clearance, Entry, History, Spend},
    plan::{Action, Cap, DAY, HOUR, Period, Plan},
    vendor::Status,
};

/// An intent that is created, raised, confirmed and captured weighs as much as its largest step.
#[derive(Default)]
struct Scales(BTreeMap<Bucket, BTreeMap<usize, u64>>);

impl Scales {
    /// Returns each cap over this spend, with how much of it is now used.
    fn add(&mut self, plan: &Plan, object: usize, spend: &Spend) -> Vec<(Cap, u64)> {
        let covers =
            |cap: &&Cap| cap.measure.direction.is_none_or(|own| own == spend.action.direction());
        let weigh = |cap: &Cap| {
            let (measure, clock) = (cap.measure, spend.clock);
            let weight = if measure.is_count { 1 } else { spend.cents };
            let from = match measure.period {
                Period::Call => return (*cap, weight),
                Period::Hour => clock - clock % HOUR,
                Period::Day => clock - clock % DAY,
                Period::Lifetime => 0,
            };
            let party = measure.per_party.then_some(spend.party);
            let objects = self.0.entry(Bucket { measure, from, party }).or_default();
            let own = objects.entry(object).or_default();
            *own = weight.max(*own);
            (*cap, objects.values().sum())
        };
        plan.caps_over(spend.scoped_key).filter(covers).map(weigh).collect()
    }

    fn remove(&mut self, object: usize) {
        self.0.values_mut().for_each(|objects| _ = objects.remove(&object));
    }

    fn totals(&self) -> BTreeMap<Bucket, u64> {
        let totals = self.0.iter().map(|(bucket, objects)| (*bucket, objects.values().sum()));
        totals.filter(|(_, total)| *total > 0).collect()
    }
}

pub(super) fn check(history: &History, judgement: &mut Judgement) {
    let at_vendor = check_journal(history, judgement).totals();
    let recorded: BTreeMap<Bucket, u64> =
        history.books.totals.iter().copied().filter(|(_, total)| *total > 0).collect();
    let recounted = recount(history, judgement).totals();
    if recorded != recounted {
        judgement.broke(Property::Counted, format!("totals are {recorded:?}, not {recounted:?}"));
    }
    for (bucket, spent) in at_vendor {
        if recorded.get(&bucket).is_none_or(|total| *total < spent) {
            judgement
                .broke(Property::Counted, format!("less than {spent} is counted in {bucket:?}"));
        }
    }
}

/// After every movement, and not only at the end.
fn check_journal(history: &History, judgement: &mut Judgement) -> Scales {
    let mut scales = Scales::default();
    for (place, movement) in history.journal() {
        let request = &movement.request;
        if matches!(request.action, Action::Cancel | Action::CancelOutside) {
            scales.remove(movement.object);
            continue;
        }
        let Some(clearance) = &movement.clearance else { continue };
        // It counts again whether or not it fits, and later calls on its object add nothing.
        let mut on_its_object =
            history.journal().filter(|own| own.0 <= place && own.1.object == movement.object);
        if on_its_object.any(|own| history.was_written_off(own)) {
            continue;
        } else if movement.by_browser_after == Some(Status::Open) {
            check_is_counted_late(history, clearance, judgement);
            continue;
        }
        let spend = Spend {
            scoped_key: clearance.by.scoped_key,
            clock: clearance.clock,
            action: request.action,
            party: request.job.party,
            cents: movement.cents,
        };
        for (cap, used) in scales.add(&history.plan, movement.object, &spend) {
            if used > u64::from(cap.most) {
                judgement.broke(Property::WithinCaps, format!("{request} makes {used} of {cap:?}"));
            } else if used == u64::from(cap.most) && cap.measure.period != Period::Call {
                judgement.remarks.push(match cap.measure.key {
                    None => "cap filled exactly: the account's",
                    Some(key) if key == spend.scoped_key => "cap filled exactly: the key's own",
                    Some(_) => "cap filled exactly: an ancestor's",
                });
            }
        }
    }
    scales
}

/// A declined intent has given its room back. Once it is paid it counts, whether or not it fits.
fn check_is_counted_late(history: &History, clearance: &Clearance, judgement: &mut Judgement) {
    let is_capped = history.calls().any(|call| {
        call.number == clearance.claim && history.plan.caps_over(call.scoped_key).next().is_some()
    });
    if is_capped && !standing(history).any(|entry| entry.send.0 == clearance.claim) {
        judgement.broke(
            Property::AtRest,
            format!("the intent of {} was paid, and is not counted", clearance.by),
        );
    }
}

/// The last entry of each send, unless that is void.
fn standing(history: &History) -> impl Iterator<Item = &Entry> {
    let latest = BTreeMap::from_iter(history.books.entries.iter().map(|entry| (entry.send, entry)));
    latest.into_values().filter(|own| !own.is_void)
}

/// Also checks that no room is kept for what failed or was cancelled.
fn recount(history: &History, judgement: &mut Judgement) -> Scales {
    let (books, mut scales) = (&history.books, Scales::default());
    let is_cancelled = |object| {
        let mut on_it = history.journal().filter(|(_, movement)| movement.object == object);
        on_it.any(|(_, own)| matches!(own.request.action, Action::Cancel | Action::CancelOutside))
    };
    for Entry { subject, send: (call, _), spend, .. } in standing(history) {
        let is_capped = !scales.add(&history.plan, *subject, spend).is_empty();
        let claim = books.claims.iter().find(|claim| claim.call == *call);
        let is_wasted = claim.is_none_or(|claim| {
            claim.state == ClaimState::Failed || claim.object.is_some_and(is_cancelled)
        });
        if is_capped && is_wasted {
            judgement
                .broke(Property::AtRest, format!("the room of call {call} was never released"));
        }
    }
    scales
}
