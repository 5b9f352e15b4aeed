//! An account's events: reading them on demand, and the secrets of its webhooks.

use std::{sync::Arc, time::Duration};

use axum::{
    Json,
    extract::{Path, State},
};
use http::StatusCode;
use onceward_core::{Account, AccountId, Blindness, Following, Secret, Time, Tx, machine::Machine};
use onceward_host::now;
use onceward_store::{Lock, Session};
use tokio::time::timeout;

use super::{
    Admin, accounts,
    error::{ApiError, ApiResult, Filter, Input},
    reports,
};
use crate::{
    api::{AccountView, EventSecrets, EventsView, SyncQuery, SyncView},
    following,
    node::Node,
    runner::Runner,
};

/// A larger account goes on in the background, and its answer says so.
const SYNCS_WITHIN: Duration = Duration::from_secs(20);
const BRIEFLY: Duration = Duration::from_secs(3);
/// One for the account's own endpoint and one for its connected accounts', and each can be rolled.
const MOST_SECRETS: usize = 4;
/// Each round reads some of the objects that the events showed to have changed.
const MOST_ROUNDS: usize = 1_000;

pub(crate) fn view(following: &Following) -> Option<EventsView> {
    let problem = match following.trouble {
        Some(Blindness::NoEvents) => return None,
        Some(Blindness::Refused) => Some(
            "its secret may not read events, so payments made outside the proxy are not seen; give it the \
             permission \"Events: Read\" (rak_event_read), and run `onceward accounts sync`",
        ),
        Some(Blindness::Unreachable) => {
            Some("its events could not be read; check that the vendor can be reached")
        }
        None => None,
    };
    Some(EventsView {
        read_until: following.read_until,
        is_importing: following.is_importing() && following.trouble != Some(Blindness::Refused),
        imported: following.imported,
        reads: following.reads,
        problem: problem.map(str::to_owned),
    })
}

/// A small account's past is known before its first key is made.
pub(super) async fn begin(node: &Node, account: AccountId) {
    if timeout(BRIEFLY, following::catch_up(node, account, now(), true)).await.is_err() {
        hand_over(node, account).await;
    }
}

/// Brings the books up to date after an operator's own change. What is left follows in the background.
pub(super) async fn sync_briefly(node: &Arc<Node>, account: AccountId) {
    if timeout(BRIEFLY, catch_up(node, account, None)).await.is_err() {
        hand_over(node, account).await;
    }
}

/// The page that was cut short is due at once, and not when its reader would be given up.
async fn hand_over(node: &Node, account: AccountId) {
    let free = move |tx: &mut Session<'_>| {
        let mut following = tx.following(account)?;
        following.due_at = None;
        tx.put_following(account, &following)
    };
    _ = node.store.write(Lock::Account(account), free).await;
}

pub(super) async fn sync(
    State(Admin { node, .. }): State<Admin>,
    Path(name): Path<String>,
    Filter(SyncQuery { until }): Filter<SyncQuery>,
) -> ApiResult<Json<SyncView>> {
    let (id, asked_at) = (node.account_named(name).await?.id, now());
    let until = until.map(|own| own.min(asked_at));
    let is_done = match timeout(SYNCS_WITHIN, catch_up(&node, id, until)).await {
        Ok(result) => result.map(|()| true)?,
        Err(_) => false,
    };
    if !is_done {
        hand_over(&node, id).await;
    }
    let events = node.look(move |tx| Ok(view(&tx.following(id)?))).await?;
    Ok(Json(SyncView { is_done, until: until.unwrap_or(asked_at), events }))
}

/// With the time of an earlier sync, it only finishes that. A busy account always has newer events.
pub(super) async fn catch_up(
    node: &Arc<Node>,
    id: AccountId,
    until: Option<Time>,
) -> ApiResult<()> {
    let stored = match until {
        Some(_) => Some(node.look(move |tx| Ok(tx.following(id)?)).await?),
        None => None,
    };
    let following = match stored.filter(|own| own.read_until >= until && !own.is_importing()) {
        Some(finished) => finished,
        None => following::catch_up(node, id, until.unwrap_or_else(now), true).await?,
    };
    if let Some(problem) = view(&following).and_then(|own| own.problem) {
        return Err(ApiError::new(StatusCode::BAD_GATEWAY, "vendor_unreadable", problem));
    }
    let until = now();
    for _ in 0..MOST_ROUNDS {
        if node.look(move |tx| Ok(tx.due(id, until, 1)?)).await?.is_empty() {
            break;
        }
        let runner = Runner { node: node.clone(), lock: Lock::Account(id), conversation: None };
        Box::new(runner).run(Machine::for_recovery(id, node.flows_of(Some(id)))).await;
    }
    while !reports::roll_up(node).await? {}
    Ok(())
}

pub(super) async fn set_secrets(
    State(Admin { node, .. }): State<Admin>,
    Path(name): Path<String>,
    Input(EventSecrets { secrets }): Input<EventSecrets>,
) -> ApiResult<Json<AccountView>> {
    let secrets = Vec::from_iter(secrets.iter().map(|own| Secret::new(own.expose().trim())));
    let is_whole =
        |own: &Secret| own.expose().strip_prefix("whsec_").is_some_and(|rest| rest.len() >= 16);
    if secrets.len() > MOST_SECRETS || !secrets.iter().all(is_whole) {
        return Err(ApiError::invalid(format!(
            "give up to {MOST_SECRETS} signing secrets (whsec_…), each whole, from the endpoints' pages at the vendor"
        )));
    }
    let id = node.account_named(name).await?.id;
    let set = move |_: &mut Session<'_>, old| Ok(Account { event_secrets: secrets.clone(), ..old });
    accounts::update(&node, id, set).await.map(Json)
}
