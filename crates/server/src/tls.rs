//! TLS for callers: under the operator's certificate, and under the vendors' own host names.

use std::{path::PathBuf, sync::Arc};

use onceward_core::{StoreError, TxResult};
use onceward_host::{explain, tls_provider};
use onceward_redirect::Authority;
use onceward_store::{Lock, Store, Turn};
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::ResolvesServerCert,
    sign::{CertifiedKey, SingleCertAndKey},
};
use secrecy::ExposeSecret;
use tokio_rustls::TlsAcceptor;

use crate::StartError;

const AUTHORITY: &str = "certificate authority";

/// Both in PEM.
#[derive(Debug, Clone)]
pub struct TlsFiles {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

/// Made when it is first needed. All nodes share it, and its key is encrypted in the store.
pub(crate) async fn authority(store: &Store) -> TxResult<Authority> {
    let unusable = |error| {
        StoreError::Lasting(format!("the certificate authority is unusable: {}", explain(&error)))
    };
    let load_or_make =
        store.write_as(Turn::Operator, Lock::Registry, move |tx| match tx.secret(AUTHORITY)? {
            Some(stored) => Authority::import(&stored).map_err(unusable),
            None => {
                let hosts = onceward_vendors::ALL.iter().flat_map(|vendor| vendor.hosts());
                let authority = Authority::generate(hosts).map_err(unusable)?;
                tx.put_secret(AUTHORITY, authority.export().map_err(unusable)?.expose_secret())?;
                Ok(authority)
            }
        });
    Ok(load_or_make.await?)
}

pub(crate) async fn acceptor(
    store: &Store,
    files: Option<&TlsFiles>,
) -> Result<TlsAcceptor, StartError> {
    let own = files.map(certified_key).transpose()?;
    acceptor_with(authority(store).await?.resolver(own))
}

/// An acceptor that always shows the operator's certificate, whatever name the client asks for.
pub(crate) fn own_acceptor(files: &TlsFiles) -> Result<TlsAcceptor, StartError> {
    acceptor_with(Arc::new(SingleCertAndKey::from(certified_key(files)?)))
}

fn acceptor_with(resolver: Arc<dyn ResolvesServerCert>) -> Result<TlsAcceptor, StartError> {
    let builder = ServerConfig::builder_with_provider(tls_provider())
        .with_safe_default_protocol_versions()?;
    let mut config = builder.with_no_client_auth().with_cert_resolver(resolver);
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(TlsAcceptor::from(Arc::new(config)))
}

fn certified_key(files: &TlsFiles) -> Result<Arc<CertifiedKey>, StartError> {
    let unreadable = |path: &PathBuf, source| StartError::Pem { path: path.clone(), source };
    let chain = CertificateDer::pem_file_iter(&files.certificate).and_then(Iterator::collect);
    let chain = chain.map_err(|error| unreadable(&files.certificate, error))?;
    let key =
        PrivateKeyDer::from_pem_file(&files.key).map_err(|error| unreadable(&files.key, error))?;
    Ok(Arc::new(CertifiedKey::from_der(chain, key, &tls_provider())?))
}
