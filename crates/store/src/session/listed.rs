//! The list of payments. `roll_up` keeps it current.

use std::ops::Range;

use onceward_core::{
    AccountId, ClaimId, Direction, KeyId, PaymentState, Time, TxResult,
    books::{Initiator, Payment},
    redact,
};

use super::{
    Conditions, Paged, Session,
    codec::{pack, unpack},
};
use crate::connection::{Row, Value, values};

const MOST_BESIDE: usize = 200;
const COLUMNS: [&str; 10] = [
    "at",
    "account_id",
    "key_id",
    "origin",
    "state",
    "is_out",
    "payer",
    "object",
    "part_of",
    "record",
];

#[derive(Debug, Clone, Default)]
pub struct PaymentFilter {
    pub account: Option<AccountId>,
    pub key: Option<KeyId>,
    pub origin: Option<Initiator>,
    pub state: Option<PaymentState>,
    pub direction: Option<Direction>,
    /// The whole of a payment's id, an object or a payer.
    pub search: Option<String>,
    pub since: Option<Time>,
    pub until: Option<Time>,
}

/// A stretch of the list, which is in the order of its payments' times.
#[derive(Debug, Clone, Copy)]
pub struct Stretch {
    /// The time and the cursor of the row that it follows.
    pub past: Option<(Time, i64)>,
    pub is_oldest_first: bool,
    pub limit: usize,
}

fn is_out(direction: Direction) -> i64 {
    i64::from(direction == Direction::Out)
}

fn payment(mut row: Row) -> TxResult<Paged<Payment>> {
    Ok(Paged { cursor: row.take()?, item: unpack(row.take::<Vec<u8>>()?)? })
}

pub(super) fn row_of(payment: &Payment) -> TxResult<Vec<Value>> {
    let Payment { id, at, account_id, key, origin, state, direction, part_of, .. } = *payment;
    let (origin, state, is_out) = (origin.as_str(), state.as_str(), is_out(direction));
    let (payer, object, record) = (payment.payer.clone(), payment.object.clone(), pack(payment)?);
    Ok(values![id, at, account_id, key, origin, state, is_out, payer, object, part_of, record]
        .to_vec())
}

impl Session<'_> {
    pub(super) fn save_listed(&mut self, rows: &[Vec<Value>]) -> TxResult<()> {
        let changes = COLUMNS.map(|name| format!("{name} = excluded.{name}")).join(", ");
        let into = format!("listed (id, {})", COLUMNS.join(", "));
        self.upsert(&into, rows, &format!("(id) DO UPDATE SET {changes}"))
    }

    pub(super) fn unlist(&mut self, id: ClaimId) -> TxResult<()> {
        self.run("DELETE FROM listed WHERE id = ?1", values![id])
    }

    /// Those that have moved or may yet, in one direction.
    pub(super) fn has_listed_part(&mut self, whole: &Payment) -> TxResult<bool> {
        let sql = "SELECT seq FROM listed
                   WHERE part_of = ?1 AND is_out = ?2 AND state NOT IN ('cancelled', 'failed') LIMIT 1";
        Ok(self.one::<i64>(sql, values![whole.id, is_out(whole.direction)])?.is_some())
    }

    /// The first payments of this one's payer in a period.
    pub(super) fn listed_beside(
        &mut self,
        payment: &Payment,
        period: Range<Time>,
    ) -> TxResult<Vec<Payment>> {
        let Some(payer) = payment.payer.as_deref() else { return Ok(Vec::new()) };
        let sql = "SELECT record FROM listed WHERE payer = ?1 AND at >= ?2 AND at < ?3 ORDER BY at LIMIT ?4";
        let records: Vec<Vec<u8>> =
            self.column(sql, values![payer, period.start, period.end, MOST_BESIDE])?;
        records.iter().map(unpack).collect()
    }

    /// An account's payments for one of the vendor's objects.
    pub fn listed_as(&mut self, account: AccountId, object: &str) -> TxResult<Vec<Payment>> {
        let sql = "SELECT record FROM listed WHERE object = ?1";
        let records: Vec<Vec<u8>> = self.column(sql, values![redact(object)])?;
        let mut payments: Vec<Payment> = records.iter().map(unpack).collect::<TxResult<_>>()?;
        payments.retain(|own| own.account_id == account);
        Ok(payments)
    }

    pub fn time_of_listed(&mut self, cursor: i64) -> TxResult<Option<Time>> {
        self.one("SELECT at FROM listed WHERE seq = ?1", values![cursor])
    }

    pub fn payments(
        &mut self,
        filter: &PaymentFilter,
        Stretch { past, is_oldest_first, limit }: Stretch,
    ) -> TxResult<Vec<Paged<Payment>>> {
        let PaymentFilter { account, key, origin, state, direction, since, until, .. } = *filter;
        let (beyond, order) = if is_oldest_first { (">", "ASC") } else { ("<", "DESC") };
        // A partial index serves only a query that repeats its condition.
        let is_unusual = filter.search.is_none()
            && (state.is_some_and(|own| own != PaymentState::Paid)
                || origin.is_some_and(|own| own != Initiator::Proxy)
                || direction == Some(Direction::Out));
        let unusual = "(state <> 'paid' OR origin <> 'proxy' OR is_out = 1)";
        let among = if is_unusual { unusual } else { "TRUE" };
        let by_key = if filter.search.is_some() { "coalesce(key_id, NULL) =" } else { "key_id =" };
        // With two bounds on one side, SQLite may start from the wrong one.
        let (since, until) = match past {
            Some((at, _)) if is_oldest_first => (since.max(Some(at)), until),
            Some((at, _)) => (since, until.into_iter().chain([Time(at.0.saturating_add(1))]).min()),
            None => (since, until),
        };
        let mut rows = Vec::new();
        for (column, sought) in searches(filter.search.as_deref()) {
            let Conditions { mut sql, mut values } = Conditions::default()
                .and(column, sought)
                .and("account_id =", account)
                .and(by_key, key)
                .and("origin =", origin.map(Initiator::as_str))
                .and("state =", state.map(PaymentState::as_str))
                .and("is_out =", direction.map(is_out))
                .and("at >=", since)
                .and("at <", until);
            if let Some((at, cursor)) = past {
                values.extend([at.into(), cursor.into()]);
                let last = values.len();
                sql += &format!(" AND (at <> ?{} OR seq {beyond} ?{last})", last - 1);
            }
            values.push(limit.into());
            let sql = format!(
                "SELECT seq, record FROM listed WHERE {among}{sql}
                 ORDER BY at {order}, seq {order} LIMIT ?{}",
                values.len()
            );
            for row in self.db.query(&sql, &values)? {
                rows.push(payment(row)?);
            }
        }
        rows.sort_by_key(|row| (row.item.at, row.cursor));
        rows.dedup_by_key(|row| row.cursor);
        if !is_oldest_first {
            rows.reverse();
        }
        rows.truncate(limit);
        Ok(rows)
    }
}

/// The conditions, any of which finds the text.
fn searches(text: Option<&str>) -> Vec<(&'static str, Option<Value>)> {
    let Some(text) = text.map(str::trim) else { return vec![("", None)] };
    let (columns, value): ([&str; 2], Value) = match text.parse::<ClaimId>() {
        Ok(id) => (["id =", "part_of ="], id.into()),
        Err(_) => (["object =", "payer ="], redact(text).into()),
    };
    columns.map(|column| (column, Some(value.clone()))).into()
}
