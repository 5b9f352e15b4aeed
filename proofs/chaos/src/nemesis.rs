//! What befalls a fleet, spread evenly over its orders.

use std::iter::repeat_n;

use anyhow::Result;
use rand::{Rng, seq::SliceRandom};

use crate::{
    fleet::{Fleet, Store},
    load::Pace,
};

const KILLS_FOR_EACH_OTHER_STRIKE: usize = 20;

/// A number chooses the node.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Strike {
    Kill(usize),
    Freeze(usize),
    CrashDatabase,
}

pub(crate) fn plan(store: Store, kills: usize, random: &mut impl Rng) -> Vec<Strike> {
    let others = kills.div_ceil(KILLS_FOR_EACH_OTHER_STRIKE);
    let mut plan: Vec<_> = (0..kills).map(|_| Strike::Kill(random.random_range(0..3))).collect();
    plan.extend((0..others).map(|_| Strike::Freeze(random.random_range(0..3))));
    if store == Store::Postgres {
        plan.extend(repeat_n(Strike::CrashDatabase, others));
    }
    plan.shuffle(random);
    plan
}

/// Each strike has its share of the orders and comes in their midst, so none meets an idle fleet.
pub(crate) async fn carry_out(
    plan: &[Strike],
    fleet: &mut Fleet,
    pace: &Pace,
    orders: usize,
) -> Result<()> {
    let share = orders / plan.len().max(1);
    for (done, strike) in plan.iter().enumerate() {
        pace.allowed.send_replace((done + 1) * share);
        let tried = done * share + share / 3;
        pace.tried.subscribe().wait_for(|so_far| *so_far >= tried).await?;
        eprintln!("{}: {strike:?} after {tried} of {orders} orders", fleet.store);
        match *strike {
            Strike::Kill(node) => fleet.kill_and_replace(node).await?,
            Strike::Freeze(node) => fleet.freeze_and_wake(node).await?,
            Strike::CrashDatabase => fleet.crash_and_restart_database().await?,
        }
    }
    pace.allowed.send_replace(orders);
    Ok(())
}
