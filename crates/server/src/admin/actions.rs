//! The record of every admin action. It is written before the action, so that none goes unrecorded.

use std::{cell::RefCell, sync::Arc};

use axum::{
    Json,
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use http::StatusCode;
use onceward_core::redact;
use onceward_host::now;
use onceward_store::{AdminAction, Difference, ItemCounts, Lock, Paged, Session, Turn};
use percent_encoding::percent_decode_str;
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

tokio::task_local! {
    /// The action that this task carries out, with its number on the record.
    static UNDER_WAY: (i64, RefCell<AdminAction>);
}

fn amend(change: impl FnOnce(&mut AdminAction)) {
    // What the server does by itself, as when it starts, is no admin action.
    _ = UNDER_WAY.try_with(|(_, action)| change(&mut action.borrow_mut()));
}

/// Names what the action under way is done to.
pub(super) fn note_subject(name: &str) {
    amend(|action| action.subject = Some(redact(name)));
}

/// Adds to what the action under way has changed.
pub(super) fn note_change(old: &Value, new: &Value) {
    let changes = Difference::between(old, new).into_iter().map(|own| Difference {
        field: redact(&own.field),
        from: without_secrets(own.from),
        to: without_secrets(own.to),
    });
    amend(|action| action.changes.extend(changes));
}

/// Stored at once, so that the record has it even if the node dies before the next item.
pub(super) async fn note_items(node: &Node, counts: ItemCounts, failure: Option<&ApiError>) {
    amend(|action| {
        action.items = Some(counts);
        action.refusal = action.refusal.take().or(failure.map(ApiError::for_the_record));
    });
    save(node).await;
}

async fn save(node: &Node) {
    let Ok((cursor, action)) = UNDER_WAY.try_with(|(cursor, own)| (*cursor, own.borrow().clone()))
    else {
        return;
    };
    let write = move |tx: &mut Session<'_>| tx.update_action(cursor, &action);
    if let Err(failed) = node.store.write_as(Turn::Operator, Lock::Nothing, write).await {
        tracing::warn!(error = %failed.error, "an admin action's outcome was not recorded");
    }
}

/// The name that follows `/keys/` or its like.
fn name_in(path: &str) -> Option<String> {
    Some(percent_decode_str(path.split('/').nth(2)?).decode_utf8_lossy().into_owned())
}

/// Records an attempt that its token may not make. None of the caller's own text is kept.
pub(super) fn refuse(
    node: &Arc<Node>,
    who: String,
    request: &Request,
    error: ApiError,
) -> impl Future<Output = ApiError> + use<> {
    // Only a route's second part is the caller's to choose.
    let parts = request.uri().path().split('/').enumerate();
    let parts = parts
        .map(|(place, part)| if place == 2 && part.parse::<u32>().is_err() { "-" } else { part });
    let (path, method) = (parts.collect::<Vec<_>>().join("/"), request.method());
    let key = name_in(request.uri().path()).filter(|_| path.starts_with("/keys/"));
    let is_known = ["POST", "PUT", "PATCH", "DELETE"].contains(&method.as_str());
    let action = AdminAction {
        status: Some(StatusCode::FORBIDDEN.as_u16()),
        refusal: Some(error.for_the_record()),
        ..AdminAction::begun(now(), who, if is_known { method.as_str() } else { "?" }.into(), path)
    };
    let add = move |tx: &mut Session<'_>| {
        let key = key.as_deref().map(|name| tx.find_key(name)).transpose()?.flatten();
        let subject = key.map(|key| redact(&key.name));
        Ok(tx.add_action(&AdminAction { subject, ..action.clone() })?)
    };
    let node = node.clone();
    async move { node.change(Lock::Nothing, add).await.err().unwrap_or(error) }
}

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
    let body = read_body(Request::from_parts(head.clone(), body)).await?;
    // Only a JSON object is recorded, since secrets are found by the names of their fields.
    let details = serde_json::from_slice(&body).ok().filter(Value::is_object).map(without_secrets);
    // A read-only token may call the first two, and must not get to write its own text into the record.
    // A plan is all in its changes.
    let is_left_out = matches!(head.uri.path(), "/session" | "/sign-in-links" | "/apply");
    let details = details.filter(|_| !is_left_out);
    let details = details.map(|mut own| {
        own.as_object_mut().map(|fields| fields.remove("seen"));
        own
    });
    let (method, path) = (redact(head.method.as_str()), redact(head.uri.path()));
    let given = details.as_ref().and_then(|own| Some(own.get("name")?.as_str()?.to_owned()));
    let name = given.or(name_in(head.uri.path())).as_deref().map(redact);
    let (begun, own) = (AdminAction::begun(now(), who, method, path), node.clone());
    // In a task, since a caller who hangs up must not cut the action or its record short.
    let task = node.tasks.spawn(async move {
        let action = RefCell::new(begun.clone());
        let cursor = own.change(Lock::Nothing, move |tx| Ok(tx.add_action(&begun)?)).await?;
        let carry_out = async {
            let response = next.run(Request::from_parts(head, body.into())).await;
            amend(|action| conclude(action, &response, name, details));
            save(&own).await;
            Ok(response)
        };
        UNDER_WAY.scope((cursor, action), carry_out).await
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

fn conclude(
    action: &mut AdminAction,
    response: &Response,
    name: Option<String>,
    details: Option<Value>,
) {
    action.status = Some(response.status().as_u16());
    // A refused body is not recorded, since it may have a secret in the wrong field.
    if response.status().is_success() {
        (action.subject, action.details) = (action.subject.take().or(name), details);
    } else {
        action.refusal = response.extensions().get().map(ApiError::for_the_record);
    }
    if response.status() == StatusCode::NOT_FOUND {
        action.path = action.path.split('/').take(2).collect::<Vec<_>>().join("/");
    }
}

pub(super) async fn list(
    State(admin): State<Admin>,
    Filter(page): Filter<PageQuery>,
) -> ApiResult<Json<List<Paged<AdminAction>>>> {
    let load =
        move |tx: &mut Session<'_>| by_arrival(page, (None, None), |page| Ok(tx.actions(page)?));
    admin.node.look(load).await.map(Json)
}
