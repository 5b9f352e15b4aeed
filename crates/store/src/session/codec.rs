//! How records are stored: JSON for the few, and MessagePack for those that every call adds.
//!
//! A packed struct is the list of its fields. A later release may add one only at the end, with
//! `#[serde(default)]`. The files in `dictionaries` are text that records are compressed against,
//! so a released one is never edited.

use onceward_core::{StoreError, TxResult};
use serde::{Serialize, de::DeserializeOwned};

use crate::connection::damaged;

pub(super) fn to_json(record: &impl Serialize) -> TxResult<String> {
    serde_json::to_string(record).map_err(unstorable)
}

pub(super) fn from_json<T: DeserializeOwned>(json: impl AsRef<[u8]>) -> TxResult<T> {
    serde_json::from_slice(json.as_ref()).map_err(|_| unreadable::<T>())
}

pub(crate) fn pack(record: &impl Serialize) -> TxResult<Vec<u8>> {
    let mut packed = Vec::with_capacity(1_000);
    rmp_serde::encode::write(&mut packed, record).map(|()| packed).map_err(unstorable)
}

pub(crate) fn unpack<T: DeserializeOwned>(packed: impl AsRef<[u8]>) -> TxResult<T> {
    rmp_serde::from_slice(packed.as_ref()).map_err(|_| unreadable::<T>())
}

pub(super) fn compress(record: &impl Serialize, dictionary: &[u8]) -> TxResult<Vec<u8>> {
    Ok(lz4_flex::block::compress_prepend_size_with_dict(&pack(record)?, dictionary))
}

/// It also reads what was compressed with no dictionary.
pub(super) fn decompress<T: DeserializeOwned>(compressed: &[u8], dictionary: &[u8]) -> TxResult<T> {
    let packed = lz4_flex::block::decompress_size_prepended_with_dict(compressed, dictionary);
    unpack(packed.map_err(damaged)?)
}

fn unstorable(error: impl std::fmt::Display) -> StoreError {
    StoreError::Lasting(format!("a record cannot be stored: {error}"))
}

/// The parser's own message may quote the record.
fn unreadable<T>() -> StoreError {
    damaged(format!("a {} does not parse", std::any::type_name::<T>()))
}
