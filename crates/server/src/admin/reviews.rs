//! Review items, and what an operator can do about them.

use axum::{
    Json,
    extract::{Path, State},
};
use onceward_core::{
    Concern, Payment, ReviewKind, Standing, Tx,
    flow::{self, Conclusion, Success},
};
use onceward_store::{Lock, Page, ReviewFilter, Session, now};

use super::{
    Admin,
    error::{ApiError, ApiResult, Filter, Input},
    paged,
};
use crate::{
    api::{List, ReviewAction, ReviewQuery, ReviewView},
    node::{Node, vendor_of},
    recovery::{AccountReader, Pace},
};

pub(super) async fn list(
    State(admin): State<Admin>,
    Filter(query): Filter<ReviewQuery>,
) -> ApiResult<Json<List<ReviewView>>> {
    let ReviewQuery { kind, payment, with_resolved, before, after, limit } = query;
    let filter =
        ReviewFilter { cursor: None, kind, payment, with_resolved: with_resolved == Some(true) };
    admin
        .node
        .look(move |tx| paged((before, after, limit), |page| Ok(tx.reviews(&filter, page)?)))
        .await
        .map(Json)
}

pub(super) async fn act(
    State(Admin { node, .. }): State<Admin>,
    Path(number): Path<i64>,
    Input(action): Input<ReviewAction>,
) -> ApiResult<Json<ReviewView>> {
    let review = node.look(move |tx| numbered(tx, number)).await?.item;
    if let Some(how) = review.resolution {
        return Err(ApiError::conflict(format!("item {number} is already resolved: {how}")));
    }
    match (review.latest.kind == ReviewKind::Unknown, action) {
        (true, ReviewAction::Happened { object }) => {
            conclude(&node, review.latest, true, object).await?
        }
        (true, ReviewAction::DidNotHappen) => conclude(&node, review.latest, false, None).await?,
        (false, ReviewAction::Close) => close(&node, review.latest).await?,
        (true, _) => {
            return Err(ApiError::invalid(
                "this payment's money is still reserved; say whether it happened or did not",
            ));
        }
        (false, _) => {
            return Err(ApiError::invalid(
                "this item is not about an unknown outcome; close it instead",
            ));
        }
    }
    node.look(move |tx| numbered(tx, number)).await.map(Json)
}

fn numbered(tx: &mut Session<'_>, number: i64) -> ApiResult<ReviewView> {
    let filter =
        ReviewFilter { cursor: Some(number), with_resolved: true, ..ReviewFilter::default() };
    let found = tx.reviews(&filter, Page { before: None, after: None, limit: 1 })?.pop();
    found.ok_or_else(|| ApiError::not_found(format!("there is no review item {number}")))
}

async fn close(node: &Node, Concern { account, payment, kind, .. }: Concern) -> ApiResult<()> {
    let close = move |tx: &mut Session<'_>| {
        if kind == ReviewKind::Unseen {
            flow::mark_seen(tx, payment, now())?;
        }
        Ok(tx.close_review(payment, kind, "an operator closed it").map(drop)?)
    };
    node.change(Lock::Account(account), close).await
}

async fn conclude(
    node: &Node,
    concern: Concern,
    happened: bool,
    object: Option<String>,
) -> ApiResult<()> {
    let load = move |tx: &mut Session<'_>| {
        Ok((tx.account(concern.account)?, tx.payment(concern.payment)?))
    };
    let (account, payment) = node.look(load).await?;
    let payment: Payment =
        payment.ok_or_else(|| ApiError::not_found("the payment is no longer stored"))?;
    let conclusion = match object.or(payment.movement.target.clone()) {
        _ if !happened => Conclusion::DidNotHappen,
        Some(object) => {
            let vendor = vendor_of(&account)?;
            let reader = AccountReader { node, vendor, account: &account, pace: Pace::Unmetered };
            Conclusion::Happened(vendor.fetch(&payment, &object, &reader).await?)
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
    let settle = move |tx: &mut Session<'_>| match flow::conclude(tx, &payment, &conclusion, now())?
    {
        true => Ok(()),
        false => Err(ApiError::conflict(
            "the payment is being resent or has just been settled, or that object is another payment's; look again",
        )),
    };
    node.change(Lock::Account(account.id), settle).await
}
