//! Review items, and what an operator can do about them.

use std::{slice, sync::Arc};

use axum::{
    Json,
    extract::{Path, State},
};
use onceward_core::{
    Account, CallId, Claim, ClaimId, Concern, Invalid, ReviewKind, Standing, Swallowed, Tx,
    machine::{self, Miss, Resolution, Success, Urgency},
};
use onceward_host::now;
use onceward_store::{Lock, Page, ReviewFilter, Session};

use super::{
    Admin,
    error::{ApiError, ApiResult, Filter, Input},
    paging::by_arrival,
    refund, remember,
};
use crate::{
    api::{
        BulkAction, BulkResults, ItemResult, List, Overview, PageQuery, ReviewAction, ReviewQuery,
        ReviewView, Reviewed,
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
) -> ApiResult<Json<Reviewed>> {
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
            Ok(Reviewed { review, remembered }) => {
                ItemResult { item, resolution: review.item.resolution, error: None, remembered }
            }
            Err(error) => {
                ItemResult { item, resolution: None, error: Some(error.into()), remembered: None }
            }
        });
    }
    Ok(Json(BulkResults { results }))
}

async fn act(node: &Arc<Node>, number: i64, action: ReviewAction) -> ApiResult<Reviewed> {
    let review = node.look(move |tx| numbered(tx, number)).await?;
    let remembered = match (action.to_remember(), review.item.resolution.as_ref()) {
        (Some(action), _) => Some(remember::act(node, review, action).await?),
        (None, Some(how)) => {
            return Err(ApiError::conflict(format!("item {number} is already resolved: {how}")));
        }
        (None, None) => act_once(node, review.item.latest, action).await.map(|()| None)?,
    };
    Ok(Reviewed { review: node.look(move |tx| numbered(tx, number)).await?, remembered })
}

async fn act_once(node: &Arc<Node>, concern: Concern, action: ReviewAction) -> ApiResult<()> {
    let Concern { item, kind, account, .. } = concern;
    let resolution = match (kind, action) {
        (ReviewKind::Unknown, ReviewAction::Happened { object }) => {
            return vouch(node, concern, object).await;
        }
        (ReviewKind::Unknown, ReviewAction::DidNotHappen {}) => {
            return write_off(node, concern).await;
        }
        (ReviewKind::Replayed, ReviewAction::Send { .. }) => {
            let sent = send(node, concern).await?;
            return node.change(Lock::Account(account), move |tx| sent.record(tx)).await;
        }
        (ReviewKind::Suspected, ReviewAction::Refund {}) => {
            let (account, claim) = claim_of(node, concern).await?;
            return refund::refund(node, account, claim).await;
        }
        (
            _,
            ReviewAction::Happened { .. }
            | ReviewAction::Refund {}
            | ReviewAction::DidNotHappen {}
            | ReviewAction::Send { .. },
        ) => {
            return Err(not_for(kind));
        }
        (_, ReviewAction::Release { .. }) => Resolution::Release,
        (_, ReviewAction::Confirm { .. }) => Resolution::Confirm,
        (_, ReviewAction::Approve {}) => Resolution::Approve,
        (_, ReviewAction::Deny {}) => Resolution::Deny,
        (_, ReviewAction::MarkSeen {}) => Resolution::MarkSeen,
        (_, ReviewAction::Close {}) => Resolution::Close,
    };
    let resolve =
        move |tx: &mut Session<'_>| Ok(machine::resolve(tx, item, kind, resolution, now())??);
    node.change(Lock::Account(account), resolve).await
}

pub(super) fn not_for(kind: ReviewKind) -> ApiError {
    ApiError::invalid(format!("that cannot be done with an item of the kind `{kind}`"))
}

pub(super) fn numbered(tx: &mut Session<'_>, number: i64) -> ApiResult<ReviewView> {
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
pub(super) async fn send(node: &Arc<Node>, concern: Concern) -> ApiResult<Sent> {
    let (account, Claim { id: first, .. }) = claim_of(node, concern).await?;
    let swallowed = node.look(move |tx| Ok(tx.swallowed(first)?)).await?;
    let Swallowed { call: original, key, mut request } = swallowed.ok_or_else(|| {
        ApiError::conflict("the request is not stored, since it was large or had a card's details; have the application send it again")
    })?;
    // That key now stands for the first payment.
    request.headers.remove("idempotency-key");
    let declared_intent = Some(format!("review of {original}"));
    let (call, verdict, answer) =
        OperatorCall { key, account, request, declared_intent }.send(node).await?;
    let made = node.change(Lock::Nothing, move |tx| Ok(tx.call(call)?)).await?;
    match made.and_then(|row| row.claim) {
        Some(made) if answer.is_success() => Ok(Sent { first, original, call, made }),
        _ => Err(ApiError::conflict(format!(
            "the request was {verdict} with the status {}; see `onceward log --id {call}`",
            answer.status
        ))),
    }
}

/// A swallowed request that the vendor has accepted, and whose item has yet to show that.
#[derive(Clone, Copy)]
pub(super) struct Sent {
    first: ClaimId,
    original: CallId,
    call: CallId,
    made: ClaimId,
}

impl Sent {
    pub(super) fn record(self, tx: &mut Session<'_>) -> ApiResult<()> {
        machine::sent(tx, self.first, self.original, (self.call, self.made), now())?
            .map_err(conflict)
    }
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
