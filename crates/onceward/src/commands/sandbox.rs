//! `onceward sandbox`.

use std::net::SocketAddr;

use anyhow::{Context, Result};
use clap::Args;

use crate::{output::say, signals::Stop};

#[derive(Args)]
pub(crate) struct Sandbox {
    #[arg(long, default_value = "127.0.0.1:7490", value_name = "ADDRESS")]
    listen: SocketAddr,
}

impl Sandbox {
    pub(crate) async fn run(self) -> Result<()> {
        let mut stop = Stop::listen()?;
        let started = onceward_sandbox::Sandbox::start(self.listen).await;
        let sandbox = started.with_context(|| {
            format!("cannot listen on {}; choose another --listen", self.listen)
        })?;
        let url = sandbox.url();
        say!(
            "listening on {url}\nIt stands in for Stripe, Twilio and Resend. Any sk_test_… secret is a Stripe account. The journal is at {url}/_sandbox/journal"
        )?;
        stop.asked().await;
        Ok(())
    }
}
