//! How records are stored: JSON for the few, and MessagePack for those that every call adds.
//!
//! A packed struct is the list of its fields. A later release may add one only at the end, with
//! `#[serde(default)]`.

use std::{cell::RefCell, io};

use onceward_core::{StoreError, TxResult};
use serde::{Serialize, de::DeserializeOwned};
use zstd::bulk::{Compressor, Decompressor};

use crate::connection::damaged;

/// What most answers and claims have in common. It is part of the stored format.
const DICTIONARY: &[u8] = include_bytes!("dictionary.txt");
const LEVEL: i32 = 3;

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

/// For what is kept a moment. Schema 1 has its answers so, too.
pub(super) fn compress(record: &impl Serialize) -> TxResult<Vec<u8>> {
    Ok(lz4_flex::block::compress_prepend_size(&pack(record)?))
}

pub(super) fn decompress<T: DeserializeOwned>(compressed: &[u8]) -> TxResult<T> {
    unpack(lz4_flex::block::decompress_size_prepended(compressed).map_err(damaged)?)
}

thread_local! {
    /// Reading the dictionary costs more than a record does.
    static SHRINKER: RefCell<io::Result<Compressor<'static>>> =
        Compressor::with_dictionary(LEVEL, DICTIONARY).into();
    static EXPANDER: RefCell<io::Result<Decompressor<'static>>> =
        Decompressor::with_dictionary(DICTIONARY).into();
}

/// For what is kept for long: Zstandard, against the dictionary.
pub(super) fn shrink(record: &impl Serialize) -> TxResult<Vec<u8>> {
    let packed = pack(record)?;
    SHRINKER.with_borrow_mut(|own| {
        own.as_mut().map_err(unstorable)?.compress(&packed).map_err(unstorable)
    })
}

/// Nothing if it was not shrunk.
pub(super) fn expand<T: DeserializeOwned>(stored: &[u8]) -> Option<TxResult<T>> {
    let size = zstd::zstd_safe::get_frame_content_size(stored).ok()??.try_into().ok()?;
    let packed = EXPANDER.with_borrow_mut(|own| {
        own.as_mut().map_err(damaged)?.decompress(stored, size).map_err(damaged)
    });
    Some(packed.and_then(unpack))
}

fn unstorable(error: impl std::fmt::Display) -> StoreError {
    StoreError::Lasting(format!("a record cannot be stored: {error}"))
}

/// The parser's own message may quote the record.
fn unreadable<T>() -> StoreError {
    damaged(format!("a {} does not parse", std::any::type_name::<T>()))
}
