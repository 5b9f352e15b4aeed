//! The stop switches: for a key, an account or everything.

use axum::{Json, extract::State};
use onceward_core::{Account, Key, Tx};
use onceward_store::{Lock, Session};
use serde_json::json;

use super::{
    Admin, accounts, actions,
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
            let set = move |tx: &mut Session<'_>| {
                let was = tx.everything_is_stopped()?;
                Ok(tx.stop_everything(stopped).map(|()| was)?)
            };
            let was = node.change(Lock::Registry, set).await?;
            actions::note_subject("all traffic");
            actions::note_change(&json!({"stopped": was}), &json!({"stopped": stopped}));
        }
        _ => return Err(ApiError::invalid("give one of `key`, `account` and `\"all\": true`")),
    }
    Ok(Json(target))
}
