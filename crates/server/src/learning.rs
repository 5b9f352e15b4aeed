//! Has the flows learn from the log, and keeps this node's copy of them, which calls are judged by.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use onceward_core::{AccountId, TxResult, rule::flow::Flows};
use onceward_host::now;
use onceward_store::Lock;
use tokio::time::sleep;

use crate::node::{Node, lock};

/// A round takes 250 calls, so learning takes no more than a sliver of a busy node.
const LEARN_EVERY: Duration = Duration::from_millis(500);

/// By account, each with its version.
#[derive(Default)]
pub(crate) struct KnownFlows(Mutex<HashMap<AccountId, (i64, Arc<Flows>)>>);

impl Node {
    pub(crate) fn flows_of(&self, account: Option<AccountId>) -> Arc<Flows> {
        let known = account.and_then(|account| Some(lock(&self.flows.0).get(&account)?.1.clone()));
        known.unwrap_or_default()
    }

    pub(crate) async fn reload_flows(&self) -> TxResult<()> {
        let mut versions = self.store.read(|tx| tx.flow_versions()).await?;
        versions.retain(|(account, new)| {
            lock(&self.flows.0).get(account).is_none_or(|(old, _)| old != new)
        });
        for (account, version) in versions {
            let flows = Arc::new(self.store.read(move |tx| tx.flows(account)).await?);
            lock(&self.flows.0).insert(account, (version, flows));
        }
        Ok(())
    }
}

/// While the store is away, calls and the health check say so.
pub(crate) async fn run(node: Arc<Node>) {
    loop {
        sleep(LEARN_EVERY).await;
        if let Ok(Some(lessons)) = node.store.read(|tx| tx.plan_lessons(now())).await {
            _ = node.store.write(Lock::Nothing, move |tx| tx.apply_lessons(&lessons)).await;
        }
        _ = node.reload_flows().await;
    }
}
