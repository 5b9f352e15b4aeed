//! Accounts, scoped keys and settings.

use std::sync::Arc;

use onceward_core::{Account, AccountId, Credential, Digest, Key, KeyId, Time, Tx, TxResult};

use super::{PUT_SETTING, Session, from_json, to_json};
use crate::{
    MasterKey,
    connection::{damaged, values},
};

const STOPPED: &str = "everything is stopped";

impl Session<'_> {
    pub(super) fn load_account(&mut self, id: AccountId) -> TxResult<Arc<Account>> {
        if let Some(account) = self.memory.accounts.get(&id) {
            return Ok(account);
        }
        let sealed: Option<Vec<u8>> =
            self.one("SELECT sealed FROM accounts WHERE id = ?1", values![id])?;
        let account =
            self.unseal(id.0, &sealed.ok_or_else(|| damaged(format!("{id} is missing")))?)?;
        self.memory.accounts.keep(id, &account);
        Ok(account)
    }

    pub fn account_ids(&mut self) -> TxResult<Vec<AccountId>> {
        self.column("SELECT id FROM accounts ORDER BY id", &[])
    }

    /// Those with a payment that background work should look at.
    pub fn accounts_due(&mut self, now: Time) -> TxResult<Vec<AccountId>> {
        let sql = "SELECT id FROM accounts
                   WHERE EXISTS (SELECT 1 FROM payments WHERE account_id = accounts.id AND due_at <= ?1)";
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
        self.memory.accounts.forget(&account.id);
        self.run(sql, values![account.id, account.name.as_str(), self.seal(account.id.0, account)?])
    }

    pub(super) fn load_key(&mut self, id: KeyId) -> TxResult<Arc<Key>> {
        if let Some(key) = self.memory.keys.get(&id) {
            return Ok(key);
        }
        let record: Option<String> =
            self.one("SELECT record FROM scoped_keys WHERE id = ?1", values![id])?;
        let key = from_json(record.ok_or_else(|| damaged(format!("{id} is missing")))?)?;
        self.memory.keys.keep(id, &key);
        Ok(key)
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
        self.memory.keys.forget(&key.id);
        self.run(sql, values![key.id, key.name.as_str(), to_json(key)?])
    }

    pub(super) fn load_credential(&mut self, hash: Digest) -> TxResult<Option<Credential>> {
        if let Some(credential) = self.memory.credentials.get(&hash) {
            return Ok(Some(credential));
        }
        let sql = "SELECT key_id, retires_at FROM credentials WHERE hash = ?1";
        let Some(mut row) = self.db.query(sql, values![hash])?.pop() else { return Ok(None) };
        let credential = Credential { key: row.take()?, retires_at: row.take()? };
        self.memory.credentials.keep(hash, &credential);
        Ok(Some(credential))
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
        self.memory.credentials = Default::default();
        self.run(retire, values![key, others_retire_at])?;
        self.run("INSERT INTO credentials (hash, key_id) VALUES (?1, ?2)", values![hash, key])
    }

    pub(super) fn add_to_counter(&mut self, counter: Digest, window: Time) -> TxResult<u64> {
        let sql = "SELECT count FROM counters WHERE name = ?1 AND starts_at = ?2";
        let count = self.one::<i64>(sql, values![counter, window])?.unwrap_or(0).saturating_add(1);
        let sql = "INSERT INTO counters (name, starts_at, count) VALUES (?1, ?2, ?3)
                   ON CONFLICT (name) DO UPDATE SET starts_at = excluded.starts_at, count = excluded.count";
        self.run(sql, values![counter, window, count])?;
        Ok(count.unsigned_abs())
    }

    pub(super) fn load_stop(&mut self) -> TxResult<bool> {
        if self.everything_is_stopped.is_none() {
            self.everything_is_stopped =
                Some(self.setting(STOPPED)?.is_some_and(|value| value == [1]));
        }
        Ok(self.everything_is_stopped == Some(true))
    }

    pub fn stop_everything(&mut self, stopped: bool) -> TxResult<()> {
        self.everything_is_stopped = None;
        self.run(PUT_SETTING, values![STOPPED, vec![u8::from(stopped)]])
    }

    fn setting(&mut self, name: &str) -> TxResult<Option<Vec<u8>>> {
        self.one("SELECT value FROM settings WHERE name = ?1", values![name])
    }

    /// A secret of the server's own.
    pub fn secret(&mut self, name: &str) -> TxResult<Option<Vec<u8>>> {
        self.setting(name)?.map(|sealed| self.vault.open(name.as_bytes(), &sealed)).transpose()
    }

    pub fn put_secret(&mut self, name: &str, secret: &[u8]) -> TxResult<()> {
        self.run(PUT_SETTING, values![name, self.vault.seal(name.as_bytes(), secret)?])
    }

    pub(crate) fn seal_under(&mut self, masters: &[MasterKey]) -> TxResult<()> {
        self.vault.seal_under(self.db, masters)
    }
}
