//! The list of payments. `roll_up` keeps it current.

use std::{collections::BTreeSet, ops::Range};

use onceward_core::{
    AccountId, ClaimId, Direction, KeyId, Money, PaymentState, Time, TxResult,
    books::{Initiator, Payment, Subject},
    redact,
};

use super::{
    Conditions, Paged, Session,
    codec::{pack, unpack},
    rows::Lookup,
};
use crate::{
    batched::Batched,
    connection::{Row, Statement, Value, damaged, values},
    vault::Vault,
};

macro_rules! select {
    ($condition:literal) => {
        concat!(
            "SELECT seq, id, record, at, account_id, key_id, origin, state, is_out, payer, part_of
             FROM listed WHERE ",
            $condition
        )
    };
}

const MOST_BESIDE: usize = 200;
/// The index of payers starts with this, so that it is written only at its end.
const DAY: &str = "at / 86400000";
/// The days that have payments, from that of `?1` until before `?2`.
const DAYS: &str = "
    WITH RECURSIVE days (day) AS (
        SELECT (SELECT min(at) FROM listed WHERE at >= ?1 AND at < ?2) / 86400000 UNION ALL
        SELECT (SELECT min(at) FROM listed WHERE at >= (day + 1) * 86400000 AND at < ?2) / 86400000
        FROM days WHERE day IS NOT NULL)
    SELECT day FROM days WHERE day IS NOT NULL ORDER BY day";

static PUT_LISTED: Batched = Batched::insert(
    "listed",
    &["id", "at", "account_id", "key_id", "origin", "state", "is_out", "payer", "failed_on", "part_of", "record"],
    1,
    "ON CONFLICT (id) DO UPDATE SET
         at = excluded.at, key_id = excluded.key_id, origin = excluded.origin, state = excluded.state,
         is_out = excluded.is_out, payer = excluded.payer, failed_on = excluded.failed_on,
         part_of = excluded.part_of, record = excluded.record",
);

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

/// What of a payment has no column: its connected account, run, operation, object, amount, request
/// (if that is not the payment itself) and whether it is a stand-in.
type Record =
    (Option<String>, Option<String>, String, Option<String>, Option<Money>, Option<ClaimId>, bool);

fn payment(mut row: Row) -> TxResult<Paged<Payment>> {
    let (cursor, id) = (row.take()?, row.take()?);
    let (connected_account, run_id, operation, object, amount, request, is_stand_in): Record =
        unpack(row.take::<Vec<u8>>()?)?;
    let item = Payment {
        id,
        at: row.take()?,
        account_id: row.take()?,
        key: row.take()?,
        origin: row.take::<String>()?.parse().map_err(damaged)?,
        state: row.take::<String>()?.parse().map_err(damaged)?,
        direction: if row.take::<i64>()? == 0 { Direction::In } else { Direction::Out },
        payer: row.take()?,
        part_of: row.take()?,
        request: request.unwrap_or(id),
        connected_account,
        run_id,
        operation,
        object,
        amount,
        is_stand_in,
    };
    Ok(Paged { cursor, item })
}

pub(super) fn row_of(payment: &Payment) -> TxResult<Vec<Value>> {
    let Payment { id, at, account_id, key, origin, state, direction, part_of, .. } = *payment;
    let Payment { connected_account, run_id, operation, object, amount, is_stand_in, .. } = payment;
    let request = Some(payment.request).filter(|own| *own != id);
    let record =
        pack(&(connected_account, run_id, operation, object, amount, request, is_stand_in))?;
    // Any other claim is found by its object's tag.
    let failed_on = object.clone().filter(|_| state == PaymentState::Failed);
    let (origin, state, is_out) = (origin.as_str(), state.as_str(), is_out(direction));
    let payer = payment.payer.clone();
    Ok(values![id, at, account_id, key, origin, state, is_out, payer, failed_on, part_of, record]
        .to_vec())
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct ListedAs(pub ClaimId);

impl Lookup for ListedAs {
    type Found = Option<Payment>;
    const SQL: &str = select!("id = ?1");

    fn values(&self) -> Vec<Value> {
        vec![self.0.into()]
    }

    fn parse(&self, mut rows: Vec<Row>, _: &Vault) -> TxResult<Self::Found> {
        rows.pop().map(|row| Ok(payment(row)?.item)).transpose()
    }
}

impl Session<'_> {
    pub(super) fn save_listed(&mut self, cells: &[Value]) -> TxResult<()> {
        self.write(&PUT_LISTED, cells)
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
        let (since, until) = (Some(period.start), Some(period.end));
        let stretch = Stretch { past: None, is_oldest_first: true, limit: MOST_BESIDE };
        let rows =
            self.of_payer(payer, &PaymentFilter { since, until, ..Default::default() }, stretch)?;
        rows.into_iter().take(MOST_BESIDE).map(|row| Ok(self::payment(row)?.item)).collect()
    }

    /// An account's payments for one of the vendor's objects.
    pub fn listed_as(&mut self, account: AccountId, object: &str) -> TxResult<Vec<Payment>> {
        let mut payments = Vec::new();
        for id in self.subjects_on(account, object)? {
            payments.extend(self.look_up(&ListedAs(id))?);
        }
        payments.retain(|own| own.account_id == account && own.object == Some(redact(object)));
        Ok(payments)
    }

    fn subjects_on(&mut self, account: AccountId, object: &str) -> TxResult<BTreeSet<ClaimId>> {
        let mut ids = Subject::all_on(self, account, object)?;
        let sql = "SELECT id FROM listed WHERE failed_on = ?1";
        ids.extend(self.column::<ClaimId>(sql, values![redact(object)])?);
        Ok(ids)
    }

    pub fn time_of_listed(&mut self, cursor: i64) -> TxResult<Option<Time>> {
        self.one("SELECT at FROM listed WHERE seq = ?1", values![cursor])
    }

    pub fn payments(
        &mut self,
        filter: &PaymentFilter,
        stretch: Stretch,
    ) -> TxResult<Vec<Paged<Payment>>> {
        let by = |column, id: ClaimId| {
            filter.statement(Conditions::default().and(column, Some(id)), stretch)
        };
        let (mut reads, mut rows) = (Vec::new(), Vec::new());
        match filter.search.as_deref().map(|text| (text.trim(), text.trim().parse())) {
            None => reads.push(filter.statement(Conditions::default(), stretch)),
            Some((_, Ok(id))) => reads.extend([by("id =", id), by("part_of =", id)]),
            Some((text, Err(_))) => {
                for account in self.account_ids()? {
                    reads.extend(
                        self.subjects_on(account, text)?.into_iter().map(|id| by("id =", id)),
                    );
                }
                rows = self.of_payer(&redact(text), filter, stretch)?;
            }
        }
        rows.extend(self.db.fetch(&reads)?.into_iter().flatten());
        let mut rows: Vec<_> = rows.into_iter().map(payment).collect::<TxResult<_>>()?;
        rows.sort_by_key(|row| (row.item.at, row.cursor));
        rows.dedup_by_key(|row| row.cursor);
        if !stretch.is_oldest_first {
            rows.reverse();
        }
        rows.truncate(stretch.limit);
        Ok(rows)
    }

    /// At least the stretch's rows, in its order.
    fn of_payer(
        &mut self,
        payer: &str,
        filter: &PaymentFilter,
        stretch: Stretch,
    ) -> TxResult<Vec<Row>> {
        let (since, until) = filter.period(stretch);
        let period = values![since.unwrap_or(Time::EPOCH), until.unwrap_or(Time(i64::MAX))];
        let mut days: Vec<i64> = self.column(DAYS, period)?;
        if !stretch.is_oldest_first {
            days.reverse();
        }
        let read = |day: &i64| {
            let own = Conditions::default().and(&format!("{DAY} ="), Some(*day));
            filter.statement(own.and("payer =", Some(payer)), stretch)
        };
        self.rows_until(stretch.limit, days.iter().map(read))
    }
}

impl PaymentFilter {
    /// With two bounds on one side, SQLite may start from the wrong one.
    fn period(&self, stretch: Stretch) -> (Option<Time>, Option<Time>) {
        let Self { since, until, .. } = *self;
        match stretch.past {
            Some((at, _)) if stretch.is_oldest_first => (since.max(Some(at)), until),
            Some((at, _)) => (since, until.into_iter().chain([Time(at.0.saturating_add(1))]).min()),
            None => (since, until),
        }
    }

    /// `sought` is what stands for its search.
    fn statement(&self, sought: Conditions, stretch: Stretch) -> Statement {
        let Self { account, key, origin, state, direction, .. } = *self;
        let (beyond, order) = if stretch.is_oldest_first { (">", "ASC") } else { ("<", "DESC") };
        // A partial index serves only a query that repeats its condition.
        let is_unusual = self.search.is_none()
            && (state.is_some_and(|own| own != PaymentState::Paid)
                || origin.is_some_and(|own| own != Initiator::Proxy)
                || direction == Some(Direction::Out));
        let unusual = "(state <> 'paid' OR origin <> 'proxy' OR is_out = 1)";
        let among = if is_unusual { unusual } else { "TRUE" };
        let is_narrow = is_unusual || self.search.is_some();
        let (since, until) = self.period(stretch);
        let Conditions { mut sql, mut values } = sought
            .and("account_id =", account)
            .and(if is_narrow { "coalesce(key_id, NULL) =" } else { "key_id =" }, key)
            .and("origin =", origin.map(Initiator::as_str))
            .and("state =", state.map(PaymentState::as_str))
            .and("is_out =", direction.map(is_out))
            .and("at >=", since)
            .and("at <", until);
        if let Some((at, cursor)) = stretch.past {
            values.extend([at.into(), cursor.into()]);
            let last = values.len();
            sql += &format!(" AND (at <> ?{} OR seq {beyond} ?{last})", last - 1);
        }
        values.push(stretch.limit.into());
        let sql = format!(
            "{}{among}{sql} ORDER BY at {order}, seq {order} LIMIT ?{}",
            select!(""),
            values.len()
        );
        Statement { sql: sql.into(), values }
    }
}
