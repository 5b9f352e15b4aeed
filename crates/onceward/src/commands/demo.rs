//! `onceward demo`.

use anyhow::Result;
use clap::Args;
use onceward_sandbox::Sandbox;
use onceward_server::{Config, Server};
use onceward_store::{Folder, Location, Store};

use super::tokens::sign_in_link;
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
        let any_port = config.listen;
        let sandbox = Sandbox::start(any_port).await?;
        let server = Server::bind(config, Store::open(&Location::Sqlite(folder.clone()), None)?)
            .await?
            .start();
        let admin = AdminClient::new(&server.admin_url, token.clone())?;
        let key = demo::play(&sandbox, &server.proxy_url, &admin).await?;
        if !self.once {
            CallingCard { admin_url: server.admin_url.clone(), token }.leave(&folder)?;
            let business =
                demo::Business::open(Sandbox::start(any_port).await?, &server.proxy_url, &admin)
                    .await?;
            say!(
                "Open the dashboard, where a made-up business is trading. The link works once:\n"
            )?;
            say!("  {}\n", sign_in_link(&admin).await?)?;
            say!("The proxy and the sandbox are still up. Run this twice, and get one payment:\n")?;
            say!("  curl -i {}/v1/payment_intents -u {}: \\", server.proxy_url, key.expose())?;
            say!(
                "    -d amount=1500 -d currency=usd -d customer=cus_cy -d payment_method=pm_card_visa -d confirm=true\n"
            )?;
            say!("Then see why, and what moved:\n")?;
            say!(
                "  {} log --key billing --data-dir {}",
                std::env::args().next().unwrap_or_default(),
                folder.path().display()
            )?;
            say!(
                "  curl {}/_sandbox/journal\n\nCtrl-C stops it, and leaves nothing behind.",
                sandbox.url()
            )?;
            let trading = tokio::spawn(business.keep_trading());
            stop.asked().await;
            trading.abort();
        }
        server.shut_down().await;
        Ok(())
    }
}
