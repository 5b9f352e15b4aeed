//! Background work. It reads from vendors and never writes to them.

use std::{collections::HashMap, sync::Arc, time::Duration};

use onceward_core::{AccountId, Span, machine::Machine};
use onceward_host::now;
use onceward_store::Lock;
use tokio::{task::JoinHandle, time::sleep};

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

/// Each account has a task of its own, so that a slow vendor holds up no other.
async fn attend_to_all(node: Arc<Node>) {
    let mut busy: HashMap<AccountId, JoinHandle<Option<()>>> = HashMap::new();
    loop {
        sleep(ATTEND_EVERY).await;
        busy.retain(|_, task| !task.is_finished());
        // While the store is away, calls and the health check say so.
        let due = node.store.write(Lock::Nothing, |tx| tx.accounts_due(now())).await;
        for account in due.unwrap_or_default() {
            let runner =
                Runner { node: node.clone(), lock: Lock::Account(account), conversation: None };
            let round =
                Box::new(runner).run(Machine::for_recovery(account, node.flows_of(Some(account))));
            busy.entry(account).or_insert_with(|| spawn(&node, round));
        }
    }
}
