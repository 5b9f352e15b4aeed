//! The audit log.

use onceward_core::{
    AccountId, AuditRow, CallId, Code, Completion, KeyId, Time, TxResult, Verdict, redact,
};

use super::{Conditions, Page, Paged, Session, from_json, to_json};
use crate::connection::{Row, Value, damaged, values};

#[derive(Debug, Clone, Default)]
pub struct CallFilter {
    pub id: Option<CallId>,
    pub account: Option<AccountId>,
    pub key: Option<KeyId>,
    pub verdict: Option<Verdict>,
    pub operation: Option<String>,
    /// The vendor's id of what a call made or was matched with.
    pub object: Option<String>,
    pub since: Option<Time>,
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
                                      status, code, object, vendor_request_id)
                   VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)
                   ON CONFLICT (id) DO UPDATE SET
                       verdict = excluded.verdict, payment = excluded.payment, record = excluded.record,
                       status = excluded.status, code = excluded.code, object = excluded.object,
                       vendor_request_id = coalesce(excluded.vendor_request_id, calls.vendor_request_id)";
        let (verdict, operation) = (row.verdict.as_str(), row.operation.clone());
        let own =
            values![row.id, row.account, row.key, verdict, operation, row.payment, to_json(row)?];
        self.run(sql, &[own.as_slice(), &completion_values(&row.completion)].concat())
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

    pub fn calls(&mut self, filter: &CallFilter, page: Page) -> TxResult<Vec<Paged<AuditRow>>> {
        let select =
            "SELECT seq, record, status, code, object, vendor_request_id FROM calls WHERE TRUE";
        let conditions = Conditions::default()
            .and("id =", filter.id)
            .and("account_id =", filter.account)
            .and("key_id =", filter.key)
            .and("verdict =", filter.verdict.map(Verdict::as_str))
            .and("operation =", filter.operation.as_deref().map(redact))
            .and("object =", filter.object.as_deref().map(redact))
            .and("id >=", filter.since.map(|since| CallId::new(since.max(Time::EPOCH), 0)));
        conditions.page(self.db, select, page)?.into_iter().map(audit_row).collect()
    }
}
