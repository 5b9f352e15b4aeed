//! Background work. It reads from vendors and never writes to them.

use std::{collections::HashMap, sync::Arc, time::Duration};

use onceward_core::{AccountId, Span, TxResult, machine::Machine};
use onceward_host::now;
use onceward_store::Lock;
use tokio::{
    task::JoinHandle,
    time::{Instant, sleep},
};

use crate::{alerts, following, indexing, learning, node::Node, pruning, runner::Runner};

const ATTEND_EVERY: Duration = Duration::from_millis(500);

pub(crate) fn start(node: &Arc<Node>, retention: Span) {
    spawn(node, attend_to_all(node.clone()));
    spawn(node, alerts::run(node.clone()));
    spawn(node, following::run(node.clone()));
    spawn(node, indexing::run(node.clone()));
    spawn(node, learning::run(node.clone()));
    spawn(node, pruning::run(node.clone(), retention));
}

/// Whatever is cut short at shutdown is due again soon.
pub(crate) fn spawn(
    node: &Node,
    work: impl Future<Output = ()> + Send + 'static,
) -> JoinHandle<Option<()>> {
    node.tasks.spawn(node.draining.clone().run_until_cancelled_owned(work))
}

/// Gives each account that is `due` a task of its own, so that a slow vendor holds up no other.
pub(crate) async fn for_each_account<D, W>(
    node: &Node,
    every: Duration,
    due: impl Fn() -> D,
    work: impl Fn(AccountId) -> W,
) where
    D: Future<Output = Option<Vec<AccountId>>>,
    W: Future<Output = ()> + Send + 'static,
{
    let mut busy: HashMap<AccountId, JoinHandle<Option<()>>> = HashMap::new();
    loop {
        sleep(every).await;
        busy.retain(|_, task| !task.is_finished());
        // While the store is away, calls and the health check say so.
        for account in due().await.unwrap_or_default() {
            busy.entry(account).or_insert_with(|| spawn(node, work(account)));
        }
    }
}

/// Takes one `step` after another, each of which says whether more is waiting. With a backlog, as
/// after an upgrade, it rests for as long as it works.
pub(crate) async fn behind_the_calls<S>(idle_for: Duration, step: impl Fn() -> S)
where
    S: Future<Output = TxResult<bool>>,
{
    loop {
        let began = Instant::now();
        let is_behind = step().await.unwrap_or(false);
        sleep(if is_behind { began.elapsed() } else { idle_for }).await;
    }
}

async fn attend_to_all(node: Arc<Node>) {
    let due = || async { node.store.write(Lock::Nothing, |tx| tx.accounts_due(now())).await.ok() };
    let round = |account| {
        let runner =
            Runner { node: node.clone(), lock: Lock::Account(account), conversation: None };
        Box::new(runner).run(Machine::for_recovery(account, node.flows_of(Some(account))))
    };
    for_each_account(&node, ATTEND_EVERY, due, round).await;
}
