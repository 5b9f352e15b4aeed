//! Sends an admitted call, and records what came of it.

use std::rc::Rc;

use onceward_core::{
    Account, Code, Completion, Span,
    machine::{self, Outcome, Ticket},
};

use super::{
    describe::{answer, author, outcome, reply},
    driver::{Driver, refusal},
};
use crate::{
    fault::{Bug, Fault, Point},
    history::{Clearance, Event, Reply},
    network::{self, Heard, Parcel},
    plan::{Millis, SECOND},
};

const TICKET_LIFETIME: Span = Span::seconds(5);
const SEND_WITHIN: Millis = 80 * SECOND;

enum Silence {
    NeverSent,
    Lost,
}

impl Driver {
    pub(super) async fn pass(&mut self, account: &Account) {
        let (request, key) = (self.asked.clone(), self.asked.idempotency_key.clone());
        let sent = self.send_upstream(Parcel { request, key, clearance: None }).await;
        let status = sent.as_ref().ok().map(|heard| answer(&heard.response).status);
        let (call, completion) =
            (self.call.clone(), Completion { status, ..Completion::default() });
        self.record(|tx, now| machine::finish(tx, &call, account, &completion, now)).await;
        self.answer(reply_to(&sent));
    }

    pub(super) async fn send(&mut self, ticket: &Ticket, clearance: Rc<Clearance>) {
        let (cluster, is_resend) = (self.host.cluster.clone(), ticket.is_resend());
        let request = author(&ticket.request).and_then(|n| cluster.calls.borrow().get(n).cloned());
        let is_fresh = self.host.clock().since(ticket.claim.last_sent_at) <= TICKET_LIFETIME;
        let sent = match request.filter(|_| is_fresh) {
            Some(request) => {
                let key = Some(clearance.upstream_key.clone());
                self.send_upstream(Parcel { request, key, clearance: Some(clearance) }).await
            }
            None => Err(Silence::NeverSent),
        };
        if is_resend {
            cluster.world.log(Event::Note("a repeat resends"));
        }
        let outcome = match &sent {
            Ok(heard) => outcome(heard, is_resend),
            Err(Silence::NeverSent) => Outcome::NeverSent,
            Err(Silence::Lost) => Outcome::Unknown("no answer came".into()),
        };
        self.host.reach(Point::Heard).await;
        self.note_if_taken_over(ticket);
        let must_deliver = self.settle(ticket, &outcome).await;
        self.host.reach(Point::Settled).await;
        if !is_resend {
            self.deliver(reply_to(&sent), must_deliver.then_some(ticket.claim.id)).await;
        }
    }

    async fn send_upstream(&self, parcel: Parcel) -> Result<Heard, Silence> {
        let (host, world) = (&self.host, &self.host.world);
        if world.strikes(Fault::VendorUnreachable) {
            return Err(Silence::NeverSent);
        }
        let ready_at = world.now();
        host.reach(Point::AboutToSend).await;
        if world.now() - ready_at > TICKET_LIFETIME.0 {
            world.log(Event::Note("a frozen owner sends late"));
        }
        let line = network::send(world, parcel.clone());
        host.reach(Point::Sent).await;
        let heard = line.take_within(&world.scheduler, SEND_WITHIN).await;
        if heard.is_none() && host.cluster.bug == Some(Bug::DoubleSend) {
            network::send(world, Parcel { key: Some(world.dice.uuid()), ..parcel });
        }
        heard.ok_or(Silence::Lost)
    }

    fn note_if_taken_over(&self, ticket: &Ticket) {
        let store = self.host.cluster.store.view();
        let stored = store.claims.get(&ticket.claim.id);
        if stored.is_some_and(|own| (own.state, own.sender) != (ticket.claim.state, ticket.call()))
        {
            self.host.world.log(Event::Note("an owner settles after a takeover"));
        }
    }

    /// For a claim whose commit reported a failure, and may have happened all the same.
    pub(super) async fn withdraw(&mut self, ticket: &Ticket) {
        self.clear(&ticket.claim.upstream_key);
        self.host.reach(Point::Admitted).await;
        self.settle(ticket, &Outcome::NeverSent).await;
    }

    async fn settle(&mut self, ticket: &Ticket, outcome: &Outcome) -> bool {
        self.record(|tx, now| machine::settle(tx, ticket, outcome, &Completion::default(), now))
            .await
    }
}

fn reply_to(sent: &Result<Heard, Silence>) -> Reply {
    match sent {
        Ok(heard) => reply(&answer(&heard.response), false),
        Err(Silence::NeverSent) => refusal(Code::VendorUnreachable),
        Err(Silence::Lost) => refusal(Code::OutcomeUnknown),
    }
}
