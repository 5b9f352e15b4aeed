//! Review items, and what an operator can do about them.

use std::sync::Arc;

use axum::{
    Json,
    extract::{Path, State},
};
use onceward_core::{
    Claim, Concern, Kept, ReviewKind, Span, Standing, Tx,
    machine::{self, Conclusion, Success},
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
    recovery::{AccountReader, Pace},
};

/// Long enough for a daily batch to come round again.
const GRANT_LASTS: Span = Span::hours(26);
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
    let (concern, closed) = (review.latest, "an operator closed it");
    match (concern.kind, action) {
        (ReviewKind::Unknown, ReviewAction::Happened { object }) => {
            conclude(node, concern, true, object).await?
        }
        (ReviewKind::Unknown, ReviewAction::DidNotHappen) => {
            conclude(node, concern, false, None).await?
        }
        (ReviewKind::Unknown, _) => {
            return Err(ApiError::invalid(
                "this payment's money is still reserved; say whether it happened or did not",
            ));
        }
        (ReviewKind::Held, ReviewAction::Release) => {
            close(node, concern, "the next attempt may pass".into(), true).await?
        }
        (ReviewKind::Approval, ReviewAction::Approve) => {
            close(node, concern, "approved".into(), true).await?
        }
        (ReviewKind::Approval, ReviewAction::Deny | ReviewAction::Close) => {
            close(node, concern, "denied".into(), false).await?
        }
        (ReviewKind::Replayed, ReviewAction::Send) => {
            send(node, number, review.count, concern).await?
        }
        (
            ReviewKind::Held | ReviewKind::Replayed | ReviewKind::Suspected,
            ReviewAction::Confirm,
        ) => close(node, concern, "confirmed as a duplicate".into(), false).await?,
        (ReviewKind::Unseen, ReviewAction::MarkSeen) => {
            close(node, concern, "an operator marked it as seen".into(), false).await?
        }
        (_, ReviewAction::Close) => close(node, concern, closed.into(), false).await?,
        (kind, _) => {
            return Err(ApiError::invalid(format!(
                "that cannot be done with an item of the kind `{kind}`"
            )));
        }
    }
    node.look(move |tx| numbered(tx, number)).await
}

fn numbered(tx: &mut Session<'_>, number: i64) -> ApiResult<ReviewView> {
    let filter =
        ReviewFilter { cursor: Some(number), with_resolved: true, ..ReviewFilter::default() };
    let found = tx.reviews(&filter, Page { before: None, after: None, limit: 1 })?.pop();
    found.ok_or_else(|| ApiError::not_found(format!("there is no review item {number}")))
}

async fn close(node: &Node, concern: Concern, how: String, grants: bool) -> ApiResult<()> {
    let Concern { account, claim, kind, .. } = concern;
    let close = move |tx: &mut Session<'_>| {
        // Two operators who act at once must not let two calls through.
        if tx.resolve_review(claim, kind, &how)? && grants {
            tx.grant(claim, kind, Some(now() + GRANT_LASTS))?;
        }
        if kind == ReviewKind::Unseen {
            machine::mark_seen(tx, claim, now())?;
        }
        Ok(())
    };
    node.change(Lock::Account(account), close).await
}

/// The item's number and count are the payment's declared identity, so it is made once at most.
async fn send(node: &Arc<Node>, number: i64, count: u64, concern: Concern) -> ApiResult<()> {
    let Concern { account, claim, key, .. } = concern;
    let load =
        move |tx: &mut Session<'_>| Ok((tx.account(account)?, tx.request(claim, Kept::Swallowed)?));
    let (account, request) = node.look(load).await?;
    let mut request = request.ok_or_else(|| {
        ApiError::conflict("the request is not stored, since it is old, large or had a card's details; have the application send it again")
    })?;
    // That key now stands for the first payment.
    request.headers.remove("idempotency-key");
    let declared_intent = Some(format!("review {number}, {count}, {claim}"));
    let (call, verdict, answer) =
        OperatorCall { key, account, request, declared_intent }.send(node).await?;
    if !answer.is_success() {
        let message = format!(
            "the request was {verdict} with the status {}; see `onceward log --id {call}`",
            answer.status
        );
        return Err(ApiError::conflict(message));
    }
    close(node, concern, format!("sent as a payment of its own in {call}"), false).await
}

async fn conclude(
    node: &Node,
    concern: Concern,
    happened: bool,
    object: Option<String>,
) -> ApiResult<()> {
    let load =
        move |tx: &mut Session<'_>| Ok((tx.account(concern.account)?, tx.claim(concern.claim)?));
    let (account, claim) = node.look(load).await?;
    let claim: Claim =
        claim.ok_or_else(|| ApiError::not_found("the payment is no longer stored"))?;
    let conclusion = match object.or(claim.movement.target.clone()) {
        _ if !happened => Conclusion::DidNotHappen,
        Some(object) => {
            let vendor = vendor_of(&account)?;
            let reader = AccountReader { node, vendor, account: &account, pace: Pace::Unmetered };
            Conclusion::Happened(vendor.fetch(&claim, &object, &reader).await?)
        }
        None => {
            let standing = Standing::Done;
            Conclusion::Happened(Success {
                answer: None,
                object: None,
                standing,
                actual: None,
                was_replayed: false,
            })
        }
    };
    let settle = move |tx: &mut Session<'_>| match machine::conclude(
        tx,
        &claim,
        &conclusion,
        now(),
    )? {
        true => Ok(tx.retally(claim.subject)?),
        false => Err(ApiError::conflict(
            "the payment is being resent or has just been settled, or that object is another payment's; look again",
        )),
    };
    node.change(Lock::Account(account.id), settle).await
}
