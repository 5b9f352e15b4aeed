//! The admin API.

mod accounts;
mod alerts;
mod calls;
mod error;
mod explain;
mod keys;
mod policy;
mod reviews;
mod spend;
mod stops;
mod telemetry;

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{Request, State},
    middleware::{self, Next},
    response::Response,
    routing::{delete, get, patch, post},
};
use http::{StatusCode, header::AUTHORIZATION};
use hyper::{body::Incoming, service::Service};
use hyper_util::service::TowerToHyperService;
use onceward_core::{Account, Digest, Key, Tx};
use onceward_store::{Lock, Page, Session};

pub(crate) use self::accounts::add_account;
use self::error::{ApiError, ApiResult};
use crate::{AdminConfig, api, listener::Handler, node::Node, tls};

const DEFAULT_PAGE: usize = 50;
const LARGEST_PAGE: usize = 1_000;

#[derive(Clone)]
struct Admin {
    node: Arc<Node>,
    /// Hashes, so that the time a comparison takes says nothing of a token.
    tokens: Arc<[Digest]>,
    proxy_url: Arc<str>,
}

pub(crate) fn router(node: Arc<Node>, config: &AdminConfig, proxy_url: String) -> Router {
    let tokens = config.tokens.iter().map(|token| Digest::of([token.expose()])).collect();
    let admin = Admin { node, tokens, proxy_url: proxy_url.into() };
    let api = Router::new()
        .route("/status", get(status))
        .route("/authority", get(authority))
        .route("/accounts", get(accounts::list).post(accounts::create))
        .route("/accounts/{account}", patch(accounts::change))
        .route("/explain", post(explain::explain))
        .route("/accounts/{account}/secret", post(accounts::set_secret))
        .route("/keys", get(keys::list).post(keys::create))
        .route("/keys/{key}", get(keys::show).patch(keys::change))
        .route("/keys/{key}/revoke", post(keys::revoke))
        .route("/keys/{key}/rotate", post(keys::rotate))
        .route("/stop", post(stops::stop))
        .route("/resume", post(stops::resume))
        .route("/spend", get(spend::list))
        .route("/calls", get(calls::list))
        .route("/reviews", get(reviews::list))
        .route("/reviews/{number}", post(reviews::act))
        .route("/webhooks", get(alerts::list).post(alerts::create))
        .route("/webhooks/{webhook}", delete(alerts::remove))
        .route("/webhooks/{webhook}/test", post(alerts::test));
    let nothing = async || ApiError::not_found("there is no such route; the API is under /api/v1");
    Router::new()
        .nest("/api/v1", api)
        .route("/metrics", get(telemetry::metrics))
        .route_layer(middleware::from_fn_with_state(admin.clone(), authenticate))
        .route("/healthz", get(telemetry::readiness))
        .route("/livez", get(telemetry::liveness))
        .fallback(nothing)
        .with_state(admin)
}

impl Handler for Router {
    type Body = axum::body::Body;

    async fn handle(&self, request: http::Request<Incoming>) -> Response {
        let Ok(response) = TowerToHyperService::new(self.clone()).call(request).await;
        response
    }
}

async fn authenticate(
    State(admin): State<Admin>,
    request: Request,
    next: Next,
) -> ApiResult<Response> {
    let given =
        request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    match given {
        Some((scheme, token))
            if scheme.eq_ignore_ascii_case("bearer")
                && admin.tokens.contains(&Digest::of([token.trim()])) =>
        {
            Ok(next.run(request).await)
        }
        _ => Err(ApiError::new(
            StatusCode::UNAUTHORIZED,
            "invalid_token",
            "send `Authorization: Bearer` with the server's admin token",
        )),
    }
}

async fn status(State(admin): State<Admin>) -> ApiResult<Json<api::Status>> {
    let everything_is_stopped = admin.node.store.read(|tx| tx.everything_is_stopped()).await?;
    let (version, proxy_url) = (env!("CARGO_PKG_VERSION").to_owned(), admin.proxy_url.to_string());
    Ok(Json(api::Status { version, proxy_url, everything_is_stopped }))
}

async fn authority(State(admin): State<Admin>) -> ApiResult<Json<api::Authority>> {
    let authority = tls::authority(&admin.node.store).await?;
    Ok(Json(api::Authority { root_pem: authority.root_pem(), hosts: authority.hosts().to_vec() }))
}

impl Node {
    /// `work` makes every check before its first write, since only a store error rolls it back.
    async fn change<T: Send + 'static>(
        &self,
        lock: Lock,
        work: impl Fn(&mut Session<'_>) -> ApiResult<T> + Send + 'static,
    ) -> ApiResult<T> {
        self.store
            .write(lock, move |tx| ApiError::split(work(tx)))
            .await
            .map_err(|failed| failed.error)?
    }

    async fn look<T: Send + 'static>(
        &self,
        work: impl Fn(&mut Session<'_>) -> ApiResult<T> + Send + 'static,
    ) -> ApiResult<T> {
        self.store.read(move |tx| ApiError::split(work(tx))).await?
    }

    /// Not on the reader, where a long report could hold up a stop or a revocation.
    async fn key_named(&self, name: String) -> ApiResult<Arc<Key>> {
        self.change(Lock::Nothing, move |tx| key_named(tx, &name)).await
    }

    async fn account_named(&self, name: String) -> ApiResult<Arc<Account>> {
        self.change(Lock::Nothing, move |tx| account_named(tx, &name)).await
    }
}

fn key_named(tx: &mut Session<'_>, name: &str) -> ApiResult<Arc<Key>> {
    let missing = || {
        ApiError::not_found(format!("there is no key `{name}`; `onceward keys list` shows them"))
    };
    tx.find_key(name)?.ok_or_else(missing)
}

fn account_named(tx: &mut Session<'_>, name: &str) -> ApiResult<Arc<Account>> {
    let missing = || {
        ApiError::not_found(format!(
            "there is no account `{name}`; `onceward accounts list` shows them"
        ))
    };
    tx.find_account(name)?.ok_or_else(missing)
}

fn check_name(name: &str) -> ApiResult<()> {
    let is_plain =
        name == name.trim() && !name.contains(char::is_control) && !name.chars().all(|c| c == '.');
    if is_plain && name.chars().count() <= 100 {
        Ok(())
    } else {
        Err(ApiError::invalid(
            "a name has 1 to 100 characters, on one line, with no space at either end",
        ))
    }
}

/// Asks for one row more than is shown, which tells whether there are more.
fn paged<T>(
    (before, after, limit): (Option<i64>, Option<i64>, Option<usize>),
    load: impl FnOnce(Page) -> ApiResult<Vec<T>>,
) -> ApiResult<api::List<T>> {
    let limit = limit.unwrap_or(DEFAULT_PAGE);
    if !(1..=LARGEST_PAGE).contains(&limit) {
        return Err(ApiError::invalid(format!(
            "`limit` is from 1 to {LARGEST_PAGE}; page with `before`"
        )));
    }
    let mut data = load(Page { before, after, limit: limit + 1 })?;
    let has_more = data.len() > limit;
    data.truncate(limit);
    Ok(api::List { data, has_more })
}

fn whole<T>(data: Vec<T>) -> Json<api::List<T>> {
    Json(api::List { data, has_more: false })
}
