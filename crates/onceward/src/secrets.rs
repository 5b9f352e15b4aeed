//! Secrets come from the environment, a file or a prompt. An argument would show in `ps`.

use std::{
    env,
    fs::File,
    io::{self, IsTerminal, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use onceward_core::Secret;

pub(crate) const STRIPE_SECRET_KEY: &str = "STRIPE_SECRET_KEY";
const MOST_BYTES: u64 = 4096;

#[derive(Args)]
#[group(multiple = false)]
pub(crate) struct SecretSource {
    /// Read the secret from this variable [default: the vendor's usual one, as STRIPE_SECRET_KEY, else a prompt]
    #[arg(long, value_name = "NAME")]
    secret_env: Option<String>,
    /// Read the secret from this file, or `-` for standard input
    #[arg(long, value_name = "FILE")]
    secret_file: Option<PathBuf>,
}

impl SecretSource {
    /// Reads a secret, by default from Stripe's usual variable.
    pub(crate) fn read(&self) -> Result<Secret> {
        self.read_or(STRIPE_SECRET_KEY)
    }

    pub(crate) fn read_or(&self, usual_variable: &str) -> Result<Secret> {
        if let Some(path) = &self.secret_file {
            return from_file(path);
        }
        match (from_env(self.secret_env.as_deref().unwrap_or(usual_variable)), &self.secret_env) {
            (Some(secret), _) => Ok(secret),
            (None, Some(_)) => bail!("--secret-env takes the name of a variable that is set"),
            (None, None) if io::stdin().is_terminal() => {
                Ok(Secret::new(rpassword::prompt_password("The vendor's secret: ")?))
            }
            (None, None) => bail!("set {usual_variable}, or give --secret-file or --secret-env"),
        }
    }
}

pub(crate) fn from_env(name: &str) -> Option<Secret> {
    env::var(name).ok().filter(|text| !text.trim().is_empty()).map(|text| Secret::new(text.trim()))
}

/// `-` is standard input.
pub(crate) fn read_text(path: &Path, most_bytes: u64) -> Result<String> {
    let read = || {
        let source: Box<dyn Read> =
            if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
        io::read_to_string(source.take(most_bytes + 1))
    };
    let text =
        read().with_context(|| format!("{} could not be read as UTF-8 text", path.display()))?;
    ensure!(
        text.len() as u64 <= most_bytes,
        "{} is over {most_bytes} bytes, and so not the file that is meant",
        path.display()
    );
    Ok(text)
}

pub(crate) fn from_file(path: &Path) -> Result<Secret> {
    let text = read_text(path, MOST_BYTES)?;
    let secret = text.trim_start_matches('\u{feff}').trim();
    if secret.is_empty() || secret.contains(char::is_whitespace) {
        bail!("{} must hold the secret alone, on one line", path.display());
    }
    Ok(Secret::new(secret))
}

pub(crate) fn from_file_or_env(file: Option<&Path>, variable: &str) -> Result<Option<Secret>> {
    file.map_or_else(|| Ok(from_env(variable)), |path| from_file(path).map(Some))
}

pub(crate) fn random_token() -> Secret {
    // `redact` knows this prefix, and so keeps the token out of the audit log.
    Secret::new(format!("onceward_secret_{}", hex::encode(rand::random::<[u8; 24]>())))
}
