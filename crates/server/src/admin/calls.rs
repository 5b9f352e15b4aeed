//! The audit log.

use axum::{Json, extract::State};
use onceward_core::{AuditRow, Tx};
use onceward_store::{CallFilter, Paged, Session};

use super::{
    Admin, account_named,
    error::{ApiResult, Filter},
    key_named, paged,
};
use crate::api::{CallQuery, CallView, List};

pub(super) async fn list(
    State(admin): State<Admin>,
    Filter(query): Filter<CallQuery>,
) -> ApiResult<Json<List<CallView>>> {
    let load = move |tx: &mut Session<'_>| {
        let CallQuery { id, key, account, verdict, operation, object, since, before, after, limit } =
            query.clone();
        let key = key.map(|name| key_named(tx, &name)).transpose()?.map(|key| key.id);
        let account =
            account.map(|name| account_named(tx, &name)).transpose()?.map(|account| account.id);
        let filter = CallFilter { id, account, key, verdict, operation, object, since };
        paged((before, after, limit), |page| {
            tx.calls(&filter, page)?.into_iter().map(|row| view(tx, row)).collect()
        })
    };
    admin.node.look(load).await.map(Json)
}

fn view(tx: &mut Session<'_>, row: Paged<AuditRow>) -> ApiResult<CallView> {
    let key_name = row.item.key.map(|id| tx.key(id)).transpose()?.map(|key| key.name.clone());
    Ok(CallView { row, key_name })
}
