//! `onceward scan`.

use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Args;

use crate::settings::Settings;

#[derive(Args)]
pub(crate) struct Scan {}

impl Scan {
    pub(crate) async fn run(self, _: &Settings) -> Result<ExitCode> {
        bail!("this command is not written yet")
    }
}
