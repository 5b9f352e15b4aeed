//! How far each account's events have been read.

use onceward_core::{AccountId, Following, Time, TxResult};

use super::{Session, from_json, to_json};
use crate::connection::values;

impl Session<'_> {
    pub fn following(&mut self, account: AccountId) -> TxResult<Following> {
        let sql = "SELECT record FROM following WHERE account_id = ?1";
        let record: Option<String> = self.one(sql, values![account])?;
        record.map(from_json).transpose().map(Option::unwrap_or_default)
    }

    pub fn put_following(&mut self, account: AccountId, following: &Following) -> TxResult<()> {
        let sql = "INSERT INTO following (account_id, due_at, record) VALUES (?1, ?2, ?3)
                   ON CONFLICT (account_id) DO UPDATE SET due_at = excluded.due_at, record = excluded.record";
        self.run(
            sql,
            values![account, following.due_at.unwrap_or(Time::EPOCH), to_json(following)?],
        )
    }

    pub fn all_following(&mut self) -> TxResult<Vec<(AccountId, Following)>> {
        let rows = self.db.query("SELECT account_id, record FROM following", &[])?;
        rows.into_iter()
            .map(|mut row| Ok((row.take()?, from_json(row.take::<String>()?)?)))
            .collect()
    }

    pub fn accounts_to_follow(&mut self, now: Time) -> TxResult<Vec<AccountId>> {
        let sql = "SELECT id FROM accounts LEFT JOIN following ON account_id = id
                   WHERE due_at IS NULL OR due_at <= ?1 OR (due_at > ?2 AND due_at < ?3)";
        self.column(sql, values![now, now + Following::LONGEST_WAIT, Time::NEVER])
    }
}
