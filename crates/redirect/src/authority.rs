//! A certificate authority that can vouch for the vendors' hosts and nothing else.
//!
//! The JDK ignores name constraints on a trusted root. So the root signs one constrained
//! intermediate, and its key is then dropped.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use rcgen::{
    BasicConstraints, CertificateParams, CidrSubnet, DistinguishedName, DnType,
    ExtendedKeyUsagePurpose, GeneralSubtree, IsCa, Issuer, KeyPair, KeyUsagePurpose,
    NameConstraints,
};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, DnsName, PrivatePkcs8KeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use secrecy::SecretSlice;
use serde::{Deserialize, Serialize};

use crate::Error;

const ROOT_NAME: &str = "Onceward root";
/// Leaves name this as their issuer, so changing it breaks every stored authority.
const INTERMEDIATE_NAME: &str = "Onceward vendor hosts";

/// A root to trust, and under it a certificate for each vendor host. None of them expires.
pub struct Authority {
    stored: Stored,
    leaves: Leaves,
}

type Leaves = BTreeMap<String, Arc<CertifiedKey>>;

#[derive(Serialize, Deserialize)]
struct Stored {
    hosts: Vec<String>,
    root: Vec<u8>,
    intermediate: Vec<u8>,
    intermediate_key: Vec<u8>,
}

impl Authority {
    /// Makes a new authority for `hosts`, in memory only.
    pub fn generate(hosts: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, Error> {
        let hosts: Vec<_> =
            hosts.into_iter().map(|host| host_name(host.as_ref())).collect::<Result<_, _>>()?;
        // An empty list of permitted names would permit every name.
        if hosts.is_empty() {
            return Err(Error::NoHosts);
        }
        let root_params = signer_params(ROOT_NAME, 1);
        let root_key = KeyPair::generate()?;
        let root = root_params.self_signed(&root_key)?;
        let key = KeyPair::generate()?;
        let intermediate =
            intermediate_params(&hosts).signed_by(&key, &Issuer::new(root_params, root_key))?;
        Self::with_leaves(Stored {
            hosts,
            root: root.der().to_vec(),
            intermediate: intermediate.der().to_vec(),
            intermediate_key: key.serialize_der(),
        })
    }

    /// The bytes that [`Self::import`] reads. They hold the intermediate's key: encrypt them.
    pub fn export(&self) -> Result<SecretSlice<u8>, Error> {
        Ok(postcard::to_stdvec(&self.stored)?.into())
    }

    pub fn import(bytes: &[u8]) -> Result<Self, Error> {
        Self::with_leaves(postcard::from_bytes(bytes)?)
    }

    /// The vendor hosts, in lower case. Adding one takes a new authority.
    pub fn hosts(&self) -> &[String] {
        &self.stored.hosts
    }

    /// The certificate that clients must trust.
    pub fn root(&self) -> CertificateDer<'static> {
        self.stored.root.clone().into()
    }

    pub fn root_pem(&self) -> String {
        to_pem(&self.root())
    }

    /// Picks a vendor host's certificate by SNI, and `fallback` for any other name or none.
    pub fn resolver(&self, fallback: Option<Arc<CertifiedKey>>) -> Arc<dyn ResolvesServerCert> {
        Arc::new(Resolver { leaves: self.leaves.clone(), fallback })
    }

    fn with_leaves(stored: Stored) -> Result<Self, Error> {
        let leaves = stored.hosts.iter().map(|host| Ok((host.clone(), stored.sign_leaf(host)?)));
        Ok(Self { leaves: leaves.collect::<Result<_, Error>>()?, stored })
    }
}

impl fmt::Debug for Authority {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Authority").field("hosts", &self.hosts()).finish_non_exhaustive()
    }
}

impl Stored {
    fn sign_leaf(&self, name: &str) -> Result<Arc<CertifiedKey>, Error> {
        let issuer_key = KeyPair::try_from(self.intermediate_key.as_slice())?;
        let issuer = Issuer::new(intermediate_params(&self.hosts), issuer_key);
        let mut params = lasting_params(name);
        params.subject_alt_names = CertificateParams::new([name.to_owned()])?.subject_alt_names;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let key = KeyPair::generate()?;
        let leaf = params.signed_by(&key, &issuer)?;
        let chain = vec![leaf.der().clone(), self.intermediate.clone().into()];
        let key = PrivatePkcs8KeyDer::from(key.serialize_der());
        Ok(Arc::new(CertifiedKey::from_der(chain, key.into(), &provider())?))
    }
}

#[derive(Debug)]
struct Resolver {
    leaves: Leaves,
    fallback: Option<Arc<CertifiedKey>>,
}

impl ResolvesServerCert for Resolver {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let leaf = hello.server_name().and_then(|name| self.leaves.get(&canonical(name)));
        leaf.or(self.fallback.as_ref()).cloned()
    }
}

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but needs only a C compiler")]
pub(crate) fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// One spelling for a host, whatever its letter case or final dot.
pub(crate) fn canonical(host: &str) -> String {
    host.trim_end_matches('.').to_ascii_lowercase()
}

pub(crate) fn to_pem(certificate: &CertificateDer<'_>) -> String {
    let config = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
    pem::encode_config(&pem::Pem::new("CERTIFICATE", certificate.to_vec()), config)
}

fn host_name(host: &str) -> Result<String, Error> {
    DnsName::try_from(host).map(|_| canonical(host)).map_err(|_| Error::InvalidHost(host.into()))
}

/// Valid whatever the clock says: the root's key is gone, so nothing could renew the chain.
fn lasting_params(common_name: &str) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.not_before = rcgen::date_time_ymd(2000, 1, 1);
    params.not_after = rcgen::date_time_ymd(4000, 1, 1);
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, common_name);
    // Python 3.13 rejects a certificate without one.
    params.use_authority_key_identifier_extension = true;
    params
}

fn signer_params(common_name: &str, signers_below: u8) -> CertificateParams {
    let mut params = lasting_params(common_name);
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(signers_below));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    params
}

fn intermediate_params(hosts: &[String]) -> CertificateParams {
    let mut params = signer_params(INTERMEDIATE_NAME, 0);
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    params.name_constraints = Some(NameConstraints {
        permitted_subtrees: hosts.iter().cloned().map(GeneralSubtree::DnsName).collect(),
        // Constraints on DNS names say nothing about addresses.
        excluded_subtrees: vec![
            GeneralSubtree::IpAddress(CidrSubnet::from_v4_prefix([0; 4], 0)),
            GeneralSubtree::IpAddress(CidrSubnet::from_v6_prefix([0; 16], 0)),
        ],
    });
    params
}

#[cfg(test)]
mod tests;
