//! The stop switches: for a key, an account or everything.

use axum::{Json, extract::State};
use onceward_core::{Account, Key};
use onceward_store::{Lock, Session};

use super::{
    Admin, accounts,
    error::{ApiError, ApiResult, Input},
    keys,
};
use crate::{api::StopTarget, node::Node};

pub(super) async fn stop(
    State(admin): State<Admin>,
    Input(target): Input<StopTarget>,
) -> ApiResult<Json<StopTarget>> {
    switch(&admin.node, target, true).await
}

pub(super) async fn resume(
    State(admin): State<Admin>,
    Input(target): Input<StopTarget>,
) -> ApiResult<Json<StopTarget>> {
    switch(&admin.node, target, false).await
}

async fn switch(node: &Node, target: StopTarget, stopped: bool) -> ApiResult<Json<StopTarget>> {
    match target.clone() {
        StopTarget { key: Some(key), account: None, all: false } => {
            let set = move |_: &mut Session<'_>, key: &mut Key| {
                key.stopped = stopped;
                Ok(())
            };
            keys::update(node, key, set).await?;
        }
        StopTarget { key: None, account: Some(name), all: false } => {
            let id = node.account_named(name).await?.id;
            accounts::update(node, id, move |_, account| Ok(Account { stopped, ..account }))
                .await?;
        }
        StopTarget { key: None, account: None, all: true } => {
            node.change(Lock::Registry, move |tx| Ok(tx.stop_everything(stopped)?)).await?;
        }
        _ => return Err(ApiError::invalid("give one of `key`, `account` and `\"all\": true`")),
    }
    Ok(Json(target))
}
