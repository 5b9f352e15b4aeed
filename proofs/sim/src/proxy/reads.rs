//! The reads that keep stored payments true: for a waiting call, or in the background.

use onceward_core::{
    Claim,
    machine::{Conclusion, Miss, Reading, Urgency},
};

use super::{
    describe::{answer, object_name, object_named, success},
    node::Host,
};
use crate::{
    fault::{Bug, Fault, Point},
    history::Call,
    network,
    plan::{Action, MINUTE, MOST_SKEW, Millis, SECOND},
    vendor::{Record, Status, Vendor},
};

const LIST_MARGIN: Millis = 4 * MINUTE;

impl Host {
    pub(super) async fn refresh(&self, claim: &Claim, urgency: Urgency) -> Result<Reading, Miss> {
        let object = claim.object.as_deref().and_then(object_named);
        let record = self
            .read(urgency, |vendor| vendor.records.get(object?).cloned())
            .await?
            .ok_or(Miss::NotShown)?;
        let stale = claim
            .standing()
            .filter(|own| own.may_yet_be_paid() && self.cluster.bug == Some(Bug::StaleUnpaid));
        let standing = stale.unwrap_or(success(&record).standing);
        Ok(Reading { standing, actual: None, receipt: None, answer: answer(&Ok(record)) })
    }

    pub(super) async fn search(
        &self,
        claims: &[Claim],
        urgency: Urgency,
    ) -> Vec<Result<Conclusion, Miss>> {
        let shown = |vendor: &Vendor, claim: &Claim| {
            let request = self.cluster.maker(claim.id)?;
            let otherwise = || match self.world.plan.has_events {
                true => shown_by_event(vendor, claim),
                false => in_lists(vendor, claim, &request),
            };
            shown_by_target(vendor, &request).or_else(otherwise)
        };
        let look = |vendor: &Vendor| {
            claims.iter().map(|claim| shown(vendor, claim).ok_or(Miss::NotShown)).collect()
        };
        self.read(urgency, look).await.unwrap_or_else(|miss| vec![Err(miss); claims.len()])
    }

    async fn read<T>(&self, urgency: Urgency, look: impl FnOnce(&Vendor) -> T) -> Result<T, Miss> {
        if self.world.strikes(Fault::BudgetSpent) {
            if urgency == Urgency::Optional {
                return Err(Miss::Unreadable);
            }
            self.world.pause(20 * SECOND).await;
        }
        let seen = network::read(&self.world, look).await;
        self.reach(Point::Read).await;
        seen.ok_or(Miss::Unreadable)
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
        Some(object) => Some(match vendor.records.get(*object)? {
            record if record.is_declined() => Conclusion::Declined(object_name(*object)),
            record => Conclusion::Happened(success(record)),
        }),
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
