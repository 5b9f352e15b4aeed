//! What a request would get, and why, without sending it.

use axum::{Json, extract::State};
use onceward_core::{Request, Tx};

use super::{
    Admin,
    error::{ApiResult, Input},
    flows,
};
use crate::{
    api::{Explanation, Hypothetical},
    proxy::{OperatorCall, Prospect},
};

pub(super) async fn explain(
    State(Admin { node, .. }): State<Admin>,
    Input(asked): Input<Hypothetical>,
) -> ApiResult<Json<Explanation>> {
    let key = node.key_named(asked.key).await?;
    let (key, account) = (key.id, node.store.read(move |tx| tx.account(key.account)).await?);
    let mut request = Request::new(&asked.method.to_ascii_uppercase(), asked.path);
    let is_json = asked.body.trim_start().starts_with(['{', '[']);
    request.headers.set(
        "content-type",
        if is_json { "application/json" } else { "application/x-www-form-urlencoded" },
    );
    asked
        .headers
        .iter()
        .for_each(|(name, value)| request.headers.set(&name.to_ascii_lowercase(), value));
    request.body = asked.body.into();
    let declared_intent = request.headers.get("onceward-intent").map(str::to_owned);
    Ok(Json(
        match (OperatorCall { key, account, request, declared_intent }).rehearse(&node).await? {
            Prospect::Decided(row, own) => Explanation {
                flow: match row.likeness.as_ref().and_then(|first| first.flow).or(own) {
                    Some(id) => flows::view_of(&node, id).await?,
                    None => None,
                },
                evidence: row.likeness.and_then(|own| own.evidence),
                verdict: Some(row.verdict),
                would_be: row.would_be,
                code: row.completion.code,
                operation: row.operation,
                amount: row.amount,
                reason: row.reason,
            },
            Prospect::Depends(claim) => Explanation {
                reason: format!(
                    "it would first wait for {}, or ask the vendor whether that has been paid, and then be judged",
                    claim.map_or("an earlier payment".to_owned(), |claim| claim.to_string())
                ),
                ..Explanation::default()
            },
        },
    ))
}
