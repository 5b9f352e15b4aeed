//! Checks a database's certificate as far as `sslmode` asks.
//!
//! PostgreSQL's manual and Debian's package make certificates that the web's rules refuse: of X.509
//! version 1, or their own authority, or named only in their subject. `psql` takes them, so they
//! are taken here too, but only from an authority that the operator named.

use rustls::{
    CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key},
    pki_types::{
        CertificateDer, ServerName, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer,
        UnixTime,
    },
    server::ParsedCertificate,
};
use webpki::RawPublicKeyEntity;
use x509_cert::{
    Certificate,
    certificate::Version,
    der::{Decode, Encode, oid::db::rfc4519::COMMON_NAME},
    ext::pkix::{NameConstraints, SubjectAltName},
};

#[derive(Debug)]
pub(super) struct Roots {
    store: RootCertStore,
    /// The operator's own, less those that limit the names that they vouch for.
    own: Vec<Certificate>,
}

impl Roots {
    pub(super) fn system() -> Self {
        Self { store: onceward_host::system_roots(), own: Vec::new() }
    }

    pub(super) fn own(given: Vec<CertificateDer<'static>>) -> Self {
        let is_unlimited =
            |root: &Certificate| matches!(root.tbs_certificate.get::<NameConstraints>(), Ok(None));
        let own = given.iter().filter_map(|root| parse(root).ok()).filter(is_unlimited).collect();
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(given);
        Self { store, own }
    }
}

#[derive(Debug)]
pub(super) struct Verifier {
    /// Without them any certificate will do.
    pub roots: Option<Roots>,
    pub checks_name: bool,
    pub algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    /// Whether a current certificate is one of the roots, or is of version 1 and signed by one.
    fn is_vouched_for_directly(&self, shown: &Certificate, roots: &Roots, now: UnixTime) -> bool {
        let facts = &shown.tbs_certificate;
        let [from, until] = [facts.validity.not_before, facts.validity.not_after]
            .map(|time| time.to_unix_duration().as_secs());
        let has_signed = |root: &Certificate| {
            let (Ok(key), Ok(signed)) = (public_key(root), facts.to_der()) else { return false };
            facts.version == Version::V1
                && facts.issuer == root.tbs_certificate.subject
                && is_signed(&key, self.algorithms.all, &signed, shown.signature.raw_bytes())
        };
        (from..=until).contains(&now.as_secs())
            && roots.own.iter().any(|root| root == shown || has_signed(root))
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(roots) = &self.roots else { return Ok(ServerCertVerified::assertion()) };
        let (certificate, for_the_web) = (parse(shown)?, || ParsedCertificate::try_from(shown));
        if !self.is_vouched_for_directly(&certificate, roots, now) {
            verify_server_cert_signed_by_trust_anchor(
                &for_the_web()?,
                &roots.store,
                chain,
                now,
                self.algorithms.all,
            )?;
        }
        // A chain's limits on names do not cover a subject, so the subject counts only without them.
        let is_unlimited = |link| {
            parse(link)
                .is_ok_and(|link| matches!(link.tbs_certificate.get::<NameConstraints>(), Ok(None)))
        };
        let goes_by_subject = roots.own.len() == roots.store.len()
            && chain.iter().all(is_unlimited)
            && matches!(certificate.tbs_certificate.get::<SubjectAltName>(), Ok(None));
        match (self.checks_name, goes_by_subject) {
            (false, _) => {}
            (true, false) => verify_server_name(&for_the_web()?, host)?,
            (true, true) if subject_names(&certificate, &host.to_str()) => {}
            (true, true) => return Err(CertificateError::NotValidForName.into()),
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = public_key(&parse(shown)?)?;
        let mut fitting =
            self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        match fitting
            .any(|(_, algorithms)| is_signed(&key, algorithms, message, signed.signature()))
        {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => Err(CertificateError::BadSignature.into()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature_with_raw_key(
            message,
            &public_key(&parse(shown)?)?,
            signed,
            &self.algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn parse(encoded: &CertificateDer<'_>) -> Result<Certificate, Error> {
    Certificate::from_der(encoded).map_err(|_| CertificateError::BadEncoding.into())
}

fn public_key(certificate: &Certificate) -> Result<SubjectPublicKeyInfoDer<'static>, Error> {
    let key = certificate.tbs_certificate.subject_public_key_info.to_der();
    key.map(Into::into).map_err(|_| CertificateError::BadEncoding.into())
}

fn is_signed(
    key: &SubjectPublicKeyInfoDer<'_>,
    algorithms: &[&dyn SignatureVerificationAlgorithm],
    message: &[u8],
    signature: &[u8],
) -> bool {
    RawPublicKeyEntity::try_from(key).is_ok_and(|key| {
        algorithms
            .iter()
            .any(|algorithm| key.verify_signature(*algorithm, message, signature).is_ok())
    })
}

/// By its first common name, in which `*` may stand for the host's first label.
fn subject_names(certificate: &Certificate, host: &str) -> bool {
    let mut parts = certificate.tbs_certificate.subject.0.iter().flat_map(|part| part.0.iter());
    let wildcard = host.split_once('.').map(|(_, domain)| format!("*.{domain}"));
    parts.find(|part| part.oid == COMMON_NAME).is_some_and(|name| {
        let is = |text: &str| name.value.value().eq_ignore_ascii_case(text.as_bytes());
        is(host) || wildcard.as_deref().is_some_and(is)
    })
}
