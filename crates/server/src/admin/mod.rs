//! The admin API.

mod accounts;
mod actions;
mod alerts;
mod apply;
mod auth;
mod calls;
mod error;
pub(crate) mod events;
mod explain;
mod export;
mod flows;
mod items;
mod keys;
mod paging;
mod payments;
mod period;
mod policy;
mod reconcile;
mod recount;
mod refund;
mod remember;
mod reports;
mod reviews;
mod routes;
mod sending;
mod sessions;
mod spend;
mod stops;
mod suggestion;
mod telemetry;
mod tokens;

use std::sync::Arc;

use axum::{Json, Router, extract::State, middleware, response::Response, routing::get};
use http::{HeaderValue, header::HOST};
use hyper::{body::Incoming, service::Service};
use hyper_util::service::TowerToHyperService;
use onceward_core::{Account, Digest, Key, Secret, Tx};
use onceward_store::{Lock, Session, Turn};

use self::error::{ApiError, ApiResult};
pub(crate) use self::{accounts::add_account, spend::caps_over};
use crate::{
    AdminConfig, api,
    dashboard::{self, Hosts},
    listener::Handler,
    node::Node,
    tls,
};

#[derive(Clone)]
struct Admin {
    node: Arc<Node>,
    /// The hashes of the admin tokens that this process was started with.
    tokens: Arc<[Digest]>,
    hosts: Arc<Hosts>,
    proxy_url: Arc<str>,
    reconciling: reconcile::Jobs,
    item_texts: items::Texts,
}

/// Also starts the background work that reports need.
pub(crate) fn router(node: Arc<Node>, config: &AdminConfig, proxy_url: String) -> Router {
    node.tasks.spawn(
        node.draining.clone().run_until_cancelled_owned(reports::keep_rolling_up(node.clone())),
    );
    let tokens = config.tokens.iter().map(|token| auth::hash(token.expose())).collect();
    let hosts = Arc::new(Hosts::new(config.listen.ip(), &config.hosts));
    let admin = Admin {
        node,
        tokens,
        hosts,
        proxy_url: proxy_url.into(),
        reconciling: Default::default(),
        item_texts: Default::default(),
    };
    let guard = middleware::from_fn_with_state(admin.clone(), auth::guard);
    let (api, document) = routes::api(&admin);
    let nothing = async || ApiError::not_found("there is no such route; the API is under /api/v1");
    Router::new()
        .route("/metrics", get(telemetry::metrics))
        .route_layer(guard)
        .nest(routes::PREFIX, api.route("/openapi.json", get(Json(Arc::new(document)))))
        .route("/healthz", get(telemetry::readiness))
        .route("/livez", get(telemetry::liveness))
        .merge(dashboard::router(&admin.hosts))
        .fallback(nothing)
        .layer(middleware::map_response(dashboard::confine))
        .with_state(admin)
}

impl Handler for Router {
    type Body = axum::body::Body;

    async fn handle(&self, mut request: http::Request<Incoming>) -> Response {
        // HTTP/2 names the host in the target.
        let host =
            request.uri().authority().and_then(|host| HeaderValue::from_str(host.as_str()).ok());
        request.headers_mut().extend(host.map(|host| (HOST, host)));
        let Ok(response) = TowerToHyperService::new(self.clone()).call(request).await;
        response
    }
}

async fn status(State(admin): State<Admin>) -> ApiResult<Json<api::Status>> {
    let everything_is_stopped = admin.node.look(|tx| Ok(tx.everything_is_stopped()?)).await?;
    let (version, proxy_url) = (env!("CARGO_PKG_VERSION").to_owned(), admin.proxy_url.to_string());
    Ok(Json(api::Status { version, proxy_url, everything_is_stopped }))
}

async fn authority(State(admin): State<Admin>) -> ApiResult<Json<api::Authority>> {
    let authority = tls::authority(&admin.node.store).await?;
    Ok(Json(api::Authority { root_pem: authority.root_pem(), hosts: authority.hosts().to_vec() }))
}

impl Node {
    /// Runs `work` in a write transaction. Only a store error rolls that back, so `work` has to
    /// make every check before its first write.
    async fn change<T: Send + 'static>(
        &self,
        lock: Lock,
        work: impl Fn(&mut Session<'_>) -> ApiResult<T> + Send + 'static,
    ) -> ApiResult<T> {
        self.store
            .write_as(Turn::Operator, lock, move |tx| ApiError::split(work(tx)))
            .await
            .map_err(|failed| failed.error)?
    }

    /// Reads on a snapshot, unless the caller has hung up by then.
    async fn look<T: Send + 'static>(
        &self,
        work: impl Fn(&mut Session<'_>) -> ApiResult<T> + Send + 'static,
    ) -> ApiResult<T> {
        self.store.read(move |tx| ApiError::split(work(tx))).await?
    }

    /// As [`Self::look`], for work that can take seconds.
    async fn look_at_length<T: Send + 'static>(
        &self,
        work: impl Fn(&mut Session<'_>) -> ApiResult<T> + Send + 'static,
    ) -> ApiResult<T> {
        self.store.read_at_length(move |tx| ApiError::split(work(tx))).await?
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
    tx.find_key(name)?.ok_or_else(|| ApiError::no_such("key", name, "keys"))
}

fn account_named(tx: &mut Session<'_>, name: &str) -> ApiResult<Arc<Account>> {
    tx.find_account(name)?.ok_or_else(|| ApiError::no_such("account", name, "accounts"))
}

fn check_name(name: &str) -> ApiResult<()> {
    let is_plain =
        name == name.trim() && !name.contains(char::is_control) && !name.chars().all(|c| c == '.');
    if is_plain && name.chars().count() <= 100 {
        Ok(())
    } else {
        Err(ApiError::invalid(
            "a name has 1 to 100 characters, on one line, with no space at either end",
        )
        .at("name"))
    }
}

fn random_secret(prefix: &str) -> Secret {
    Secret::new(format!("{prefix}{}", hex::encode(rand::random::<[u8; 24]>())))
}
