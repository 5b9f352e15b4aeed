//! Writes the policy that a key's traffic needs, and says what that would have refused.

use std::collections::{BTreeMap, BTreeSet};

use axum::{
    Json,
    extract::{Path, State},
};
use onceward_core::{Cap, Key, KeyId, Pattern, Span, Time, Tx, Verdict, suggestion::Excess};
use onceward_store::{Alike, Session};

use super::{
    Admin,
    error::{ApiResult, Filter},
    key_named,
};
use crate::{
    api::{OverCap, RefusedCalls, Suggestion, SuggestionQuery, Traffic},
    checks,
    node::vendor_of,
};

pub(super) async fn policy(
    admin: State<Admin>,
    name: Path<String>,
    query: Filter<SuggestionQuery>,
) -> ApiResult<Json<Suggestion>> {
    traffic(admin, name, query).await.map(|Json(traffic)| Json(traffic.suggestion))
}

pub(super) async fn traffic(
    State(admin): State<Admin>,
    Path(name): Path<String>,
    Filter(query): Filter<SuggestionQuery>,
) -> ApiResult<Json<Traffic>> {
    let since = query.since.unwrap_or(Time::EPOCH);
    let survey =
        move |tx: &mut Session<'_>| key_named(tx, &name).and_then(|key| survey(tx, &key, since));
    admin.node.look_at_length(survey).await.map(Json)
}

fn survey(tx: &mut Session<'_>, key: &Key, since: Time) -> ApiResult<Traffic> {
    let (family, vendor) = (family_of(tx, key)?, vendor_of(&*tx.account(key.account)?)?);
    let (mut calls, mut ends) = (Vec::new(), BTreeSet::new());
    for member in &family {
        calls.extend(tx.calls_by_operation(*member, since)?);
        ends.extend(tx.span_of_calls(*member)?.into_iter().flat_map(<[_; 2]>::from));
    }
    let span = ends.first().zip(ends.last()).map(|(first, last)| last.since(since.max(*first)));
    let days = span.map_or(0, |span| span.0.max(0) / Span::days(1).0);
    let allow: BTreeSet<Pattern> = calls
        .iter()
        .filter(|own| own.is_recent && !own.was_refused)
        .filter_map(|own| own.operation.as_ref()?.parse().ok())
        .filter(|pattern| checks::pattern(pattern, vendor).is_ok())
        .collect();

    let volume = tx.volume_of(key.account, &family)?;
    let mut new = volume.caps(since, days);
    // A call that is still in flight may name a currency that does not exist.
    new.retain(|cap| checks::caps(std::slice::from_ref(cap), vendor).is_ok());
    let over_cap = volume.excesses(&new).into_iter();
    let count = |wanted: Option<Verdict>| {
        let own = calls.iter().filter(|own| wanted.is_none() || own.would_be == wanted);
        own.map(|own| own.count).sum()
    };
    Ok(Traffic {
        calls: count(None),
        days,
        refused: refused_under(&allow, &calls),
        over_cap: over_cap
            .map(|Excess { cap, month, total }| OverCap { cap, month, total })
            .collect(),
        would_be_replayed: count(Some(Verdict::Replayed)),
        would_be_held: count(Some(Verdict::Held)),
        // A limit of another kind is one that its owner asked for.
        suggestion: Suggestion {
            allow: allow.into_iter().collect(),
            caps: Cap::laid_over(new, &key.policy.caps),
        },
    })
}

/// The key and its descendants, whose calls have to satisfy its policy too.
fn family_of(tx: &mut Session<'_>, key: &Key) -> ApiResult<BTreeSet<KeyId>> {
    let (keys, mut family, mut known) = (tx.keys()?, BTreeSet::from([key.id]), 0);
    while known < family.len() {
        known = family.len();
        let children = keys.iter().filter(|own| own.parent.is_some_and(|id| family.contains(&id)));
        family.extend(children.map(|own| own.id).collect::<Vec<_>>());
    }
    Ok(family)
}

fn refused_under(allow: &BTreeSet<Pattern>, calls: &[Alike]) -> Vec<RefusedCalls> {
    let mut refused = BTreeMap::<_, u64>::new();
    for alike in calls {
        let operation = alike.operation.as_deref().unwrap_or("(not read)");
        let reason = match alike {
            Alike { would_be: Some(Verdict::Refused), .. } => "malformed, and sent on as it was",
            _ if operation.parse().is_ok_and(|pattern| allow.contains(&pattern)) => continue,
            Alike { was_refused: true, .. } => "already refused by this key",
            Alike { is_recent: false, .. } => "not called in this period",
            _ => "no entry of an allow-list can name it",
        };
        *refused.entry((operation, reason)).or_default() += alike.count;
    }
    let row = |((operation, reason), calls): ((&str, &str), u64)| RefusedCalls {
        operation: operation.to_owned(),
        calls,
        reason: reason.to_owned(),
    };
    refused.into_iter().map(row).collect()
}
