//! A PostgreSQL of one test's own.

use std::{
    fs,
    path::Path,
    process::{Command, Output},
};

use tempfile::TempDir;

use super::{Certificate, Home};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/postgres");

pub(crate) struct Postgres {
    pub url: String,
    folder: TempDir,
}

impl Postgres {
    pub(crate) const MASTER_KEY: &str =
        "5eed5eed5eed5eed5eed5eed5eed5eed5eed5eed5eed5eed5eed5eed5eed5eed";

    pub(crate) fn start() -> Self {
        Self::start_in(tempfile::tempdir().unwrap())
    }

    /// It takes no other connections.
    pub(crate) fn with_tls(certificate: &Certificate) -> Self {
        let folder = tempfile::tempdir().unwrap();
        certificate.write_to(folder.path());
        Self::start_in(folder)
    }

    /// As [`Self::with_tls`], under the `server.crt` and `server.key` in a folder.
    pub(crate) fn with_tls_from(files: &Path) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for name in ["server.crt", "server.key"] {
            fs::write(folder.path().join(name), fs::read(files.join(name)).unwrap()).unwrap();
        }
        Self::start_in(folder)
    }

    pub(crate) fn ask_for_certificates_from(&self, authority: &Path) {
        let data = self.folder.path().join("data");
        fs::copy(authority, data.join("clients.crt")).unwrap();
        self.ask("alter system set ssl_ca_file = 'clients.crt'");
        let rule = "hostssl all all 127.0.0.1/32 password clientcert=verify-ca";
        fs::write(data.join("pg_hba.conf"), rule).unwrap();
        self.run("crash");
        self.run("start");
    }

    fn start_in(folder: TempDir) -> Self {
        let mut postgres = Self { url: String::new(), folder };
        postgres.url = postgres.run("start");
        postgres
    }

    /// `crash`, or `start`.
    pub(crate) fn run(&self, action: &str) -> String {
        let Output { status, stdout, stderr } = self.script(action);
        assert!(status.success(), "{}", String::from_utf8_lossy(&stderr));
        String::from_utf8(stdout).unwrap().trim().to_owned()
    }

    fn script(&self, action: &str) -> Output {
        Command::new(SCRIPT).arg(action).arg(self.folder.path()).output().unwrap()
    }

    pub(crate) fn address(&self) -> String {
        self.url.split(['@', '/']).nth(3).unwrap().to_owned()
    }

    pub(crate) fn password(&self) -> &str {
        self.url.split([':', '@']).nth(2).unwrap()
    }

    /// What the statements print, with no heading.
    #[track_caller]
    pub(crate) fn ask(&self, sql: &str) -> String {
        let output = Command::new("psql").args([&self.url, "-XAtqc", sql]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    /// For a node that looks for the database at these hosts.
    pub(crate) fn home_by(&self, hosts: &str) -> Home {
        self.home().with("ONCEWARD_DATABASE_URL", &self.url.replace(&self.address(), hosts))
    }

    /// A machine of its own for one node.
    pub(crate) fn home(&self) -> Home {
        Home::new()
            .with("ONCEWARD_DATABASE_URL", &self.url)
            .with("ONCEWARD_MASTER_KEY", Self::MASTER_KEY)
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.script("stop");
    }
}
