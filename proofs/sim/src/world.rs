//! What all the simulated parts share.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use crate::{
    app,
    dice::Dice,
    fault::{Bug, Fault},
    history::{Event, History},
    plan::{DAY, Millis, Plan},
    proxy::Cluster,
    scheduler::Scheduler,
    vendor::Vendor,
};

/// Background work backs off to a day, and a payment may need a search and then a refresh.
const TIME_TO_RECOVER: Millis = 4 * DAY;

pub(crate) struct World {
    pub plan: Rc<Plan>,
    pub dice: Dice,
    pub scheduler: Scheduler,
    pub vendor: RefCell<Vendor>,
    events: RefCell<Vec<(Millis, Event)>>,
    /// Faults stop once every run of every job has ended.
    runs_left: Cell<usize>,
    last_run_ended: Cell<Millis>,
}

/// The same seed always gives the same history.
pub fn simulate(seed: u64, bug: Option<Bug>) -> History {
    let dice = Dice::new(seed);
    let plan = Rc::new(Plan::draw(&dice));
    let (vendor, events, runs_left, last_run_ended) = Default::default();
    let scheduler = Scheduler::new(plan.start);
    let world = Rc::new(World { plan, dice, scheduler, vendor, events, runs_left, last_run_ended });
    let cluster = Cluster::start(&world, bug);
    app::start(&cluster);
    if !world.scheduler.run() {
        world.log(Event::Broke("the run never came to rest".into()));
    }
    History { plan: world.plan.clone(), events: world.events.take(), books: cluster.books() }
}

impl World {
    pub(crate) fn now(&self) -> Millis {
        self.scheduler.now()
    }

    pub(crate) fn log(&self, event: Event) {
        self.events.borrow_mut().push((self.now(), event));
    }

    /// Whether this fault happens now.
    pub(crate) fn strikes(&self, fault: Fault) -> bool {
        let rate = self.plan.fault_rates.get(&fault).filter(|_| self.runs_left.get() > 0);
        let strikes = rate.is_some_and(|rate| self.dice.within(0..1_000) < *rate);
        if strikes {
            self.log(Event::Fault(fault));
        }
        strikes
    }

    /// Sleeps for a random part of `most`.
    pub(crate) async fn pause(&self, most: Millis) {
        self.scheduler.sleep(self.dice.within(0..most)).await;
    }

    pub(crate) fn spawn_run(self: &Rc<Self>, run: impl Future<Output = ()> + 'static) {
        let world = self.clone();
        self.runs_left.update(|left| left + 1);
        self.scheduler.spawn(None, async move {
            run.await;
            world.runs_left.update(|left| left - 1);
            world.last_run_ended.set(world.now());
        });
    }

    pub(crate) fn has_runs(&self) -> bool {
        self.runs_left.get() > 0
    }

    pub(crate) fn is_over(&self) -> bool {
        self.runs_left.get() == 0 && self.now() > self.last_run_ended.get() + TIME_TO_RECOVER
    }
}
