//! `onceward mcp`.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use clap::Args;

use super::run::{key, relay::checked_proxy_url};

#[derive(Args)]
pub(crate) struct Mcp {
    /// Where the proxy takes vendor traffic
    #[arg(
        long,
        env = "ONCEWARD_PROXY_URL",
        default_value = "http://127.0.0.1:7480",
        value_name = "URL"
    )]
    proxy_url: String,
    /// A file with the agent's scoped key [default: the vendor's usual variable, as STRIPE_SECRET_KEY]
    #[arg(long, value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// Kept with each call, for reports by run
    #[arg(long, value_name = "ID")]
    run_id: Option<String>,
}

impl Mcp {
    pub(crate) async fn run(self) -> Result<()> {
        let key = key::existing(self.key_file, None)?.context(
            "the agent needs a scoped key. Make one with `onceward keys create`, and put it in \
             STRIPE_SECRET_KEY or --key-file",
        )?;
        let url = checked_proxy_url(&self.proxy_url)?;
        onceward_server::serve_stdio(&url, key.secret, self.run_id)
            .await
            .map_err(|error| anyhow!(error))
    }
}
