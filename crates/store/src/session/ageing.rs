//! Keeps the tags that a payment reads and writes in a small table, whatever the size of the store.
//!
//! A tag is filed in `fresh_tags`, and a daily pass moves it to `tags` once it is older than the
//! rule usually looks. `aged` holds a time that no entry of `tags` is after, so that most look-ups
//! need not touch that table.

use onceward_core::{CallId, ClaimId, Digest, Span, Time, TxResult};
use serde::{Deserialize, Serialize};

use super::{PUT_SETTING, Pruned, Session, from_json, to_json};
use crate::{
    batched::{Batched, next_rows},
    connection::{Value, values},
    recent::Tagged,
};

const PASS: &str = "ageing";
/// Longer than the rule's default windows, but for those of a period or a subscription.
const AGES_AFTER: Span = Span::days(8);
const PASS_EVERY: Span = Span::days(1);
const READ_AT_ONCE: usize = if cfg!(test) { 4 } else { 1_000 };
const ENTRY: &str = "tag, at, payment";

static FILE_OLD: Batched =
    Batched::insert("tags", &["tag", "at", "payment"], 0, "ON CONFLICT DO NOTHING");

#[derive(Serialize, Deserialize)]
struct Pass {
    began: Time,
    /// The last entry that it has looked at. Absent once it has ended.
    past: Option<(Digest, i64, ClaimId)>,
}

impl Session<'_> {
    /// One batch of a pass, if one is due.
    pub fn age_tags(&mut self, now: Time) -> TxResult<Pruned> {
        let (began, past) = match self.setting(PASS)?.map(from_json).transpose()? {
            Some(Pass { began, past: Some((tag, at, id)) }) => {
                (began, values![tag, at, id].to_vec())
            }
            Some(Pass { began, .. }) if (began..began + PASS_EVERY).contains(&now) => {
                return Ok(Pruned::All);
            }
            Some(_) => (now, Vec::new()),
            None => self.bound_inherited_tags().map(|()| (now, Vec::new()))?,
        };
        let rows = next_rows(self.db, (ENTRY, "fresh_tags", ENTRY), &past, READ_AT_ONCE)?;
        let read = rows.into_iter().map(|mut row| Ok((row.take()?, row.take()?, row.take()?)));
        let entries: Vec<Tagged> = read.collect::<TxResult<_>>()?;
        let before = began - AGES_AFTER;
        if let (Some(first), Some(last)) = (entries.first(), entries.last())
            && entries.iter().any(|(_, at, _)| *at < before)
        {
            self.move_old(*first, *last, before)?;
        }
        let past = entries.get(READ_AT_ONCE - 1).map(|(tag, at, id)| (*tag, at.0, *id));
        self.run(PUT_SETTING, values![PASS, to_json(&Pass { began, past })?.into_bytes()])?;
        Ok(if past.is_some() { Pruned::MoreToDo } else { Pruned::All })
    }

    /// What the deletion returns is what moves, since another node may unfile an entry meanwhile.
    fn move_old(&mut self, first: Tagged, last: Tagged, before: Time) -> TxResult<()> {
        let sql = format!(
            "DELETE FROM fresh_tags WHERE ({ENTRY}) >= (?1, ?2, ?3) AND ({ENTRY}) <= (?4, ?5, ?6)
             AND at < ?7 RETURNING {ENTRY}"
        );
        let range = values![first.0, first.1, first.2, last.0, last.1, last.2, before];
        let old: Vec<Value> =
            self.db.query(&sql, range)?.into_iter().flat_map(|row| row.0).collect();
        self.write(&FILE_OLD, &old)?;
        let sql = "INSERT INTO aged (id, newest) VALUES (0, ?1) ON CONFLICT (id)
                   DO UPDATE SET newest = excluded.newest WHERE aged.newest < excluded.newest";
        self.run(sql, values![before])
    }

    /// The migration could not tell the time of schema 1's newest tag. It is about that of a call or
    /// a claim, whose ids start with theirs.
    fn bound_inherited_tags(&mut self) -> TxResult<()> {
        let mut newest = Time::EPOCH;
        for table in ["calls", "payments"] {
            let sql = format!("SELECT id FROM {table} ORDER BY id DESC LIMIT 1");
            newest = self.one::<CallId>(&sql, &[])?.map_or(newest, |id| newest.max(id.time()));
        }
        self.run("UPDATE aged SET newest = ?1", values![newest + Span::days(1)])
    }
}
