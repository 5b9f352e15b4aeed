use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use onceward_redirect::{Authority, Environment, Error, Redirect};

use crate::child::*;

#[tokio::test]
async fn the_users_settings_are_kept() {
    let variables = [
        ("PYTHONPATH", "/app:/lib"),
        ("NODE_OPTIONS", "--enable-source-maps"),
        ("JAVA_TOOL_OPTIONS", "-Xmx1g"),
        ("HTTP_PROXY", "http://proxy.test"),
    ];
    let redirect = start(&authority(), &variables).await;
    let (hooks, users) = variable(&redirect, "PYTHONPATH").split_once(':').unwrap();
    assert_eq!(users, "/app:/lib");
    assert!(Path::new(hooks).join("sitecustomize.py").is_file());
    let node_options = format!("--require \"{hooks}/preload.cjs\" --enable-source-maps");
    assert_eq!(variable(&redirect, "NODE_OPTIONS"), node_options);
    assert!(variable(&redirect, "JAVA_TOOL_OPTIONS").starts_with("-Xmx1g -D"));
    assert_eq!(variable(&redirect, "HTTP_PROXY"), "http://proxy.test");
    assert_eq!(variable(&redirect, "https_proxy"), variable(&redirect, "HTTPS_PROXY"));
}

#[tokio::test]
async fn no_exception_lets_a_vendor_skip_the_listener() {
    for (before, after) in [
        ("localhost, .shop.test,10.0.0.0/8,::1", "localhost,.shop.test,10.0.0.0/8,::1"),
        ("api.vendor.test,db", "db"),
        ("API.Vendor.Test:443,https://api.vendor.test", ""),
        (".vendor.test,*.vendor.test,dor.test,test.", ""),
        ("*", ""),
    ] {
        let redirect = start(&authority(), &[("NO_PROXY", before), ("no_proxy", before)]).await;
        assert_eq!(variable(&redirect, "NO_PROXY"), after);
        assert_eq!(variable(&redirect, "no_proxy"), after);
    }
}

#[tokio::test]
async fn a_proxy_that_was_switched_off_stays_off() {
    let variables = [("NO_PROXY", "*"), ("HTTP_PROXY", "http://proxy.test")];
    assert_eq!(start(&authority(), &variables).await.environment().get("HTTP_PROXY"), None);
}

#[tokio::test]
async fn each_bundle_is_the_users_with_the_root_added() {
    let (authority, company) = (authority(), Authority::generate(["company.test"]).unwrap());
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("company.pem");
    fs::write(&file, company.root_pem().replace('\n', "\r\n").trim_end()).unwrap();
    for (set, path, read) in [
        ("SSL_CERT_FILE", file.as_path(), "SSL_CERT_FILE"),
        ("SSL_CERT_FILE", &file, "REQUESTS_CA_BUNDLE"),
        ("CURL_CA_BUNDLE", &file, "CURL_CA_BUNDLE"),
        ("CURL_CA_BUNDLE", &file, "REQUESTS_CA_BUNDLE"),
        ("REQUESTS_CA_BUNDLE", folder.path(), "REQUESTS_CA_BUNDLE"),
        ("NODE_EXTRA_CA_CERTS", &file, "NODE_EXTRA_CA_CERTS"),
    ] {
        let redirect = start(&authority, &[(set, path.to_str().unwrap())]).await;
        let bundle = fs::read_to_string(variable(&redirect, read)).unwrap();
        assert_eq!(bundle, company.root_pem() + &authority.root_pem(), "{set} to {read}");
    }
}

#[tokio::test]
async fn a_missing_bundle_is_named() {
    let environment = Environment::from_iter([("SSL_CERT_FILE", "/no/such/bundle.pem")]);
    let error = Redirect::start(&authority(), environment, describe).await.err().unwrap();
    assert!(matches!(error, Error::TrustStore { setting: "SSL_CERT_FILE", .. }), "{error}");
}

#[tokio::test]
async fn files_are_owner_only_hold_no_key_and_are_removed() {
    let redirect = start(&authority(), &[]).await;
    let folder = PathBuf::from(variable(&redirect, "PYTHONPATH"));
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(&folder), 0o700);
    for file in fs::read_dir(&folder).unwrap() {
        let path = file.unwrap().path();
        assert_eq!(mode(&path), 0o600, "{}", path.display());
        assert!(!String::from_utf8_lossy(&fs::read(path).unwrap()).contains("PRIVATE KEY"));
    }
    drop(redirect);
    assert!(!folder.exists());
}
