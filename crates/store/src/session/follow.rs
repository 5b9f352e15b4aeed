//! Follows the audit log on behalf of background work, which any node may do and none does twice.

use std::collections::BTreeMap;

use onceward_core::{AuditRow, Time, TxResult, machine::LONGEST_SEND};
use serde::{Deserialize, Serialize};

use super::{CallFilter, Page, Session, from_json, to_json};
use crate::connection::values;

pub(super) const AT_ONCE: usize = 250;
/// PostgreSQL can show a row after one with a higher number, by the batches that were under way.
const WIDEST_GAP: i64 = 2_000;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Progress {
    round: u64,
    cursor: i64,
    /// Rows before the cursor that had not ended or not appeared, and until when they still may.
    awaited: BTreeMap<i64, Time>,
}

/// One reader's place in the log, as it was stored and as it has moved on since.
#[derive(Debug, Clone)]
pub(super) struct Follower {
    setting: &'static str,
    stored: Option<Vec<u8>>,
    before: Progress,
    progress: Progress,
}

impl Follower {
    pub(super) fn has_moved(&self) -> bool {
        self.progress != self.before
    }

    pub(super) fn skip_to(&mut self, cursor: i64) {
        self.progress.cursor = self.progress.cursor.max(cursor);
    }
}

impl Session<'_> {
    pub(super) fn follower(&mut self, setting: &'static str) -> TxResult<Follower> {
        let stored: Option<Vec<u8>> =
            self.one("SELECT value FROM settings WHERE name = ?1", values![setting])?;
        let before: Progress = stored.as_ref().map(from_json).transpose()?.unwrap_or_default();
        Ok(Follower { setting, stored, progress: before.clone(), before })
    }

    /// Returns false, and changes nothing, if another has saved it since it was loaded.
    pub(super) fn save_follower(&mut self, follower: &Follower) -> TxResult<bool> {
        let sql = "INSERT INTO settings (name, value) VALUES (?1, ?2)
                   ON CONFLICT (name) DO UPDATE SET value = excluded.value WHERE settings.value = ?3";
        let next = Progress { round: follower.before.round + 1, ..follower.progress.clone() };
        self.change(
            sql,
            values![follower.setting, to_json(&next)?.into_bytes(), follower.stored.clone()],
        )
    }

    /// Each call is returned once. Also says whether more are waiting.
    pub(super) fn ended_calls(
        &mut self,
        Follower { progress, .. }: &mut Follower,
        now: Time,
    ) -> TxResult<(Vec<AuditRow>, bool)> {
        let after = |cursor, limit| Page { before: None, after: Some(cursor), limit };
        let mut ended = Vec::new();
        for (seq, until) in std::mem::take(&mut progress.awaited) {
            let page = Page { before: Some(seq + 1), ..after(seq - 1, 1) };
            match self.calls(&CallFilter::default(), page)?.pop() {
                Some(row) if row.item.completion.status.is_some() || now >= until => {
                    ended.push(row.item)
                }
                _ if now < until => _ = progress.awaited.insert(seq, until),
                _ => {}
            }
        }
        let rows = self.calls(&CallFilter::default(), after(progress.cursor, AT_ONCE))?;
        let has_more = rows.len() == AT_ONCE;
        for row in rows {
            let until = row.item.at.min(now) + LONGEST_SEND + LONGEST_SEND;
            let has_ended = row.item.completion.status.is_some();
            if now < until {
                let gap = (progress.cursor + 1).max(row.cursor - WIDEST_GAP)..row.cursor;
                let awaited = gap.chain((!has_ended).then_some(row.cursor));
                progress.awaited.extend(awaited.map(|seq| (seq, until)));
            }
            progress.cursor = row.cursor;
            ended.extend((has_ended || now >= until).then_some(row.item));
        }
        Ok((ended, has_more))
    }
}
