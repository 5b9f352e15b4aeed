//! Builds what searches and reports read, in bulk and behind the calls.

use std::{sync::Arc, time::Duration};

use onceward_core::TxResult;
use onceward_store::Lock;

use crate::{node::Node, worker::behind_the_calls};

const LOOK_EVERY: Duration = Duration::from_secs(1);

pub(crate) async fn run(node: Arc<Node>) {
    behind_the_calls(LOOK_EVERY, || step(&node)).await;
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
