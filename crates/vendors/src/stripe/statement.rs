//! Stripe's own records of a period: its balance transactions, or else its lists of objects.
//!
//! A transaction's amount is in the settlement currency, and before API version 2025-03-31 is that
//! of a whole authorisation. So it only dates a payment, whose amount is read from its source.

use onceward_core::{
    Direction, Invalid, Time,
    reconcile::{Record, Trace},
};
use serde_json::Value;

use super::{
    objects::{self, created, escape, id_of, money_in, text},
    receipt::{customer_of, moved_by},
};
use crate::{Reader, Statement, StatementQuery, ask};

/// Each takes some 200 bytes here, and as much again for its row in the list.
const MOST_RECORDS: usize = 500_000;
const MOST_TRIES: usize = 4;
const TRANSACTIONS: &str = "balance_transactions?expand[]=data.source&";
const OBJECTS: [&str; 4] = ["charges?", "refunds?expand[]=data.charge&", "transfers?", "payouts?"];

/// The secret may not read a list, or there is none.
struct Withheld;

pub(super) fn trace(operation: &str) -> Trace {
    match operation.split('.').next().unwrap_or_default() {
        "climate" | "treasury" | "v2" => Trace::Nowhere,
        "checkout" | "credit_notes" | "invoices" | "subscriptions" => Trace::ByPayerAndAmount,
        _ => Trace::ByObject,
    }
}

pub(super) async fn read(query: &StatementQuery, from: &dyn Reader) -> Result<Statement, Invalid> {
    let mut statement = Statement { has_whole_balance: true, ..Statement::default() };
    if read_list(TRANSACTIONS, add_transaction, &mut statement, query, from).await?.is_ok() {
        return Ok(statement);
    }
    let mut statement = Statement::default();
    for list in OBJECTS {
        read_list(list, add_listed, &mut statement, query, from).await?.map_err(|Withheld| {
            let name = list.split('?').next().unwrap_or_default();
            Invalid(format!(
                "the account's secret may read neither its balance transactions nor its {name}. \
                 Let it read Balance, Balance transaction sources, Charges, Transfers and Payouts"
            ))
        })?;
    }
    Ok(statement)
}

async fn read_list(
    list: &str,
    add: fn(&mut Statement, &Value, &StatementQuery),
    statement: &mut Statement,
    query: &StatementQuery,
    from: &dyn Reader,
) -> Result<Result<(), Withheld>, Invalid> {
    let [since, until] = [query.period.start, query.period.end].map(whole_seconds);
    let (mut after, mut tries) = (String::new(), 0);
    loop {
        let target = format!("/v1/{list}limit=100&created[gte]={since}&created[lt]={until}{after}");
        let namespace = query.connected_account.as_deref().unwrap_or_default();
        let page = match ask(from, objects::get(target, namespace, None)).await {
            Ok(answer) if answer.is_success() => objects::json(&answer),
            Ok(answer) if matches!(answer.status, 403 | 404) => return Ok(Err(Withheld)),
            Ok(_) | Err(_) => Value::Null,
        };
        let Some(rows) = page.get("data").and_then(Value::as_array) else {
            tries += 1;
            if tries < MOST_TRIES {
                continue;
            }
            let advice = "Stripe's records could not be read; see `onceward doctor`, and try again";
            return Err(Invalid(advice.into()));
        };
        rows.iter().for_each(|row| add(statement, row, query));
        if statement.records.len() > MOST_RECORDS {
            return Err(Invalid(format!(
                "the period has over {MOST_RECORDS} payments; take it in parts, with `since` and `until`"
            )));
        }
        let last =
            rows.last().and_then(id_of).filter(|_| page.get("has_more") == Some(&true.into()));
        let next = last.map(|id| format!("&starting_after={}", escape(id)));
        match next.filter(|next| *next != after) {
            Some(next) => (after, tries) = (next, 0),
            None => return Ok(Ok(())),
        }
    }
}

fn whole_seconds(time: Time) -> u64 {
    time.0.max(0).unsigned_abs().div_ceil(1_000)
}

fn is_negative(object: &Value, name: &str) -> bool {
    object.get(name).and_then(Value::as_i64).is_some_and(|amount| amount < 0)
}

fn reversals(transfer: &Value) -> impl Iterator<Item = &Value> {
    transfer.pointer("/reversals/data").and_then(Value::as_array).into_iter().flatten()
}

fn add_transaction(statement: &mut Statement, transaction: &Value, _: &StatementQuery) {
    let category = text(transaction, "reporting_category").unwrap_or("other");
    let source = transaction.get("source").unwrap_or(&Value::Null);
    let is_its_own = |own: &&Value| own.get("balance_transaction") == transaction.get("id");
    let source = reversals(source).find(is_its_own).unwrap_or(source);
    // That gives back what was never captured.
    if category != "partial_capture_reversal"
        && add_object(statement, source, created(transaction)).is_none()
    {
        let direction =
            if is_negative(transaction, "amount") { Direction::Out } else { Direction::In };
        statement.add_other(category, direction, money_in(transaction, "amount"));
    }
    let direction = if is_negative(transaction, "fee") { Direction::In } else { Direction::Out };
    statement.add_other("fee", direction, money_in(transaction, "fee"));
}

fn add_listed(statement: &mut Statement, object: &Value, query: &StatementQuery) {
    for own in reversals(object).filter(|own| query.period.contains(&created(own))).chain([object])
    {
        add_object(statement, own, created(own));
    }
}

/// Nothing if it is no payment.
fn add_object(statement: &mut Statement, object: &Value, at: Time) -> Option<()> {
    let kind = text(object, "object")?;
    let direction = match kind {
        "charge" | "topup" | "transfer_reversal" => Direction::In,
        "payout" if is_negative(object, "amount") => Direction::In,
        "fee_refund" | "payout" | "refund" | "transfer" => Direction::Out,
        _ => return None,
    };
    let (state, amount) = moved_by(object)?;
    let moved = amount.map(|own| if state.has_moved() { own } else { own.with_minor(0) })?;
    let intent = object.get("payment_intent").and_then(id_of).filter(|_| kind == "charge");
    let id = intent.or(id_of(object))?.to_owned();
    let is_followed = !matches!(kind, "fee_refund" | "topup");
    // Lists come newest first. An intent's earlier charges failed, and a source's first transaction dates it.
    if moved.minor > 0 || !statement.records.contains_key(&id) {
        statement
            .records
            .insert(id, Record { at, payer: customer_of(object), direction, moved, is_followed });
    }
    Some(())
}
