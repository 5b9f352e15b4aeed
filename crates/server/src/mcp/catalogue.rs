//! Finds the operations that a key allows and that a few words describe.

use std::{cmp::Reverse, sync::Arc};

use onceward_core::{Endpoint, Key, Lineage, Pattern};
use onceward_vendors::{Listing, Vendor};
use serde_json::{Value, json};

const MOST_SHOWN: usize = 40;
const MOST_WORDS: usize = 16;

pub(super) fn find(vendor: &dyn Vendor, lineage: &Lineage, query: &str) -> Value {
    let wanted: Vec<String> = words(query).take(MOST_WORDS).collect();
    let score = |row: &Listing| {
        let own: Vec<String> = words(row.name).collect();
        wanted.iter().filter(|word| own.iter().any(|own| own.starts_with(word.as_str()))).count()
    };
    let allowed =
        vendor.listings(&lineage.account).into_iter().filter(|row| is_allowed(lineage, row));
    let mut found: Vec<_> = allowed
        .map(|row| (score(&row), row))
        .filter(|(score, _)| *score > 0 || wanted.is_empty())
        .collect();
    // Among equals the shorter name is the plainer one: `refunds.create` before `charges.refunds.create`.
    found.sort_by_key(|(score, row)| {
        (Reverse(*score), row.name.matches('.').count(), row.name, row.path.len())
    });
    // An operation's older paths are longer.
    found.dedup_by_key(|(_, row)| row.name);
    let shown = found.iter().take(MOST_SHOWN).map(|(_, row)| {
        let tool = if row.method == "GET" { "read" } else { "write" };
        json!({"name": row.name, "tool": tool, "method": row.method, "path": row.path})
    });
    // These may be missing from the vendor's table, so they have no name to be found by.
    let endpoints = lineage.key.policy.allow.iter().filter(|own| {
        let is_inherited = |key: &Arc<Key>| {
            key.policy.allow.iter().any(|wider| wider == *own || wider.includes(own))
        };
        matches!(own, Pattern::Endpoint { .. }) && lineage.ancestors.iter().all(is_inherited)
    });
    json!({
        "vendor": vendor.name(),
        "operations": shown.collect::<Vec<_>>(),
        "has_more": found.len() > MOST_SHOWN,
        "also_allowed": endpoints.collect::<Vec<_>>(),
    })
}

/// In lower case and with no plural, and without those too short to tell operations apart.
fn words(text: &str) -> impl Iterator<Item = String> {
    let all = text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 2);
    all.map(|word| word.to_lowercase().trim_end_matches('s').to_owned())
}

fn is_allowed(lineage: &Lineage, row: &Listing) -> bool {
    let path = row.path.replace("{}", "id_1");
    let call = Endpoint { method: row.method, path: &path, operation: Some(row.name) };
    lineage
        .keys()
        .all(|key| key.policy.allows(&call) && (!row.is_sensitive || key.policy.entrusts(&call)))
}
