//! Finds calls in the audit log.

use std::ops::Range;

use onceward_core::{AccountId, AuditRow, CallId, ClaimId, KeyId, Time, TxResult, Verdict, redact};

use super::{
    Conditions, Page, Paged, Session,
    audit::{SELECT, audit_row},
    call_index::Word,
};
use crate::connection::{Row, Value};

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

impl Session<'_> {
    pub fn calls(&mut self, filter: &CallFilter, page: Page) -> TxResult<Vec<Paged<AuditRow>>> {
        let (conditions, words) = filter.conditions();
        let (select, mut rows) = (format!("{SELECT} TRUE"), Vec::new());
        let by_id = filter.lookups_by_id();
        for (column, id) in &by_id {
            let lookup = conditions.clone().and(column, Some(*id)).page(&select, page);
            rows.extend(self.rows_of(&lookup)?);
        }
        if by_id.is_empty() {
            rows = self.calls_in_spans(filter, (&conditions, &words), page)?;
        }
        let mut rows: Vec<_> = rows.into_iter().map(audit_row).collect::<TxResult<_>>()?;
        rows.sort_by_key(|row| if page.after.is_some() { row.cursor } else { -row.cursor });
        rows.dedup_by_key(|row| row.cursor);
        rows.truncate(page.limit);
        Ok(rows)
    }

    /// At least the page's rows, in no order.
    fn calls_in_spans(
        &mut self,
        filter: &CallFilter,
        (conditions, words): (&Conditions, &[Word]),
        page: Page,
    ) -> TxResult<Vec<Row>> {
        let seqs =
            page.after.map_or(0, |own| own.saturating_add(1))..page.before.unwrap_or(i64::MAX);
        let period = filter.since.unwrap_or(Time(i64::MIN))..filter.until.unwrap_or(Time(i64::MAX));
        let mut spans = self.spans_with(words, seqs, period)?;
        if page.after.is_none() {
            spans.reverse();
        }
        let select = format!("{SELECT} TRUE");
        let read = |span: &Range<i64>| {
            let (before, after) = (Some(span.end), page.after.map(|_| span.start - 1));
            let start = Some(span.start).filter(|_| after.is_none());
            conditions.clone().and("seq >=", start).page(&select, Page { before, after, ..page })
        };
        let mut rows = self.rows_until(page.limit, spans.iter().map(read))?;
        if !words.is_empty() {
            let loose = format!("{SELECT} seq IN (SELECT seq FROM loose_calls)");
            rows.extend(self.rows_of(&conditions.clone().page(&loose, page))?);
        }
        Ok(rows)
    }
}

impl CallFilter {
    /// The conditions, any of which finds a call. There are none unless an id is sought.
    fn lookups_by_id(&self) -> Vec<(&'static str, CallId)> {
        match (self.id, self.sought_id()) {
            (Some(id), _) | (None, Some((id, false))) => vec![("id =", id)],
            (None, Some((id, true))) => vec![("id =", id), ("earlier =", id)],
            (None, None) => Vec::new(),
        }
    }

    /// With whether it is a claim's.
    fn sought_id(&self) -> Option<(CallId, bool)> {
        let text = self.search.as_deref()?.trim();
        let of_claim = || Some((CallId(text.parse::<ClaimId>().ok()?.0), true));
        text.parse().ok().map(|call| (call, false)).or_else(of_claim)
    }

    /// With the words of the index that each such call has.
    fn conditions(&self) -> (Conditions, Vec<Word>) {
        let text = self.search.as_deref().filter(|_| self.sought_id().is_none());
        let text = text.map(|text| redact(text.trim()));
        let searched = "IN (object, counterparty, run_id, client_key, nullif(upstream_key, ''))";
        let equal: [(&str, Option<Value>); 6] = [
            ("account_id", self.account.map(Value::from)),
            ("key_id", self.key.map(Value::from)),
            ("verdict", self.verdict.map(|own| own.as_str().into())),
            ("would_be", self.would_be.map(|own| own.as_str().into())),
            ("operation", self.operation.as_deref().map(|own| redact(own).into())),
            ("object", self.object.as_deref().map(|own| redact(own).into())),
        ];
        let (mut conditions, mut words) = (Conditions::default(), Vec::new());
        if let Some(text) = text.map(Value::from) {
            words.extend(Word::of("object", &text));
            conditions = Conditions { sql: format!(" AND ?1 {searched}"), values: vec![text] };
        }
        for (column, value) in equal {
            words.extend(value.as_ref().and_then(|value| Word::of(column, value)));
            conditions = conditions.and(&format!("{column} ="), value);
        }
        // The expression keeps the planner from the index of ids, whose order is not the page's.
        let first_at = |time: Time| CallId::new(time.max(Time::EPOCH), 0);
        let conditions = conditions
            .and("coalesce(id, NULL) >=", self.since.map(first_at))
            .and("coalesce(id, NULL) <", self.until.map(first_at));
        (conditions, words)
    }
}
