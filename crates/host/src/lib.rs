//! What Onceward takes from the machine that it runs on: the clock and TLS.

use onceward_core::Time;

/// The wall clock. Windows, caps and expiry all follow it.
pub fn now() -> Time {
    jiff::Timestamp::now().into()
}

/// The one TLS provider. It lacks post-quantum key exchange, and needs only a C compiler.
#[expect(deprecated, reason = "see above")]
pub fn tls_provider() -> std::sync::Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

/// The system's roots, or those in `SSL_CERT_FILE`.
pub fn system_roots() -> rustls::RootCertStore {
    let mut roots = rustls::RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots
}

/// Verifies certificates against [`system_roots`].
pub fn tls_client() -> Result<rustls::ClientConfig, rustls::Error> {
    let builder = rustls::ClientConfig::builder_with_provider(tls_provider());
    Ok(builder
        .with_safe_default_protocol_versions()?
        .with_root_certificates(system_roots())
        .with_no_client_auth())
}

/// An error with all of its causes.
pub fn explain(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
