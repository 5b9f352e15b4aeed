//! One server process: its clock, and the ways in which it stops.

use std::{cell::Cell, ops::Range, rc::Rc};

use onceward_core::{MemoryTx, NodeId, StoreError, Time, TxResult, machine::Failure};

use super::Cluster;
use crate::{
    fault::{Fault, Point},
    history::Event,
    plan::{DAY, MINUTE, MOST_SKEW, Millis, SECOND},
    scheduler::{Mailbox, Process},
    world::World,
};

const LEAP: Millis = 401 * DAY;

pub(super) struct Node {
    pub id: NodeId,
    pub process: Rc<Process>,
    pub has_work: Rc<Mailbox<()>>,
    skew: Cell<Millis>,
    has_leapt: Cell<bool>,
    /// While the store takes it for dead.
    missing: Cell<(Millis, Millis)>,
}

/// What a task on a node works with.
#[derive(Clone)]
pub(super) struct Host {
    pub cluster: Rc<Cluster>,
    pub world: Rc<World>,
    pub node: Rc<Node>,
}

impl Node {
    pub(super) fn new(id: NodeId, skew: Millis) -> Self {
        let (process, missing, has_leapt) = Default::default();
        Self { id, process, has_work: Mailbox::new(), skew: Cell::new(skew), has_leapt, missing }
    }

    fn missing(&self) -> Range<Millis> {
        let (from, until) = self.missing.get();
        from..until
    }
}

impl Cluster {
    pub(super) fn on(self: &Rc<Self>, node: &Rc<Node>) -> Host {
        Host { cluster: self.clone(), world: self.world.clone(), node: node.clone() }
    }
}

impl Host {
    pub(super) fn clock(&self) -> Time {
        Time(
            self.world.now()
                + self.node.skew.get()
                + if self.node.has_leapt.get() { LEAP } else { 0 },
        )
    }

    /// Other tasks get a turn here, and the node may not come back.
    pub(super) async fn reach(&self, point: Point) {
        let Self { world, node, .. } = self;
        let (dice, now) = (&world.dice, world.now());
        for (fault, sign) in [(Fault::ClockAhead, 1), (Fault::ClockBack, -1)] {
            if world.strikes(fault) {
                let jump = sign * dice.within(0..dice.pick([10 * SECOND, 5 * MINUTE, MOST_SKEW]));
                node.skew.update(|skew| (skew + jump).clamp(-MOST_SKEW, MOST_SKEW));
            }
        }
        if !node.has_leapt.get() {
            node.has_leapt.set(world.strikes(Fault::ClockLeaps));
        } else if !dice.percent(85) {
            node.has_leapt.set(false);
            world.log(Event::LEAPS_BACK);
        }
        if world.strikes(Fault::Crash(point)) {
            node.process.is_dead.set(true);
            node.missing.set((now + dice.within(0..3 * SECOND), Millis::MAX));
            self.cluster.add_node(node.skew.get());
        } else if world.strikes(Fault::Freeze(point)) {
            let until = now + dice.within(0..dice.pick([10 * SECOND, 3 * MINUTE, 30 * MINUTE]));
            node.process.frozen_until.set(until);
            // The store may never notice, and then only the age of a claim shows it.
            node.missing.set((dice.pick([now + 3 * SECOND, until]), until));
        }
        world.pause(5).await;
    }

    /// A transaction's time in the store's queue, which turns only new calls away.
    pub(super) async fn queue(&self, is_admission: bool) -> TxResult<()> {
        if is_admission && self.world.strikes(Fault::QueueFull) {
            return Err(StoreError::Overloaded);
        } else if self.world.strikes(Fault::QueueLong) {
            self.world.pause(15 * SECOND).await;
        }
        Ok(())
    }

    pub(super) fn write<T>(
        &self,
        work: impl FnOnce(&mut MemoryTx, Time) -> TxResult<T>,
    ) -> Result<T, Failure<T>> {
        self.cluster.store.write(|tx| {
            let nodes = self.cluster.nodes.borrow();
            let missing = nodes.iter().filter(|node| node.missing().contains(&self.world.now()));
            tx.dead_nodes = missing.map(|node| node.id).collect();
            work(tx, self.clock())
        })
    }
}
