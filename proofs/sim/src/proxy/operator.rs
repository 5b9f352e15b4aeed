//! An operator who acts on review items at random, and so is often wrong.

use std::{rc::Rc, slice};

use onceward_core::{
    Concern, ReviewKind,
    machine::{self, Failure, Resolution, Urgency},
};

use super::{Cluster, node::Host};
use crate::{
    history::{Decision, Event},
    plan::{HOUR, MINUTE, SECOND},
};

pub(super) async fn work(cluster: Rc<Cluster>) {
    let (world, dice) = (&cluster.world, &cluster.world.dice);
    while world.has_runs() {
        world.pause(dice.pick([10 * SECOND, 10 * MINUTE, 8 * HOUR])).await;
        let open: Vec<Concern> = cluster
            .store
            .view()
            .reviews
            .values()
            .filter(|item| item.resolution.is_none())
            .map(|item| item.latest.clone())
            .collect();
        let node = cluster.nodes.borrow().last().cloned();
        if let Some((concern, node)) = open.get(dice.below(open.len() + 1)).zip(node) {
            act(&cluster.on(&node), concern).await;
        }
    }
}

async fn act(host: &Host, concern: &Concern) -> Option<()> {
    let claim = host.cluster.store.view().claims.get(&concern.claim?)?.clone();
    let (decision, resolution) = match concern.kind {
        ReviewKind::Unknown => (Decision::WriteOff, None),
        ReviewKind::Unseen => (Decision::MarkSeen, Some(Resolution::MarkSeen)),
        ReviewKind::Held if host.world.dice.percent(50) => {
            (Decision::Release, Some(Resolution::Release))
        }
        ReviewKind::Held => (Decision::Confirm, Some(Resolution::Confirm)),
        _ => return None,
    };
    let result = match resolution {
        Some(how) => {
            host.write(|tx, now| machine::resolve(tx, concern.item, concern.kind, how, now))
        }
        None => {
            let found = host.search(slice::from_ref(&claim), Urgency::Required).await.pop()?;
            host.write(|tx, now| machine::write_off(tx, &claim, &found, now))
        }
    };
    if let Ok(Ok(())) | Err(Failure { in_doubt: Some(Ok(())), .. }) = result {
        host.world.log(Event::Decided(host.cluster.maker(claim.id)?, decision));
    }
    Some(())
}
