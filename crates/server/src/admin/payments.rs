//! The list of payments, as pages and as a file.

use std::{collections::BTreeMap, io, sync::Arc};

use axum::{Json, body::Body, extract::State};
use futures_util::stream;
use onceward_core::{Claim, ClaimId, Money, Tx, TxResult, books::Payment, rule::flow::Sketch};
use onceward_store::{Paged, PaymentFilter, Session, Stretch};

use super::{
    Admin, account_named,
    error::{ApiError, ApiResult, Filter},
    export::{PaymentsCsv, PaymentsJsonLines, as_json_lines, check_is_not_paged, write_csv},
    flows, key_named,
    paging::{LARGEST_PAGE, by_arrival},
    period::period,
    reports::{A_MOMENT, await_whole_list, catch_up},
};
use crate::{
    api::{PageQuery, PaymentQuery, PaymentRow, Payments},
    node::Node,
};

/// It starts with a byte-order mark, which makes a spreadsheet read the file as UTF-8.
const CSV_HEADER: &str = "\u{feff}time,id,account,connected_account,origin,key,flow,run_id,operation,\
    payer,object,state,direction,currency,amount,moved,part_of\n";

pub(super) async fn list(
    State(admin): State<Admin>,
    Filter(query): Filter<PaymentQuery>,
) -> ApiResult<Json<Payments>> {
    let (node, is_current) = (admin.node.clone(), catch_up(&admin.node, A_MOMENT).await?);
    let load = move |tx: &mut Session<'_>| {
        let (filter, PaymentQuery { cursor, limit, .. }) = (filter(tx, &query)?, &query);
        let gone =
            || ApiError::invalid("`cursor` is no row of the list; start from its first page");
        let mut place =
            |cursor| Ok::<_, ApiError>((tx.time_of_listed(cursor)?.ok_or_else(gone)?, cursor));
        let past = cursor.map(&mut place).transpose()?;
        let page = by_arrival(PageQuery { cursor: None, limit: *limit }, (None, None), |page| {
            Ok(tx.payments(&filter, Stretch { past, is_oldest_first: false, limit: page.limit })?)
        })?;
        let requests = requests_of(tx, &page.data)?;
        Ok(Payments { rows: page.try_map(|row| view(tx, &node, &requests, row))?, is_current })
    };
    admin.node.look_at_length(load).await.map(Json)
}

pub(super) async fn csv(
    State(admin): State<Admin>,
    Filter(query): Filter<PaymentQuery>,
) -> ApiResult<PaymentsCsv> {
    let write = |rows: &[PaymentRow], text: &mut Vec<u8>| write_csv(rows.iter().map(cells), text);
    stream_of(admin.node, query, CSV_HEADER, write).await.map(PaymentsCsv)
}

pub(super) async fn json_lines(
    State(admin): State<Admin>,
    Filter(query): Filter<PaymentQuery>,
) -> ApiResult<PaymentsJsonLines> {
    stream_of(admin.node, query, "", as_json_lines).await.map(PaymentsJsonLines)
}

fn filter(tx: &mut Session<'_>, query: &PaymentQuery) -> ApiResult<PaymentFilter> {
    let PaymentQuery { origin, state, direction, search, month, since, until, .. } = query.clone();
    let (since, until) = period(month.as_deref(), since, until)?;
    let key = query.key.as_deref().map(|name| key_named(tx, name)).transpose()?;
    let account = query.account.as_deref().map(|name| account_named(tx, name)).transpose()?;
    let (key, account) = (key.map(|own| own.id), account.map(|own| own.id));
    Ok(PaymentFilter { account, key, origin, state, direction, search, since, until })
}

fn requests_of(
    tx: &mut Session<'_>,
    rows: &[Paged<Payment>],
) -> TxResult<BTreeMap<ClaimId, Claim>> {
    tx.claims(rows.iter().map(|row| row.item.request))
}

fn view(
    tx: &mut Session<'_>,
    node: &Node,
    requests: &BTreeMap<ClaimId, Claim>,
    row: Paged<Payment>,
) -> TxResult<PaymentRow> {
    let Payment { account_id, key, request, .. } = row.item;
    let (known, request) = (node.flows_of(Some(account_id)), requests.get(&request));
    let flow = request.and_then(Sketch::of_claim).and_then(|own| known.of(&own));
    Ok(PaymentRow {
        account: tx.account(account_id)?.name.clone(),
        key_name: key.map(|id| tx.key(id)).transpose()?.map(|key| key.name.clone()),
        flow: flow.map(|own| own.id),
        flow_name: flow.map(|own| flows::name(own, request)),
        moved: row.item.moved(),
        row,
    })
}

/// Oldest first. An error part-way breaks the connection, so a short file cannot pass for a whole one.
async fn stream_of(
    node: Arc<Node>,
    query: PaymentQuery,
    opening: &'static str,
    write: fn(&[PaymentRow], &mut Vec<u8>) -> io::Result<()>,
) -> ApiResult<Body> {
    check_is_not_paged(query.limit, query.cursor)?;
    let filter = node.look(move |tx| filter(tx, &query)).await?;
    await_whole_list(&node).await?;
    let pages = stream::try_unfold(Some((None, opening)), move |place| {
        let (node, own, filter) = (node.clone(), node.clone(), filter.clone());
        async move {
            let Some((past, opening)) = place else { return Ok(None) };
            let stretch = Stretch { past, is_oldest_first: true, limit: LARGEST_PAGE };
            let load = move |tx: &mut Session<'_>| {
                let rows = tx.payments(&filter, stretch)?;
                let requests = requests_of(tx, &rows)?;
                rows.into_iter().map(|row| Ok(view(tx, &own, &requests, row)?)).collect()
            };
            let rows: Vec<PaymentRow> =
                node.look_at_length(load).await.map_err(|error| io::Error::other(error.message))?;
            let mut text = opening.as_bytes().to_vec();
            write(&rows, &mut text)?;
            let next = rows.last().filter(|_| rows.len() == LARGEST_PAGE);
            let next = next.map(|last| (Some((last.row.item.at, last.row.cursor)), ""));
            io::Result::Ok(Some((text, next)))
        }
    });
    Ok(Body::from_stream(pages))
}

fn cells(view: &PaymentRow) -> [Option<String>; 17] {
    let PaymentRow {
        row: Paged { item: payment, .. }, account, key_name, flow_name, moved, ..
    } = view.clone();
    let major = |money: Money| money.major().to_string();
    [
        Some(payment.at.to_string()),
        Some(payment.id.to_string()),
        Some(account),
        payment.connected_account,
        Some(payment.origin.to_string()),
        key_name,
        flow_name,
        payment.run_id,
        Some(payment.operation),
        payment.payer,
        payment.object,
        Some(payment.state.to_string()),
        Some(payment.direction.to_string()),
        payment.amount.as_ref().map(|money| money.currency.to_string()),
        payment.amount.map(major),
        moved.map(major).or_else(|| (!payment.state.has_moved()).then(|| "0".into())),
        payment.part_of.map(|id| id.to_string()),
    ]
}
