//! Java trust stores. JKS is the one written, since the JVM reads it without a password.

use std::io;
use std::path::Path;

use bytes::{Buf, BufMut, Bytes};
use p12_keystore::{KeyStore, KeyStoreEntry, Pkcs12ImportPolicy};
use ring::digest::{Context, SHA1_FOR_LEGACY_USE_ONLY};
use rustls::pki_types::CertificateDer;

use super::trust::Roots;
use crate::BoxError;

/// The well-known password of the JDK's own store. It protects nothing.
pub(super) const PASSWORD: &str = "changeit";
/// JKS's magic number and version 2.
const HEADER: [u8; 8] = [0xfe, 0xed, 0xfe, 0xed, 0, 0, 0, 2];
const TRUSTED_ENTRY: u32 = 2;
/// Part of the format's checksum.
const SALT: &[u8] = b"Mighty Aphrodite";

/// Reads JKS, the JDK's own format until version 17, or PKCS #12.
pub(super) fn read(path: &Path, password: &str) -> Result<Roots, BoxError> {
    let bytes = std::fs::read(path)?;
    if let Some(entries) = bytes.strip_prefix(&HEADER) {
        return Ok(read_jks(Bytes::copy_from_slice(entries)).ok_or("the JKS file is cut short")?);
    }
    let store = KeyStore::from_pkcs12(&bytes, password, Pkcs12ImportPolicy::Strict)?;
    let trusted = store.entries().filter_map(|(_, entry)| match entry {
        KeyStoreEntry::Certificate(certificate) => Some(certificate),
        KeyStoreEntry::PrivateKeyChain(key) => key.certs().first(),
        KeyStoreEntry::Secret(_) => None,
    });
    Ok(trusted.map(|certificate| certificate.as_der().to_vec().into()).collect())
}

fn read_jks(mut input: Bytes) -> Option<Roots> {
    let mut roots = Roots::new();
    for _ in 0..input.try_get_u32().ok()? {
        let kind = input.try_get_u32().ok()?;
        let _alias = field(&mut input, 2)?;
        let _created = input.try_get_u64().ok()?;
        let mut chain_length = 1;
        if kind != TRUSTED_ENTRY {
            let _private_key = field(&mut input, 4)?;
            chain_length = input.try_get_u32().ok()?;
        }
        for position in 0..chain_length {
            let _encoding = field(&mut input, 2)?;
            let certificate = field(&mut input, 4)?;
            // Of a private key's chain, the JVM trusts the first certificate.
            if position == 0 {
                roots.push(certificate.to_vec().into());
            }
        }
    }
    Some(roots)
}

/// Takes a length of `length_size` bytes, and then that many bytes.
fn field(input: &mut Bytes, length_size: usize) -> Option<Bytes> {
    let length = usize::try_from(input.try_get_uint(length_size).ok()?).ok()?;
    (length <= input.len()).then(|| input.split_to(length))
}

pub(super) fn write(roots: &[CertificateDer<'_>]) -> io::Result<Vec<u8>> {
    let length = |length: usize| u32::try_from(length).map_err(io::Error::other);
    let mut store = HEADER.to_vec();
    store.put_u32(length(roots.len())?);
    for (number, root) in (0u32..).zip(roots) {
        store.put_u32(TRUSTED_ENTRY);
        store.put_u16(8);
        store.put_slice(format!("{number:08x}").as_bytes());
        store.put_u64(0);
        store.put_u16(5);
        store.put_slice(b"X.509");
        store.put_u32(length(root.len())?);
        store.put_slice(root);
    }
    let mut checksum = Context::new(&SHA1_FOR_LEGACY_USE_ONLY);
    PASSWORD.encode_utf16().for_each(|unit| checksum.update(&unit.to_be_bytes()));
    checksum.update(SALT);
    checksum.update(&store);
    store.put_slice(checksum.finish().as_ref());
    Ok(store)
}
