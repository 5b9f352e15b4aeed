//! The TLS settings of a database URL, with the meanings that `psql` gives them.

use std::{collections::BTreeMap, env, path::PathBuf, sync::Arc};

use onceward_core::{StoreError, TxResult};
use percent_encoding::percent_decode_str;
use rustls::{
    ClientConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use tokio_postgres::config::SslMode;

use super::verifier::{Roots, Verifier};
use crate::failed;

/// Each is also read from `PG` and its name in capitals, if the URL leaves it out.
const NAMES: [&str; 4] = ["sslmode", "sslrootcert", "sslcert", "sslkey"];
const SYSTEM: &str = "system";

pub(super) struct TlsSettings(BTreeMap<&'static str, String>);

impl TlsSettings {
    /// Also gives the URL without them, since the driver knows only some.
    pub(super) fn taken_from(url: &str) -> (Self, String) {
        // A password may hold a `?`.
        let after_user = url.find('@').unwrap_or(0);
        let query = url.match_indices('?').map(|(at, _)| at).find(|at| *at > after_user);
        let (start, separator) = match url.contains("://") {
            true => (query.or(url.find('?')).map_or(url.len(), |at| at + 1), "&"),
            false => (0, " "),
        };
        let (base, pairs) = url.split_at(start);
        let from_env =
            |name: &'static str| Some((name, env::var(format!("PG{}", name.to_uppercase())).ok()?));
        let mut given: BTreeMap<_, _> = NAMES.into_iter().filter_map(from_env).collect();
        let mut others = Vec::new();
        for pair in pairs.split(separator) {
            match NAMES
                .iter()
                .find_map(|name| Some((name, pair.strip_prefix(name)?.strip_prefix('=')?)))
            {
                Some((name, value)) => {
                    let value = percent_decode_str(value.trim_matches('\'')).decode_utf8_lossy();
                    given.insert(name, value.into_owned());
                }
                None => others.push(pair),
            }
        }
        given.retain(|_, value| !value.is_empty());
        (Self(given), format!("{base}{}", others.join(separator)))
    }

    pub(super) fn client(&self) -> TxResult<(SslMode, ClientConfig)> {
        let is_system = self.0.get("sslrootcert").is_some_and(|own| own == SYSTEM);
        let usual = if is_system { "verify-full" } else { "prefer" };
        let mode = self.0.get("sslmode").map_or(usual, String::as_str);
        let file = self.file("sslrootcert", "root.crt").filter(|_| !is_system);
        let own_roots =
            || file.map(|path| certificates("sslrootcert", path).map(Roots::own)).transpose();
        let (driver_mode, roots) = match mode {
            "verify-full" => (SslMode::Require, Some(own_roots()?.unwrap_or_else(Roots::system))),
            _ if is_system => return Err(unusable("sslrootcert=system needs sslmode=verify-full")),
            // Anyone can get a certificate from a public authority, so the system's prove nothing here.
            "verify-ca" => {
                let missing = || {
                    unusable("sslmode=verify-ca needs sslrootcert=FILE, the database's authority")
                };
                (SslMode::Require, Some(own_roots()?.ok_or_else(missing)?))
            }
            "require" => (SslMode::Require, own_roots()?),
            "prefer" | "allow" => (SslMode::Prefer, own_roots()?),
            "disable" => (SslMode::Disable, None),
            _ => {
                return Err(unusable(
                    "sslmode is disable, allow, prefer, require, verify-ca or verify-full",
                ));
            }
        };
        let provider = onceward_host::tls_provider();
        let algorithms = provider.signature_verification_algorithms;
        let verifier = Verifier { roots, checks_name: mode == "verify-full", algorithms };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(failed("TLS could not be set up"))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut client = match self.file("sslcert", "postgresql.crt").filter(|_| mode != "disable")
        {
            None => builder.with_no_client_auth(),
            Some(path) => builder
                .with_client_auth_cert(certificates("sslcert", path)?, self.private_key()?)
                .map_err(|error| {
                    unusable(&format!("sslcert and sslkey cannot be used together: {error}"))
                })?,
        };
        // `sslnegotiation=direct` needs it.
        client.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok((driver_mode, client))
    }

    /// The file that a setting names, or else the one in `~/.postgresql`, if that exists.
    fn file(&self, setting: &str, usual: &str) -> Option<PathBuf> {
        let at_home =
            || Some(env::home_dir()?.join(".postgresql").join(usual)).filter(|path| path.exists());
        self.0.get(setting).map(PathBuf::from).or_else(at_home)
    }

    fn private_key(&self) -> TxResult<PrivateKeyDer<'static>> {
        let path = self
            .file("sslkey", "postgresql.key")
            .ok_or_else(|| unusable("sslcert needs sslkey=FILE"))?;
        PrivateKeyDer::from_pem_file(&path).map_err(|error| {
            unusable(&format!(
                "sslkey must be an unencrypted PEM key, and {} is not: {error}",
                path.display()
            ))
        })
    }
}

fn certificates(setting: &str, path: PathBuf) -> TxResult<Vec<CertificateDer<'static>>> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_file_iter(&path).and_then(Iterator::collect);
    let cause = match found {
        Ok(found) if !found.is_empty() => return Ok(found),
        Ok(_) => "it holds none".to_owned(),
        Err(error) => error.to_string(),
    };
    Err(unusable(&format!(
        "{setting} must be a file of PEM certificates, and {} is not: {cause}",
        path.display()
    )))
}

fn unusable(problem: &str) -> StoreError {
    StoreError::Lasting(format!("in the database URL, {problem}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_settings_are_taken_out_and_the_rest_is_left_as_it_was() {
        for (url, rest) in [
            ("postgres://u:a?b@h/d?sslrootcert=a%20b&port=1", "postgres://u:a?b@h/d?port=1"),
            ("postgres://h/d?port=1&sslmode=require&sslrootcert=a%20b", "postgres://h/d?port=1"),
            ("postgres://u:sslkey=1@h?sslrootcert=x&sslrootcert=a b", "postgres://u:sslkey=1@h?"),
            ("host=h sslrootcert='a%20b' password='c  d'", "host=h password='c  d'"),
        ] {
            let (settings, left) = TlsSettings::taken_from(url);
            assert_eq!((settings.0["sslrootcert"].as_str(), left.as_str()), ("a b", rest));
            left.parse::<tokio_postgres::Config>().unwrap();
        }
    }
}
