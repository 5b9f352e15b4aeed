//! The audit log as a file, oldest first. It is read a page at a time, whatever its size.

use std::{io, sync::Arc};

use aide::{OperationOutput, generate::GenContext, openapi};
use axum::{
    body::Body,
    extract::State,
    response::{IntoResponse, Response},
};
use futures_util::stream;
use http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use onceward_core::{AuditRow, Completion};
use onceward_store::{CallFilter, Page, Session};
use serde::Serialize;

use super::{
    Admin, calls,
    error::{ApiError, ApiResult, Filter, Responses},
    paging::LARGEST_PAGE,
};
use crate::{
    api::{CallQuery, CallView},
    node::Node,
};

const CSV: &str = "text/csv; charset=utf-8";
const JSON_LINES: &str = "application/jsonl";
/// It starts with a byte-order mark, which makes a spreadsheet read the file as UTF-8.
const CSV_HEADER: &str = "\u{feff}time,id,key,method,path,operation,amount,currency,counterparty,verdict,\
    would_be,status,code,object,payment,run_id,idempotency_key,vendor_request_id,reason,\
    paid_later,upstream_key\n";

macro_rules! download {
    ($name:ident, $media_type:expr, $file:literal) => {
        pub(super) struct $name(pub Body);

        impl IntoResponse for $name {
            fn into_response(self) -> Response {
                let disposition = concat!("attachment; filename=", $file);
                ([(CONTENT_TYPE, $media_type), (CONTENT_DISPOSITION, disposition)], self.0)
                    .into_response()
            }
        }

        impl OperationOutput for $name {
            type Inner = ();

            fn inferred_responses(_: &mut GenContext, _: &mut openapi::Operation) -> Responses {
                let mut response = openapi::Response::default();
                response.description = "One row a line".into();
                response.content.insert($media_type.into(), Default::default());
                vec![(Some(openapi::StatusCode::Code(200)), response)]
            }
        }
    };
}

download!(Csv, CSV, "onceward-calls.csv");
download!(JsonLines, JSON_LINES, "onceward-calls.jsonl");
download!(PaymentsCsv, CSV, "onceward-payments.csv");
download!(PaymentsJsonLines, JSON_LINES, "onceward-payments.jsonl");

pub(super) async fn csv(
    State(admin): State<Admin>,
    Filter(query): Filter<CallQuery>,
) -> ApiResult<Csv> {
    stream_of(admin.node, query, CSV_HEADER, as_csv).await.map(Csv)
}

pub(super) async fn json_lines(
    State(admin): State<Admin>,
    Filter(query): Filter<CallQuery>,
) -> ApiResult<JsonLines> {
    stream_of(admin.node, query, "", as_json_lines).await.map(JsonLines)
}

/// An error part-way breaks the connection, so a short file cannot pass for a whole one.
async fn stream_of(
    node: Arc<Node>,
    query: CallQuery,
    opening: &'static str,
    write: fn(&[CallView], &mut Vec<u8>) -> io::Result<()>,
) -> ApiResult<Body> {
    check_is_not_paged(query.limit, query.cursor)?;
    let after = query.after.unwrap_or(0);
    let begin = move |tx: &mut Session<'_>| {
        let newest =
            tx.calls(&CallFilter::default(), Page { before: None, after: None, limit: 1 })?.pop();
        let end = query.before.unwrap_or(newest.map_or(0, |row| row.cursor + 1));
        Ok((calls::filter(tx, query.clone())?, end))
    };
    let (filter, end) = node.look(begin).await?;
    let pages = stream::try_unfold(Some((after, opening)), move |place| {
        let (node, filter) = (node.clone(), filter.clone());
        async move {
            let Some((after, opening)) = place else { return Ok(None) };
            let page = Page { before: Some(end), after: Some(after), limit: LARGEST_PAGE };
            let load = move |tx: &mut Session<'_>| {
                tx.calls(&filter, page)?.into_iter().map(|row| Ok(calls::view(tx, row)?)).collect()
            };
            let rows: Vec<CallView> =
                node.look(load).await.map_err(|error| io::Error::other(error.message))?;
            let mut text = opening.as_bytes().to_vec();
            write(&rows, &mut text)?;
            let next = rows.last().filter(|_| rows.len() == LARGEST_PAGE);
            io::Result::Ok(Some((text, next.map(|last| (last.row.cursor, "")))))
        }
    });
    Ok(Body::from_stream(pages))
}

pub(super) fn check_is_not_paged(limit: Option<usize>, cursor: Option<i64>) -> ApiResult<()> {
    let advice = "an export is not paged; narrow it with `since` and `until`";
    if limit.is_some() || cursor.is_some() { Err(ApiError::invalid(advice)) } else { Ok(()) }
}

pub(super) fn as_json_lines<T: Serialize>(rows: &[T], text: &mut Vec<u8>) -> io::Result<()> {
    for row in rows {
        serde_json::to_writer(&mut *text, row)?;
        text.push(b'\n');
    }
    Ok(())
}

fn as_csv(calls: &[CallView], text: &mut Vec<u8>) -> io::Result<()> {
    write_csv(calls.iter().map(cells), text)
}

pub(super) fn write_csv<const N: usize>(
    mut rows: impl Iterator<Item = [Option<String>; N]>,
    text: &mut Vec<u8>,
) -> io::Result<()> {
    let mut writer =
        csv::WriterBuilder::new().quote_style(csv::QuoteStyle::Always).from_writer(text);
    rows.try_for_each(|cells| writer.write_record(cells.map(as_text)))?;
    writer.flush()
}

fn cells(call: &CallView) -> [Option<String>; 21] {
    let AuditRow { id, at, method, path, operation, amount, completion, .. } =
        call.row.item.clone();
    let (Completion { status, code, object, vendor_request_id }, row) =
        (completion, &call.row.item);
    [
        Some(at.to_string()),
        Some(id.to_string()),
        call.key_name.clone(),
        Some(method),
        Some(path),
        operation,
        amount.as_ref().map(|money| money.major().to_string()),
        amount.map(|money| money.currency.to_string()),
        row.counterparty.clone(),
        Some(row.verdict.to_string()),
        row.would_be.map(|verdict| verdict.to_string()),
        status.map(|status| status.to_string()),
        code.map(|code| code.to_string()),
        object,
        row.claim.map(|claim| claim.to_string()),
        row.run_id.clone(),
        row.idempotency_key.clone(),
        vendor_request_id,
        Some(row.reason.clone()),
        call.paid_later.then(|| "true".into()),
        row.upstream_key.clone(),
    ]
}

fn as_text(cell: Option<String>) -> String {
    onceward_core::as_cell(&cell.unwrap_or_default())
}
