//! The command that `run` and `drill` start, and what it may inherit.

use std::{env, ffi::OsString, io::ErrorKind, path::Path, process::ExitCode};

use anyhow::Result;
use clap::Args;
use onceward_core::Secret;
use onceward_redirect::Environment;
use onceward_server::is_key_secret;

use crate::{
    output::{joined, note},
    secrets,
    settings::{DATABASE_URL, Settings},
};

const OWN_PREFIX: &str = "ONCEWARD_";
/// A "secret" shorter than this is a placeholder, and searching for it would match unrelated
/// variables.
const SHORTEST_SECRET: usize = 8;

#[derive(Args)]
pub(crate) struct Child {
    /// The variable in which the command expects its key [default: the vendor's usual one]
    #[arg(long, value_parser = variable_name, value_name = "NAME")]
    pub key_env: Option<String>,
    /// The program to run, after `--`
    #[arg(value_name = "COMMAND")]
    pub program: OsString,
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, value_name = "ARGUMENT")]
    pub arguments: Vec<OsString>,
}

fn variable_name(text: &str) -> Result<String, &'static str> {
    let is_name = !text.is_empty() && !text.contains(['=', '$', ' ']);
    (is_name && !is_key_secret(text))
        .then(|| text.to_owned())
        .ok_or("give a variable's name, as PAYMENTS_KEY, and not its value")
}

/// This process's environment, less Onceward's settings, vendors' secrets, and any other variable
/// that contains one of those secrets.
pub(crate) fn environment_without_secrets(settings: &Settings) -> Result<Environment> {
    let mut environment = Environment::inherited();
    let mut secrets: Vec<Secret> = settings.admin_token()?.into_iter().collect();
    let mut removed = Vec::new();
    for (name, value) in env::vars_os() {
        let (label, value) = (name.to_string_lossy(), value.to_string_lossy());
        let (stem, is_file) = label.strip_suffix("_FILE").map_or((&*label, false), |s| (s, true));
        let is_own = stem.starts_with(OWN_PREFIX);
        let is_secret = if is_own { is_own_secret(stem) } else { is_vendor_secret(stem) };
        // A vendor's variable is kept if it holds a scoped key, which the command is meant to have.
        let is_secret = is_secret && (is_own || !is_key_secret(value.trim()));
        if is_secret && is_file {
            // Reading a pipe would use it up, or wait for ever.
            let file = Some(Path::new(&*value)).filter(|path| path.is_file());
            secrets.extend(file.and_then(|file| secrets::from_file(file).ok()));
        } else if is_secret {
            secrets.push(Secret::new(value.trim()));
        }
        if is_own || is_secret {
            environment.remove(&name);
            removed.extend((!is_own).then_some(name));
        }
    }
    let secrets = secrets.iter().map(Secret::expose).filter(|text| text.len() >= SHORTEST_SECRET);
    removed.extend(environment.remove_secrets(&secrets.collect::<Vec<_>>(), is_key_secret));
    if !removed.is_empty() {
        let names: Vec<_> = removed.iter().map(|name| name.display()).collect();
        note(format_args!("onceward: the command does not get the secret in {}.", joined(&names)));
    }
    Ok(environment)
}

fn is_own_secret(name: &str) -> bool {
    name == DATABASE_URL || name.ends_with("_TOKEN") || name.ends_with("_KEY")
}

/// Twilio's secrets have no shape to be known by, so only their names show them.
fn is_vendor_secret(name: &str) -> bool {
    onceward_vendors::ALL.iter().any(|vendor| vendor.secret_variable() == name)
        || (name.contains("TWILIO") && (name.ends_with("_TOKEN") || name.ends_with("_SECRET")))
}

/// A command that cannot be found ends with 127, and one that cannot be started with 126.
pub(crate) fn as_a_shell_would(error: anyhow::Error) -> Result<ExitCode> {
    let Some(onceward_redirect::Error::Run { source, .. }) = error.downcast_ref() else {
        return Err(error);
    };
    note(format_args!("error: {error:#}"));
    Ok(ExitCode::from(if source.kind() == ErrorKind::NotFound { 127 } else { 126 }))
}
