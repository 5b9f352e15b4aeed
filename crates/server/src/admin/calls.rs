//! The audit log, and the payments in it.

use axum::{
    Json,
    extract::{Path, State},
};
use onceward_core::{
    AuditRow, CallId, Payment, PaymentId, State as Progress, Tx, TxResult, redact,
};
use onceward_store::{CallFilter, Paged, Session};

use super::{
    Admin, account_named,
    error::{ApiError, ApiResult, Filter},
    key_named,
    paging::by_arrival,
};
use crate::api::{CallQuery, CallView, List, Outcome, PageQuery, PaymentView};

pub(super) async fn list(
    State(admin): State<Admin>,
    Filter(query): Filter<CallQuery>,
) -> ApiResult<Json<List<CallView>>> {
    let load = move |tx: &mut Session<'_>| {
        let CallQuery { before, after, cursor, limit, .. } = query;
        let filter = filter(tx, query.clone())?;
        let rows = by_arrival(PageQuery { cursor, limit }, (before, after), |page| {
            Ok(tx.calls(&filter, page)?)
        })?;
        Ok(rows.try_map(|row| view(tx, row))?)
    };
    admin.node.look(load).await.map(Json)
}

pub(super) fn filter(tx: &mut Session<'_>, query: CallQuery) -> ApiResult<CallFilter> {
    let CallQuery { id, verdict, would_be, operation, object, search, since, until, .. } = query;
    let key = query.key.map(|name| key_named(tx, &name)).transpose()?.map(|key| key.id);
    let account =
        query.account.map(|name| account_named(tx, &name)).transpose()?.map(|account| account.id);
    Ok(CallFilter { id, account, key, verdict, would_be, operation, object, search, since, until })
}

pub(super) fn view(tx: &mut Session<'_>, row: Paged<AuditRow>) -> TxResult<CallView> {
    let key_name = row.item.key.map(|id| tx.key(id)).transpose()?.map(|key| key.name.clone());
    Ok(CallView { row, key_name })
}

pub(super) async fn payment(
    State(admin): State<Admin>,
    Path(id): Path<String>,
) -> ApiResult<Json<PaymentView>> {
    let id: PaymentId = id.parse()?;
    let load = move |tx: &mut Session<'_>| {
        let missing = || {
            ApiError::not_found(format!("{id} is not stored; it may be past the retention period"))
        };
        let payment = tx.payment(id)?.ok_or_else(missing)?;
        Ok(payment_view(tx, &payment)?)
    };
    admin.node.look(load).await.map(Json)
}

fn payment_view(tx: &mut Session<'_>, payment: &Payment) -> TxResult<PaymentView> {
    let fields = payment.movement.content.iter().flat_map(|content| &content.fields);
    let descriptive = fields.filter(|field| field.role.is_descriptive());
    Ok(PaymentView {
        id: payment.id,
        account: tx.account(payment.account)?.name.clone(),
        key_name: tx.key(payment.key)?.name.clone(),
        operation: payment.operation.clone(),
        amount: payment.movement.money().cloned(),
        counterparty: tx.call(CallId(payment.id.0))?.and_then(|call| call.counterparty),
        object: payment.object.as_deref().map(redact),
        outcome: match payment.state {
            Progress::InFlight { .. } => Outcome::InFlight,
            Progress::Unknown => Outcome::Unknown,
            Progress::Succeeded { .. } => Outcome::Succeeded,
            Progress::Failed { .. } => Outcome::Failed,
        },
        standing: payment.standing(),
        sent_at: payment.sent_at,
        seen_at: payment.seen_at(),
        fields: descriptive.map(|field| (redact(&field.name), redact(&field.value))).collect(),
    })
}
