//! The reads that keep stored payments true: for a waiting call, or in the background.

use onceward_core::{
    Claim,
    machine::{self, Chore, Conclusion, Reading},
};

use super::{
    describe::{answer, object_named, success},
    node::Host,
    store::{ACCOUNT, Commit},
};
use crate::{
    fault::Point,
    history::{Call, Event},
    network,
    plan::{Action, HOUR, MINUTE, MOST_SKEW, Millis, SECOND},
    vendor::{Record, Status, Vendor},
};

const CLAIMS_AT_ONCE: usize = 64;
const LIST_MARGIN: Millis = 4 * MINUTE;

/// It looks less and less often while no call arrives, so that quiet days cost little.
pub(super) async fn work(host: Host) {
    let (world, mut pause) = (&host.world, SECOND);
    while !world.is_over() {
        let has_work = host.node.has_work.take_within(&world.scheduler, pause).await.is_some();
        pause = if has_work { SECOND } else { (3 * pause).min(12 * HOUR) };
        let is_due = |claim: &Claim| claim.due_at.is_some_and(|at| at <= host.clock());
        if !host.cluster.store.view().claims.values().any(is_due) {
            continue;
        }
        let taken = host.write(|tx, now| machine::attend(tx, ACCOUNT, CLAIMS_AT_ONCE, now));
        let Commit::Done(chores) = taken else { continue };
        for chore in chores {
            match chore {
                Chore::Search(claim) => host.search(&claim).await,
                Chore::Refresh(claim) => host.refresh(&claim).await,
            };
        }
    }
}

impl Host {
    /// Returns false if the store failed.
    pub(super) async fn refresh(&self, claim: &Claim) -> bool {
        let object = claim.object.as_deref().and_then(object_named);
        let read = network::read(&self.world, |vendor| vendor.records.get(object?).cloned());
        let Some(record) = read.await else { return true };
        let standing = success(&record).standing;
        let seen = Reading { standing, actual: None, answer: answer(&Ok(record)) };
        self.reach(Point::Read).await;
        matches!(self.write(|tx, now| machine::update(tx, claim, &seen, now)), Commit::Done(()))
    }

    /// Returns false if the store failed.
    pub(super) async fn search(&self, claim: &Claim) -> bool {
        let (request, has_events) = (self.cluster.maker(claim.id), self.world.plan.has_events);
        let look = |vendor: &Vendor| {
            let request = request?;
            let otherwise = || match has_events {
                true => shown_by_event(vendor, claim),
                false => in_lists(vendor, claim, &request),
            };
            shown_by_target(vendor, &request).or_else(otherwise)
        };
        let Some(found) = network::read(&self.world, look).await else { return true };
        self.reach(Point::Read).await;
        let commit = self.write(|tx, now| machine::conclude(tx, claim, &found, now));
        if matches!(commit, Commit::Done(true)) {
            self.world.log(Event::Note("a search settles an unknown payment"));
        }
        matches!(commit, Commit::Done(_))
    }
}

fn shown_by_target(vendor: &Vendor, request: &Call) -> Option<Conclusion> {
    let record = vendor.records.get(request.target?)?;
    let happened = match (request.action, record.status) {
        (Action::Cancel, status) => status == Status::Cancelled,
        (_, Status::Cancelled) => return Some(Conclusion::DidNotHappen),
        (Action::Confirm | Action::Authorise, status) => status != Status::Open,
        (Action::Capture, status) => status == Status::Paid,
        (Action::Raise, _) => record.cents == request.job.cents,
        _ => false,
    };
    happened.then(|| Conclusion::Happened(success(record)))
}

fn shown_by_event(vendor: &Vendor, claim: &Claim) -> Option<Conclusion> {
    // An application may have used its key on an earlier day.
    let since = claim.sent_at.0 - MOST_SKEW;
    let (_, made) = vendor.events.get(&claim.upstream_key).filter(|(at, _)| *at >= since)?;
    match made {
        Some(object) => Some(Conclusion::Happened(success(vendor.records.get(*object)?))),
        None => Some(Conclusion::DidNotHappen),
    }
}

/// Only an order's number, which one job alone has, can tie an object to a payment.
fn in_lists(vendor: &Vendor, claim: &Claim, request: &Call) -> Option<Conclusion> {
    claim.movement.content.as_ref().filter(|content| content.confirms.is_none())?;
    let window = claim.sent_at.0 - LIST_MARGIN..claim.last_sent_at.0 + LIST_MARGIN;
    let looks = |call: &Call| {
        let order = call.job.names_an_order().then_some(call.job.number);
        (call.action, call.target, call.job.party, call.job.cents, order)
    };
    let is_alike = |record: &&Record| {
        record.status == Status::Paid
            && window.contains(&record.made_at)
            && looks(&record.made_by) == looks(request)
    };
    let mut alike = vendor.records.iter().filter(is_alike);
    Some(match (alike.next()?, alike.next()) {
        (only, None) if request.job.names_an_order() => Conclusion::Likely(success(only)),
        _ => Conclusion::Hint("the vendor has objects like it".into()),
    })
}
