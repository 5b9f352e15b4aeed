//! Deletes what has outlived its use, by a time that a vendor's clock confirms.
//!
//! On PostgreSQL the database's clock has to agree as well, or the store refuses the transaction.

use std::{sync::Arc, time::Duration};

use onceward_core::{Span, Time, TxResult};
use onceward_store::{Lock, Pruned, Session};
use tokio::time::sleep;

use crate::node::Node;

const PRUNE_EVERY: Span = Span::minutes(1);
const LOOK_EVERY: Duration = Duration::from_secs(1);
const BETWEEN_BATCHES: Duration = Duration::from_millis(20);

pub(crate) async fn run(node: Arc<Node>, keep: Span) {
    if let Ok(Some(time)) = node.store.read(|tx| tx.last_pruned_by()).await {
        node.upstream.witness.recall(time);
    }
    let mut last = Time::EPOCH;
    loop {
        let is_due = |time: &Time| time.0.abs_diff(last.0) >= PRUNE_EVERY.0.unsigned_abs();
        if let Some(confirmed) = node.upstream.witness.confirmed().filter(is_due) {
            last = confirmed;
            if let Err(error) = prune(&node, keep, confirmed).await {
                tracing::warn!(%error, "pruning was interrupted");
            }
        }
        sleep(LOOK_EVERY).await;
    }
}

async fn prune(node: &Node, keep: Span, by: Time) -> TxResult<()> {
    let find =
        move |tx: &mut Session<'_>| Ok((tx.account_ids()?, tx.keys_ended_before(by - keep)?));
    let (accounts, keys) = node.store.read_at_length(find).await?;
    for id in accounts {
        in_batches(node, Lock::Account(id), move |tx| tx.prune_account(id, keep, by)).await?;
    }
    for (account, key) in keys {
        in_batches(node, Lock::Account(account), move |tx| tx.prune_key(key)).await?;
    }
    in_batches(node, Lock::Registry, move |tx| tx.prune_shared(keep, by)).await?;
    in_batches(node, Lock::Registry, move |tx| tx.age_tags(by)).await
}

async fn in_batches(
    node: &Node,
    lock: Lock,
    batch: impl Fn(&mut Session<'_>) -> TxResult<Pruned> + Copy + Send + 'static,
) -> TxResult<()> {
    while node.store.write(lock, batch).await? == Pruned::MoreToDo {
        sleep(BETWEEN_BATCHES).await;
    }
    Ok(())
}
