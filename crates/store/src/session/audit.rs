//! The audit log.

use onceward_core::{
    AccountId, AuditRow, CallId, Code, Completion, KeyId, PaymentId, Time, TxResult, Verdict,
    redact,
};

use super::{Conditions, Page, Paged, Session, from_json, to_json};
use crate::connection::{Row, Value, damaged, values};

const SELECT: &str = "SELECT seq, record, status, code, object, vendor_request_id FROM calls WHERE";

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
    /// The whole of a call's or a payment's id, an object, a counterparty or a run.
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

fn audit_row(mut row: Row) -> TxResult<Paged<AuditRow>> {
    let (cursor, record) = (row.take()?, from_json(row.take::<String>()?)?);
    let completion = Completion {
        status: row.take::<Option<i64>>()?.map(u16::try_from).transpose().map_err(damaged)?,
        code: row
            .take::<Option<String>>()?
            .map(|code| code.parse())
            .transpose()
            .map_err(damaged)?,
        object: row.take()?,
        vendor_request_id: row.take()?,
    };
    Ok(Paged { cursor, item: AuditRow { completion, ..record } })
}

impl Session<'_> {
    pub(super) fn save_audit_row(&mut self, row: &AuditRow) -> TxResult<()> {
        let sql = "INSERT INTO calls (id, account_id, key_id, verdict, operation, payment, record,
                                      status, code, object, vendor_request_id,
                                      counterparty, run_id, earlier, would_be)
                   VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15)
                   ON CONFLICT (id) DO UPDATE SET
                       verdict = excluded.verdict, payment = excluded.payment, record = excluded.record,
                       status = excluded.status, code = excluded.code, object = excluded.object,
                       earlier = excluded.earlier, would_be = excluded.would_be,
                       vendor_request_id = coalesce(excluded.vendor_request_id, calls.vendor_request_id)";
        let (verdict, operation) = (row.verdict.as_str(), row.operation.clone());
        let own =
            values![row.id, row.account, row.key, verdict, operation, row.payment, to_json(row)?];
        let resembled = row.likeness.as_ref().map(|likeness| likeness.payment);
        let earlier = row.payment.filter(|payment| *payment != row.id.into()).or(resembled);
        let would_be = row.would_be.map(Verdict::as_str);
        let searched = values![row.counterparty.clone(), row.run_id.clone(), earlier, would_be];
        self.run(sql, &[own.as_slice(), &completion_values(&row.completion), searched].concat())
    }

    pub(super) fn save_completion(
        &mut self,
        call: CallId,
        completion: &Completion,
    ) -> TxResult<()> {
        let sql = "UPDATE calls SET status = ?1, code = ?2, object = coalesce(?3, object), vendor_request_id = ?4
                   WHERE id = ?5";
        self.run(sql, &[completion_values(completion).as_slice(), &[call.into()]].concat())
    }

    pub fn call(&mut self, id: CallId) -> TxResult<Option<AuditRow>> {
        let row = self.db.query(&format!("{SELECT} id = ?1"), values![id])?.pop();
        Ok(row.map(audit_row).transpose()?.map(|row| row.item))
    }

    /// A search reads one index at a time, since an `OR` would have to sort all that matches.
    pub fn calls(&mut self, filter: &CallFilter, page: Page) -> TxResult<Vec<Paged<AuditRow>>> {
        // A search has the narrowest index, so the others are kept out of the planner's reach: a
        // partial one by leaving its condition out, and the key's by an expression.
        let is_narrow =
            filter.search.is_some() || filter.object.is_some() || filter.would_be.is_some();
        let by_verdict = !is_narrow && filter.verdict.is_some_and(|own| own != Verdict::Forwarded);
        let select =
            format!("{SELECT} {}", if by_verdict { "verdict <> 'forwarded'" } else { "TRUE" });
        let key_is = if is_narrow { "coalesce(key_id, NULL) =" } else { "key_id =" };
        let first_at = |time: Time| CallId::new(time.max(Time::EPOCH), 0);
        let mut rows = Vec::new();
        for (column, sought) in searches(filter.search.as_deref()) {
            let conditions = Conditions::default()
                .and(column, sought)
                .and("id =", filter.id)
                .and("account_id =", filter.account)
                .and(key_is, filter.key)
                .and("verdict =", filter.verdict.map(Verdict::as_str))
                .and("would_be =", filter.would_be.map(Verdict::as_str))
                .and("operation =", filter.operation.as_deref().map(redact))
                .and("object =", filter.object.as_deref().map(redact))
                .and("id >=", filter.since.map(first_at))
                .and("id <", filter.until.map(first_at));
            for row in conditions.page(self.db, &select, page)? {
                rows.push(audit_row(row)?);
            }
        }
        rows.sort_by_key(|row| if page.after.is_some() { row.cursor } else { -row.cursor });
        rows.dedup_by_key(|row| row.cursor);
        rows.truncate(page.limit);
        Ok(rows)
    }
}

/// The conditions, any of which finds the text.
fn searches(text: Option<&str>) -> Vec<(&'static str, Option<Value>)> {
    let Some(text) = text.map(str::trim) else { return vec![("", None)] };
    let (columns, value): (&[&str], Value) =
        match (text.parse::<CallId>(), text.parse::<PaymentId>()) {
            (Ok(call), _) => (&["id ="], call.into()),
            (_, Ok(payment)) => (&["id =", "earlier ="], payment.into()),
            _ => (&["object =", "counterparty =", "run_id ="], redact(text).into()),
        };
    columns.iter().map(|column| (*column, Some(value.clone()))).collect()
}
