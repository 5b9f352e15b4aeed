//! Builds what searches and reports read, in bulk and behind the calls.

use std::{sync::Arc, time::Duration};

use onceward_core::TxResult;
use onceward_store::Lock;
use tokio::time::{Instant, sleep};

use crate::node::Node;

const LOOK_EVERY: Duration = Duration::from_secs(1);

/// With a backlog, as after an upgrade, it rests for as long as it works.
pub(crate) async fn run(node: Arc<Node>) {
    loop {
        let began = Instant::now();
        // While the store is away, calls and the health check say so.
        let has_worked = step(&node).await.unwrap_or(false);
        sleep(if has_worked { began.elapsed() } else { LOOK_EVERY }).await;
    }
}

async fn step(node: &Node) -> TxResult<bool> {
    let (sheaf, sheet) = node.store.read(|tx| Ok((tx.plan_sheaf()?, tx.sheet_to_page()?))).await?;
    if sheaf.is_none() && sheet.is_none() {
        return Ok(false);
    }
    let written = node.store.write(Lock::Nothing, move |tx| {
        sheaf.iter().try_for_each(|sheaf| tx.apply_sheaf(sheaf))?;
        sheet.iter().try_for_each(|sheet| tx.page_tallies(*sheet))
    });
    Ok(written.await.map(|()| true)?)
}
