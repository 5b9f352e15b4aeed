//! Spend and duplicates in groups, read from the store's tallies.

use std::{sync::Arc, time::Duration};

use axum::{Json, extract::State};
use onceward_core::{KeyId, Span, Time, Tx, TxResult};
use onceward_host::now;
use onceward_store::{Grouping, Lock, Session, Tally, TallyFilter, Topic};
use tokio::time::Instant;

use super::{
    Admin, account_named,
    error::{ApiError, ApiResult, Filter},
    paging::{LARGEST_PAGE, by_place},
    period::period,
};
use crate::{
    api::{PageQuery, Report, ReportQuery, ReportRow},
    node::Node,
    worker::behind_the_calls,
};

const DEFAULT_PERIOD: Span = Span::days(30);
const ROLL_UP_EVERY: Duration = Duration::from_secs(5);
/// A report waits this long for the tallies to catch up, and then says that they have not.
pub(super) const A_MOMENT: Duration = Duration::from_millis(50);
/// An export or a reconciliation waits this long, and is then refused.
const WHOLE_LIST_WITHIN: Duration = Duration::from_secs(60);

/// Returns whether the tallies are now current.
pub(super) async fn roll_up(node: &Node) -> TxResult<bool> {
    let Some(round) = node.store.read(|tx| tx.plan_round(now())).await? else { return Ok(true) };
    let is_whole = !round.is_partial;
    Ok(node.store.write(Lock::Nothing, move |tx| tx.apply_round(&round)).await? && is_whole)
}

/// Returns whether the list and the tallies are now current.
pub(super) async fn catch_up(node: &Node, within: Duration) -> TxResult<bool> {
    let (started, mut is_current) = (Instant::now(), false);
    while !is_current && started.elapsed() < within {
        is_current = roll_up(node).await?;
    }
    Ok(is_current)
}

pub(super) async fn await_whole_list(node: &Node) -> ApiResult<()> {
    let advice =
        "the list of payments is still being built, as after an upgrade; try again shortly";
    if catch_up(node, WHOLE_LIST_WITHIN).await? { Ok(()) } else { Err(ApiError::conflict(advice)) }
}

pub(super) async fn keep_rolling_up(node: Arc<Node>) {
    behind_the_calls(ROLL_UP_EVERY, || async { Ok(!roll_up(&node).await?) }).await;
}

pub(super) async fn spend(
    State(admin): State<Admin>,
    Filter(query): Filter<ReportQuery>,
) -> ApiResult<Json<Report>> {
    report(&admin.node, Topic::Spend, query).await.map(Json)
}

pub(super) async fn duplicates(
    State(admin): State<Admin>,
    Filter(query): Filter<ReportQuery>,
) -> ApiResult<Json<Report>> {
    report(&admin.node, Topic::Duplicates, query).await.map(Json)
}

async fn report(node: &Node, topic: Topic, query: ReportQuery) -> ApiResult<Report> {
    let is_current = catch_up(node, A_MOMENT).await?;
    let ReportQuery { by, month, since, until, account, cursor, limit } = query;
    let (since, until) = period(month.as_deref(), since, until)?;
    let since = since.unwrap_or_else(|| until.unwrap_or_else(now) - DEFAULT_PERIOD);
    let (by, until) = (by.unwrap_or_default(), until.unwrap_or(Time::NEVER));
    let load = move |tx: &mut Session<'_>| {
        let account = account.as_deref().map(|name| account_named(tx, name)).transpose()?;
        let filter = TallyFilter { topic, by, since, until, account: account.map(|own| own.id) };
        let tallies = by_place(PageQuery { cursor, limit }, LARGEST_PAGE, |skip, most| {
            Ok(tx.tallies(filter, skip, most)?)
        })?;
        Ok(Report { rows: tallies.try_map(|tally| row(tx, by, tally))?, is_current })
    };
    match by {
        // These cost in proportion to the number of names in their period.
        Grouping::Run | Grouping::Counterparty => node.look_at_length(load).await,
        Grouping::Key | Grouping::Day | Grouping::Minute => node.look(load).await,
    }
}

fn row(tx: &mut Session<'_>, by: Grouping, tally: Tally) -> TxResult<ReportRow> {
    let Tally { group, account, measure, count, amount } = tally;
    let key = group.parse::<KeyId>().ok().filter(|_| by == Grouping::Key);
    let key_name = key.map(|id| tx.key(id)).transpose()?.map(|key| key.name.clone());
    let (group, account) =
        (Some(group).filter(|name| !name.is_empty()), tx.account(account)?.name.clone());
    Ok(ReportRow { group, key_name, account, measure, count, amount })
}
