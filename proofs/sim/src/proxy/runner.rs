//! Carries out the production machine's commands on a simulated node.

use std::{rc::Rc, sync::Arc};

use onceward_core::{
    Caller, Code, MemoryTx, Needs, Span, Time, Totals, TxResult, Verdict,
    machine::{
        self, Command, Dispatch, Done, Input, Machine, Moment, SEND_WITHIN, Sent, Step, Work,
    },
};

use super::{
    describe::{answer, author, call_id, call_number, describe, outcome, reply},
    node::Host,
    store::{ACCOUNT, credential},
};
use crate::{
    fault::{Bug, Fault, Point},
    history::{Call, Clearance, Event, Reply},
    network::{self, Parcel},
    plan::{HOUR, Reference, SECOND},
    scheduler::Mailbox,
};

pub(super) struct Runner {
    host: Host,
    /// Background work has none.
    asked: Option<Rc<Call>>,
    /// Absent once the caller has been answered.
    line: Option<Rc<Mailbox<Reply>>>,
    clearance: Option<Rc<Clearance>>,
    held_against: Option<Rc<Call>>,
    /// Only under [`Bug::CapRace`].
    stale_totals: Option<Totals>,
}

pub(super) async fn serve(host: Host, asked: Rc<Call>, line: Rc<Mailbox<Reply>>) {
    let (arrived_at, bug, job) = (host.clock(), host.cluster.bug, asked.job);
    let call = onceward_core::Call {
        id: call_id(&asked, arrived_at),
        node: host.node.id,
        arrived_at,
        caller: Caller::Holder(credential(asked.scoped_key)),
        declared_intent: (job.reference == Reference::Declared).then(|| job.number.to_string()),
        run_id: None,
        description: describe(&asked, None, bug),
        described_for: Needs::default(),
    };
    let stale_totals =
        (bug == Some(Bug::CapRace)).then(|| host.cluster.store.view().totals.clone());
    host.reach(Point::Arrived).await;
    let (id, cluster) = (call.id, host.cluster.clone());
    let runner = Runner { asked: Some(asked), line: Some(line), stale_totals, ..Runner::new(host) };
    let flows = cluster.flows.borrow().clone();
    runner.run(Machine::for_call(call, flows)).await;
    // Any other history is judged as the cold rule's, which is stricter.
    if cluster.world.plan.lie.is_some() {
        cluster.store.teach(Arc::make_mut(&mut cluster.flows.borrow_mut()), id);
    }
}

/// It looks less and less often while no call arrives, so that quiet days cost little.
pub(super) async fn recover(host: Host) {
    let (world, mut pause) = (&host.world, SECOND);
    while !world.is_over() {
        let has_work = host.node.has_work.take_within(&world.scheduler, pause).await.is_some();
        pause = if has_work { SECOND } else { (3 * pause).min(12 * HOUR) };
        host.cluster.store.prune(host.clock().min(Time(world.now())));
        let is_due = |due_at: Option<Time>| due_at.is_some_and(|at| at <= host.clock());
        if host.cluster.store.view().claims.values().any(|claim| is_due(claim.due_at)) {
            let flows = host.cluster.flows.borrow().clone();
            Runner::new(host.clone()).run(Machine::for_recovery(ACCOUNT, flows)).await;
        }
    }
}

impl Runner {
    fn new(host: Host) -> Self {
        Self {
            host,
            asked: None,
            line: None,
            clearance: None,
            held_against: None,
            stale_totals: None,
        }
    }

    async fn run(mut self, mut machine: Machine) {
        let mut input = Input::Start;
        loop {
            if self.line.as_ref().is_some_and(|line| line.is_closed()) {
                machine.hang_up();
            }
            let at = Moment { now: self.host.clock(), uptime: Span(self.host.world.now()) };
            let Some(result) = self.carry_out(machine.handle(input, at)).await else { return };
            input = result;
        }
    }

    async fn carry_out(&mut self, command: Command) -> Option<Input> {
        let (host, world) = (&self.host, self.host.world.clone());
        Some(match command {
            Command::Describe(..) => {
                let asked = self.asked.as_ref()?;
                let read =
                    network::read(&world, |vendor| vendor.records.get(asked.target?).cloned());
                let target = if asked.target.is_some() { read.await.flatten() } else { None };
                Input::Described(Box::new(describe(asked, target.as_ref(), host.cluster.bug)))
            }
            Command::Commit(work) => Input::Committed(self.commit(&work).await),
            Command::Send(dispatch) => Input::Sent(self.send(dispatch).await?),
            Command::Refresh(_, claim, urgency) => {
                Input::Refreshed(host.refresh(&claim, urgency).await)
            }
            Command::Search(_, claims, urgency) => {
                Input::Searched(host.search(&claims, urgency).await)
            }
            Command::Wait(..) if world.strikes(Fault::TooManyWait) => Input::TooManyWait,
            Command::Wait(_, span) => {
                world.log(Event::Note("a twin waits"));
                world.pause(span.0 * world.dice.pick([2, 40])).await;
                Input::Woke
            }
            Command::Pause(span) => {
                world.scheduler.sleep(world.dice.pick([span.0, 10 * SECOND])).await;
                Input::Woke
            }
            Command::Answer { reply, .. } => {
                let is_taken = self.answer(reply)?;
                self.host.reach(Point::Answered).await;
                Input::Answered { is_taken }
            }
            Command::End => return None,
        })
    }

    async fn commit(&mut self, work: &Work) -> Result<Done, machine::Failure> {
        let is_admission = matches!(work, Work::Admit(..));
        self.host
            .queue(is_admission)
            .await
            .map_err(|error| machine::Failure { error, in_doubt: None })?;
        if let Work::Settle(ticket, ..) = work {
            let stored = self
                .host
                .cluster
                .store
                .view()
                .claims
                .get(&ticket.claim.id)
                .map(|own| (own.state, own.sender));
            if stored.is_some_and(|own| own != (ticket.claim.state, ticket.call())) {
                self.host.world.log(Event::Note("an owner settles after a takeover"));
            }
        }
        let result = self.host.write(|tx, now| self.run_work(work, tx, now));
        if let Ok(Done::Admitted(step, row))
        | Err(machine::Failure { in_doubt: Some(Done::Admitted(step, row)), .. }) = &result
        {
            self.held_against = row.as_ref().and_then(|row| self.host.cluster.maker(row.claim?));
            if let (Step::Send(ticket), Some(by)) = (step, self.asked.clone()) {
                let clearance = Rc::new(Clearance {
                    by,
                    claim: call_number(ticket.claim.id),
                    upstream_key: ticket.claim.upstream_key.clone(),
                    clock: self.host.clock().0,
                });
                self.host.world.log(Event::Cleared(clearance.clone()));
                self.clearance = Some(clearance);
            }
        }
        self.host.reach(if is_admission { Point::Admitted } else { Point::Recorded }).await;
        result
    }

    fn run_work(&self, work: &Work, tx: &mut MemoryTx, now: Time) -> TxResult<Done> {
        let Some(stale) = self.stale_totals.as_ref().filter(|_| matches!(work, Work::Admit(..)))
        else {
            return work.run(tx, now);
        };
        let mut totals = std::mem::replace(&mut tx.totals, stale.clone());
        let done = work.run(tx, now);
        for (meter, total) in &tx.totals {
            let added = total.saturating_sub(stale.get(meter).copied().unwrap_or(0));
            *totals.entry(meter.clone()).or_default() += added;
        }
        tx.totals = totals;
        done
    }

    async fn send(&mut self, Dispatch { request, ticket, .. }: Dispatch) -> Option<Sent> {
        let (host, world) = (&self.host, &self.host.world);
        let request = host.cluster.calls.borrow().get(author(&request)?)?.clone();
        let key = match &ticket {
            Some(_) if host.cluster.bug == Some(Bug::OwnKey) => {
                self.clearance.as_ref().map(|own| format!("made {}", own.claim))
            }
            Some(ticket) => Some(ticket.claim.upstream_key.clone()),
            None => request.idempotency_key.clone(),
        };
        let parcel = Parcel { request, key, clearance: self.clearance.take() };
        if ticket.as_ref().is_some_and(|ticket| ticket.is_resend()) {
            world.log(Event::Note("a repeat resends"));
        }
        if world.strikes(Fault::VendorUnreachable) {
            return Some(Sent::Never);
        }
        let ready_at = world.now();
        host.reach(Point::AboutToSend).await;
        if world.now() - ready_at > machine::TICKET_LIFETIME.0 {
            world.log(Event::Note("a frozen owner sends late"));
        }
        let line = network::send(world, parcel.clone());
        host.reach(Point::Sent).await;
        let heard = line.take_within(&world.scheduler, SEND_WITHIN.0).await;
        if heard.is_none() && host.cluster.bug == Some(Bug::DoubleSend) {
            network::send(world, Parcel { key: Some(world.dice.uuid()), ..parcel });
        }
        host.reach(Point::Heard).await;
        Some(heard.map_or(Sent::Lost("no answer came".into()), |heard| Sent::Answered {
            answer: answer(&heard.response),
            outcome: ticket.map(|ticket| Box::new(outcome(&heard, ticket.is_resend()))),
            request_id: None,
        }))
    }

    /// Returns whether the caller was still there.
    fn answer(&mut self, said: machine::Reply) -> Option<bool> {
        let Some(line) = self.line.take().filter(|line| !line.is_closed()) else {
            return Some(false);
        };
        let told = match said {
            machine::Reply::Vendors(answer, verdict) => {
                reply(&answer, verdict == Verdict::Replayed)
            }
            machine::Reply::Own(refusal) if refusal.code == Code::PossibleDuplicate => {
                Reply::Held { against: self.held_against.as_ref().map(|call| call.job) }
            }
            machine::Reply::Own(refusal) => {
                Reply::Refused { status: refusal.code.status(), code: refusal.code.as_str() }
            }
        };
        let world = &self.host.world;
        world.log(Event::Told(self.asked.clone()?, told, self.host.clock().0));
        line.put(&world.scheduler, told);
        Some(true)
    }
}
