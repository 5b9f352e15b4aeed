//! Follows the audit log on behalf of background work, which any node may do and none does twice.

use std::collections::BTreeMap;

use onceward_core::{AuditRow, CallId, Time, TxResult, machine::LONGEST_SEND};
use serde::{Deserialize, Serialize};

use super::{Session, from_json, to_json};
use crate::connection::values;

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
        let stored = self.setting(setting)?;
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

    /// Goes on by at most `most` calls, and returns those that concern a claim, each once. Also says
    /// whether more are waiting.
    pub(super) fn ended_calls(
        &mut self,
        Follower { progress, .. }: &mut Follower,
        most: usize,
        now: Time,
    ) -> TxResult<(Vec<AuditRow>, bool)> {
        let mut ended = Vec::new();
        for (seq, until) in std::mem::take(&mut progress.awaited) {
            let status: Option<Option<i64>> =
                self.one("SELECT status FROM calls WHERE seq = ?1", values![seq])?;
            if status.flatten().is_some() || now >= until {
                ended.extend(self.calls_about_claims(seq..=seq)?);
            } else {
                progress.awaited.insert(seq, until);
            }
        }
        let sql = "SELECT seq, id, status FROM calls WHERE seq > ?1 ORDER BY seq LIMIT ?2";
        let (first, rows) =
            (progress.cursor + 1, self.db.query(sql, values![progress.cursor, most])?);
        let has_more = rows.len() == most;
        for mut row in rows {
            let (seq, id, status): (i64, CallId, Option<i64>) =
                (row.take()?, row.take()?, row.take()?);
            let until = id.time().min(now) + LONGEST_SEND + LONGEST_SEND;
            if now < until {
                let gap = (progress.cursor + 1).max(seq - WIDEST_GAP)..seq;
                let awaited = gap.chain(status.is_none().then_some(seq));
                progress.awaited.extend(awaited.map(|seq| (seq, until)));
            }
            progress.cursor = seq;
        }
        if first <= progress.cursor {
            let new = self.calls_about_claims(first..=progress.cursor)?.into_iter();
            ended.extend(new.filter(|row| !progress.awaited.contains_key(&row.cursor)));
        }
        Ok((ended.into_iter().map(|row| row.item).collect(), has_more))
    }
}
