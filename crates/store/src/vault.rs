//! Encryption at rest. The master key seals one data key, which seals everything else.

use std::{fmt, str::FromStr};

use chacha20poly1305::{
    KeyInit, XChaCha20Poly1305, XNonce,
    aead::{Aead, Payload},
};
use onceward_core::{Invalid, StoreError, TxResult};

use crate::connection::{Sql, damaged, values};

const NONCE_BYTES: usize = 24;
const SEALED_KEY_BYTES: usize = NONCE_BYTES + 32 + 16;
const DATA_KEY: &str = "data key";

#[derive(Clone, PartialEq, Eq)]
pub struct MasterKey([u8; 32]);

pub(crate) struct Vault {
    key: [u8; 32],
    cipher: XChaCha20Poly1305,
}

impl MasterKey {
    pub fn generate() -> Self {
        Self(rand::random())
    }

    pub fn to_hex(&self) -> String {
        hex::encode(self.0)
    }
}

impl FromStr for MasterKey {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let advice = "a master key is 64 hex digits; make one with `openssl rand -hex 32`";
        hex::FromHex::from_hex(text.trim()).map(Self).map_err(|_| Invalid(advice.into()))
    }
}

impl fmt::Debug for MasterKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[master key]")
    }
}

impl Vault {
    fn new(key: [u8; 32]) -> Self {
        Self { key, cipher: XChaCha20Poly1305::new(&key.into()) }
    }

    /// Nothing if the store has no data key yet.
    pub(crate) fn unlock(db: &mut dyn Sql, master: &MasterKey) -> TxResult<Option<Self>> {
        let row = db.query("SELECT value FROM settings WHERE name = ?1", values![DATA_KEY])?.pop();
        let Some(sealed) = row.map(|mut row| row.take::<Vec<u8>>()).transpose()? else {
            return Ok(None);
        };
        let opener = Self::new(master.0);
        let mut opened =
            sealed.chunks(SEALED_KEY_BYTES).map(|one| opener.open(DATA_KEY.as_bytes(), one));
        let key = opened.find_map(|key| key.ok()?.try_into().ok()).ok_or_else(|| {
            StoreError::Lasting(
                "the master key does not open this store. Nothing was changed. Give the key that \
                 the store was last sealed with, in ONCEWARD_MASTER_KEY or the file master.key"
                    .into(),
            )
        })?;
        Ok(Some(Self::new(key)))
    }

    pub(crate) fn create(db: &mut dyn Sql, master: &MasterKey) -> TxResult<Self> {
        let vault = Self::new(rand::random());
        vault.seal_under(db, std::slice::from_ref(master))?;
        Ok(vault)
    }

    /// From now on each of these master keys opens the store, and no other does.
    pub(crate) fn seal_under(&self, db: &mut dyn Sql, masters: &[MasterKey]) -> TxResult<()> {
        let sealed =
            masters.iter().map(|master| Self::new(master.0).seal(DATA_KEY.as_bytes(), &self.key));
        let sealed = sealed.collect::<TxResult<Vec<_>>>()?.concat();
        db.execute(crate::session::PUT_SETTING, values![DATA_KEY, sealed]).map(drop)
    }

    /// `place` names the row, so that a sealed value cannot be moved to another.
    pub(crate) fn seal(&self, place: &[u8], plain: &[u8]) -> TxResult<Vec<u8>> {
        let nonce: [u8; NONCE_BYTES] = rand::random();
        let sealed = self.cipher.encrypt(&nonce.into(), Payload { msg: plain, aad: place });
        let sealed =
            sealed.map_err(|_| StoreError::Lasting("a value is too large to encrypt".into()))?;
        Ok([nonce.as_slice(), &sealed].concat())
    }

    pub(crate) fn open(&self, place: &[u8], sealed: &[u8]) -> TxResult<Vec<u8>> {
        let parts = sealed.split_first_chunk::<NONCE_BYTES>();
        parts
            .and_then(|(nonce, msg)| {
                self.cipher.decrypt(&XNonce::from(*nonce), Payload { msg, aad: place }).ok()
            })
            .ok_or_else(|| damaged("a value does not decrypt"))
    }
}
