use std::fs;

use onceward_redirect::{Authority, Environment, Error, Redirect};
use p12_keystore::{Certificate, KeyStore, KeyStoreEntry};

use crate::child::*;

fn trust_store(redirect: &Redirect) -> Vec<u8> {
    fs::read(property(redirect, "javax.net.ssl.trustStore").unwrap()).unwrap()
}

fn trusts(redirect: &Redirect, authority: &Authority) -> bool {
    let root = authority.root();
    trust_store(redirect).windows(root.len()).any(|bytes| bytes == root.as_ref())
}

#[tokio::test]
async fn the_installed_jvms_roots_are_kept() {
    let (authority, company) = (authority(), Authority::generate(["company.test"]).unwrap());
    let home = tempfile::tempdir().unwrap();
    let (bin, security) = (home.path().join("bin"), home.path().join("lib/security"));
    fs::create_dir(&bin).unwrap();
    fs::create_dir_all(&security).unwrap();
    fs::write(bin.join("java"), "").unwrap();
    fs::write(security.join("cacerts"), trust_store(&start(&company, &[]).await)).unwrap();

    for (name, path) in [("JAVA_HOME", home.path()), ("PATH", &bin)] {
        let redirect = start(&authority, &[(name, path.to_str().unwrap())]).await;
        assert!(trusts(&redirect, &company) && trusts(&redirect, &authority), "{name}");
    }
}

#[tokio::test]
async fn the_users_trust_store_is_kept() {
    let (authority, company) = (authority(), Authority::generate(["company.test"]).unwrap());
    let mut store = KeyStore::new();
    let root = Certificate::from_der(&company.root()).unwrap();
    store.add_entry("company", KeyStoreEntry::Certificate(root));
    let file = tempfile::NamedTempFile::with_prefix("my store").unwrap();
    fs::write(&file, store.writer("it's mine").write().unwrap()).unwrap();

    let options = format!(
        "-Djavax.net.ssl.trustStore='{}' \"-Djavax.net.ssl.trustStorePassword=it's mine\"",
        file.path().display()
    );
    let redirect = start(&authority, &[("JDK_JAVA_OPTIONS", &options)]).await;
    assert!(trusts(&redirect, &company) && trusts(&redirect, &authority));
    assert_eq!(property(&redirect, "javax.net.ssl.trustStorePassword"), Some("changeit"));
    let ours = variable(&redirect, "JAVA_TOOL_OPTIONS");
    assert_eq!(variable(&redirect, "JDK_JAVA_OPTIONS"), format!("{options} {ours}"));
}

#[tokio::test]
async fn a_damaged_trust_store_is_named() {
    let whole = trust_store(&start(&authority(), &[]).await);
    let file = tempfile::NamedTempFile::new().unwrap();
    let options = format!("-Djavax.net.ssl.trustStore=\"{}\"", file.path().display());
    for length in [0, 8, 13, 30, 100] {
        fs::write(&file, &whole[..length]).unwrap();
        let environment = Environment::from_iter([("JAVA_TOOL_OPTIONS", &options)]);
        let error = Redirect::start(&authority(), environment, describe).await.err().unwrap();
        assert!(matches!(error, Error::TrustStore { setting: "javax.net.ssl.trustStore", .. }));
    }
}

#[tokio::test]
async fn no_exception_lets_a_vendor_skip_the_listener() {
    for (before, after) in [
        ("localhost|*.shop.test|vendor.test", None),
        ("localhost|*.vendor.test|API.*|*vendor*|api.vendor.test|db", Some("localhost|db")),
        ("*", Some("")),
    ] {
        let options = format!("-Dhttp.nonProxyHosts={before}");
        let redirect = start(&authority(), &[("JAVA_TOOL_OPTIONS", &options)]).await;
        assert_eq!(property(&redirect, "http.nonProxyHosts"), after, "{before}");
    }
}
