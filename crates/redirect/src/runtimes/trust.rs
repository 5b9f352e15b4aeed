//! Copies of the child's CA bundles with the authority's root added.

use std::path::Path;

use rustls::pki_types::CertificateDer;
use rustls_native_certs::{load_certs_from_paths, load_native_certs};

use super::Files;
use crate::authority::to_pem;
use crate::{Authority, Environment, Error};

pub(super) type Roots = Vec<CertificateDer<'static>>;

/// Adds the root to each bundle variable. Returns the roots that the child had by default.
pub(crate) fn extend(
    environment: &mut Environment,
    authority: &Authority,
    files: &Files,
) -> Result<Roots, Error> {
    let named = |variable| roots_named_by(environment, variable);
    // Like OpenSSL, pass over unreadable files in the system's folders.
    let openssl = named("SSL_CERT_FILE")?.unwrap_or_else(|| load_native_certs().certs);
    let curl = named("CURL_CA_BUNDLE")?.unwrap_or_else(|| openssl.clone());
    let requests = named("REQUESTS_CA_BUNDLE")?.unwrap_or_else(|| curl.clone());
    // Node adds this file to its own roots. The other variables replace a runtime's roots.
    let node = named("NODE_EXTRA_CA_CERTS")?.unwrap_or_default();

    for (variable, roots) in [
        ("SSL_CERT_FILE", &openssl),
        ("CURL_CA_BUNDLE", &curl),
        ("REQUESTS_CA_BUNDLE", &requests),
        ("NODE_EXTRA_CA_CERTS", &node),
    ] {
        let bundle: String = roots.iter().map(to_pem).chain([authority.root_pem()]).collect();
        environment.set(variable, files.write(&format!("{variable}.pem"), bundle)?);
    }
    Ok([openssl, node].concat())
}

fn roots_named_by(
    environment: &Environment,
    setting: &'static str,
) -> Result<Option<Roots>, Error> {
    let Some(path) = environment.text(setting)?.map(Path::new) else {
        return Ok(None);
    };
    let loaded = if path.is_dir() {
        load_certs_from_paths(None, Some(path))
    } else {
        load_certs_from_paths(Some(path), None)
    };
    match loaded.errors.into_iter().next() {
        Some(error) if loaded.certs.is_empty() => {
            Err(Error::TrustStore { setting, path: path.to_owned(), source: error.into() })
        }
        _ => Ok(Some(loaded.certs)),
    }
}
