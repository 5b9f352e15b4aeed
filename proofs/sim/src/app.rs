//! Applications that retry, run twice at once, and run again long after.

use std::rc::Rc;

use crate::{
    fault::Fault,
    history::{Call, Object, Reply},
    network::{self, Parcel},
    plan::{Action, DAY, HOUR, Job, Keys, MINUTE, Millis, SECOND},
    proxy::Cluster,
};

const PATIENCE: Millis = 90 * SECOND;
const MOST_ATTEMPTS: usize = 4;
/// Each is stretched or shrunk a little, to fall on both sides of the rule's windows.
const RERUN_AFTER: [Millis; 10] = [
    SECOND,
    5 * SECOND,
    30 * SECOND,
    2 * MINUTE,
    10 * MINUTE,
    HOUR,
    20 * HOUR,
    DAY,
    3 * DAY,
    6 * DAY,
];

/// One execution of a job.
struct Run {
    cluster: Rc<Cluster>,
    job: Job,
    scoped_key: usize,
}

pub(crate) fn start(cluster: &Rc<Cluster>) {
    let (world, dice) = (&cluster.world, &cluster.world.dice);
    let spread = dice.pick([20, SECOND, 2 * MINUTE, 3 * HOUR, 30 * HOUR]);
    let any_key = || dice.below(world.plan.parents.len());
    for job in &world.plan.jobs {
        let (start, own_key) = (dice.within(0..spread), any_key());
        let twin = dice.percent(25).then(|| dice.within(0..50));
        let rerun = |_| dice.pick(RERUN_AFTER) * dice.within(90..110) / 100;
        let reruns = (0..dice.pick([0, 0, 1, 1, 2])).map(rerun);
        for delay in [0].into_iter().chain(twin).chain(reruns) {
            let scoped_key = if dice.percent(20) { any_key() } else { own_key };
            world.spawn_run(
                Run { cluster: cluster.clone(), job: *job, scoped_key }.after(start + delay),
            );
        }
    }
}

impl Run {
    async fn after(self, delay: Millis) {
        let world = &self.cluster.world;
        world.scheduler.sleep(delay).await;
        if let [action] = self.job.actions
            && self.job.has_stable_keys()
            && world.plan.vendor_idempotency
            && world.strikes(Fault::ProxyBypassed)
        {
            let request = self.call(*action, None);
            network::send(
                world,
                Parcel { key: request.idempotency_key.clone(), request, clearance: None },
            );
            return;
        }
        let mut target = None;
        for action in self.job.actions {
            if *action == Action::CancelOutside {
                let request = self.call(*action, target);
                _ = network::perform(world, &Parcel { request, key: None, clearance: None });
                return;
            }
            let Some(object) = self.persist(*action, target).await else { return };
            target = Some(object);
            world.pause(world.dice.pick([50, 50, MINUTE, 2 * HOUR])).await;
        }
    }

    /// Retries whatever is not the proxy's definite no.
    async fn persist(&self, action: Action, target: Option<Object>) -> Option<Object> {
        let world = &self.cluster.world;
        for _ in 0..MOST_ATTEMPTS {
            let hangs_up = world.strikes(Fault::CallerHangsUp);
            let patience = if hangs_up { world.dice.within(0..200) } else { PATIENCE };
            let line = self.cluster.accept(self.call(action, target));
            let reply = line.take_within(&world.scheduler, patience).await;
            match reply.filter(|_| !world.strikes(Fault::ReplyLost)) {
                Some(Reply::Success { object, .. }) => return Some(object),
                Some(Reply::Refused { status: 429, .. }) => {}
                Some(
                    Reply::Challenge | Reply::Held { .. } | Reply::Refused { status: ..500, .. },
                ) => return None,
                Some(Reply::VendorError(400)) => return None,
                Some(Reply::VendorError(_) | Reply::Refused { .. }) | None => {}
            }
            world.pause(world.dice.pick([100, 5 * SECOND, 5 * MINUTE, 2 * HOUR])).await;
        }
        None
    }

    fn call(&self, action: Action, target: Option<Object>) -> Rc<Call> {
        let (world, job, scoped_key) = (&self.cluster.world, self.job, self.scoped_key);
        let idempotency_key = match job.keys {
            Keys::None => None,
            Keys::Fresh => Some(world.dice.uuid()),
            Keys::Stable => Some(format!("ride:{}:{action:?}", job.number)),
            Keys::StableUuid => {
                Some(format!("{:08x}-{:04x}-4abc-8def-0123456789ab", job.number, action as u8))
            }
        };
        let made_at = world.now();
        self.cluster.number(|number| Call {
            number,
            job,
            action,
            target,
            scoped_key,
            idempotency_key,
            made_at,
        })
    }
}
