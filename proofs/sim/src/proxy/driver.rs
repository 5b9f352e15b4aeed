//! One call's way through admission, step for step as in the server's driver.

use std::rc::Rc;

use onceward_core::{
    Caller, ClaimId, Code, Effect, MemoryTx, Needs, Refusal, Time, Totals, TxResult,
    machine::{self, Progress, Step},
};

use super::{
    describe::{call_id, describe, reply},
    node::Host,
    store::{Commit, credential},
};
use crate::{
    fault::{Bug, Point},
    history::{Call, Clearance, Event, Reply},
    network,
    plan::{Millis, Reference, SECOND},
    scheduler::Mailbox,
};

const LONGEST_WAIT: Millis = 60 * SECOND;
const CALLER_WAITS_FOR_STORE: Millis = 5 * SECOND;
const RETRY_STORE_EVERY: Millis = 250;

pub(super) struct Driver {
    pub host: Host,
    pub asked: Rc<Call>,
    pub call: onceward_core::Call,
    progress: Progress,
    waited: Millis,
    /// Absent once the caller has been answered.
    caller: Option<Rc<Mailbox<Reply>>>,
    /// Only under [`Bug::CapRace`].
    stale_totals: Option<Totals>,
}

impl Driver {
    pub(super) fn new(host: Host, asked: Rc<Call>, caller: Rc<Mailbox<Reply>>) -> Self {
        let (arrived_at, bug, job) = (host.clock(), host.cluster.bug, asked.job);
        let is_declared = job.reference == Reference::Declared;
        let call = onceward_core::Call {
            id: call_id(&asked, arrived_at),
            node: host.node.id,
            arrived_at,
            caller: Caller::Holder(credential(asked.scoped_key)),
            declared_intent: is_declared.then(|| job.number.to_string()),
            run_id: None,
            description: describe(&asked, None, bug != Some(Bug::IgnoredReference)),
            described_for: Needs::default(),
        };
        let stale_totals =
            (bug == Some(Bug::CapRace)).then(|| host.cluster.store.view().totals.clone());
        let (progress, waited) = Default::default();
        Self { host, asked, call, progress, waited, caller: Some(caller), stale_totals }
    }

    pub(super) async fn run(mut self) {
        self.host.reach(Point::Arrived).await;
        while self.caller.is_some() {
            match self.host.write(|tx, now| self.admit(tx, now)) {
                Commit::Done(step) => self.take(step).await,
                Commit::Failed(step) => {
                    self.refuse(Code::StoreUnavailable);
                    if let Some(Step::Send(ticket)) = step {
                        self.withdraw(&ticket).await;
                    }
                }
            }
        }
    }

    fn admit(&self, tx: &mut MemoryTx, now: Time) -> TxResult<Step> {
        let Some(stale) = &self.stale_totals else {
            return machine::admit(tx, &self.call, &self.progress, now);
        };
        let mut totals = std::mem::replace(&mut tx.totals, stale.clone());
        let step = machine::admit(tx, &self.call, &self.progress, now);
        for (meter, total) in &tx.totals {
            let added = total.saturating_sub(stale.get(meter).copied().unwrap_or(0));
            *totals.entry(meter.clone()).or_default() += added;
        }
        tx.totals = totals;
        step
    }

    async fn take(&mut self, step: Step) {
        self.progress.took(&step);
        match step {
            Step::Refuse(refusal) if refusal.code == Code::PossibleDuplicate => {
                let cluster = self.host.cluster.clone();
                let first = cluster.store.view().audit.get(&self.call.id).and_then(|row| row.claim);
                let against = first.and_then(|id| cluster.maker(id)).map(|call| call.job);
                self.answer(Reply::Held { against });
            }
            Step::Refuse(refusal) => self.refuse(refusal.code),
            Step::Relay(answer) => _ = self.answer(reply(&answer, false)),
            Step::Replay { claim, answer, awaits_delivery } => {
                self.host.reach(Point::Admitted).await;
                self.deliver(reply(&answer, true), awaits_delivery.then_some(claim)).await;
            }
            Step::Pass(account) => self.pass(&account).await,
            Step::Send(ticket) => {
                let clearance = self.clear(&ticket.claim.upstream_key);
                self.host.reach(Point::Admitted).await;
                self.send(&ticket, clearance).await;
            }
            Step::Describe(needs) => self.call.described_for = needs,
            Step::Read(..) => self.read_target().await,
            Step::Refresh(_, claim) => self.give_up_unless(self.host.refresh(&claim).await),
            Step::Search(_, claim) => self.give_up_unless(self.host.search(&claim).await),
            Step::Wait(_) => self.wait().await,
        }
    }

    /// Call this at the moment of admission.
    pub(super) fn clear(&self, upstream_key: &str) -> Rc<Clearance> {
        let (by, upstream_key) = (self.asked.clone(), upstream_key.to_owned());
        let clearance = Rc::new(Clearance { by, upstream_key, clock: self.host.clock().0 });
        self.host.world.log(Event::Cleared(clearance.clone()));
        clearance
    }

    async fn read_target(&mut self) {
        let (world, named) = (&self.host.world, self.asked.target);
        let target = network::read(world, |vendor| vendor.records.get(named?).cloned()).await;
        let sees_orders = self.host.cluster.bug != Some(Bug::IgnoredReference);
        match &target {
            Some(target) => {
                self.call.description = describe(&self.asked, Some(target), sees_orders)
            }
            None => self.give_up(Code::VendorUnreachable),
        }
    }

    async fn wait(&mut self) {
        let pause = (2 * self.waited).max(100);
        self.host.world.log(Event::Note("a twin waits"));
        self.host.world.pause(pause).await;
        self.waited += pause;
        if self.waited > LONGEST_WAIT || self.caller.as_ref().is_some_and(|line| line.is_closed()) {
            self.give_up(Code::OutcomeUnknown);
        }
    }

    fn give_up(&mut self, code: Code) {
        self.call.description.effect = Effect::Refused(Refusal::new(code, "gave up"));
    }

    fn give_up_unless(&mut self, store_works: bool) {
        if !store_works {
            self.refuse(Code::StoreUnavailable);
        }
    }

    fn refuse(&mut self, code: Code) {
        self.answer(refusal(code));
    }

    /// Returns whether the caller was still there.
    pub(super) fn answer(&mut self, reply: Reply) -> bool {
        let Some(line) = self.caller.take().filter(|line| !line.is_closed()) else { return false };
        let world = &self.host.world;
        world.log(Event::Told(self.asked.clone(), reply, self.host.clock().0));
        line.put(&world.scheduler, reply);
        true
    }

    pub(super) async fn deliver(&mut self, reply: Reply, claim: Option<ClaimId>) {
        let delivered_at = self.answer(reply).then(|| self.host.clock());
        if let Some(claim) = claim {
            self.host.reach(Point::Answered).await;
            self.record(|tx, now| machine::deliver(tx, claim, delivered_at, now)).await;
        }
    }

    /// Runs `work` until it commits.
    pub(super) async fn record<T>(
        &mut self,
        work: impl Fn(&mut MemoryTx, Time) -> TxResult<T>,
    ) -> T {
        let patience = self.host.world.now() + CALLER_WAITS_FOR_STORE;
        loop {
            if let Commit::Done(result) = self.host.write(&work) {
                return result;
            }
            self.give_up_unless(self.host.world.now() < patience);
            let outage = self.host.world.dice.pick([RETRY_STORE_EVERY, 10 * SECOND]);
            self.host.world.scheduler.sleep(outage).await;
        }
    }
}

pub(super) fn refusal(code: Code) -> Reply {
    Reply::Refused { status: code.status(), code: code.as_str() }
}
