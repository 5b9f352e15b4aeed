//! Takes the vendors' signed webhooks. It is the one listener that is meant to face the internet, so
//! it can do nothing else.

use std::sync::Arc;

use axum::{
    Router,
    body::Bytes,
    extract::{DefaultBodyLimit, Path, State},
    routing::post,
};
use http::{HeaderMap, StatusCode};
use onceward_core::{Headers, Invalid, StoreError, machine};
use onceward_host::now;
use onceward_store::Lock;

use crate::node::{Node, vendor_of};

pub(crate) const MOST_CONNECTIONS: usize = 64;
const MOST_BYTES: usize = 512 << 10;

pub(crate) fn router(node: Arc<Node>) -> Router {
    Router::new()
        .route("/events/{account}", post(hear))
        .layer(DefaultBodyLimit::max(MOST_BYTES))
        .with_state(node)
}

/// A success is answered only once it is stored, so the vendor sends anything else again.
async fn hear(
    State(node): State<Arc<Node>>,
    Path(name): Path<String>,
    given: HeaderMap,
    body: Bytes,
) -> Result<(), (StatusCode, String)> {
    let away = |_: StoreError| (StatusCode::SERVICE_UNAVAILABLE, "the store is away".to_owned());
    let account = node.store.read(move |tx| tx.find_account(&name)).await.map_err(away)?;
    let account = account.filter(|own| !own.event_secrets.is_empty()).ok_or((
        StatusCode::NOT_FOUND,
        "no account of that name takes events; run `onceward accounts set-event-secrets`"
            .to_owned(),
    ))?;
    let mut headers = Headers::default();
    for (name, value) in &given {
        headers.set(name.as_str(), value.to_str().unwrap_or_default());
    }
    let heard = vendor_of(&account).map_err(away)?.hear(&account, &headers, &body, now());
    let sightings = heard.map_err(|Invalid(why)| (StatusCode::BAD_REQUEST, why))?;
    let (lock, flows) = (Lock::Account(account.id), node.flows_of(Some(account.id)));
    let stored =
        node.store.write(lock, move |tx| machine::take_in(tx, &account, &flows, &sightings, now()));
    stored.await.map_err(|failed| away(failed.into()))
}
