//! The record of every admin action. It is written before the action, so that none goes unrecorded.

use std::sync::Arc;

use axum::{
    Json,
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use http::StatusCode;
use onceward_core::redact;
use onceward_host::now;
use onceward_store::{AdminAction, Lock, Paged, Session, Turn};
use serde_json::Value;

use super::{
    Admin,
    error::{ApiError, ApiResult, Filter, read_body},
    paging::by_arrival,
};
use crate::{
    api::{List, PageQuery},
    node::Node,
};

/// A webhook's URL is its secret.
const SECRET_FIELDS: [&str; 3] = ["secret", "secrets", "url"];

fn without_secrets(value: Value) -> Value {
    match value {
        Value::String(text) => redact(&text).into(),
        Value::Array(items) => items.into_iter().map(without_secrets).collect(),
        Value::Object(fields) => {
            let kept =
                fields.into_iter().filter(|(name, _)| !SECRET_FIELDS.contains(&name.as_str()));
            kept.map(|(name, value)| (redact(&name), without_secrets(value))).collect()
        }
        other => other,
    }
}

pub(super) async fn run_on_record(
    node: &Arc<Node>,
    who: String,
    request: Request,
    next: Next,
) -> ApiResult<Response> {
    let (head, body) = request.into_parts();
    let body = read_body(Request::new(body)).await?;
    // Only a JSON object is recorded, since secrets are found by the names of their fields.
    let details = serde_json::from_slice(&body).ok().filter(Value::is_object).map(without_secrets);
    // A read-only token may call these, and must not get to write its own text into the record.
    let details = details.filter(|_| !matches!(head.uri.path(), "/session" | "/sign-in-links"));
    let (method, path) = (redact(head.method.as_str()), redact(head.uri.path()));
    let begun = AdminAction { at: now(), who, method, path, status: None, details: None };
    let own = node.clone();
    // In a task, since a caller who hangs up must not cut the action or its record short.
    let task = node.tasks.spawn(async move {
        let mut action = begun.clone();
        let cursor = own.change(Lock::Nothing, move |tx| Ok(tx.add_action(&begun)?)).await?;
        let response = next.run(Request::from_parts(head, body.into())).await;
        action.status = Some(response.status().as_u16());
        // A refused body is not recorded, since it may have a secret in the wrong field.
        action.details = details.filter(|_| response.status().is_success());
        if response.status() == StatusCode::NOT_FOUND {
            action.path = action.path.split('/').take(2).collect::<Vec<_>>().join("/");
        }
        let ended = own
            .store
            .write_as(Turn::Operator, Lock::Nothing, move |tx| tx.update_action(cursor, &action));
        if let Err(failed) = ended.await {
            tracing::warn!(error = %failed.error, "an admin action's outcome was not recorded");
        }
        Ok(response)
    });
    let lost = |_| {
        ApiError::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "interrupted",
            "the action was cut short; look before trying again",
        )
    };
    task.await.map_err(lost)?
}

pub(super) async fn list(
    State(admin): State<Admin>,
    Filter(page): Filter<PageQuery>,
) -> ApiResult<Json<List<Paged<AdminAction>>>> {
    let load =
        move |tx: &mut Session<'_>| by_arrival(page, (None, None), |page| Ok(tx.actions(page)?));
    admin.node.look(load).await.map(Json)
}
