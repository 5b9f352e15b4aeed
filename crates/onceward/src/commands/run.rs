//! `onceward run`.

use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Args;

use crate::settings::Settings;

#[derive(Args)]
pub(crate) struct Run {}

impl Run {
    pub(crate) async fn run(self, _: &Settings) -> Result<ExitCode> {
        bail!("this command is not written yet")
    }
}
