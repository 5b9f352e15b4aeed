//! A new kind of cap starts from what is already spent, which is counted while payments go on.

use std::sync::Arc;

use onceward_core::{AccountId, Cap, TxResult};
use onceward_store::{Lock, NewCaps, Recount, Session};

use super::error::ApiResult;
use crate::node::Node;

pub(super) enum Attempt<T> {
    Done(T),
    /// Nothing was written, since these caps need totals that have yet to be counted.
    NeedsRecount(NewCaps),
}

/// Brings the totals in line with the new caps. Returns false if that needs another recount.
pub(super) fn make_ready(
    tx: &mut Session<'_>,
    old: &[Cap],
    new: &NewCaps,
    recount: Option<&Recount>,
) -> TxResult<bool> {
    match recount {
        _ if Cap::measure_alike(old, &new.caps) => Ok(true),
        Some(recount) if recount.is_for(new) => tx.apply_recount(recount).map(|()| true),
        _ => Ok(false),
    }
}

/// Makes a change under the account's lock, first making any recount that it asks for.
pub(super) async fn change<T: Send + 'static>(
    node: &Node,
    account: AccountId,
    attempt: impl Fn(&mut Session<'_>, Option<&Recount>) -> ApiResult<Attempt<T>>
    + Send
    + Sync
    + 'static,
) -> ApiResult<T> {
    let (attempt, mut recount) = (Arc::new(attempt), None);
    loop {
        let attempt = attempt.clone();
        let new = match node
            .change(Lock::Account(account), move |tx| attempt(tx, recount.as_ref()))
            .await?
        {
            Attempt::Done(done) => return Ok(done),
            Attempt::NeedsRecount(new) => new,
        };
        recount = Some(node.store.read_at_length(move |tx| tx.plan_recount(new.clone())).await?);
    }
}
