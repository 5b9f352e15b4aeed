//! What each flow has learned, and a person's answer for it.

mod view;
mod wording;

use std::{cmp::Reverse, sync::Arc};

use axum::{
    Json,
    extract::{Path, State},
};
use onceward_core::{Account, FlowId, Guidance, Tx, TxResult};
use onceward_store::{Lock, Session};
use serde_json::json;

pub(super) use self::{
    view::Policies,
    wording::{counted, name},
};
use super::{
    Admin, account_named, actions,
    error::{ApiError, ApiResult, Filter, Input, check_seen},
    paging::part_of,
};
use crate::{
    api::{AnswerQuery, FlowQuery, FlowView, List, PageQuery, Seen},
    node::Node,
};

/// A person's word loses at most to one round of learning on each other node.
const MOST_TRIES: usize = 4;

/// Open questions first, and then the busiest.
pub(super) async fn list(
    State(Admin { node, .. }): State<Admin>,
    Filter(FlowQuery { account, asking, cursor, limit }): Filter<FlowQuery>,
) -> ApiResult<Json<List<FlowView>>> {
    node.reload_flows().await?;
    let own = node.clone();
    let load = move |tx: &mut Session<'_>| {
        let accounts = match &account {
            Some(name) => vec![account_named(tx, name)?],
            None => accounts_with_flows(tx)?,
        };
        let mut views = Vec::new();
        for account in accounts {
            let flows = own.flows_of(Some(account.id));
            let wanted =
                flows.all().iter().filter(|flow| asking != Some(true) || flow.question().is_some());
            views.extend(view::all(tx, &account, &wanted.collect::<Vec<_>>())?);
        }
        views.retain(|flow| asking.is_none_or(|wanted| wanted == flow.question.is_some()));
        views.sort_by_key(|flow| (flow.question.is_none(), Reverse(flow.payments), flow.id));
        part_of(PageQuery { cursor, limit }, |skip, most| {
            Ok(views.into_iter().skip(skip).take(most).collect())
        })
    };
    node.look(load).await.map(Json)
}

pub(super) async fn show(
    State(Admin { node, .. }): State<Admin>,
    Path(id): Path<String>,
) -> ApiResult<Json<FlowView>> {
    shown(&node, parsed(&id)?).await
}

pub(super) async fn set_answer(
    State(Admin { node, .. }): State<Admin>,
    Path(id): Path<String>,
    Filter(AnswerQuery { seen }): Filter<AnswerQuery>,
    Input(answer): Input<Guidance>,
) -> ApiResult<Json<FlowView>> {
    let seen = seen.as_deref().map(serde_json::from_str).transpose();
    let seen = seen.map_err(|_| ApiError::invalid("`seen` is JSON, such as {\"answer\": null}"))?;
    if answer == Guidance::default() {
        return Err(ApiError::invalid(
            "this answer says nothing; give `separate_after` or `same_within`, or undo the answer",
        ));
    }
    answer.check()?;
    guide(&node, parsed(&id)?, answer, seen).await
}

pub(super) async fn undo_answer(
    State(Admin { node, .. }): State<Admin>,
    Path(id): Path<String>,
) -> ApiResult<Json<FlowView>> {
    guide(&node, parsed(&id)?, Guidance::default(), None).await
}

async fn guide(
    node: &Arc<Node>,
    id: FlowId,
    answer: Guidance,
    seen: Option<Seen>,
) -> ApiResult<Json<FlowView>> {
    let account = account_of(node, id).await?.ok_or_else(|| no_such(id))?;
    let change = move |tx: &mut Session<'_>| {
        let current = tx.flows(account.id)?.get(id).map(|flow| flow.guidance);
        let current = json!({"answer": current.filter(|own| *own != Guidance::default())});
        check_seen("the flow", seen.as_ref(), &current)?;
        let old = tx.change_flows(account.id, |flows| {
            flows.get(id).map(|flow| flow.guidance).filter(|_| flows.guide(id, answer))
        })?;
        old.ok_or_else(|| no_such(id))
    };
    let old = node.change_with_flows(Lock::Nothing, change).await?;
    actions::note_change(&json!(old), &json!(answer));
    shown(node, id).await.inspect(|flow| actions::note_subject(&flow.name))
}

async fn shown(node: &Arc<Node>, id: FlowId) -> ApiResult<Json<FlowView>> {
    view_of(node, id).await?.map(Json).ok_or_else(|| no_such(id))
}

pub(super) async fn view_of(node: &Arc<Node>, id: FlowId) -> ApiResult<Option<FlowView>> {
    let Some(account) = account_of(node, id).await? else { return Ok(None) };
    let flows = node.flows_of(Some(account.id));
    node.look(move |tx| Ok(view::all(tx, &account, flows.get(id).as_slice())?.pop())).await
}

async fn account_of(node: &Node, id: FlowId) -> ApiResult<Option<Arc<Account>>> {
    node.reload_flows().await?;
    let accounts = node.store.read(accounts_with_flows).await?;
    Ok(accounts.into_iter().find(|account| node.flows_of(Some(account.id)).get(id).is_some()))
}

fn accounts_with_flows(tx: &mut Session<'_>) -> TxResult<Vec<Arc<Account>>> {
    tx.flow_versions()?.into_iter().map(|(id, _)| tx.account(id)).collect()
}

fn parsed(id: &str) -> ApiResult<FlowId> {
    id.parse().map_err(|_| no_such(id))
}

fn no_such(id: impl ToString) -> ApiError {
    ApiError::no_such("flow", &id.to_string(), "flows")
}

impl Node {
    /// As [`Self::change`], for work that calls `change_flows`, and so can lose to a round of
    /// learning. It holds on this node at once, and on the others from their next look.
    pub(super) async fn change_with_flows<T: Send + 'static>(
        &self,
        lock: Lock,
        work: impl Fn(&mut Session<'_>) -> ApiResult<T> + Clone + Send + 'static,
    ) -> ApiResult<T> {
        let mut result = self.change(lock, work.clone()).await;
        for _ in 1..MOST_TRIES {
            if result.as_ref().is_err_and(ApiError::is_the_stores) {
                result = self.change(lock, work.clone()).await;
            }
        }
        // The change stands even if this fails, and the learner's next round then loads it.
        _ = self.reload_flows().await;
        result
    }
}
