//! Settings that several commands share: where the server and its store are.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::{Args, ValueEnum};
use onceward_core::Secret;
use onceward_store::{Folder, Location, MasterKey};

use tracing_subscriber::{filter::Targets, fmt, prelude::*};

use crate::secrets;

pub(crate) const ADMIN_TOKEN: &str = "ONCEWARD_ADMIN_TOKEN";
pub(crate) const MASTER_KEY: &str = "ONCEWARD_MASTER_KEY";
pub(crate) const DATABASE_URL: &str = "ONCEWARD_DATABASE_URL";

#[derive(Args)]
#[command(next_help_heading = "Common options")]
pub(crate) struct Settings {
    /// The SQLite store and generated secrets [default: the platform's data folder]
    #[arg(long, global = true, env = "ONCEWARD_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// The admin API [default: found through the data folder]
    #[arg(long, global = true, env = "ONCEWARD_ADMIN_URL", value_name = "URL")]
    pub admin_url: Option<String>,
    /// A file with the admin token, in place of ONCEWARD_ADMIN_TOKEN
    #[arg(long, global = true, env = "ONCEWARD_ADMIN_TOKEN_FILE", value_name = "FILE")]
    pub admin_token_file: Option<PathBuf>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// How log lines are written to standard error
    #[arg(
        long,
        global = true,
        env = "ONCEWARD_LOG_FORMAT",
        default_value = "text",
        value_name = "FORMAT"
    )]
    pub log_format: LogFormat,
    /// error, warn, info, or debug, which has a line for each call
    #[arg(
        long,
        global = true,
        env = "ONCEWARD_LOG_LEVEL",
        default_value = "info",
        value_name = "LEVEL"
    )]
    pub log_level: tracing::Level,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum LogFormat {
    Text,
    Json,
}

/// For commands that open the store themselves.
#[derive(Args)]
pub(crate) struct StoreSettings {
    /// postgres://… selects the shared store. One with a password must come from the variable
    #[arg(long, env = DATABASE_URL, hide_env_values = true, value_name = "URL")]
    database_url: Option<String>,
    /// A file with the master key, in place of ONCEWARD_MASTER_KEY
    #[arg(long, env = "ONCEWARD_MASTER_KEY_FILE", value_name = "FILE")]
    pub master_key_file: Option<PathBuf>,
}

impl Settings {
    /// Libraries are left out, since what they log may quote a request.
    pub(crate) fn start_logging(&self) {
        let lines =
            fmt::layer().with_writer(std::io::stderr).with_target(false).log_internal_errors(false);
        let lines = match self.log_format {
            LogFormat::Text => lines.boxed(),
            LogFormat::Json => lines.json().flatten_event(true).boxed(),
        };
        tracing_subscriber::registry()
            .with(lines)
            .with(Targets::new().with_target("onceward", self.log_level))
            .init();
    }

    pub(crate) fn folder(&self) -> Result<Folder> {
        let default = || dirs::data_dir().map(|all| all.join("onceward"));
        let path = self.data_dir.clone().or_else(default);
        path.map(Folder::new).context("this user has no data folder; give --data-dir")
    }

    pub(crate) fn admin_token(&self) -> Result<Option<Secret>> {
        secrets::from_file_or_env(self.admin_token_file.as_deref(), ADMIN_TOKEN)
    }
}

impl StoreSettings {
    pub(crate) fn database_url(&self) -> Result<Option<Secret>> {
        let Some(url) = self.database_url.as_deref().map(str::trim).filter(|url| !url.is_empty())
        else {
            return Ok(None);
        };
        let user =
            url.split_once("://").and_then(|(_, rest)| rest.split_once('@')).map(|(user, _)| user);
        let has_password = user.is_some_and(|user| user.contains(':')) || url.contains("password=");
        if has_password && secrets::from_env(DATABASE_URL).is_none_or(|own| own.expose() != url) {
            bail!("other users can see a password in an argument; put the URL in {DATABASE_URL}");
        }
        Ok(Some(Secret::new(url)))
    }

    pub(crate) fn location(&self, settings: &Settings) -> Result<Location> {
        self.database_url()?.map_or_else(
            || settings.folder().map(Location::Sqlite),
            |url| Ok(Location::Postgres(url)),
        )
    }

    /// `None` if none was given. The one in the data folder then applies.
    pub(crate) fn master_key(&self) -> Result<Option<MasterKey>> {
        let given = secrets::from_file_or_env(self.master_key_file.as_deref(), MASTER_KEY)?;
        Ok(given.map(|text| text.expose().parse()).transpose()?)
    }
}
