//! Takes the vendors' signed webhooks. It is the one listener that is meant to face the internet, so
//! it can do nothing else.

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    body::Bytes,
    extract::{DefaultBodyLimit, FromRequest, Path, Request, State},
    routing::post,
};
use http::StatusCode;
use onceward_core::{
    Invalid, StoreError,
    machine::{self, Road},
};
use onceward_host::now;
use onceward_store::Lock;
use tokio::{sync::Semaphore, time::timeout};

use crate::{
    node::{Node, vendor_of},
    upstream::end_to_end,
};

pub(crate) const MOST_CONNECTIONS: usize = 64;
const MOST_BYTES: usize = 512 << 10;
const BODY_WITHIN: Duration = Duration::from_secs(10);

pub(crate) fn router(node: Arc<Node>) -> Router {
    Router::new()
        .route("/events/{account}", post(hear))
        .layer(DefaultBodyLimit::max(MOST_BYTES))
        .with_state((node, Arc::new(Semaphore::new(MOST_CONNECTIONS))))
}

/// A success is answered only once it is stored, so the vendor sends anything else again.
async fn hear(
    State((node, places)): State<(Arc<Node>, Arc<Semaphore>)>,
    Path(name): Path<String>,
    request: Request,
) -> Result<(), (StatusCode, String)> {
    // One HTTP/2 connection can carry many bodies.
    let busy = |_| (StatusCode::TOO_MANY_REQUESTS, "too many events at once".to_owned());
    let _place = places.try_acquire().map_err(busy)?;
    let headers = end_to_end(request.headers());
    let slow = |_| (StatusCode::REQUEST_TIMEOUT, "the body took over 10 seconds".to_owned());
    let body = timeout(BODY_WITHIN, Bytes::from_request(request, &())).await.map_err(slow)?;
    let body = body.map_err(|why| (why.status(), why.body_text()))?;
    let away = |_: StoreError| (StatusCode::SERVICE_UNAVAILABLE, "the store is away".to_owned());
    let account = node.store.read(move |tx| tx.find_account(&name)).await.map_err(away)?;
    let account = account.filter(|own| !own.event_secrets.is_empty()).ok_or((
        StatusCode::NOT_FOUND,
        "no account of that name takes events; run `onceward accounts set-event-secrets`"
            .to_owned(),
    ))?;
    let heard = vendor_of(&account).map_err(away)?.hear(&account, &headers, &body, now());
    let sightings = heard.map_err(|Invalid(why)| (StatusCode::BAD_REQUEST, why))?;
    let (lock, flows) = (Lock::Account(account.id), node.flows_of(Some(account.id)));
    let stored = node.store.write(lock, move |tx| {
        machine::take_in(tx, &account, &flows, (&sightings, Road::Webhook), now())
    });
    stored.await.map_err(|failed| away(failed.into()))
}
