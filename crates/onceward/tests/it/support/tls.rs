//! A self-signed certificate for 127.0.0.1.

use std::{fs, io, path::Path, sync::Arc};

use http::Version;
use onceward_host::tls_provider;
use rcgen::{CertifiedKey, KeyPair};
use rustls::{ClientConfig, RootCertStore, ServerConfig, pki_types::PrivateKeyDer};
use tokio::net::TcpStream;
use tokio_rustls::{TlsAcceptor, TlsConnector, client::TlsStream};

const HOST: &str = "127.0.0.1";

#[derive(Clone)]
pub(crate) struct Certificate(Arc<CertifiedKey<KeyPair>>);

impl Certificate {
    pub(crate) fn new() -> Self {
        Self::named(HOST)
    }

    pub(crate) fn named(name: &str) -> Self {
        Self(rcgen::generate_simple_self_signed([name.to_owned()]).unwrap().into())
    }

    /// Returns the paths of `server.crt` and `server.key`.
    pub(crate) fn write_to(&self, folder: &Path) -> [String; 2] {
        [("server.crt", self.0.cert.pem()), ("server.key", self.0.signing_key.serialize_pem())].map(
            |(name, pem)| {
                fs::write(folder.join(name), pem).unwrap();
                folder.join(name).display().to_string()
            },
        )
    }

    pub(super) fn acceptor(&self) -> TlsAcceptor {
        let key = PrivateKeyDer::try_from(self.0.signing_key.serialize_der()).unwrap();
        let config = ServerConfig::builder_with_provider(tls_provider())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![self.0.cert.der().clone()], key);
        Arc::new(config.unwrap()).into()
    }

    pub(super) async fn connect(
        &self,
        stream: TcpStream,
        version: Version,
    ) -> io::Result<TlsStream<TcpStream>> {
        let mut roots = RootCertStore::empty();
        roots.add(self.0.cert.der().clone()).unwrap();
        let mut config = ClientConfig::builder_with_provider(tls_provider())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(roots)
            .with_no_client_auth();
        config.alpn_protocols =
            vec![if version == Version::HTTP_2 { "h2" } else { "http/1.1" }.into()];
        TlsConnector::from(Arc::new(config)).connect(HOST.try_into().unwrap(), stream).await
    }
}
