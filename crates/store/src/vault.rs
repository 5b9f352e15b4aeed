//! Encryption at rest. The master key seals one data key, which seals everything else, the data keys
//! before it included.

use std::{fmt, str::FromStr};

use onceward_core::{Invalid, StoreError, TxResult};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, Nonce, UnboundKey};

use crate::{
    connection::{Sql, damaged, values},
    session::{PUT_SETTING, SETTING},
};

const NONCE_BYTES: usize = 24;
const TAG_BYTES: usize = 16;
const SEALED_KEY_BYTES: usize = NONCE_BYTES + 32 + TAG_BYTES;
const DATA_KEY: &str = "data key";
pub(crate) const FORMER_KEYS: &str = "former data keys";

#[derive(Clone, PartialEq, Eq)]
pub struct MasterKey([u8; 32]);

#[derive(Clone)]
pub(crate) struct Vault {
    pub key: [u8; 32],
    /// Newest first. They open what a rotation has not sealed anew yet.
    former: Vec<[u8; 32]>,
    /// As they are stored, which tells one rotation from the next.
    pub sealed_former: Option<Vec<u8>>,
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

pub(crate) fn setting(db: &mut dyn Sql, name: &str) -> TxResult<Option<Vec<u8>>> {
    let row = db.query(SETTING, values![name])?.pop();
    row.map(|mut row| row.take()).transpose()
}

/// XChaCha20-Poly1305, with the rounds done by `ring`, which is several times faster on short values.
fn cipher(key: &[u8; 32], nonce: &[u8; NONCE_BYTES]) -> Option<(LessSafeKey, Nonce)> {
    let (first, last) = nonce.split_first_chunk::<16>()?;
    let subkey = chacha20::hchacha::<chacha20::R20>(key.into(), first.into());
    let short = Nonce::try_assume_unique_for_key(&[&[0; 4], last].concat()).ok()?;
    Some((LessSafeKey::new(UnboundKey::new(&CHACHA20_POLY1305, &subkey).ok()?), short))
}

fn open(key: &[u8; 32], place: &[u8], sealed: &[u8]) -> Option<Vec<u8>> {
    let (nonce, rest) = sealed.split_first_chunk()?;
    let ((key, nonce), mut plain) = (cipher(key, nonce)?, rest.to_vec());
    let length = key.open_in_place(nonce, Aad::from(place), &mut plain).ok()?.len();
    plain.truncate(length);
    Some(plain)
}

fn seal(key: &[u8; 32], place: &[u8], plain: &[u8]) -> TxResult<Vec<u8>> {
    let nonce: [u8; NONCE_BYTES] = rand::random();
    let mut sealed = Vec::with_capacity(NONCE_BYTES + plain.len() + TAG_BYTES);
    sealed.extend_from_slice(&nonce);
    sealed.extend_from_slice(plain);
    let tag = cipher(key, &nonce).and_then(|(key, nonce)| {
        key.seal_in_place_separate_tag(nonce, Aad::from(place), sealed.get_mut(NONCE_BYTES..)?).ok()
    });
    let tag = tag.ok_or_else(|| StoreError::Lasting("a value is too large to encrypt".into()))?;
    sealed.extend_from_slice(tag.as_ref());
    Ok(sealed)
}

impl Vault {
    /// Nothing if `sealed_former` was not sealed with this key.
    pub(crate) fn new(key: [u8; 32], sealed_former: Option<Vec<u8>>) -> Option<Self> {
        let former = match &sealed_former {
            Some(sealed) => open(&key, FORMER_KEYS.as_bytes(), sealed)?.as_chunks().0.to_vec(),
            None => Vec::new(),
        };
        Some(Self { key, former, sealed_former })
    }

    /// Nothing if the store has no data key yet.
    pub(crate) fn unlock(db: &mut dyn Sql, master: &MasterKey) -> TxResult<Option<Self>> {
        let Some(sealed) = setting(db, DATA_KEY)? else { return Ok(None) };
        let former = setting(db, FORMER_KEYS)?;
        let key = sealed
            .chunks(SEALED_KEY_BYTES)
            .find_map(|one| open(&master.0, DATA_KEY.as_bytes(), one)?.try_into().ok());
        key.and_then(|key| Self::new(key, former)).map(Some).ok_or_else(|| {
            StoreError::Lasting(
                "the master key does not open this store. Nothing was changed. Give the key that \
                 the store was last sealed with, in ONCEWARD_MASTER_KEY or the file master.key"
                    .into(),
            )
        })
    }

    pub(crate) fn create(db: &mut dyn Sql, master: &MasterKey) -> TxResult<Self> {
        let vault = Self { key: rand::random(), former: Vec::new(), sealed_former: None };
        vault.seal_under(db, std::slice::from_ref(master)).map(|()| vault)
    }

    /// Stores a new data key, which each of these master keys opens, and returns it.
    pub(crate) fn replace(&self, db: &mut dyn Sql, masters: &[MasterKey]) -> TxResult<[u8; 32]> {
        let (key, former) = (rand::random(), [&[self.key], self.former.as_slice()].concat());
        let sealed = seal(&key, FORMER_KEYS.as_bytes(), former.as_flattened())?;
        db.run(PUT_SETTING, values![FORMER_KEYS, sealed.clone()])?;
        Self { key, former, sealed_former: Some(sealed) }.seal_under(db, masters).map(|()| key)
    }

    /// From now on each of these master keys opens the store, and no other does.
    pub(crate) fn seal_under(&self, db: &mut dyn Sql, masters: &[MasterKey]) -> TxResult<()> {
        let sealed = masters.iter().map(|master| seal(&master.0, DATA_KEY.as_bytes(), &self.key));
        let sealed = sealed.collect::<TxResult<Vec<_>>>()?.concat();
        db.execute(PUT_SETTING, values![DATA_KEY, sealed]).map(drop)
    }

    /// `place` names the row, so that a sealed value cannot be moved to another.
    pub(crate) fn seal(&self, place: &[u8], plain: &[u8]) -> TxResult<Vec<u8>> {
        seal(&self.key, place, plain)
    }

    pub(crate) fn open(&self, place: &[u8], sealed: &[u8]) -> TxResult<Vec<u8>> {
        let plain = open(&self.key, place, sealed).or_else(|| self.open_former(place, sealed));
        plain.ok_or_else(|| damaged("a value does not decrypt"))
    }

    pub(crate) fn open_former(&self, place: &[u8], sealed: &[u8]) -> Option<Vec<u8>> {
        self.former.iter().find_map(|key| open(key, place, sealed))
    }
}
