//! Review items as a person needs them: with both requests, searched, and gathered in batches.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use axum::{
    Json,
    extract::{Path, State},
};
use onceward_core::{
    AuditRow, CallId, Claim, ClaimId, Concern, Counterparty, Digest, KeyId, Kind, Money,
    ReviewKind, Time, Tx, TxResult, machine::Resolution, redact, rule::flow::Sketch,
};
use onceward_store::{Page, ReviewFilter, Session};

use super::{
    Admin,
    calls::descriptive_fields,
    error::{ApiError, ApiResult, Filter},
    flows, key_named,
    paging::{DEFAULT_PAGE, LARGEST_PAGE, checked, part_of},
    reviews::numbered,
};
use crate::{
    api::{Batch, ItemView, List, PageQuery, ReviewQuery, ReviewView, Side},
    node::Node,
};

/// A search that has read this many items answers with what it has, and a cursor to go on from.
const MOST_READ: usize = 50_000;
/// Two items of one run are a batch. Without a run it takes this many.
const LEAST_WITHOUT_A_RUN: usize = 5;

pub(super) async fn list(
    State(Admin { node, .. }): State<Admin>,
    Filter(query): Filter<ReviewQuery>,
) -> ApiResult<Json<List<ItemView>>> {
    let (limit, own) = (checked(query.limit)?.unwrap_or(DEFAULT_PAGE), node.clone());
    let is_plain = is_plain(&query);
    let load = move |tx: &mut Session<'_>| {
        let mut data = Vec::new();
        // One item more than is shown tells whether there are more.
        let unread = search(tx, &own, &query, limit + 1, |item| {
            data.push(item);
            data.len() <= limit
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
        let item = views(tx, &own, vec![review])?.pop();
        item.map(Json).ok_or_else(|| ApiError::not_found("there is no such review item"))
    };
    node.look(load).await
}

/// The largest first, among the newest items that the same query lists.
pub(super) async fn batches(
    State(Admin { node, .. }): State<Admin>,
    Filter(mut query): Filter<ReviewQuery>,
) -> ApiResult<Json<List<Batch>>> {
    let (page, own) = (PageQuery { cursor: query.cursor.take(), limit: query.limit }, node.clone());
    let load = move |tx: &mut Session<'_>| {
        let mut all = BTreeMap::new();
        search(tx, &own, &query, LARGEST_PAGE, |item| {
            gather(&mut all, item);
            true
        })?;
        let least = |batch: &Batch| if batch.run_id.is_some() { 2 } else { LEAST_WITHOUT_A_RUN };
        let mut all = Vec::from_iter(all.into_values().filter(|own| own.count >= least(own)));
        all.sort_by_key(|batch| Reverse((batch.count, batch.last_at)));
        part_of(page, |skip, most| Ok(all.into_iter().skip(skip).take(most).collect()))
    };
    node.look_at_length(load).await.map(Json)
}

fn gather(all: &mut BTreeMap<String, Batch>, item: ItemView) {
    let ItemView { review, key_name, flow_name, batch, is_message, request, .. } = item;
    let (Some(id), Concern { kind, key, amount, at, .. }) = (batch, review.item.latest) else {
        return;
    };
    let batch = all.entry(id.clone()).or_insert_with(|| Batch {
        id,
        kind,
        key,
        key_name,
        flow_name,
        run_id: request.and_then(|side| side.run_id),
        is_message,
        count: 0,
        totals: Vec::new(),
        first_at: at,
        last_at: at,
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

/// Gives `take` each item that fits, for as long as it returns true. What is searched is
/// encrypted, so this reads the items. If it stops short of the last, it returns where.
fn search(
    tx: &mut Session<'_>,
    node: &Node,
    query: &ReviewQuery,
    expected: usize,
    mut take: impl FnMut(ItemView) -> bool,
) -> ApiResult<Option<i64>> {
    let ReviewQuery { kind, payment: claim, with_resolved, before, after, mut cursor, .. } = *query;
    let filter =
        ReviewFilter { cursor: None, kind, claim, with_resolved: with_resolved == Some(true) };
    let key = query.key.as_deref().map(|name| key_named(tx, name)).transpose()?.map(|key| key.id);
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
        let mut fitting = views(tx, node, some)?.into_iter().filter(|item| fits(item, query));
        if !fitting.all(&mut take) || is_last {
            return Ok(None);
        }
    }
    Ok(cursor)
}

fn fits(item: &ItemView, query: &ReviewQuery) -> bool {
    let run = item.request.as_ref().and_then(|side| side.run_id.as_deref());
    let mut left_out = query.except_batches.iter().flat_map(|all| all.split(','));
    query.flow.is_none_or(|flow| item.flow == Some(flow))
        && query.run.as_deref().is_none_or(|asked| run == Some(&redact(asked.trim())))
        && (query.batch.is_none() || query.batch == item.batch)
        && !left_out.any(|batch| item.batch.as_deref() == Some(batch))
        && query.search.as_deref().is_none_or(|text| mentions(item, &text.trim().to_lowercase()))
}

fn mentions(item: &ItemView, text: &str) -> bool {
    let of_side = |side: &Side| {
        let Side { counterparty, object, key_name, run_id, idempotency_key, .. } = side.clone();
        let (payment, amount) = (side.payment.map(|id| id.to_string()), side.amount.as_ref());
        let own =
            [counterparty, object, key_name, run_id, idempotency_key, amount.map(Money::to_string)];
        let mut texts = own.iter().flatten().chain(side.fields.values());
        payment.as_deref() == Some(text) || texts.any(|own| own.to_lowercase().contains(text))
    };
    item.review.cursor.to_string() == text
        || item.key_name.as_ref().is_some_and(|name| name.to_lowercase().contains(text))
        || item.request.iter().chain(&item.earlier).any(of_side)
}

/// What some items refer to, read in a few round trips.
struct Records {
    claims: BTreeMap<ClaimId, Claim>,
    calls: BTreeMap<CallId, AuditRow>,
}

/// The call that an item asks about. A claim has the id of the call that made it.
fn call_of(concern: &Concern) -> Option<CallId> {
    concern.call.or(concern.claim.filter(|_| !is_about_a_repeat(concern)).map(|id| CallId(id.0)))
}

/// Its claim is the earlier payment, and the request that it asks about was not sent.
fn is_about_a_repeat(concern: &Concern) -> bool {
    matches!(concern.kind, ReviewKind::Held | ReviewKind::Replayed)
}

fn views(tx: &mut Session<'_>, node: &Node, reviews: Vec<ReviewView>) -> TxResult<Vec<ItemView>> {
    let concerns = || reviews.iter().map(|review| &review.item.latest);
    let mut records = Records { claims: BTreeMap::new(), calls: BTreeMap::new() };
    records.add_calls(tx, concerns().filter_map(call_of).collect())?;
    let claims = concerns().flat_map(|own| [own.claim, records.earlier(own)]).flatten();
    let claims = Vec::from_iter(BTreeSet::from_iter(claims));
    let makers = claims.iter().map(|id| CallId(id.0)).filter(|id| !records.calls.contains_key(id));
    records.add_calls(tx, makers.collect())?;
    records.claims = tx.claims(&claims)?.into_iter().map(|claim| (claim.id, claim)).collect();
    reviews.into_iter().map(|review| records.view(tx, node, review)).collect()
}

/// A payment that was made outside the proxy has no key.
fn key_name(tx: &mut Session<'_>, id: KeyId) -> TxResult<Option<String>> {
    let key = (id.0 != 0).then(|| tx.key(id)).transpose()?;
    Ok(key.map(|key| key.name.clone()))
}

impl Records {
    fn add_calls(&mut self, tx: &mut Session<'_>, ids: Vec<CallId>) -> TxResult<()> {
        self.calls.extend(tx.calls_with_ids(&ids)?.into_iter().map(|call| (call.id, call)));
        Ok(())
    }

    fn call(&self, concern: &Concern) -> Option<&AuditRow> {
        self.calls.get(&call_of(concern)?)
    }

    fn earlier(&self, concern: &Concern) -> Option<ClaimId> {
        let resembled = || Some(self.call(concern)?.likeness.as_ref()?.claim);
        match concern.kind {
            _ if is_about_a_repeat(concern) => concern.claim,
            ReviewKind::Suspected => {
                concern.pairing.as_ref().map(|own| own.first).or_else(resembled)
            }
            _ => None,
        }
    }

    fn view(&self, tx: &mut Session<'_>, node: &Node, review: ReviewView) -> TxResult<ItemView> {
        let concern = &review.item.latest;
        let (call, earlier) = (self.call(concern), self.earlier(concern));
        let [own, earlier] = [concern.claim, earlier].map(|id| self.claims.get(&id?));
        let key_name = key_name(tx, concern.key)?;
        let request = match own.filter(|_| !is_about_a_repeat(concern)) {
            Some(claim) => Some(self.sent(tx, claim)?),
            None if concern.kind == ReviewKind::Breaker => None,
            None => Some(Side {
                key_name: key_name.clone(),
                ..side(call, concern.at, concern.amount.clone())
            }),
        };
        let (flows, example) = (node.flows_of(Some(concern.account)), earlier.or(own));
        let flow = example.and_then(Sketch::of_claim).and_then(|sketch| flows.of(&sketch));
        let batch =
            (is_about_a_repeat(concern) || concern.kind == ReviewKind::Suspected).then(|| {
                let day = || concern.at.timestamp().strftime("%F").to_string();
                let occasion = call.and_then(|own| own.run_id.clone()).unwrap_or_else(day);
                let flow = flow.map(|own| own.id.to_string()).unwrap_or_default();
                let whole =
                    Digest::of([concern.kind.as_str(), &concern.key.to_string(), &flow, &occasion]);
                hex::encode(whole.0).chars().take(12).collect()
            });
        let likeness = call.and_then(|own| own.likeness.as_ref());
        let content = example.and_then(|claim| claim.movement.content.as_ref());
        let is_of_messages = content.is_none() && tx.account(concern.account)?.vendor != "stripe";
        Ok(ItemView {
            key_name,
            flow: flow.map(|own| own.id),
            flow_name: flow.map(|own| flows::name(own, example)),
            batch,
            is_message: is_of_messages || content.is_some_and(|own| own.kind == Kind::Message),
            request,
            earlier: earlier.map(|claim| self.sent(tx, claim)).transpose()?,
            differences: likeness.map(|own| own.differences.clone()).unwrap_or_default(),
            evidence: likeness.and_then(|own| own.evidence.clone()),
            can_be_undone: Resolution::of(&review.item).is_some(),
            review,
        })
    }

    fn sent(&self, tx: &mut Session<'_>, claim: &Claim) -> TxResult<Side> {
        let call = self.calls.get(&CallId(claim.id.0));
        let known = side(call, claim.sent_at, claim.movement.money().cloned());
        let payer = match claim.movement.content.as_ref().map(|own| &own.counterparty) {
            Some(Counterparty::Customer(id) | Counterparty::Object(id)) => Some(redact(id)),
            _ => None,
        };
        Ok(Side {
            payment: Some(claim.id),
            operation: Some(claim.operation.clone()),
            counterparty: known.counterparty.clone().or(payer),
            object: claim.object.as_deref().map(redact),
            key_name: key_name(tx, claim.key)?,
            fields: descriptive_fields(claim),
            ..known
        })
    }
}

/// As far as its call shows it.
fn side(call: Option<&AuditRow>, at: Time, amount: Option<Money>) -> Side {
    let part = |of: fn(&AuditRow) -> &Option<String>| call.and_then(|call| of(call).clone());
    Side {
        payment: None,
        at,
        operation: part(|call| &call.operation),
        counterparty: part(|call| &call.counterparty),
        amount,
        object: None,
        key_name: None,
        run_id: part(|call| &call.run_id),
        idempotency_key: part(|call| &call.idempotency_key),
        fields: BTreeMap::new(),
    }
}
