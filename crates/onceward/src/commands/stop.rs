//! `onceward stop` and `onceward resume`.

use anyhow::Result;
use clap::Args;
use onceward_server::api::{KeyView, Overview, StopTarget};

use crate::{
    admin_client::{AdminClient, segment},
    output::joined,
    settings::Settings,
};

#[derive(Args)]
#[group(multiple = false)]
pub(crate) struct Target {
    /// One key, by name or id
    #[arg(long)]
    key: Option<String>,
    /// All keys of one account
    #[arg(long)]
    account: Option<String>,
    /// Everything [default]
    #[arg(long)]
    all: bool,
}

impl Target {
    pub(crate) async fn stop(self, settings: &Settings, admin: &AdminClient) -> Result<()> {
        let target = self.send(admin, "/stop").await?;
        settings.show(&target, |target| {
            format!("Stopped {target}. Calls that have already left will finish.")
        })
    }

    pub(crate) async fn resume(self, settings: &Settings, admin: &AdminClient) -> Result<()> {
        let target = self.send(admin, "/resume").await?;
        let remaining: Vec<StopTarget> = match &target.key {
            Some(key) => {
                admin.get::<KeyView>(&format!("/keys/{}", segment(key)), &()).await?.stopped_by
            }
            None => every_stop(admin.get("/overview", &()).await?),
        };
        settings.show(&target, |target| match remaining.is_empty() {
            true => format!("Lifted the stop on {target}."),
            false => format!("Lifted the stop on {target}. Still stopped: {}.", joined(&remaining)),
        })
    }

    async fn send(self, admin: &AdminClient, path: &str) -> Result<StopTarget> {
        let all = self.all || (self.key.is_none() && self.account.is_none());
        admin.post(path, &StopTarget { key: self.key, account: self.account, all }).await
    }
}

fn every_stop(overview: Overview) -> Vec<StopTarget> {
    let none = StopTarget::default;
    let all = overview.everything_is_stopped.then(|| StopTarget { all: true, ..none() });
    let accounts = overview
        .stopped_accounts
        .into_iter()
        .map(|own| StopTarget { account: Some(own), ..none() });
    let keys = overview.stopped_keys.into_iter().map(|own| StopTarget { key: Some(own), ..none() });
    all.into_iter().chain(accounts).chain(keys).collect()
}
