//! `onceward accounts`.

use anyhow::{Result, bail};
use clap::Subcommand;
use onceward_core::redact;
use onceward_server::api::{AccountChange, AccountView, List, NewAccount, NewSecret};
use onceward_vendors::Vendor;

use super::{cap_flags::CapFlags, events};
use crate::{
    admin_client::AdminClient,
    output::{joined, or_dash, table},
    secrets::SecretSource,
    settings::Settings,
};

/// The policy to suggest for a first key. A live business should observe before it enforces.
pub(super) const FIRST_STRIPE_POLICY: &str = "--mode observe";

#[derive(Subcommand)]
pub(crate) enum Accounts {
    /// Register a vendor account
    #[command(alias = "create")]
    Add {
        name: String,
        /// stripe, twilio or resend
        #[arg(long, default_value = "stripe")]
        vendor: String,
        /// For Twilio
        #[arg(long, value_name = "AC…")]
        account_sid: Option<String>,
        /// For Twilio, if the secret is an API key's
        #[arg(long, value_name = "SK…")]
        api_key_sid: Option<String>,
        /// For Stripe, if the secret is an organisation's: the account that is meant
        #[arg(long, value_name = "acct_…")]
        stripe_context: Option<String>,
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
    /// Replace the caps that all of an account's keys share
    SetCaps {
        name: String,
        #[command(flatten)]
        caps: CapFlags,
    },
    /// Read what is new at the vendor now, and wait for a new account's past to be imported
    Sync { name: Option<String> },
    /// Set the secrets with which Stripe signs this account's webhooks, separated by commas or spaces
    SetEventSecrets {
        name: String,
        /// Take no more webhooks
        #[arg(long)]
        none: bool,
        #[command(flatten)]
        secret: SecretSource,
    },
    /// Replace an account's secret. Its keys and its history stay
    SetSecret {
        name: String,
        /// For Twilio, if the new secret is an API key's
        #[arg(long, value_name = "SK…")]
        api_key_sid: Option<String>,
        /// For Stripe, if the new secret is an organisation's
        #[arg(long, value_name = "acct_…")]
        stripe_context: Option<String>,
        #[command(flatten)]
        secret: SecretSource,
    },
}

impl Accounts {
    pub(crate) async fn run(self, settings: &Settings, admin: &AdminClient) -> Result<()> {
        match self {
            Self::Add {
                name,
                vendor,
                account_sid,
                api_key_sid,
                stripe_context,
                base_url,
                no_vendor_idempotency,
                secret,
            } => {
                let secret = secret.read_or(onceward_vendors::named(&vendor)?.secret_variable())?;
                let vendor_idempotency = no_vendor_idempotency.then_some(false);
                let new = NewAccount {
                    base_url,
                    account_sid,
                    api_key_sid,
                    stripe_context,
                    vendor_idempotency,
                    ..NewAccount::new(name, vendor, secret)
                };
                settings.show(&admin.post("/accounts", &new).await?, added)
            }
            Self::List => settings.show(&admin.get("/accounts", &()).await?, listed),
            Self::Sync { name } => events::sync(settings, admin, name.as_deref()).await,
            Self::SetEventSecrets { name, none, secret } => {
                events::set_secrets(settings, admin, &name, (!none).then_some(secret)).await
            }
            Self::SetCaps { name, caps } => {
                let (account, vendor) = find(admin, Some(&name)).await?;
                let change =
                    AccountChange { caps: caps.required(vendor)?, seen: Some(account.seen()) };
                let account: AccountView =
                    admin.patch(&format!("/accounts/{}", account.id), &change).await?;
                settings.show(&account, |account| {
                    format!("The caps of account `{}`: {}", account.name, joined(&account.caps))
                })
            }
            Self::SetSecret { name, api_key_sid, stripe_context, secret } => {
                let (account, vendor) = find(admin, Some(&name)).await?;
                let new = NewSecret {
                    secret: secret.read_or(vendor.secret_variable())?,
                    api_key_sid,
                    stripe_context,
                };
                let account: AccountView =
                    admin.post(&format!("/accounts/{}/secret", account.id), &new).await?;
                settings.show(&account, |account| {
                    format!("Account `{}` has its new secret.", account.name)
                })
            }
        }
    }
}

/// Finds the account of this name. With no name, there has to be exactly one account.
pub(super) async fn find(
    admin: &AdminClient,
    name: Option<&str>,
) -> Result<(AccountView, &'static dyn Vendor)> {
    let all = admin.get::<List<AccountView>>("/accounts", &()).await?.data;
    let is_meant = |account: &&AccountView| {
        name.is_none_or(|name| name == account.name || name == account.id.to_string())
    };
    let names = joined(&all.iter().map(|account| account.name.as_str()).collect::<Vec<_>>());
    match (all.iter().filter(is_meant).collect::<Vec<_>>().as_slice(), name) {
        ([account], _) => Ok(((*account).clone(), onceward_vendors::named(&account.vendor)?)),
        _ if all.is_empty() => {
            bail!("there is no account yet; add one with `onceward accounts add`")
        }
        (_, Some(name)) => bail!("there is no account `{}`; there are: {names}", redact(name)),
        (_, None) => bail!("give --account one of: {names}"),
    }
}

fn added(account: &AccountView) -> String {
    let identity = account.identity.as_deref().unwrap_or("which the vendor did not identify");
    let policy =
        if account.vendor == "stripe" { FIRST_STRIPE_POLICY } else { "--count-cap 1000/day" };
    let name = &account.name;
    let past =
        account.events.as_ref().map(|own| events::import_note(own) + "\n").unwrap_or_default();
    format!(
        "Added account `{name}`, {identity}. {past}Next, make a key for your application:\n  onceward keys create my-app --account {name:?} {policy}"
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
            joined(&account.caps),
            status.to_owned(),
            or_dash(account.events.as_ref().map(events::summary)),
        ]
    });
    let header = ["NAME", "VENDOR", "IDENTITY", "BASE URL", "CAPS", "STATUS", "EVENTS"];
    table(header, rows, "No accounts yet. Add one with `onceward accounts add`.")
}
