//! `onceward stop` and `onceward resume`.

use anyhow::Result;
use clap::Args;
use onceward_server::api::StopTarget;

use crate::{admin_client::AdminClient, settings::Settings};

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
            format!("Stopped {}. Calls that have already left will finish.", named(target))
        })
    }

    pub(crate) async fn resume(self, settings: &Settings, admin: &AdminClient) -> Result<()> {
        let target = self.send(admin, "/resume").await?;
        settings.show(&target, |target| {
            format!("Lifted the stop on {}. Any other stop still holds.", named(target))
        })
    }

    async fn send(self, admin: &AdminClient, path: &str) -> Result<StopTarget> {
        let all = self.all || (self.key.is_none() && self.account.is_none());
        admin.post(path, &StopTarget { key: self.key, account: self.account, all }).await
    }
}

fn named(target: &StopTarget) -> String {
    match (&target.key, &target.account) {
        (Some(key), _) => format!("key `{key}`"),
        (None, Some(account)) => format!("account `{account}`"),
        (None, None) => "all traffic".to_owned(),
    }
}
