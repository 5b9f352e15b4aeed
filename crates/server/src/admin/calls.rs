//! The audit log, and the payments in it.

use std::collections::BTreeMap;

use axum::{
    Json,
    extract::{Path, State},
};
use onceward_core::{
    AuditRow, CallId, Claim, ClaimId, Origin, Standing, State as Progress, Tx, TxResult, redact,
    rule::flow::{Flows, Sketch},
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
    let AuditRow { claim, completion, .. } = &row.item;
    let was_lost = completion.status.is_none_or(|status| status >= 500);
    let claim = claim.filter(|_| was_lost).map(|id| tx.claim(id)).transpose()?.flatten();
    let paid_later = claim.and_then(|own| own.standing()).is_some_and(Standing::was_paid);
    Ok(CallView { row, key_name, paid_later })
}

pub(super) async fn payment(
    State(admin): State<Admin>,
    Path(id): Path<String>,
) -> ApiResult<Json<PaymentView>> {
    let id: ClaimId = id.parse()?;
    let node = admin.node.clone();
    let load = move |tx: &mut Session<'_>| {
        let missing = || {
            ApiError::not_found(format!("{id} is not stored; it may be past the retention period"))
        };
        let claim = tx.claim(id)?.ok_or_else(missing)?;
        Ok(payment_view(tx, &claim, &node.flows_of(Some(claim.account)))?)
    };
    admin.node.look(load).await.map(Json)
}

/// Its description and metadata, fit to be shown.
pub(super) fn descriptive_fields(claim: &Claim) -> BTreeMap<String, String> {
    let fields = claim.movement.content.iter().flat_map(|content| &content.fields);
    let descriptive = fields.filter(|field| field.role.is_descriptive());
    descriptive.map(|field| (redact(&field.name), redact(&field.value))).collect()
}

fn payment_view(tx: &mut Session<'_>, claim: &Claim, flows: &Flows) -> TxResult<PaymentView> {
    Ok(PaymentView {
        id: claim.id,
        account: tx.account(claim.account)?.name.clone(),
        key_name: match claim.origin {
            Some(_) => Origin::KEY_NAME.to_owned(),
            None => tx.key(claim.key)?.name.clone(),
        },
        operation: claim.operation.clone(),
        amount: claim.movement.money().cloned(),
        counterparty: tx.call(CallId(claim.id.0))?.and_then(|call| call.counterparty),
        object: claim.object.as_deref().map(redact),
        outcome: match claim.state {
            Progress::InFlight { .. } => Outcome::InFlight,
            Progress::Unknown => Outcome::Unknown,
            Progress::Executed { standing: Standing::Declined, .. }
            | Progress::Failed { .. }
            | Progress::WrittenOff => Outcome::Failed,
            Progress::Executed { .. } => Outcome::Succeeded,
        },
        standing: claim.standing(),
        written_off: claim.state == Progress::WrittenOff,
        sent_at: claim.sent_at,
        seen_at: claim.seen_at(),
        fields: descriptive_fields(claim),
        flow: Sketch::of_claim(claim).and_then(|own| flows.of(&own)).map(|flow| flow.id),
    })
}
