//! Review items, searched and gathered in batches.

mod text;
mod view;

use std::{cmp::Reverse, collections::BTreeMap};

use axum::{
    Json,
    extract::{Path, State},
};
use onceward_core::{Concern, Money, TxResult, redact};
use onceward_store::{Page, ReviewFilter, Session};

pub(super) use self::text::Texts;
use self::view::{Brief, briefs, views};
use super::{
    Admin,
    error::{ApiError, ApiResult, Filter},
    key_named,
    paging::{DEFAULT_PAGE, LARGEST_PAGE, checked, part_of},
    reviews::numbered,
};
use crate::{
    api::{Batch, ItemView, List, PageQuery, ReviewQuery},
    node::Node,
};

/// A search that has read this many items answers with what it has, and a cursor to go on from.
const MOST_READ: usize = 50_000;
/// Two items of one run are a batch. Without a run it takes this many.
const LEAST_WITHOUT_A_RUN: usize = 5;

pub(super) async fn list(
    State(Admin { node, item_texts, .. }): State<Admin>,
    Filter(query): Filter<ReviewQuery>,
) -> ApiResult<Json<List<ItemView>>> {
    let (limit, own) = (checked(query.limit)?.unwrap_or(DEFAULT_PAGE), node.clone());
    let is_plain = is_plain(&query);
    let load = move |tx: &mut Session<'_>| {
        let mut data = Vec::new();
        // One item more than is shown tells whether there are more.
        let unread = search(tx, (&own, &item_texts), &query, limit + 1, |tx, mut some| {
            some.truncate(limit + 1 - data.len());
            data.extend(views(tx, &own, some)?);
            Ok(data.len() <= limit)
        })?;
        let is_full = data.len() > limit;
        data.truncate(limit);
        let next_cursor = if is_full { data.last().map(|item| item.review.cursor) } else { unread };
        Ok(Json(List { data, has_more: next_cursor.is_some(), next_cursor }))
    };
    if is_plain { node.look(load).await } else { node.look_at_length(load).await }
}

pub(super) async fn show(
    State(Admin { node, .. }): State<Admin>,
    Path(number): Path<i64>,
) -> ApiResult<Json<ItemView>> {
    let own = node.clone();
    let load = move |tx: &mut Session<'_>| {
        let review = numbered(tx, number)?;
        let brief = briefs(tx, &own, vec![review])?;
        let item = views(tx, &own, brief)?.pop();
        item.map(Json).ok_or_else(|| ApiError::not_found("there is no such review item"))
    };
    node.look(load).await
}

/// The largest first, among the newest items that the same query lists.
pub(super) async fn batches(
    State(Admin { node, item_texts, .. }): State<Admin>,
    Filter(mut query): Filter<ReviewQuery>,
) -> ApiResult<Json<List<Batch>>> {
    let (page, own) = (PageQuery { cursor: query.cursor.take(), limit: query.limit }, node.clone());
    let load = move |tx: &mut Session<'_>| {
        let mut all = BTreeMap::new();
        search(tx, (&own, &item_texts), &query, LARGEST_PAGE, |_, some| {
            some.into_iter().for_each(|item| gather(&mut all, item));
            Ok(true)
        })?;
        let least = |batch: &Batch| if batch.run_id.is_some() { 2 } else { LEAST_WITHOUT_A_RUN };
        let mut all = Vec::from_iter(all.into_values().filter(|(own, _)| own.count >= least(own)));
        all.sort_by_key(|(batch, _)| Reverse((batch.count, batch.last_at)));
        part_of(page, |skip, most| {
            let (batches, examples): (Vec<_>, _) = all.into_iter().skip(skip).take(most).unzip();
            let named = |(batch, ItemView { key_name, flow_name, is_message, .. })| Batch {
                key_name,
                flow_name,
                is_message,
                ..batch
            };
            Ok(batches.into_iter().zip(views(tx, &own, examples)?).map(named).collect())
        })
    };
    node.look_at_length(load).await.map(Json)
}

/// Each batch keeps one of its items, from which it gets its names.
fn gather(all: &mut BTreeMap<String, (Batch, Brief)>, item: Brief) {
    let Some(id) = item.batch.clone() else { return };
    let Concern { kind, key, at, .. } = item.review.item.latest;
    let amount = item.review.item.latest.amount.clone();
    let (batch, _) = all.entry(id.clone()).or_insert_with(|| {
        let batch = Batch {
            id,
            kind,
            key,
            key_name: None,
            flow_name: None,
            run_id: item.run().map(str::to_owned),
            is_message: false,
            count: 0,
            totals: Vec::new(),
            first_at: at,
            last_at: at,
        };
        (batch, item)
    });
    batch.count += 1;
    (batch.first_at, batch.last_at) = (batch.first_at.min(at), batch.last_at.max(at));
    amount.iter().for_each(|amount| Money::add_to(&mut batch.totals, amount));
}

/// The store alone can answer it.
fn is_plain(
    ReviewQuery { key, flow, run, batch, except_batches, search, .. }: &ReviewQuery,
) -> bool {
    flow.is_none() && [key, run, batch, except_batches, search].iter().all(|own| own.is_none())
}

/// Gives `take` the items that fit, for as long as it returns true. Much of what is searched is
/// encrypted, so this reads the items. If it stops short of the last, it returns where.
fn search(
    tx: &mut Session<'_>,
    (node, texts): (&Node, &Texts),
    query: &ReviewQuery,
    expected: usize,
    mut take: impl FnMut(&mut Session<'_>, Vec<Brief>) -> TxResult<bool>,
) -> ApiResult<Option<i64>> {
    let ReviewQuery { kind, payment: claim, with_resolved, before, after, mut cursor, .. } = *query;
    let filter =
        ReviewFilter { cursor: None, kind, claim, with_resolved: with_resolved == Some(true) };
    let key = query.key.as_deref().map(|name| key_named(tx, name)).transpose()?.map(|key| key.id);
    let text = query.search.as_deref().map(|text| text.trim().to_lowercase());
    let (mut read, mut limit) = (0, expected);
    while read < MOST_READ {
        let page = match after {
            Some(_) => Page { before, after: cursor.or(after), limit },
            None => Page { before: cursor.or(before), after, limit },
        };
        let mut some = tx.reviews(&filter, page)?;
        let is_last = some.len() < limit;
        (cursor, read, limit) =
            (some.last().map(|own| own.cursor), read + some.len(), LARGEST_PAGE);
        some.retain(|own| key.is_none_or(|key| own.item.latest.key == key));
        some.retain(|own| text.as_ref().is_none_or(|text| texts.may_mention(own, text)));
        let mut some = briefs(tx, node, some)?;
        some.retain(|item| fits(item, query));
        if let Some(text) = &text {
            let mut whole = views(tx, node, some.clone())?.into_iter();
            some.retain(|_| whole.next().is_some_and(|item| texts.mentions(&item, text)));
        }
        if !take(tx, some)? || is_last {
            return Ok(None);
        }
    }
    Ok(cursor)
}

fn fits(item: &Brief, query: &ReviewQuery) -> bool {
    let mut left_out = query.except_batches.iter().flat_map(|all| all.split(','));
    query.flow.is_none_or(|flow| item.flow == Some(flow))
        && query.run.as_deref().is_none_or(|asked| item.run() == Some(&redact(asked.trim())))
        && (query.batch.is_none() || query.batch == item.batch)
        && !left_out.any(|batch| item.batch.as_deref() == Some(batch))
}
