//! Accounts, scoped keys and settings.

use std::{fmt::Display, sync::Arc};

use onceward_core::{
    Account, AccountId, Credential, Digest, Key, KeyId, NodeId, Span, Time, Tx, TxResult,
};

use super::{
    PUT_SETTING, SETTING, Session, from_json,
    rows::{Lookup, Trust},
    to_json,
};
use crate::{
    connection::{Row, Sql, Value, damaged, values},
    vault::{Vault, setting},
};

const STOPPED: &str = "everything is stopped";
const DEAD_AFTER: Span = Span::seconds(5);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct CredentialOf(pub Digest);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct CounterOf(Digest);

/// Whether all traffic is stopped.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Stop;

fn the_row(mut rows: Vec<Row>, id: impl Display) -> TxResult<Row> {
    rows.pop().ok_or_else(|| damaged(format!("{id} is missing")))
}

impl Lookup for AccountId {
    type Found = Arc<Account>;
    const SQL: &str = "SELECT sealed FROM accounts WHERE id = ?1";
    const TRUST: Trust = Trust::WhileCached;

    fn values(&self) -> Vec<Value> {
        vec![(*self).into()]
    }

    fn parse(&self, rows: Vec<Row>, vault: &Vault) -> TxResult<Self::Found> {
        from_json(vault.open(&self.0.to_be_bytes(), &the_row(rows, self)?.take::<Vec<u8>>()?)?)
    }
}

impl Lookup for KeyId {
    type Found = Arc<Key>;
    const SQL: &str = "SELECT record FROM scoped_keys WHERE id = ?1
                       UNION ALL SELECT record FROM former_keys WHERE id = ?1";
    const TRUST: Trust = Trust::WhileCached;

    fn values(&self) -> Vec<Value> {
        vec![(*self).into()]
    }

    fn parse(&self, rows: Vec<Row>, _: &Vault) -> TxResult<Self::Found> {
        from_json(the_row(rows, self)?.take::<String>()?)
    }
}

impl Lookup for CredentialOf {
    type Found = Option<Credential>;
    const SQL: &str = "SELECT key_id, retires_at FROM credentials WHERE digest = ?1";
    const TRUST: Trust = Trust::WhileCached;

    fn values(&self) -> Vec<Value> {
        vec![self.0.into()]
    }

    fn parse(&self, mut rows: Vec<Row>, _: &Vault) -> TxResult<Self::Found> {
        let Some(row) = rows.first_mut() else { return Ok(None) };
        Ok(Some(Credential { key: row.take()?, retires_at: row.take()? }))
    }
}

impl Lookup for CounterOf {
    /// With the start of its window.
    type Found = Option<(Time, i64)>;
    const SQL: &str = "SELECT starts_at, count FROM counters WHERE name = ?1";

    fn values(&self) -> Vec<Value> {
        vec![self.0.into()]
    }

    fn parse(&self, mut rows: Vec<Row>, _: &Vault) -> TxResult<Self::Found> {
        rows.first_mut().map(|row| Ok((row.take()?, row.take()?))).transpose()
    }
}

impl Lookup for Stop {
    type Found = bool;
    const SQL: &str = SETTING;
    const TRUST: Trust = Trust::ForTransaction;

    fn values(&self) -> Vec<Value> {
        vec![STOPPED.into()]
    }

    fn parse(&self, mut rows: Vec<Row>, _: &Vault) -> TxResult<bool> {
        rows.first_mut().map_or(Ok(false), |row| Ok(row.take::<Vec<u8>>()? == [1]))
    }
}

impl Lookup for NodeId {
    /// Its last heartbeat, by the database's clock.
    type Found = Option<Time>;
    const SQL: &str = "SELECT seen_at FROM nodes WHERE id = ?1";
    const TRUST: Trust = Trust::ForTransaction;

    fn values(&self) -> Vec<Value> {
        vec![(*self).into()]
    }

    fn parse(&self, mut rows: Vec<Row>, _: &Vault) -> TxResult<Self::Found> {
        rows.first_mut().map(Row::take).transpose()
    }
}

impl Session<'_> {
    /// SQLite has no heartbeats. Its folder's lock means that any other node is an earlier run.
    pub(super) fn load_liveness(&mut self, node: NodeId) -> TxResult<bool> {
        if node == self.db.node() {
            return Ok(true);
        }
        let dead_before = self.clock().map(|clock| clock.theirs - DEAD_AFTER);
        Ok(self.look_up(&node)?.is_some_and(|seen_at| Some(seen_at) > dead_before))
    }

    pub fn account_ids(&mut self) -> TxResult<Vec<AccountId>> {
        self.column("SELECT id FROM accounts ORDER BY id", &[])
    }

    /// Those with a payment that background work should look at.
    pub fn accounts_due(&mut self, now: Time) -> TxResult<Vec<AccountId>> {
        let sql = "SELECT id FROM accounts
                   WHERE EXISTS (SELECT 1 FROM claims WHERE account_id = accounts.id AND due_at <= ?1)";
        self.column(sql, values![now])
    }

    pub fn accounts(&mut self) -> TxResult<Vec<Arc<Account>>> {
        self.account_ids()?.into_iter().map(|id| self.account(id)).collect()
    }

    /// By name or id.
    pub fn find_account(&mut self, name: &str) -> TxResult<Option<Arc<Account>>> {
        let sql = "SELECT id FROM accounts WHERE name = ?1 OR id = ?2";
        let id = self.one(sql, values![name.replace('\0', ""), name.parse::<AccountId>().ok()])?;
        id.map(|id| self.account(id)).transpose()
    }

    pub fn put_account(&mut self, account: &Account) -> TxResult<()> {
        let sql = "INSERT INTO accounts (id, name, sealed) VALUES (?1, ?2, ?3)
                   ON CONFLICT (id) DO UPDATE SET name = excluded.name, sealed = excluded.sealed";
        self.hold(account.id, || Arc::new(account.clone()));
        self.run(sql, values![account.id, account.name.as_str(), self.seal(account.id.0, account)?])
    }

    pub fn has_keys(&mut self) -> TxResult<bool> {
        Ok(self.one::<KeyId>("SELECT id FROM scoped_keys LIMIT 1", &[])?.is_some())
    }

    /// Oldest first.
    pub fn keys(&mut self) -> TxResult<Vec<Key>> {
        let records: Vec<String> =
            self.column("SELECT record FROM scoped_keys ORDER BY id", &[])?;
        records.iter().map(from_json).collect()
    }

    /// By name or id. A name can be used again once its key has ended, and then means the newest.
    pub fn find_key(&mut self, name: &str) -> TxResult<Option<Arc<Key>>> {
        let sql = "SELECT id FROM scoped_keys WHERE name = ?1 OR id = ?2 ORDER BY id DESC LIMIT 1";
        let id = self.one(sql, values![name.replace('\0', ""), name.parse::<KeyId>().ok()])?;
        id.map(|id| self.key(id)).transpose()
    }

    pub(super) fn save_key(&mut self, key: &Key) -> TxResult<()> {
        let sql = "INSERT INTO scoped_keys (id, name, record) VALUES (?1, ?2, ?3)
                   ON CONFLICT (id) DO UPDATE SET name = excluded.name, record = excluded.record";
        self.hold(key.id, || Arc::new(key.clone()));
        self.run(sql, values![key.id, key.name.as_str(), to_json(key)?])
    }

    /// Gives a key a new secret. Its earlier ones last until `others_retire_at` at the latest.
    pub fn add_credential(
        &mut self,
        key: KeyId,
        hash: Digest,
        others_retire_at: Time,
    ) -> TxResult<()> {
        let retire = "UPDATE credentials SET retires_at = ?2
                      WHERE key_id = ?1 AND (retires_at IS NULL OR retires_at > ?2)";
        self.uncache::<CredentialOf>();
        self.run(retire, values![key, others_retire_at])?;
        self.run("INSERT INTO credentials (digest, key_id) VALUES (?1, ?2)", values![hash, key])
    }

    pub(super) fn add_to_counter(&mut self, counter: Digest, window: Time) -> TxResult<u64> {
        let stored = self.look_up(&CounterOf(counter))?.filter(|(start, _)| *start == window);
        let count = stored.map_or(0, |(_, count)| count).saturating_add(1);
        self.hold(CounterOf(counter), || Some((window, count)));
        let sql = "INSERT INTO counters (name, starts_at, count) VALUES (?1, ?2, ?3)
                   ON CONFLICT (name) DO UPDATE SET starts_at = excluded.starts_at, count = excluded.count";
        self.run(sql, values![counter, window, count])?;
        Ok(count.unsigned_abs())
    }

    pub fn stop_everything(&mut self, stopped: bool) -> TxResult<()> {
        self.hold(Stop, || stopped);
        self.run(PUT_SETTING, values![STOPPED, vec![u8::from(stopped)]])
    }

    pub(super) fn setting(&mut self, name: &str) -> TxResult<Option<Vec<u8>>> {
        setting(self.db, name)
    }

    /// A row that only shows whether it can be written. It is random, so that it does not compress.
    pub(crate) fn put_trial(&mut self, bytes: usize) -> TxResult<()> {
        let mut filler = vec![0_u8; bytes];
        rand::fill(filler.as_mut_slice());
        self.run(PUT_SETTING, values![self.trial_name(), filler])
    }

    pub(crate) fn remove_trial(&mut self) -> TxResult<()> {
        self.run("DELETE FROM settings WHERE name = ?1", values![self.trial_name()])
    }

    fn trial_name(&self) -> String {
        format!("trial by {}", self.db.node())
    }

    /// A secret of the server's own.
    pub fn secret(&mut self, name: &str) -> TxResult<Option<Vec<u8>>> {
        self.setting(name)?.map(|sealed| self.vault.open(name.as_bytes(), &sealed)).transpose()
    }

    pub fn put_secret(&mut self, name: &str, secret: &[u8]) -> TxResult<()> {
        self.run(PUT_SETTING, values![name, self.vault.seal(name.as_bytes(), secret)?])
    }

    pub(crate) fn db_and_vault(&mut self) -> (&mut dyn Sql, &Vault) {
        (self.db, self.vault)
    }
}
