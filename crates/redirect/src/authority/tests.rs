use std::time::Duration;

use rustls::RootCertStore;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::ServerCertVerifier;
use rustls::pki_types::UnixTime;
use secrecy::ExposeSecret;

use super::*;

const VENDOR: &str = "api.vendor.test";

/// What a client that trusts `root` makes of a certificate that `signer` signs for `name`.
fn verify(root: &Authority, signer: &Authority, name: &str, now: UnixTime) -> Result<(), String> {
    let mut roots = RootCertStore::empty();
    roots.add(root.root()).unwrap();
    let chain = &signer.stored.sign_leaf(name).unwrap().cert;
    WebPkiServerVerifier::builder_with_provider(roots.into(), provider())
        .build()
        .unwrap()
        .verify_server_cert(&chain[0], &chain[1..], &name.try_into().unwrap(), &[], now)
        .map(drop)
        .map_err(|error| format!("{error:?}"))
}

#[test]
fn the_intermediate_can_vouch_for_vendor_hosts_only() {
    let authority = Authority::generate([VENDOR, "Files.Vendor.Test."]).unwrap();
    let verify = |name| verify(&authority, &authority, name, UnixTime::now());
    assert_eq!(verify(VENDOR), Ok(()));
    assert_eq!(verify("files.vendor.test"), Ok(()));
    for name in ["shop.test", "vendor.test", "xapi.vendor.test", "127.0.0.1", "192.0.2.1", "::1"] {
        let refusal = verify(name).expect_err(name);
        assert!(refusal.contains("NameConstraintViolation"), "{name}: {refusal}");
    }
}

#[test]
fn certificates_outlast_any_server() {
    let authority = Authority::generate([VENDOR]).unwrap();
    let century = 100 * 366 * 24 * 3600;
    let later = Duration::from_secs(UnixTime::now().as_secs() + century);
    assert_eq!(verify(&authority, &authority, VENDOR, UnixTime::since_unix_epoch(later)), Ok(()));
}

#[test]
fn leaves_carry_an_authority_key_identifier() {
    let extension_id = [0x06, 0x03, 0x55, 0x1d, 0x23];
    for certificate in &Authority::generate([VENDOR]).unwrap().leaves[VENDOR].cert {
        assert!(certificate.windows(5).any(|bytes| bytes == extension_id));
    }
}

#[test]
fn an_imported_authority_signs_under_the_same_root() {
    let original = Authority::generate([VENDOR]).unwrap();
    let imported = Authority::import(original.export().unwrap().expose_secret()).unwrap();
    assert_eq!(imported.hosts(), [VENDOR]);
    assert_eq!(imported.root_pem(), original.root_pem());
    assert_eq!(verify(&original, &imported, VENDOR, UnixTime::now()), Ok(()));

    let stranger = Authority::generate([VENDOR]).unwrap();
    assert!(verify(&original, &stranger, VENDOR, UnixTime::now()).is_err());
}

#[test]
fn a_truncated_export_is_an_error() {
    let export = Authority::generate([VENDOR]).unwrap().export().unwrap();
    let bytes = export.expose_secret();
    assert!((0..bytes.len()).all(|length| Authority::import(&bytes[..length]).is_err()));
}

#[test]
fn only_host_names_are_accepted() {
    assert!(matches!(Authority::generate([""; 0]), Err(Error::NoHosts)));
    for host in ["", ".", "127.0.0.1", "::1", "*.vendor.test", "https://a.test", "a.test:443"] {
        assert!(matches!(Authority::generate([host]), Err(Error::InvalidHost(_))), "{host}");
    }
}
