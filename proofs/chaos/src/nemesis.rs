//! What befalls a fleet, spread evenly over its orders.

use std::{iter::repeat_n, time::Duration};

use anyhow::{Context, Result};
use rand::{Rng, seq::SliceRandom};
use tokio::time::{Instant, sleep, timeout};

use crate::{database::Loss, fleet::Fleet, load::Pace, store::Store};

const KILLS_FOR_EACH_OTHER_STRIKE: usize = 20;
const RECOVERS_WITHIN: Duration = Duration::from_secs(75);

/// A number chooses the node.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Strike {
    Kill(usize),
    Freeze(usize),
    CrashDatabase,
    FailOver(Loss),
}

pub(crate) fn plan(store: Store, kills: usize, random: &mut impl Rng) -> Vec<Strike> {
    let others = kills.div_ceil(KILLS_FOR_EACH_OTHER_STRIKE);
    let mut plan: Vec<_> = (0..kills).map(|_| Strike::Kill(random.random_range(0..3))).collect();
    plan.extend((0..others).map(|_| Strike::Freeze(random.random_range(0..3))));
    if store == Store::Postgres {
        let of_database =
            [Strike::CrashDatabase, Strike::FailOver(Loss::Killed), Strike::FailOver(Loss::Killed)];
        plan.extend(repeat_n(of_database, others).flatten());
    }
    plan.shuffle(random);
    // The servers swap at each failover, so every other one loses the server that nodes try first.
    // That is the one to freeze, since nodes have to give up on it to reach the other.
    let failovers = plan.iter_mut().filter(|strike| matches!(strike, Strike::FailOver(_)));
    failovers.step_by(2).for_each(|strike| *strike = Strike::FailOver(Loss::Frozen));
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
        let (tried, end) = (done * share + share / 3, (done + 1) * share);
        // Some orders are kept back from a failover, to show afterwards that new ones are taken.
        let kept_back = if matches!(strike, Strike::FailOver(_)) { share.div_ceil(4) } else { 0 };
        pace.allowed.send_replace(end - kept_back);
        pace.tried.subscribe().wait_for(|so_far| *so_far >= tried).await?;
        eprintln!("{}: {strike:?} after {tried} of {orders} orders", fleet.store);
        match *strike {
            Strike::Kill(node) => fleet.kill_and_replace(node).await?,
            Strike::Freeze(node) => fleet.freeze_and_wake(node).await?,
            Strike::CrashDatabase => fleet.database()?.crash_and_restart().await?,
            Strike::FailOver(loss) => {
                fleet.database()?.fail_over(loss).await?;
                pace.allowed.send_replace(end);
                let recovery = timeout(RECOVERS_WITHIN, recover(fleet, pace, end - kept_back));
                recovery.await.context("the nodes did not move to the promoted standby")??;
                fleet.database()?.restore_standby().await?;
            }
        }
    }
    pace.allowed.send_replace(orders);
    Ok(())
}

/// Returns once every node is ready and an order from `first_new` on has been decided, all while
/// the old primary is still lost.
async fn recover(fleet: &Fleet, pace: &Pace, first_new: usize) -> Result<()> {
    let promoted_at = Instant::now();
    while !fleet.is_ready().await {
        sleep(Duration::from_millis(100)).await;
    }
    pace.latest_decided.subscribe().wait_for(|latest| *latest >= first_new).await?;
    eprintln!("{}: serving again {:.1?} after the promotion", fleet.store, promoted_at.elapsed());
    Ok(())
}
