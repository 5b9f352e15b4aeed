//! `onceward accounts`.

use anyhow::Result;
use clap::Subcommand;
use onceward_server::api::{AccountView, List, NewAccount, NewSecret};

use crate::{
    admin_client::{AdminClient, segment},
    output::{or_dash, table},
    secrets::SecretSource,
    settings::Settings,
};

#[derive(Subcommand)]
pub(crate) enum Accounts {
    /// Register a vendor account
    #[command(alias = "create")]
    Add {
        name: String,
        #[arg(long, default_value = "stripe")]
        vendor: String,
        /// In place of the vendor's own. Plain HTTP is for loopback only
        #[arg(long, value_name = "URL")]
        base_url: Option<String>,
        /// The server at --base-url ignores idempotency keys, so never resend to it
        #[arg(long, requires = "base_url")]
        no_vendor_idempotency: bool,
        #[command(flatten)]
        secret: SecretSource,
    },
    /// List the accounts
    List,
    /// Replace an account's secret. Its keys and its history stay
    SetSecret {
        name: String,
        #[command(flatten)]
        secret: SecretSource,
    },
}

impl Accounts {
    pub(crate) async fn run(self, settings: &Settings, admin: &AdminClient) -> Result<()> {
        match self {
            Self::Add { name, vendor, base_url, no_vendor_idempotency, secret } => {
                let vendor_idempotency = no_vendor_idempotency.then_some(false);
                let new = NewAccount {
                    base_url,
                    vendor_idempotency,
                    ..NewAccount::new(name, vendor, secret.read()?)
                };
                settings.show(&admin.post("/accounts", &new).await?, added)
            }
            Self::List => settings.show(&admin.get("/accounts", &()).await?, listed),
            Self::SetSecret { name, secret } => {
                let path = format!("/accounts/{}/secret", segment(&name));
                let account: AccountView = admin
                    .post(&path, &NewSecret { secret: secret.read()?, api_key_sid: None })
                    .await?;
                settings.show(&account, |account| {
                    format!("Account `{}` has its new secret.", account.name)
                })
            }
        }
    }
}

fn added(account: &AccountView) -> String {
    let identity = account.identity.as_deref().unwrap_or("which the vendor did not identify");
    format!(
        "Added account `{}`, {identity}. Next, make a key for your application:\n  \
         onceward keys create billing --expected-monthly 50000",
        account.name
    )
}

fn listed(accounts: &List<AccountView>) -> String {
    let rows = accounts.data.iter().cloned().map(|account| {
        let status = if account.stopped { "stopped" } else { "active" };
        [
            account.name,
            account.vendor,
            or_dash(account.identity),
            account.base_url,
            status.to_owned(),
        ]
    });
    let header = ["NAME", "VENDOR", "IDENTITY", "BASE URL", "STATUS"];
    table(header, rows, "No accounts yet. Add one with `onceward accounts add`.")
}
