//! A database URL's TLS settings, held against what `psql` makes of the same URL.

use std::{fs, process::Command};

use crate::support::*;

/// Two authorities of one name, and a key. `server.crt` is still to be made.
const AUTHORITIES: &str = "
    key='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
    openssl req -x509 $key -subj /CN=root -keyout root.key -out root.crt
    openssl req -x509 $key -subj /CN=root -keyout other.key -out other.crt
    openssl req -new $key -subj /CN=localhost -keyout server.key -out server.csr
    sign='openssl x509 -req -in server.csr -CA root.crt -CAkey root.key -out server.crt'";

/// The host, the settings, and whether they connect to a server named `localhost` under `root.crt`.
const CASES: &[(&str, &str, bool)] = &[
    ("127.0.0.1", "", true),
    ("127.0.0.1", "sslmode=allow", true),
    ("127.0.0.1", "sslmode=disable", false),
    ("127.0.0.1", "sslmode=require", true),
    ("127.0.0.1", "sslmode=require&sslrootcert=root.crt", true),
    ("127.0.0.1", "sslmode=require&sslrootcert=other.crt", false),
    ("127.0.0.1", "sslmode=verify-ca&sslrootcert=root.crt", true),
    ("127.0.0.1", "sslmode=verify-ca&sslrootcert=other.crt", false),
    ("127.0.0.1", "sslmode=verify-ca", false),
    ("127.0.0.1", "sslmode=verify-full&sslrootcert=root.crt", false),
    ("localhost", "sslrootcert=root%2Ecrt&sslmode=verify-full", true),
    ("localhost", "sslmode=verify-full&sslrootcert=other.crt", false),
    ("localhost", "sslmode=verify-full&sslrootcert=missing.crt", false),
    ("localhost", "sslmode=verify-full", false),
    ("localhost", "sslmode=verify", false),
];

fn serving(certificate: &str) -> (Postgres, Home) {
    let home = Home::new();
    let script = format!("{AUTHORITIES}\n{certificate}");
    let made = Command::new("sh").args(["-ec", &script]).current_dir(home.scratch()).output();
    assert!(made.as_ref().unwrap().status.success(), "{made:?}");
    let home = home.with("HOME", home.scratch().to_str().unwrap());
    (
        Postgres::with_tls_from(home.scratch()),
        home.with("ONCEWARD_MASTER_KEY", Postgres::MASTER_KEY),
    )
}

#[track_caller]
fn assert_connects(home: &Home, url: &str, connects: bool) {
    let path = std::env::var("PATH").unwrap();
    let psql =
        home.command("psql").env("PATH", path).args([url, "-Xc", "select 1"]).output().unwrap();
    assert_eq!(psql.status.success(), connects, "psql {url}: {psql:?}");
    // Only a command that has signed in can find that the database is empty.
    let said = home.with("ONCEWARD_DATABASE_URL", url).fail("verify");
    assert_eq!(said.contains("no store"), connects, "{url}: {said}");
}

#[test]
#[ignore = "needs PostgreSQL installed"]
fn a_url_connects_where_psql_does() {
    for certificate in [
        "echo subjectAltName=DNS:localhost >names; $sign -extfile names",
        // As PostgreSQL's manual has it: signed with no extensions, or its own authority.
        "$sign",
        "openssl req -x509 -key server.key -subj /CN=localhost -out server.crt; cp server.crt root.crt",
    ] {
        let (postgres, home) = serving(certificate);
        for (host, settings, connects) in CASES {
            let url = format!("{}?{settings}", postgres.url.replace("127.0.0.1", host));
            assert_connects(&home, &url, *connects);
        }
    }
}

#[test]
#[ignore = "needs PostgreSQL installed"]
fn an_expired_certificate_is_refused_and_psqls_variables_and_folder_apply() {
    let (postgres, home) = serving("$sign -days -1");
    assert_connects(&home, &postgres.url, true);
    let strict = home.with("PGSSLMODE", "verify-ca").with("PGSSLROOTCERT", "root.crt");
    assert_connects(&strict, &postgres.url, false);
    assert_connects(&strict, &format!("{}?sslmode=require&sslrootcert=", postgres.url), true);
    fs::create_dir(home.scratch().join(".postgresql")).unwrap();
    fs::copy(home.scratch().join("root.crt"), home.scratch().join(".postgresql/root.crt")).unwrap();
    assert_connects(&home, &format!("{}?sslmode=require", postgres.url), false);
}

#[test]
#[ignore = "needs PostgreSQL installed"]
fn a_server_that_asks_for_a_certificate_is_shown_one() {
    let (postgres, home) = serving(
        "echo basicConstraints=CA:FALSE >ext; $sign -extfile ext; cp server.crt client.crt",
    );
    postgres.ask_for_certificates_from(&home.scratch().join("root.crt"));
    assert_connects(&home, &postgres.url, false);
    assert_connects(&home, &format!("{}?sslcert=client.crt&sslkey=server.key", postgres.url), true);
}

#[test]
#[ignore = "needs PostgreSQL installed"]
fn the_databases_authority_does_not_vouch_for_a_vendor() {
    let (certificate, scratch) = (Certificate::new(), Home::new());
    let postgres = Postgres::with_tls(&certificate);
    let [roots, _] = certificate.write_to(scratch.scratch());
    let url = format!("{}?sslmode=verify-full&sslrootcert={roots}", postgres.url);
    let home = postgres.home().with("ONCEWARD_DATABASE_URL", &url);
    let world = World::around(home.serve(), home, Vendor::with_tls(&certificate));
    world.pay(1, 500).send().assert_error(502, "vendor_unreachable");
    assert_eq!(world.vendor.received().len(), 0);
}
