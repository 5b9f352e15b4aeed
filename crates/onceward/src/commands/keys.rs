//! `onceward keys`.

use anyhow::{Context, Result, bail};
use clap::Subcommand;
use http::Uri;
use onceward_core::{Duplicates, Secret, Span};
use onceward_server::api::{AccountView, KeyChange, KeyView, List, NewKey, Rotation, Status};
use serde_json::json;

use super::policy_flags::PolicyFlags;
use crate::{
    admin_client::{AdminClient, segment},
    output::{joined, or_dash, table, to_the_second},
    settings::Settings,
};

#[derive(Subcommand)]
pub(crate) enum Keys {
    /// Make a key, and print it once
    Create {
        name: String,
        /// Needed if there is more than one
        #[arg(long)]
        account: Option<String>,
        #[command(flatten)]
        policy: PolicyFlags,
    },
    /// List the keys
    List,
    /// Show one key's policy
    Show { key: String },
    /// Change a key's policy. Caps that are given replace all of its caps; its spend stays
    Update {
        key: String,
        #[command(flatten)]
        policy: PolicyFlags,
    },
    /// Give a key a new secret. Its spend stays
    Rotate {
        key: String,
        /// How long the old secret still works [default: 1h]
        #[arg(long, value_name = "TIME")]
        grace: Option<Span>,
    },
    /// End a key for good, from the very next request
    Revoke { key: String },
}

impl Keys {
    pub(crate) async fn run(self, settings: &Settings, admin: &AdminClient) -> Result<()> {
        let path = |key: &str, action: &str| format!("/keys/{}{action}", segment(key));
        match self {
            Self::Create { name, account, policy } => {
                let status: Status = admin.get("/status", &()).await?;
                let key = create(admin, name, account, &policy).await?;
                settings.show(&key, |key| {
                    format!("{}\n\n{}", with_secret(key), connecting(&status.proxy_url))
                })
            }
            Self::List => settings.show(&admin.get("/keys", &()).await?, listed),
            Self::Show { key } => settings.show(&admin.get(&path(&key, ""), &()).await?, described),
            Self::Update { key, policy } => {
                let old: KeyView = admin.get(&path(&key, ""), &()).await?;
                let account = account(admin, Some(old.account)).await?;
                let change = KeyChange {
                    allow: policy.allow.clone(),
                    caps: policy.caps(onceward_vendors::named(&account.vendor)?)?,
                    expires_in: policy.expires.map(Some),
                    duplicates: Some(policy.duplicates(old.policy.duplicates)?),
                    ..KeyChange::default()
                };
                settings.show(&admin.patch(&path(&key, ""), &change).await?, described)
            }
            Self::Rotate { key, grace } => settings
                .show(&admin.post(&path(&key, "/rotate"), &Rotation { grace }).await?, with_secret),
            Self::Revoke { key } => {
                let key: KeyView = admin.post(&path(&key, "/revoke"), &json!({})).await?;
                settings.show(&key, |key| format!("Key `{}` is revoked.", key.name))
            }
        }
    }
}

pub(super) async fn create(
    admin: &AdminClient,
    name: String,
    account_name: Option<String>,
    policy: &PolicyFlags,
) -> Result<KeyView> {
    let account = account(admin, account_name).await?;
    let caps = policy.caps(onceward_vendors::named(&account.vendor)?)?;
    let new = NewKey {
        name,
        account: Some(account.name),
        allow: policy.allow.clone(),
        caps: Some(caps.context(
            "a key needs a cap: --cap 110usd/month, --expected-monthly 50000, or --no-cap",
        )?),
        expires_in: policy.expires,
        duplicates: Some(policy.duplicates(Duplicates::default())?),
        ..NewKey::default()
    };
    admin.post("/keys", &new).await
}

/// The one that is named, or the only one.
async fn account(admin: &AdminClient, name: Option<String>) -> Result<AccountView> {
    let all = admin.get::<List<AccountView>>("/accounts", &()).await?.data;
    let is_meant = |account: &&AccountView| {
        name.as_ref().is_none_or(|name| *name == account.name || *name == account.id.to_string())
    };
    let names: Vec<&str> = all.iter().map(|account| account.name.as_str()).collect();
    match all.iter().filter(is_meant).collect::<Vec<_>>().as_slice() {
        [account] => Ok((*account).clone()),
        _ if all.is_empty() => {
            bail!("there is no account yet; add one with `onceward accounts add`")
        }
        _ => bail!("give --account one of: {}", joined(&names)),
    }
}

fn status(key: &KeyView) -> String {
    format!("{:?}", key.status).to_lowercase()
}

fn listed(keys: &List<KeyView>) -> String {
    let rows = keys.data.iter().map(|key| {
        let (mode, expires) =
            (key.policy.duplicates.mode.to_string(), or_dash(key.expires_at.map(to_the_second)));
        [
            key.name.clone(),
            key.account.clone(),
            status(key),
            mode,
            joined(&key.policy.caps),
            expires,
            key.id.to_string(),
        ]
    });
    let header = ["NAME", "ACCOUNT", "STATUS", "MODE", "CAPS", "EXPIRES", "ID"];
    table(header, rows, "No keys yet. Make one with `onceward keys create`.")
}

fn described(key: &KeyView) -> String {
    let Duplicates { mode, identity, per, trust_client_keys, .. } = &key.policy.duplicates;
    let per = per.map(|per| format!(" per {per}")).unwrap_or_default();
    let trust = if *trust_client_keys { ", trusting the application's keys" } else { "" };
    let rows = [
        ("id", key.id.to_string()),
        ("account", key.account.clone()),
        ("status", status(key)),
        ("allows", joined(&key.policy.allow)),
        ("caps", joined(&key.policy.caps)),
        ("duplicates", format!("{mode}{trust}")),
        ("identity", format!("{}{per}", joined(identity))),
        ("expires", or_dash(key.expires_at.map(to_the_second))),
    ];
    table(["key", &key.name], rows.map(|(name, value)| [name.to_owned(), value]), "")
}

fn with_secret(key: &KeyView) -> String {
    let secret = key.secret.as_ref().map_or("", Secret::expose);
    format!(
        "{}\n\nGive this to your application in place of the vendor's secret. It is shown only now:\n\n  {secret}",
        described(key)
    )
}

fn connecting(url: &str) -> String {
    let parsed = url.parse::<Uri>().unwrap_or_default();
    let (host, port, scheme) =
        (parsed.host().unwrap_or_default(), or_dash(parsed.port()), or_dash(parsed.scheme()));
    format!(
        r#"Point your Stripe SDK at the proxy:

  Java    StripeClient.builder().setApiKey(key).setApiBase("{url}").build()
  Python  stripe.StripeClient(key, base_addresses={{"api": "{url}"}})
  Node    new Stripe(key, {{ host: "{host}", port: {port}, protocol: "{scheme}" }})
  Go      stripe.NewClient(key, stripe.WithBackends(stripe.NewBackendsWithConfig(&stripe.BackendConfig{{URL: stripe.String("{url}")}})))
  Ruby    Stripe::StripeClient.new(key, api_base: "{url}")
  PHP     new \Stripe\StripeClient(["api_key" => $key, "api_base" => "{url}"])
  .NET    new StripeClient(new StripeClientOptions {{ ApiKey = key, ApiBase = "{url}" }})"#
    )
}
