//! `onceward demo`.

use anyhow::Result;
use clap::Args;
use onceward_sandbox::Sandbox;
use onceward_server::{Config, Server};
use onceward_store::{Folder, Location, Store};

use crate::{
    admin_client::{AdminClient, CallingCard},
    demo,
    output::say,
    secrets,
    signals::Stop,
};

#[derive(Args)]
pub(crate) struct Demo {
    /// Exit when it is over
    #[arg(long)]
    once: bool,
}

impl Demo {
    pub(crate) async fn run(self) -> Result<()> {
        let (scratch, token, mut stop) =
            (tempfile::tempdir()?, secrets::random_token(), Stop::listen()?);
        let (folder, config) = (Folder::new(scratch.path()), Config::on_loopback(token.clone()));
        let sandbox = Sandbox::start(config.listen).await?;
        let server = Server::bind(config, Store::open(&Location::Sqlite(folder.clone()), None)?)
            .await?
            .start();
        let key = demo::play(
            &sandbox,
            &server.proxy_url,
            &AdminClient::new(&server.admin_url, token.clone())?,
        )
        .await?;
        if !self.once {
            CallingCard { admin_url: server.admin_url.clone(), token }.leave(&folder)?;
            say!("The proxy and the sandbox are still up. Run this twice, and get one payment:\n")?;
            say!("  curl -i {}/v1/payment_intents -u {}: \\", server.proxy_url, key.expose())?;
            say!(
                "    -d amount=1500 -d currency=usd -d customer=cus_cy -d payment_method=pm_card_visa -d confirm=true\n"
            )?;
            say!("Then see why, and what moved:\n")?;
            say!(
                "  {} log --data-dir {}",
                std::env::args().next().unwrap_or_default(),
                folder.path().display()
            )?;
            say!(
                "  curl {}/_sandbox/journal\n\nCtrl-C stops it, and leaves nothing behind.",
                sandbox.url()
            )?;
            stop.asked().await;
        }
        server.shut_down().await;
        Ok(())
    }
}
