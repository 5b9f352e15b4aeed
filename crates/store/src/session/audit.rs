//! The audit log.

use std::str::FromStr;

use onceward_core::{
    AccountId, AuditRow, CallId, ClaimId, Code, Completion, Invalid, KeyId, Likeness, Money, Time,
    TxResult, Verdict, redact,
};

use super::{
    Conditions, Page, Paged, Session,
    codec::{pack, unpack},
};
use crate::connection::{Row, Statement, Value, damaged, values};

macro_rules! select {
    ($condition:literal) => {
        concat!(
            "SELECT seq, record, id, account_id, key_id, operation, run_id, counterparty, verdict,
                    would_be, payment, status, code, object, vendor_request_id, upstream_key
             FROM calls WHERE",
            $condition
        )
    };
}

const SELECT: &str = select!("");
const BY_ID: &str = select!(" id = ?1");

/// The time, method, path, idempotency key, amount, reason and likeness.
type Record = (Time, String, String, Option<String>, Option<Money>, String, Option<Likeness>);

/// Stands for an upstream key that is the application's own, and keeps it out of a second index.
const OWN_KEY: &str = "";

#[derive(Debug, Clone, Default)]
pub struct CallFilter {
    pub id: Option<CallId>,
    pub account: Option<AccountId>,
    pub key: Option<KeyId>,
    pub verdict: Option<Verdict>,
    pub operation: Option<String>,
    /// The vendor's id of what a call made or was matched with.
    pub object: Option<String>,
    pub would_be: Option<Verdict>,
    /// The whole of a call's or a payment's id, an object, a counterparty, a run, or either
    /// idempotency key.
    pub search: Option<String>,
    pub since: Option<Time>,
    pub until: Option<Time>,
}

fn completion_values(completion: &Completion) -> [Value; 4] {
    let Completion { status, code, object, vendor_request_id } = completion.clone();
    [
        status.map(i64::from).into(),
        code.map(Code::as_str).into(),
        object.into(),
        vendor_request_id.into(),
    ]
}

fn named<T: FromStr<Err = Invalid>>(row: &mut Row) -> TxResult<Option<T>> {
    row.take::<Option<String>>()?.map(|name| name.parse()).transpose().map_err(damaged)
}

fn audit_row(mut row: Row) -> TxResult<Paged<AuditRow>> {
    let cursor = row.take()?;
    let (at, method, path, idempotency_key, amount, reason, likeness): Record =
        unpack(row.take::<Vec<u8>>()?)?;
    let mut item = AuditRow {
        id: row.take()?,
        at,
        account: row.take()?,
        key: row.take()?,
        method,
        path,
        operation: row.take()?,
        idempotency_key,
        upstream_key: None,
        run_id: row.take()?,
        amount,
        counterparty: row.take()?,
        verdict: named(&mut row)?.ok_or_else(|| damaged("a call has no verdict"))?,
        would_be: named(&mut row)?,
        reason,
        claim: row.take()?,
        likeness,
        completion: Completion {
            status: row.take::<Option<i64>>()?.map(u16::try_from).transpose().map_err(damaged)?,
            code: named(&mut row)?,
            object: row.take()?,
            vendor_request_id: row.take()?,
        },
    };
    item.explain_vendors_replay();
    item.upstream_key = row.take::<Option<String>>()?.map(|key| match key.as_str() {
        OWN_KEY => item.idempotency_key.clone().unwrap_or_default(),
        _ => key,
    });
    Ok(Paged { cursor, item })
}

impl Session<'_> {
    pub(super) fn save_audit_row(&mut self, row: &AuditRow) -> TxResult<()> {
        let sql = "INSERT INTO calls (id, account_id, key_id, verdict, operation, payment, record,
                                      status, code, object, vendor_request_id,
                                      counterparty, run_id, earlier, would_be, client_key, upstream_key)
                   VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17)
                   ON CONFLICT (id) DO UPDATE SET
                       verdict = excluded.verdict, payment = excluded.payment, record = excluded.record,
                       status = excluded.status, code = excluded.code, object = excluded.object,
                       earlier = excluded.earlier, would_be = excluded.would_be,
                       counterparty = excluded.counterparty, upstream_key = excluded.upstream_key,
                       vendor_request_id = coalesce(excluded.vendor_request_id, calls.vendor_request_id)";
        let AuditRow { at, method, path, idempotency_key, amount, reason, likeness, .. } = row;
        let resembled = likeness.as_ref().map(|likeness| likeness.claim);
        let earlier = row.claim.filter(|claim| *claim != row.id.into()).or(resembled);
        let upstream_key = if row.upstream_key == *idempotency_key {
            idempotency_key.as_ref().map(|_| OWN_KEY)
        } else {
            row.upstream_key.as_deref()
        };
        let [status, code, object, vendor_request_id] = completion_values(&row.completion);
        let cells = values![
            row.id,
            row.account,
            row.key,
            row.verdict.as_str(),
            row.operation.as_deref(),
            row.claim,
            pack(&(at, method, path, idempotency_key, amount, reason, likeness))?,
            status,
            code,
            object,
            vendor_request_id,
            row.counterparty.as_deref(),
            row.run_id.as_deref(),
            earlier,
            row.would_be.map(Verdict::as_str),
            idempotency_key.as_deref(),
            upstream_key,
        ];
        self.run(sql, cells)
    }

    pub(super) fn save_completion(
        &mut self,
        call: CallId,
        completion: &Completion,
    ) -> TxResult<()> {
        let sql = "UPDATE calls SET status = ?1, code = ?2, object = coalesce(?3, object), vendor_request_id = ?4
                   WHERE id = ?5";
        let [status, code, object, vendor_request_id] = completion_values(completion);
        self.run(sql, values![status, code, object, vendor_request_id, call])
    }

    pub(super) fn save_replayed(&mut self, call: CallId) -> TxResult<()> {
        self.run(
            "UPDATE calls SET verdict = ?1 WHERE id = ?2",
            values![Verdict::Replayed.as_str(), call],
        )
    }

    pub fn call(&mut self, id: CallId) -> TxResult<Option<AuditRow>> {
        let row = self.db.query(BY_ID, values![id])?.pop();
        Ok(row.map(audit_row).transpose()?.map(|row| row.item))
    }

    /// Those that are still on record, in one round trip.
    pub fn calls_with_ids(&mut self, ids: &[CallId]) -> TxResult<Vec<AuditRow>> {
        let reads = Vec::from_iter(ids.iter().map(|id| Statement::new(BY_ID, values![*id])));
        let rows = self.db.fetch(&reads)?.into_iter().flatten();
        rows.map(|row| Ok(audit_row(row)?.item)).collect()
    }

    /// The first calls that were matched with a claim, or resemble it.
    pub(super) fn repeats_of(&mut self, claim: ClaimId, most: usize) -> TxResult<Vec<AuditRow>> {
        let sql = format!("{SELECT} earlier = ?1 ORDER BY seq LIMIT ?2");
        let rows = self.db.query(&sql, values![claim, most])?;
        rows.into_iter().map(|row| Ok(audit_row(row)?.item)).collect()
    }

    /// A search reads one index at a time, since an `OR` would have to sort all that matches.
    pub fn calls(&mut self, filter: &CallFilter, page: Page) -> TxResult<Vec<Paged<AuditRow>>> {
        // The narrowest index serves, and the others are kept out of the planner's reach: a partial
        // one by leaving its condition out, and the rest by an expression.
        let is_narrow =
            filter.search.is_some() || filter.object.is_some() || filter.would_be.is_some();
        let by_verdict = !is_narrow && filter.verdict.is_some_and(|own| own != Verdict::Forwarded);
        let select =
            format!("{SELECT} {}", if by_verdict { "verdict <> 'forwarded'" } else { "TRUE" });
        let by_operation = !is_narrow && !by_verdict && filter.key.is_none();
        let by_account = by_operation && filter.operation.is_none();
        let is = |column: &str, serves: bool| {
            if serves { format!("{column} =") } else { format!("coalesce({column}, NULL) =") }
        };
        let first_at = |time: Time| CallId::new(time.max(Time::EPOCH), 0);
        let period = [filter.since, filter.until].map(|time| time.map(first_at));
        // Whoever reads oldest first goes through it all, and would pay for this on each page.
        let [first, last] = match period {
            [None, None] => [None, None],
            _ if is_narrow || page.after > Some(0) => [None, None],
            _ => self.cursors_of(period)?.map(Some),
        };
        let ([since, until], mut rows) = (period, Vec::new());
        for (column, sought) in searches(filter.search.as_deref()) {
            let conditions = Conditions::default()
                .and(column, sought)
                .and("id =", filter.id)
                .and(&is("account_id", by_account), filter.account)
                .and(&is("key_id", !is_narrow), filter.key)
                .and("verdict =", filter.verdict.map(Verdict::as_str))
                .and("would_be =", filter.would_be.map(Verdict::as_str))
                .and(&is("operation", by_operation), filter.operation.as_deref().map(redact))
                .and("object =", filter.object.as_deref().map(redact))
                .and("coalesce(id, NULL) >=", since)
                .and("coalesce(id, NULL) <", until)
                .and("seq >=", first);
            let before =
                page.before.into_iter().chain(last.map(|last| last.saturating_add(1))).min();
            for row in conditions.page(self.db, &select, Page { before, ..page })? {
                rows.push(audit_row(row)?);
            }
        }
        rows.sort_by_key(|row| if page.after.is_some() { row.cursor } else { -row.cursor });
        rows.dedup_by_key(|row| row.cursor);
        rows.truncate(page.limit);
        Ok(rows)
    }

    /// The lowest and the highest in a period, or zeros. Calls are not recorded in the order of their ids.
    fn cursors_of(&mut self, [since, until]: [Option<CallId>; 2]) -> TxResult<[i64; 2]> {
        let Conditions { sql, values } =
            Conditions::default().and("id >=", since).and("id <", until);
        let select = "SELECT coalesce(min(seq + 0), 0), coalesce(max(seq + 0), 0) FROM calls";
        let row = self.db.query(&format!("{select} WHERE TRUE{sql}"), &values)?.pop();
        row.map_or(Ok([0, 0]), |mut row| Ok([row.take()?, row.take()?]))
    }
}

/// The conditions, any of which finds the text.
fn searches(text: Option<&str>) -> Vec<(&'static str, Option<Value>)> {
    let Some(text) = text.map(str::trim) else { return vec![("", None)] };
    let (columns, value): (&[&str], Value) = match (text.parse::<CallId>(), text.parse::<ClaimId>())
    {
        (Ok(call), _) => (&["id ="], call.into()),
        (_, Ok(claim)) => (&["id =", "earlier ="], claim.into()),
        _ => (
            &[
                "object =",
                "counterparty =",
                "run_id =",
                "client_key =",
                "upstream_key <> '' AND upstream_key =",
            ],
            redact(text).into(),
        ),
    };
    columns.iter().map(|column| (*column, Some(value.clone()))).collect()
}
