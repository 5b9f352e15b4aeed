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

/// The commands that an open item takes, each with what it does to the money.
fn choices(item: &ItemView) -> String {
    let (number, concern) = (item.review.cursor, &item.review.item.latest);
    let (it, moves, stays) = match &concern.amount {
        _ if item.is_message => ("the message".to_owned(), "Sends", "Nothing is sent"),
        Some(amount) => (amount.to_string(), "Moves", "No money moves"),
        None => ("the money".to_owned(), "Moves", "No money moves"),
    };
    let still = |command| Some((command, stays.to_owned()));
    let on_retry = format!("{moves} {it}, if the application tries again");
    let all = match concern.kind {
        ReviewKind::Held => {
            vec![still("confirm"), concern.can_be_released.then_some(("release", on_retry))]
        }
        ReviewKind::Replayed => {
            vec![still("confirm"), Some(("send", format!("{moves} {it} as well, at once")))]
        }
        ReviewKind::Suspected => vec![
            item.can_be_refunded.then(|| ("refund", format!("Gives {it} back, at once"))),
            still("confirm"),
            still("close"),
        ],
        ReviewKind::Approval => vec![Some(("approve", on_retry)), still("deny")],
        ReviewKind::Unknown => vec![
            Some(("happened", format!("Caps go on counting {it}, and no retry is sent"))),
            Some(("did-not-happen", format!("Caps stop counting {it}, and a retry is sent"))),
        ],
        ReviewKind::Unseen => vec![still("mark-seen")],
        ReviewKind::Reopened | ReviewKind::Breaker => vec![still("close")],
    };
    let rows = all.into_iter().flatten();
    let rows =
        rows.map(|(command, effect)| [format!("onceward review {command} {number}"), effect]);
    format!("\n{}", table(["TO DECIDE", "EFFECT"], rows, ""))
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
    // A dash would say that a request which was not sent lacks the field.
    let field = |side: &Side, name: &str| match side.payment {
        Some(_) => side.fields.get(name).cloned(),
        None => Some("(not stored)".to_owned()),
    };
    let fields = fields.into_iter().map(|name| row(name, &|side| field(side, name)));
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
        review.item.resolution.is_none().then(|| choices(item)),
    ];
    lines.into_iter().flatten().collect::<Vec<_>>().join("\n").trim_end().to_owned()
}
