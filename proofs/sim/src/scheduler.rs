//! Runs tasks on one thread, in simulated time and in an order that depends on nothing else.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    future::poll_fn,
    pin::Pin,
    rc::Rc,
    task::{Context, Poll, Waker},
};

use crate::plan::Millis;

/// Far more than any history needs.
const MOST_TURNS: u64 = 200_000;

/// When a task is to run, and its turn among those of the same moment.
type Alarm = (Millis, u64);

/// Tasks that crash and freeze together.
#[derive(Default)]
pub(crate) struct Process {
    pub is_dead: Cell<bool>,
    pub frozen_until: Cell<Millis>,
}

struct Task {
    future: Pin<Box<dyn Future<Output = ()>>>,
    process: Option<Rc<Process>>,
}

pub(crate) struct Scheduler {
    now: Cell<Millis>,
    turns: Cell<u64>,
    sleeping: RefCell<BTreeMap<Alarm, Task>>,
    /// Set by the running task as it goes to sleep.
    wanted: Cell<Alarm>,
}

/// Carries one value to one task.
pub(crate) struct Mailbox<T> {
    value: Cell<Option<T>>,
    waiter: Cell<Option<Alarm>>,
    is_closed: Cell<bool>,
}

impl Scheduler {
    pub(crate) fn new(now: Millis) -> Self {
        let (turns, sleeping, wanted) = Default::default();
        Self { now: Cell::new(now), turns, sleeping, wanted }
    }

    pub(crate) fn now(&self) -> Millis {
        self.now.get()
    }

    fn alarm(&self, at: Millis) -> Alarm {
        (at, self.turns.replace(self.turns.get() + 1))
    }

    pub(crate) fn spawn(
        &self,
        process: Option<Rc<Process>>,
        future: impl Future<Output = ()> + 'static,
    ) {
        self.put(self.alarm(self.now()), Task { future: Box::pin(future), process });
    }

    fn put(&self, alarm: Alarm, task: Task) {
        self.sleeping.borrow_mut().insert(alarm, task);
    }

    pub(crate) async fn sleep(&self, length: Millis) {
        self.sleep_until(self.alarm(self.now() + length)).await;
    }

    async fn sleep_until(&self, alarm: Alarm) {
        self.wanted.set(alarm);
        let has_slept = Cell::new(false);
        poll_fn(|_| if has_slept.replace(true) { Poll::Ready(()) } else { Poll::Pending }).await;
    }

    /// Returns whether every task ended.
    pub(crate) fn run(&self) -> bool {
        while self.turns.get() < MOST_TURNS {
            let Some(((at, _), mut task)) = self.sleeping.borrow_mut().pop_first() else {
                return true;
            };
            self.now.set(at);
            match task.process.as_deref() {
                Some(process) if process.is_dead.get() => {}
                Some(process) if process.frozen_until.get() > at => {
                    self.put(self.alarm(process.frozen_until.get()), task);
                }
                _ => {
                    let mut context = Context::from_waker(Waker::noop());
                    if task.future.as_mut().poll(&mut context).is_pending() {
                        self.put(self.wanted.get(), task);
                    }
                }
            }
        }
        self.sleeping.take();
        false
    }
}

impl<T> Mailbox<T> {
    pub(crate) fn new() -> Rc<Self> {
        let (value, waiter, is_closed) = Default::default();
        Rc::new(Self { value, waiter, is_closed })
    }

    /// Its task has stopped waiting.
    pub(crate) fn is_closed(&self) -> bool {
        self.is_closed.get()
    }

    pub(crate) fn put(&self, scheduler: &Scheduler, value: T) {
        self.value.set(Some(value));
        let woken = self.waiter.take().and_then(|at| scheduler.sleeping.borrow_mut().remove(&at));
        if let Some(task) = woken {
            scheduler.put(scheduler.alarm(scheduler.now()), task);
        }
    }

    pub(crate) async fn take_within(&self, scheduler: &Scheduler, patience: Millis) -> Option<T> {
        if let Some(value) = self.value.take() {
            return Some(value);
        }
        let alarm = scheduler.alarm(scheduler.now() + patience);
        self.waiter.set(Some(alarm));
        scheduler.sleep_until(alarm).await;
        self.is_closed.set(true);
        self.value.take()
    }
}
