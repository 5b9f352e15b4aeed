//! Review items, and what an operator can do about them.

use std::{slice, sync::Arc};

use axum::{
    Json,
    extract::{Path, State},
};
use onceward_core::{
    Account, Claim, Concern, Invalid, ReviewKind, Standing, Tx,
    machine::{self, Miss, Resolution, Success, Urgency},
};
use onceward_host::now;
use onceward_store::{CallFilter, ItemCounts, KeyFilter, Lock, Page, ReviewFilter, Session};
use serde_json::json;

use super::{
    Admin, actions,
    error::{ApiError, ApiResult, Input},
    keys, refund, remember,
    sending::send,
};
use crate::{
    api::{
        BulkAction, BulkResults, ItemResult, KeyStatus, Overview, ReviewAction, ReviewView,
        Reviewed,
    },
    node::{Node, vendor_of},
    reads::{self, AccountReader, Pace},
};

const MOST_AT_ONCE: usize = 100;

pub(super) async fn overview(State(admin): State<Admin>) -> ApiResult<Json<Overview>> {
    let load = |tx: &mut Session<'_>| {
        let stopped = KeyFilter { is_stopped: true, newest_first: true, ..KeyFilter::default() };
        let keys = keys::views(tx, &stopped, 0, usize::MAX)?.into_iter();
        let accounts = tx.some_accounts(0, usize::MAX)?.into_iter();
        Ok(Overview {
            everything_is_stopped: tx.everything_is_stopped()?,
            stopped_accounts: accounts.filter(|own| own.stopped).map(|own| own.name).collect(),
            stopped_keys: keys
                .filter(|own| own.status == KeyStatus::Stopped)
                .map(|own| own.name)
                .collect(),
            open_reviews: tx.open_review_counts()?.into_iter().collect(),
        })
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
    let (mut results, mut counts) =
        (Vec::new(), ItemCounts { asked: items.len(), ..Default::default() });
    actions::note_items(&admin.node, counts, None).await;
    for item in items {
        let outcome = act(&admin.node, item, action.clone()).await;
        *(if outcome.is_ok() { &mut counts.succeeded } else { &mut counts.failed }) += 1;
        actions::note_items(&admin.node, counts, outcome.as_ref().err()).await;
        results.push(match outcome {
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
    let old = node.look(move |tx| numbered(tx, number)).await?;
    if let ReviewAction::Send { count: Some(count), .. } = action {
        check_is_open(&old)?;
        check_count(&old, count)?;
    }
    let remembered = match action.to_remember() {
        Some(action) => Some(remember::act(node, old.clone(), action).await?),
        None => act_once(node, &old, action).await.map(|()| None)?,
    };
    let review = node.look(move |tx| numbered(tx, number)).await?;
    let state = |ReviewView { item, .. }: &ReviewView| {
        let open =
            if item.count > 1 { format!("open, {} times", item.count) } else { "open".into() };
        json!({format!("item {number}"): item.resolution.as_ref().unwrap_or(&open)})
    };
    actions::note_change(&state(&old), &state(&review));
    Ok(Reviewed { review, remembered })
}

pub(super) fn check_is_open(ReviewView { cursor, item }: &ReviewView) -> ApiResult<()> {
    let refusal = |how| ApiError::conflict(format!("item {cursor} is already resolved: {how}"));
    item.resolution.as_ref().map(refusal).map_or(Ok(()), Err)
}

/// Two people who each mean to send one request must not send two.
pub(super) fn check_count(ReviewView { cursor, item }: &ReviewView, seen: u64) -> ApiResult<()> {
    let message = format!(
        "nothing was sent, since item {cursor} had {seen} requests when it was read and now has {}; look again",
        item.count
    );
    if item.count == seen { Ok(()) } else { Err(ApiError::conflict(message)) }
}

async fn act_once(node: &Arc<Node>, review: &ReviewView, action: ReviewAction) -> ApiResult<()> {
    let (number, concern) = (review.cursor, review.item.latest.clone());
    let Concern { item, kind, account, .. } = concern;
    if !matches!(action, ReviewAction::Undo {}) {
        check_is_open(review)?;
    }
    let resolution = match (kind, action) {
        (_, ReviewAction::Undo {}) => {
            return node.change(Lock::Account(account), move |tx| undo(tx, &concern)).await;
        }
        (ReviewKind::Unknown, ReviewAction::Happened { object }) => {
            return vouch(node, concern, object).await;
        }
        (ReviewKind::Unknown, ReviewAction::DidNotHappen {}) => {
            return write_off(node, concern).await;
        }
        (ReviewKind::Replayed, ReviewAction::Send { .. }) => {
            let sent = send(node, review).await?;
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
    let resolve = move |tx: &mut Session<'_>| {
        // Again under the lock, so that of two who decide at once, one is told that it lost.
        check_is_open(&numbered(tx, number)?)?;
        Ok(machine::resolve(tx, item, kind, resolution, now())??)
    };
    node.change(Lock::Account(account), resolve).await
}

fn undo(tx: &mut Session<'_>, concern: &Concern) -> ApiResult<()> {
    // A retry may have brought the application the answer, which the claim cannot show once it
    // counts as seen. Taking it for unseen again would swallow the next equal payment.
    if let Some(claim) = concern.claim.filter(|_| concern.kind == ReviewKind::Unseen) {
        let attempts = CallFilter { search: Some(claim.to_string()), ..CallFilter::default() };
        let latest = tx.calls(&attempts, Page { before: None, after: None, limit: 1 })?.pop();
        if latest.is_some_and(|call| call.item.at > concern.at) {
            return Err(ApiError::conflict("the application has since sent that request again"));
        }
    }
    machine::undo(tx, concern.item, concern.kind, now())?.map_err(conflict)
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
pub(super) async fn claim_of(node: &Node, concern: Concern) -> ApiResult<(Arc<Account>, Claim)> {
    let load = move |tx: &mut Session<'_>| {
        let claim = concern.claim.map(|id| tx.claim(id)).transpose()?.flatten();
        Ok((
            tx.account(concern.account)?,
            claim.ok_or_else(|| ApiError::not_found("the payment is no longer stored"))?,
        ))
    };
    node.look(load).await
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
        tx.note_change(claim.subject)?;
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
        tx.note_change(claim.subject)?;
        machine::write_off(tx, &claim, &found, now())?.map_err(conflict)
    };
    node.change(Lock::Account(account.id), settle).await
}

pub(super) fn conflict(Invalid(why): Invalid) -> ApiError {
    ApiError::conflict(why)
}
