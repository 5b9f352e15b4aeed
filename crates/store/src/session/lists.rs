//! Stretches of what operators have made. Each takes one query, however many rows it has.

use std::collections::BTreeMap;

use onceward_core::{Account, AccountId, Holder, Key, KeyId, Meter, Time, TxResult};

use super::{Session, Token, from_json, ledger::meter};
use crate::connection::{damaged, values};

/// A running total. Of one that is kept for each counterparty, the highest.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Peak {
    /// It names no counterparty.
    pub meter: Meter,
    pub is_by_counterparty: bool,
    pub total: u64,
}

#[derive(Debug, Clone, Default)]
pub struct KeyFilter {
    /// A part of the name, or the whole id.
    pub search: Option<String>,
    /// Only those whose own switch is off.
    pub is_stopped: bool,
    /// Only those whose own policy observes duplicates.
    pub is_observing: bool,
    pub newest_first: bool,
}

impl Session<'_> {
    pub fn keys_like(&mut self, like: &KeyFilter, skip: usize, most: usize) -> TxResult<Vec<Key>> {
        let text = like.search.as_deref().unwrap_or_default().trim().replace('\0', "");
        let part = text.replace('!', "!!").replace('%', "!%").replace('_', "!_");
        // A quote within a record's text is escaped, so only the fields themselves can match.
        let stopped = if like.is_stopped { r#"AND record LIKE '%"stopped":true%'"# } else { "" };
        let observing =
            if like.is_observing { r#"AND record LIKE '%"mode":"observe"%'"# } else { "" };
        let order = if like.newest_first { "DESC" } else { "ASC" };
        let sql = format!(
            "SELECT record FROM scoped_keys
             WHERE (lower(name) LIKE lower(?1) ESCAPE '!' OR id = ?2) {stopped} {observing}
             ORDER BY id {order} LIMIT ?3 OFFSET ?4"
        );
        let given = values![format!("%{part}%"), text.parse::<KeyId>().ok(), most, skip];
        self.column::<String>(&sql, given)?.iter().map(from_json).collect()
    }

    /// When each secret ends that was rotated out and still works, for the keys in this range.
    pub fn old_secrets(
        &mut self,
        (first, last): (KeyId, KeyId),
        now: Time,
    ) -> TxResult<Vec<(KeyId, Time)>> {
        let sql = "SELECT key_id, retires_at FROM credentials
                   WHERE key_id >= ?1 AND key_id <= ?2 AND retires_at > ?3 ORDER BY retires_at";
        let rows = self.db.query(sql, values![first, last, now])?.into_iter();
        rows.map(|mut row| Ok((row.take()?, row.take()?))).collect()
    }

    /// Oldest first.
    pub fn some_keys(&mut self, skip: usize, most: usize) -> TxResult<Vec<Key>> {
        let sql = "SELECT record FROM scoped_keys ORDER BY id LIMIT ?1 OFFSET ?2";
        self.column::<String>(sql, values![most, skip])?.iter().map(from_json).collect()
    }

    /// Oldest first.
    pub fn some_tokens(&mut self, skip: usize, most: usize) -> TxResult<Vec<Token>> {
        let sql = "SELECT record FROM tokens ORDER BY seq LIMIT ?1 OFFSET ?2";
        self.column::<String>(sql, values![most, skip])?.iter().map(from_json).collect()
    }

    /// Oldest first.
    pub fn some_accounts(&mut self, skip: usize, most: usize) -> TxResult<Vec<Account>> {
        let sql = "SELECT id, sealed FROM accounts ORDER BY id LIMIT ?1 OFFSET ?2";
        let rows = self.db.query(sql, values![most, skip])?.into_iter();
        rows.map(|mut row| self.unseal(row.take::<AccountId>()?.0, &row.take::<Vec<u8>>()?))
            .collect()
    }

    /// Of periods that end after `after`. It reads all that lies between the lowest of the ids and
    /// the highest, so it is meant for neighbours in a list.
    pub fn peaks(
        &mut self,
        holders: &[Holder],
        after: Time,
    ) -> TxResult<BTreeMap<Holder, Vec<Peak>>> {
        let id = |holder: &Holder| match *holder {
            Holder::Key(KeyId(id)) | Holder::Account(AccountId(id)) => id,
        };
        let by_id: BTreeMap<u128, Holder> = holders.iter().map(|own| (id(own), *own)).collect();
        let mut peaks = BTreeMap::<Holder, Vec<Peak>>::new();
        let (Some(first), Some(last)) = (by_id.values().next(), by_id.values().next_back()) else {
            return Ok(peaks);
        };
        let sql = "SELECT holder, starts_at, ends_at, currency, direction,
                          CAST(length(counterparty) AS BIGINT), max(total)
                   FROM totals WHERE holder >= ?1 AND holder <= ?2 AND ends_at > ?3
                   GROUP BY 1, 2, 3, 4, 5, 6";
        self.flush_ledger()?;
        for mut row in self.db.query(sql, values![*first, *last, after])? {
            let Some(&holder) = by_id.get(&row.take::<KeyId>()?.0) else { continue };
            let meter = meter(holder, &mut row)?;
            let is_by_counterparty = row.take::<i64>()? > 0;
            let total = u64::try_from(row.take::<i64>()?).map_err(damaged)?;
            peaks.entry(holder).or_default().push(Peak { meter, is_by_counterparty, total });
        }
        Ok(peaks)
    }

    /// How many messages have yet to reach their webhook.
    pub fn count_letters(&mut self) -> TxResult<usize> {
        let count: Option<i64> = self.one("SELECT count(*) FROM outbox", &[])?;
        usize::try_from(count.unwrap_or(0)).map_err(damaged)
    }
}
