//! Review items, for a person at a terminal.

use std::collections::BTreeSet;

use onceward_core::{Money, ReviewKind};
use onceward_server::api::{Batch, ItemView, List, ReviewView, Side};

use crate::output::{joined, or_dash, table, to_the_second};

fn reason(ReviewView { item, .. }: &ReviewView) -> String {
    let mark = match &item.resolution {
        Some(how) => format!(" [resolved: {how}]"),
        None if item.latest.kind == ReviewKind::Held && !item.latest.can_be_released => {
            " [cannot be released: it needs a new Idempotency-Key]".into()
        }
        None => String::new(),
    };
    format!("{}{mark}", item.latest.reason)
}

pub(super) fn listed(items: &List<ItemView>) -> String {
    let rows = items.data.iter().map(|ItemView { review, key_name, request, .. }| {
        let concern = &review.item.latest;
        [
            review.cursor.to_string(),
            concern.kind.to_string(),
            to_the_second(concern.at),
            review.item.count.to_string(),
            or_dash(concern.amount.as_ref()),
            or_dash(request.as_ref().and_then(|side| side.counterparty.as_ref())),
            or_dash(key_name.as_ref()),
            concern.object.clone().unwrap_or_else(|| or_dash(concern.claim)),
            reason(review),
        ]
    });
    let more = items.next_cursor.map(|next| format!("\nThere are more: --before {next}"));
    let header =
        ["ITEM", "KIND", "LATEST", "TIMES", "AMOUNT", "COUNTERPARTY", "KEY", "PAYMENT", "REASON"];
    table(header, rows, "Nothing to review.") + &more.unwrap_or_default()
}

pub(super) fn total(items: &[ItemView]) -> String {
    let amounts = items.iter().filter_map(|item| item.review.item.latest.amount.as_ref());
    let mut totals = Vec::new();
    amounts.for_each(|amount| Money::add_to(&mut totals, amount));
    format!("Items: {}. Total: {}.", items.len(), joined(&totals))
}

pub(super) fn batches(batches: &List<Batch>) -> String {
    let rows = batches.data.iter().map(|batch| {
        [
            batch.id.clone(),
            batch.kind.to_string(),
            batch.count.to_string(),
            joined(&batch.totals),
            or_dash(batch.key_name.as_ref()),
            or_dash(batch.run_id.as_ref()),
            to_the_second(batch.first_at),
            or_dash(batch.flow_name.as_ref()),
        ]
    });
    let header = ["BATCH", "KIND", "ITEMS", "TOTAL", "KEY", "RUN", "FIRST", "FLOW"];
    table(header, rows, "No open items came together.")
}

pub(super) fn described(item: &ItemView) -> String {
    let sides = [item.request.as_ref(), item.earlier.as_ref()];
    let row = |name: &str, part: &dyn Fn(&Side) -> Option<String>| {
        let [own, earlier] = sides.map(|side| or_dash(side.and_then(part)));
        [name.to_owned(), own, earlier]
    };
    let fields = BTreeSet::from_iter(sides.iter().flatten().flat_map(|side| side.fields.keys()));
    let rows = [
        row("counterparty", &|side| side.counterparty.clone()),
        row("amount", &|side| side.amount.as_ref().map(Money::to_string)),
        row("time", &|side| Some(to_the_second(side.at))),
        row("operation", &|side| side.operation.clone()),
        row("key", &|side| side.key_name.clone()),
        row("run", &|side| side.run_id.clone()),
        row("Idempotency-Key", &|side| side.idempotency_key.clone()),
        row("vendor's id", &|side| side.object.clone()),
    ];
    let fields = fields.into_iter().map(|name| row(name, &|side| side.fields.get(name).cloned()));
    let rows =
        rows.into_iter().chain(fields).filter(|[_, own, earlier]| own != "-" || earlier != "-");
    let (review, kind) = (&item.review, item.review.item.latest.kind);
    let lines = [
        Some(format!("Item {}, {kind}: {}\n", review.cursor, reason(review))),
        Some(table(["", "THIS REQUEST", "THE EARLIER ONE"], rows, "") + "\n"),
        item.flow.zip(item.flow_name.as_ref()).map(|(id, name)| format!("Flow: {name} ({id})")),
        (!item.differences.is_empty())
            .then(|| format!("Differences: {}", item.differences.join("; "))),
        item.evidence.as_ref().map(|evidence| format!("Evidence: {evidence}")),
    ];
    lines.into_iter().flatten().collect::<Vec<_>>().join("\n").trim_end().to_owned()
}
