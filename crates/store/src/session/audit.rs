//! The audit log.

use std::{ops::RangeInclusive, str::FromStr};

use onceward_core::{
    AuditRow, CallId, ClaimId, Code, Completion, Invalid, Likeness, Money, Time, TxResult, Verdict,
};

use super::{
    Paged, Session,
    codec::{pack, unpack},
};
use crate::{
    batched::Batched,
    connection::{Row, Statement, Value, damaged, values},
};

macro_rules! select {
    ($condition:literal) => {
        concat!(
            "SELECT seq, record, id, account_id, key_id, operation, run_id, counterparty, verdict,
                    would_be, payment, status, code, object, vendor_request_id, client_key, upstream_key
             FROM calls WHERE",
            $condition
        )
    };
}

pub(super) const SELECT: &str = select!("");
const BY_ID: &str = select!(" id = ?1");

/// The time, method, path, idempotency key (in schema 1), amount, reason and likeness.
type Record = (Time, String, String, Option<String>, Option<Money>, String, Option<Likeness>);

/// Stands for an upstream key that is the application's own.
const OWN_KEY: &str = "";

static PUT_CALL: Batched = Batched::insert(
    "calls",
    &[
        "id",
        "account_id",
        "key_id",
        "verdict",
        "operation",
        "payment",
        "record",
        "status",
        "code",
        "object",
        "vendor_request_id",
        "counterparty",
        "run_id",
        "earlier",
        "would_be",
        "client_key",
        "upstream_key",
    ],
    1,
    "ON CONFLICT (id) DO UPDATE SET
         verdict = excluded.verdict, payment = excluded.payment, record = excluded.record,
         status = excluded.status, code = excluded.code, object = excluded.object,
         earlier = excluded.earlier, would_be = excluded.would_be,
         counterparty = excluded.counterparty, upstream_key = excluded.upstream_key,
         vendor_request_id = coalesce(excluded.vendor_request_id, calls.vendor_request_id)",
);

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

pub(super) fn audit_row(mut row: Row) -> TxResult<Paged<AuditRow>> {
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
    item.idempotency_key = row.take::<Option<String>>()?.or(item.idempotency_key);
    item.upstream_key = row.take::<Option<String>>()?.map(|key| match key.as_str() {
        OWN_KEY => item.idempotency_key.clone().unwrap_or_default(),
        _ => key,
    });
    Ok(Paged { cursor, item })
}

impl Session<'_> {
    pub(super) fn save_audit_row(&mut self, row: &AuditRow) -> TxResult<()> {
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
            pack(&(at, method, path, None::<String>, amount, reason, likeness))?,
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
        self.write(&PUT_CALL, cells)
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

    /// Of the calls with these numbers, those that concern a claim. No call comes to concern one later.
    pub(super) fn calls_about_claims(
        &mut self,
        seqs: RangeInclusive<i64>,
    ) -> TxResult<Vec<Paged<AuditRow>>> {
        let sql = select!(
            " seq >= ?1 AND seq <= ?2 AND coalesce(payment, earlier) IS NOT NULL ORDER BY seq"
        );
        self.db
            .query(sql, values![*seqs.start(), *seqs.end()])?
            .into_iter()
            .map(audit_row)
            .collect()
    }
}
