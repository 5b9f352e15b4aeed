//! How records are stored: JSON for the few, and MessagePack for those that every call adds.
//!
//! A packed struct is the list of its fields. A later release may add one only at the end, with
//! `#[serde(default)]`.

use onceward_core::{StoreError, TxResult};
use serde::{Serialize, de::DeserializeOwned};

use crate::connection::damaged;

pub(super) fn to_json(record: &impl Serialize) -> TxResult<String> {
    serde_json::to_string(record).map_err(unstorable)
}

pub(super) fn from_json<T: DeserializeOwned>(json: impl AsRef<[u8]>) -> TxResult<T> {
    serde_json::from_slice(json.as_ref()).map_err(|_| unreadable::<T>())
}

pub(super) fn pack(record: &impl Serialize) -> TxResult<Vec<u8>> {
    let mut packed = Vec::with_capacity(1_000);
    rmp_serde::encode::write(&mut packed, record).map(|()| packed).map_err(unstorable)
}

pub(super) fn unpack<T: DeserializeOwned>(packed: impl AsRef<[u8]>) -> TxResult<T> {
    rmp_serde::from_slice(packed.as_ref()).map_err(|_| unreadable::<T>())
}

pub(super) fn compress(record: &impl Serialize) -> TxResult<Vec<u8>> {
    Ok(lz4_flex::block::compress_prepend_size(&pack(record)?))
}

pub(super) fn decompress<T: DeserializeOwned>(compressed: &[u8]) -> TxResult<T> {
    unpack(lz4_flex::block::decompress_size_prepended(compressed).map_err(damaged)?)
}

fn unstorable(error: impl std::fmt::Display) -> StoreError {
    StoreError::Lasting(format!("a record cannot be stored: {error}"))
}

/// The parser's own message may quote the record.
fn unreadable<T>() -> StoreError {
    damaged(format!("a {} does not parse", std::any::type_name::<T>()))
}
