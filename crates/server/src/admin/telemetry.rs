//! Liveness, readiness and metrics.

use axum::{extract::State, response::IntoResponse};
use http::{StatusCode, header::CONTENT_TYPE};
use onceward_core::{Decimal, ReviewKind, Tx};
use onceward_host::now;
use onceward_store::Session;

use super::{Admin, error::ApiResult, spend};
use crate::{
    api::SpendQuery,
    metrics::{Readings, StoredReadings},
};

/// A restart would not bring a database back, so this does not ask the store.
pub(super) async fn liveness() -> &'static str {
    "ok\n"
}

/// Ready means that a call could be recorded, and that this node wants more of them.
pub(super) async fn readiness(State(Admin { node, .. }): State<Admin>) -> (StatusCode, String) {
    if node.leaving.is_cancelled() {
        return (StatusCode::SERVICE_UNAVAILABLE, "shutting down\n".into());
    }
    match node.store.check().await {
        Ok(()) => (StatusCode::OK, "ok\n".into()),
        Err(why) => (StatusCode::SERVICE_UNAVAILABLE, format!("{why}\n")),
    }
}

pub(super) async fn metrics(State(Admin { node, .. }): State<Admin>) -> impl IntoResponse {
    let (checked, stored) = tokio::join!(node.store.check(), node.look(stored_readings));
    let readings = Readings {
        store_is_up: checked.is_ok() && stored.is_ok(),
        calls_under_way: node.most_calls - node.calls.available_permits(),
        body_bytes: node.room.taken(),
        calls_waiting: node.waiting.count(),
        stored: stored.ok(),
    };
    (
        [(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")],
        node.metrics.render(readings),
    )
}

fn stored_readings(tx: &mut Session<'_>) -> ApiResult<StoredReadings> {
    let counts = tx.open_review_counts()?;
    let count_of = |kind: &'static str| {
        (kind, counts.iter().find(|(own, _)| own == kind).map_or(0, |(_, count)| *count))
    };
    let as_float = |amount: Decimal| amount.to_string().parse::<f64>().unwrap_or(0.0);
    let spend = spend::page(tx, &SpendQuery::default())?.data;
    let shares = spend
        .iter()
        .filter_map(|row| Some(as_float(row.spent) / (as_float(row.spent) + as_float(row.left?))));
    Ok(StoredReadings {
        open_reviews: ReviewKind::ALL.iter().map(|kind| count_of(kind.as_str())).collect(),
        fullest_cap: shares.fold(0.0, f64::max),
        everything_is_stopped: tx.everything_is_stopped()?,
        alerts_waiting: tx.count_letters()?,
        event_lags: tx
            .all_following()?
            .iter()
            .filter_map(|(account, own)| Some((*account, own.lag(now())?)))
            .collect(),
    })
}
