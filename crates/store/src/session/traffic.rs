//! What some keys have called and moved, for the policy that is suggested to them.

use std::collections::BTreeSet;

use onceward_core::{
    AccountId, CallId, KeyId, Time, TxResult, Verdict, ledger, suggestion::Volume,
};

use super::{Session, call_index::Word};
use crate::connection::{Row, damaged, values};

/// A database sorts what it groups, and so many calls sort in memory.
const GROUPED_AT_ONCE: u16 = 8_192;

/// Calls of one key to one operation that fared alike.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Alike {
    pub operation: Option<String>,
    pub was_refused: bool,
    /// In observe mode, what enforcing would have done instead.
    pub would_be: Option<Verdict>,
    /// They came at or after the time that was asked about.
    pub is_recent: bool,
    pub count: u64,
}

impl Session<'_> {
    /// Calls that fared alike may be spread over several entries.
    pub fn calls_by_operation(&mut self, key: KeyId, since: Time) -> TxResult<Vec<Alike>> {
        let sql = "SELECT operation, would_be,
                          CAST(CASE WHEN verdict = 'refused' THEN 1 ELSE 0 END AS BIGINT),
                          CAST(CASE WHEN id >= ?2 THEN 1 ELSE 0 END AS BIGINT), count(*)
                   FROM calls WHERE key_id = ?1 AND seq >= ?3 AND seq < ?4 GROUP BY 2, 1, 3, 4";
        let alike = |mut row: Row| {
            Ok(Alike {
                operation: row.take()?,
                would_be: row.take::<Option<String>>()?.and_then(|name| name.parse().ok()),
                was_refused: row.take::<i64>()? > 0,
                is_recent: row.take::<i64>()? > 0,
                count: u64::try_from(row.take::<i64>()?).map_err(damaged)?,
            })
        };
        let words = Vec::from_iter(Word::of("key_id", &key.into()));
        let spans = self.spans_with(&words, 0..i64::MAX, Time(i64::MIN)..Time(i64::MAX))?;
        let (recent, mut all) = (CallId::new(since.max(Time::EPOCH), 0), Vec::new());
        let end = self.one::<i64>("SELECT seq + 1 FROM calls ORDER BY seq DESC LIMIT 1", &[])?;
        for span in spans {
            let end = span.end.min(end.unwrap_or(0));
            for start in (span.start..end).step_by(GROUPED_AT_ONCE.into()) {
                let stretch =
                    values![key, recent, start, end.min(start + i64::from(GROUPED_AT_ONCE))];
                all.extend(self.db.query(sql, stretch)?.into_iter().map(alike));
            }
        }
        all.into_iter().collect()
    }

    /// When a key's first and last calls in the log came.
    pub fn span_of_calls(&mut self, key: KeyId) -> TxResult<Option<(Time, Time)>> {
        let filter = super::CallFilter { key: Some(key), ..Default::default() };
        let mut end = |after| {
            let rows = self.calls(&filter, super::Page { before: None, after, limit: 1 })?;
            TxResult::Ok(rows.first().map(|row| row.item.at))
        };
        Ok(end(Some(0))?.zip(end(None)?))
    }

    pub fn volume_of(&mut self, account: AccountId, keys: &BTreeSet<KeyId>) -> TxResult<Volume> {
        let mut volume = Volume::default();
        self.for_each_subject(account, |_, entries| {
            let entries = entries.iter().map(|(_, entry)| entry);
            volume.add(&ledger::live(entries.filter(|own| keys.contains(&own.reservation.key))));
            Ok(())
        })?;
        Ok(volume)
    }
}
