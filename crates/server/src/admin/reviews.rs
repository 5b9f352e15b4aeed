//! Review items, and what an operator can do about them.

use std::{slice, sync::Arc};

use axum::{
    Json,
    extract::{Path, State},
};
use onceward_core::{
    Account, Claim, Concern, Invalid, ReviewKind, Standing, Swallowed, Tx,
    machine::{self, Miss, Resolution, Success, Urgency},
    rule::flow::Judgement,
};
use onceward_host::now;
use onceward_store::{Lock, Page, ReviewFilter, Session};

use super::{
    Admin,
    error::{ApiError, ApiResult, Filter, Input},
    paging::by_arrival,
};
use crate::{
    api::{
        BulkAction, BulkResults, ItemResult, List, Overview, PageQuery, ReviewAction, ReviewQuery,
        ReviewView,
    },
    node::{Node, vendor_of},
    proxy::OperatorCall,
    reads::{self, AccountReader, Pace},
};

const MOST_AT_ONCE: usize = 100;

pub(super) async fn list(
    State(admin): State<Admin>,
    Filter(query): Filter<ReviewQuery>,
) -> ApiResult<Json<List<ReviewView>>> {
    let ReviewQuery { kind, payment: claim, with_resolved, before, after, cursor, limit } = query;
    let filter =
        ReviewFilter { cursor: None, kind, claim, with_resolved: with_resolved == Some(true) };
    admin
        .node
        .look(move |tx| {
            by_arrival(PageQuery { cursor, limit }, (before, after), |page| {
                Ok(tx.reviews(&filter, page)?)
            })
        })
        .await
        .map(Json)
}

pub(super) async fn overview(State(admin): State<Admin>) -> ApiResult<Json<Overview>> {
    let load = |tx: &mut Session<'_>| {
        let open_reviews = tx.open_review_counts()?.into_iter().collect();
        Ok(Overview { everything_is_stopped: tx.everything_is_stopped()?, open_reviews })
    };
    admin.node.look(load).await.map(Json)
}

pub(super) async fn act_on_one(
    State(admin): State<Admin>,
    Path(number): Path<i64>,
    Input(action): Input<ReviewAction>,
) -> ApiResult<Json<ReviewView>> {
    act(&admin.node, number, action).await.map(Json)
}

pub(super) async fn act_on_many(
    State(admin): State<Admin>,
    Input(BulkAction { items, action }): Input<BulkAction>,
) -> ApiResult<Json<BulkResults>> {
    if items.len() > MOST_AT_ONCE {
        return Err(ApiError::invalid(format!("give at most {MOST_AT_ONCE} items at once")));
    }
    let mut results = Vec::new();
    for item in items {
        results.push(match act(&admin.node, item, action.clone()).await {
            Ok(review) => ItemResult { item, resolution: review.item.resolution, error: None },
            Err(error) => ItemResult { item, resolution: None, error: Some(error.into()) },
        });
    }
    Ok(Json(BulkResults { results }))
}

async fn act(node: &Arc<Node>, number: i64, action: ReviewAction) -> ApiResult<ReviewView> {
    let review = node.look(move |tx| numbered(tx, number)).await?.item;
    if let Some(how) = review.resolution {
        return Err(ApiError::conflict(format!("item {number} is already resolved: {how}")));
    }
    let concern = review.latest;
    let judgement = match action {
        ReviewAction::Release { remember: true } | ReviewAction::Send { remember: true } => {
            Some(Judgement::Separate)
        }
        ReviewAction::Confirm { remember: true } => Some(Judgement::Same),
        _ => None,
    };
    let no_flow = || {
        ApiError::invalid(
            "this item is not about two payments of one payer in a flow; leave out `remember`",
        )
    };
    let word = judgement
        .map(|own| concern.pairing.clone().zip(Some(own)).ok_or_else(no_flow))
        .transpose()?;
    let resolution = match (concern.kind, action) {
        (ReviewKind::Unknown, ReviewAction::Happened { object }) => {
            vouch(node, concern.clone(), object).await.map(|()| None)?
        }
        (ReviewKind::Unknown, ReviewAction::DidNotHappen) => {
            write_off(node, concern.clone()).await.map(|()| None)?
        }
        (ReviewKind::Replayed, ReviewAction::Send { .. }) => {
            send(node, concern.clone()).await.map(|()| None)?
        }
        (
            kind,
            ReviewAction::Happened { .. } | ReviewAction::DidNotHappen | ReviewAction::Send { .. },
        ) => {
            return Err(ApiError::invalid(format!(
                "that cannot be done with an item of the kind `{kind}`"
            )));
        }
        (_, ReviewAction::Release { .. }) => Some(Resolution::Release),
        (_, ReviewAction::Confirm { .. }) => Some(Resolution::Confirm),
        (_, ReviewAction::Approve) => Some(Resolution::Approve),
        (_, ReviewAction::Deny) => Some(Resolution::Deny),
        (_, ReviewAction::MarkSeen) => Some(Resolution::MarkSeen),
        (_, ReviewAction::Close) => Some(Resolution::Close),
    };
    if let Some(resolution) = resolution {
        let (item, kind) = (concern.item, concern.kind);
        let resolve =
            move |tx: &mut Session<'_>| Ok(machine::resolve(tx, item, kind, resolution, now())??);
        node.change(Lock::Account(concern.account), resolve).await?;
    }
    if let Some((pairing, judgement)) = word {
        let (account, first) =
            claim_of(node, Concern { claim: Some(pairing.first), ..concern }).await?;
        node.change_flows(account.id, move |flows| flows.remember(&first, &pairing, judgement))
            .await?;
    }
    node.look(move |tx| numbered(tx, number)).await
}

fn numbered(tx: &mut Session<'_>, number: i64) -> ApiResult<ReviewView> {
    let filter =
        ReviewFilter { cursor: Some(number), with_resolved: true, ..ReviewFilter::default() };
    let found = tx.reviews(&filter, Page { before: None, after: None, limit: 1 })?.pop();
    found.ok_or_else(|| ApiError::not_found(format!("there is no review item {number}")))
}

/// The item's claim, with its account.
async fn claim_of(node: &Node, concern: Concern) -> ApiResult<(Arc<Account>, Claim)> {
    let load = move |tx: &mut Session<'_>| {
        let claim = concern.claim.map(|id| tx.claim(id)).transpose()?.flatten();
        Ok((
            tx.account(concern.account)?,
            claim.ok_or_else(|| ApiError::not_found("the payment is no longer stored"))?,
        ))
    };
    node.look(load).await
}

/// Sends the oldest of the item's requests. The call that brought it is its declared identity, so
/// it is paid once at most.
async fn send(node: &Arc<Node>, concern: Concern) -> ApiResult<()> {
    let (account, Claim { id: first, .. }) = claim_of(node, concern).await?;
    let swallowed = node.look(move |tx| Ok(tx.swallowed(first)?)).await?;
    let Swallowed { call: original, key, mut request } = swallowed.ok_or_else(|| {
        ApiError::conflict("the request is not stored, since it was large or had a card's details; have the application send it again")
    })?;
    // That key now stands for the first payment.
    request.headers.remove("idempotency-key");
    let (lock, declared_intent) =
        (Lock::Account(account.id), Some(format!("review of {original}")));
    let (call, verdict, answer) =
        OperatorCall { key, account, request, declared_intent }.send(node).await?;
    let note = move |tx: &mut Session<'_>| match tx.call(call)?.and_then(|row| row.claim) {
        Some(made) if answer.is_success() => {
            machine::sent(tx, first, original, (call, made), now())?.map_err(conflict)
        }
        _ => Err(ApiError::conflict(format!(
            "the request was {verdict} with the status {}; see `onceward log --id {call}`",
            answer.status
        ))),
    };
    node.change(lock, note).await
}

async fn vouch(node: &Node, concern: Concern, object: Option<String>) -> ApiResult<()> {
    let (account, claim) = claim_of(node, concern).await?;
    let success = match object.or(claim.movement.target.clone()) {
        Some(object) => {
            let vendor = vendor_of(&account)?;
            vendor
                .fetch(
                    &claim,
                    &object,
                    &AccountReader::new(node, vendor, &account, Pace::Unmetered),
                )
                .await?
        }
        None => Success::without_answer(None, Standing::Done),
    };
    let settle = move |tx: &mut Session<'_>| {
        tx.retally(claim.subject)?;
        machine::vouch(tx, &claim, success.clone(), now())?.map_err(conflict)
    };
    node.change(Lock::Account(account.id), settle).await
}

async fn write_off(node: &Node, concern: Concern) -> ApiResult<()> {
    let (account, claim) = claim_of(node, concern).await?;
    let found = reads::search(node, &account, slice::from_ref(&claim), Urgency::Required.into())
        .await
        .pop();
    let found = found.unwrap_or(Err(Miss::Unreadable));
    let settle = move |tx: &mut Session<'_>| {
        tx.retally(claim.subject)?;
        machine::write_off(tx, &claim, &found, now())?.map_err(conflict)
    };
    node.change(Lock::Account(account.id), settle).await
}

fn conflict(Invalid(why): Invalid) -> ApiError {
    ApiError::conflict(why)
}
