//! Nodes that run the production machine, over one shared store.

mod books;
mod describe;
mod node;
mod operator;
mod past;
mod reads;
mod runner;
mod store;

use std::{cell::RefCell, rc::Rc, sync::Arc};

use onceward_core::{ClaimId, NodeId, rule::flow::Flows};

use self::{node::Node, store::Store};
use crate::{
    fault::Bug,
    history::{Call, Event, Reply},
    scheduler::Mailbox,
    world::World,
};

pub(crate) struct Cluster {
    pub world: Rc<World>,
    bug: Option<Bug>,
    store: Store,
    flows: RefCell<Arc<Flows>>,
    /// Dead ones too.
    nodes: RefCell<Vec<Rc<Node>>>,
    calls: RefCell<Vec<Rc<Call>>>,
}

impl Cluster {
    pub(crate) fn start(world: &Rc<World>, bug: Option<Bug>) -> Rc<Self> {
        let (nodes, calls) = Default::default();
        let store = Store::new(world.clone(), bug);
        let flows =
            world.plan.lie.map(|lie| past::flows_after(lie, bug)).unwrap_or_default().into();
        let cluster = Rc::new(Self { world: world.clone(), bug, store, flows, nodes, calls });
        (0..world.plan.nodes).for_each(|_| cluster.add_node(0));
        if world.plan.has_operator {
            world.scheduler.spawn(None, operator::work(cluster.clone()));
        }
        cluster
    }

    fn add_node(self: &Rc<Self>, skew: i64) {
        let node = Rc::new(Node::new(NodeId(self.nodes.borrow().len() as u128), skew));
        self.nodes.borrow_mut().push(node.clone());
        if self.bug != Some(Bug::IdleWorker) {
            self.world.scheduler.spawn(Some(node.process.clone()), runner::recover(self.on(&node)));
        }
    }

    /// Gives a new call the next number.
    pub(crate) fn number(&self, make: impl FnOnce(usize) -> Call) -> Rc<Call> {
        let call = Rc::new(make(self.calls.borrow().len()));
        self.calls.borrow_mut().push(call.clone());
        call
    }

    /// Hands a call to any node that is running, frozen or not.
    pub(crate) fn accept(self: &Rc<Self>, call: Rc<Call>) -> Rc<Mailbox<Reply>> {
        let (world, line, nodes) = (&self.world, Mailbox::new(), self.nodes.borrow());
        world.log(Event::Called(call.clone()));
        let mut running = nodes.iter().filter(|node| !node.process.is_dead.get());
        if let Some(node) = running.nth(world.dice.below(world.plan.nodes)) {
            node.has_work.put(&world.scheduler, ());
            world.scheduler.spawn(
                Some(node.process.clone()),
                runner::serve(self.on(node), call, line.clone()),
            );
        }
        line
    }

    /// The call that made a payment's claim.
    fn maker(&self, claim: ClaimId) -> Option<Rc<Call>> {
        self.calls.borrow().get(describe::call_number(claim)).cloned()
    }
}
