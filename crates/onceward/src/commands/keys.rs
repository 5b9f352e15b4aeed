//! `onceward keys`.

use anyhow::{Result, ensure};
use clap::Subcommand;
use http::Uri;
use onceward_core::{
    Cap, Duplicates, Mode, Pattern, Policy, PolicyPatch, Secret, Span, WrittenGuidance, redact,
};
use onceward_server::api::{KeyChange, KeyQuery, KeyView, List, NewKey, Rotation, Status};
use serde_json::{Value, json};

use super::{
    accounts,
    policy_flags::{PolicyFlags, as_flags},
    suggest::Suggest,
};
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
    /// List the keys, newest first
    List {
        /// A part of the name, or the whole id
        #[arg(long, value_name = "TEXT")]
        search: Option<String>,
    },
    /// Show one key's policy
    Show { key: String },
    /// Change a key's policy. Caps that are given replace all of its caps; its spend stays
    Update {
        key: String,
        /// Add to the allow-list, and keep the rest of it
        #[arg(long, value_delimiter = ',', value_name = "OPERATION")]
        add_allow: Vec<Pattern>,
        /// Take out of the allow-list, and keep the rest of it
        #[arg(long, value_delimiter = ',', value_name = "OPERATION")]
        remove_allow: Vec<Pattern>,
        /// Replace only the caps of the same kind as those given, and keep the others
        #[arg(long, conflicts_with = "no_cap")]
        keep_caps: bool,
        #[command(flatten)]
        policy: PolicyFlags,
    },
    /// Write the allow-list and the caps that a key's traffic needs
    Suggest(Suggest),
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
                let (account, _) = accounts::find(admin, Some(&key.account)).await?;
                settings.show(&key, |key| {
                    format!(
                        "{}\n\n{}",
                        with_secret(key),
                        connecting(&account.vendor, &status.proxy_url)
                    )
                })
            }
            Self::List { search } => {
                // Programs that read the JSON keep the API's own order.
                let query =
                    KeyQuery { search, newest_first: Some(!settings.json), ..KeyQuery::default() };
                settings.show(&admin.get("/keys", &query).await?, listed)
            }
            Self::Show { key } => settings.show(&admin.get(&path(&key, ""), &()).await?, described),
            Self::Update { key, add_allow, remove_allow, keep_caps, policy } => {
                let old: KeyView = admin.get(&path(&key, ""), &()).await?;
                ensure!(policy.parent.is_none(), "a key keeps the parent that it was made with");
                let (_, vendor) = accounts::find(admin, Some(&old.account)).await?;
                let kept = if keep_caps { old.policy.caps.as_slice() } else { &[] };
                let caps = policy.caps.given(vendor)?.map(|given| Cap::laid_over(given, kept));
                let (expires_in, policy) = (
                    policy.expires.map(Some),
                    PolicyPatch { caps, ..policy.change_to(&old.policy)? },
                );
                let seen = Some(old.seen());
                let change = KeyChange { expires_in, add_allow, remove_allow, seen, policy };
                settings.show(&admin.patch(&path(&key, ""), &change).await?, described)
            }
            Self::Suggest(suggest) => suggest.run(settings, admin).await,
            Self::Rotate { key, grace } => settings
                .show(&admin.post(&path(&key, "/rotate"), &Rotation { grace }).await?, with_secret),
            Self::Revoke { key } => {
                let key: KeyView = admin.post(&path(&key, "/revoke"), &json!({})).await?;
                settings
                    .show(&key, |key| format!("Key `{}` is revoked, with any children.", key.name))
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
    let parent: Option<KeyView> = match &policy.parent {
        Some(parent) => Some(admin.get(&format!("/keys/{}", segment(parent)), &()).await?),
        None => None,
    };
    let account_name = account_name.or(parent.as_ref().map(|parent| parent.account.clone()));
    let (account, vendor) = accounts::find(admin, account_name.as_deref()).await?;
    let duplicates = parent.map(|parent| parent.policy.duplicates).unwrap_or_default();
    let given = policy.change_to(&Policy { duplicates, ..Policy::default() })?;
    let observes = given.duplicates.as_ref().is_some_and(|own| own.mode == Mode::Observe);
    let caps = match observes {
        true => policy.caps.given(vendor)?.unwrap_or_default(),
        false => policy.caps.required(vendor)?,
    };
    let new = NewKey {
        name,
        account: Some(account.name),
        parent: policy.parent.clone(),
        expires_in: policy.expires,
        policy: PolicyPatch { caps: Some(caps), ..given },
    };
    admin.post("/keys", &new).await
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
    let Duplicates { mode, identity, per, trust_client_keys, windows, flows } =
        &key.policy.duplicates;
    let per = per.map(|per| format!(" per {per}")).unwrap_or_default();
    let trust = if *trust_client_keys { ", trusting the application's keys" } else { "" };
    let Policy { scope, approval_above, rate_limit, breaker, .. } = &key.policy;
    let thresholds: Vec<String> =
        approval_above.iter().map(|above| format!("{}{}", above.amount, above.currency)).collect();
    let rows = [
        ("id", key.id.to_string()),
        ("account", key.account.clone()),
        ("parent", or_dash(key.parent.as_ref())),
        ("status", status(key)),
        ("stopped with", joined(&key.stopped_by)),
        ("revoked", or_dash(key.revoked_at.map(to_the_second))),
        (
            "old secret works until",
            joined(&Vec::from_iter(key.old_secrets_until.iter().copied().map(to_the_second))),
        ),
        ("allows", allowed(&key.policy)),
        ("caps", joined(&key.policy.caps)),
        ("duplicates", format!("{mode}{trust}")),
        ("identity", format!("{}{per}", joined(identity))),
        ("windows", as_flags(&json!(windows), &json!(Duplicates::default().windows))),
        ("scope", as_flags(&json!(scope), &Value::Null)),
        ("approval above", joined(&thresholds)),
        ("rate limit", or_dash(*rate_limit)),
        ("breaker", as_flags(&json!(breaker), &Value::Null)),
        ("expires", or_dash(key.expires_at.map(to_the_second))),
    ];
    let set = rows.into_iter().filter(|(name, value)| value != "-" || *name == "caps");
    let set = set.chain(flows.iter().map(|entry| ("flow", flow_entry(entry))));
    table(["key", &key.name], set.map(|(name, value)| [name.to_owned(), value]), "")
}

fn allowed(policy: &Policy) -> String {
    let note = " (everything that the vendor's secret can do; `onceward keys suggest` narrows it)";
    joined(&policy.allow) + if policy.allows_everything() { note } else { "" }
}

fn flow_entry(WrittenGuidance { kind, words, parameters, guidance }: &WrittenGuidance) -> String {
    let described = [kind].into_iter().chain(words).chain(parameters).map(|text| redact(text));
    format!("{}: {}", joined(&described.collect::<Vec<_>>()), guidance.in_words())
}

fn with_secret(key: &KeyView) -> String {
    let secret = key.secret.as_ref().map_or("", Secret::expose);
    format!(
        "{}\n\nGive this to your application in place of the vendor's secret. It is shown only now:\n\n  {secret}",
        described(key)
    )
}

fn connecting(vendor: &str, url: &str) -> String {
    match vendor {
        "twilio" => format!(
            r#"Point your Twilio SDK at the proxy, with the key as its auth token:

  Python  client.api.base_url = client.verify.base_url = "{url}"
  Node    client.api.baseUrl = client.verify.baseUrl = "{url}""#
        ),
        "resend" => format!(
            "Point your Resend SDK at the proxy:\n\n  Python  RESEND_API_URL={url}\n  Node    RESEND_BASE_URL={url}"
        ),
        _ => connecting_stripe(url),
    }
}

fn connecting_stripe(url: &str) -> String {
    let parsed = url.parse::<Uri>().unwrap_or_default();
    let (host, port, scheme) =
        (parsed.host().unwrap_or_default(), or_dash(parsed.port()), or_dash(parsed.scheme()));
    format!(
        r#"Point your Stripe SDK at the proxy:

  Java    StripeClient.builder().setApiKey(key).setApiBase("{url}").build()
  Python  stripe.StripeClient(key, base_addresses={{"api": "{url}"}})
  Node    new Stripe(key, {{ host: "{host}", port: {port}, protocol: "{scheme}" }})
  Go      stripe.NewClient(key, stripe.WithBackends(stripe.NewBackendsWithConfig(&stripe.BackendConfig{{URL: stripe.String("{url}")}})))
  Ruby    Stripe.api_base = "{url}"; Stripe::StripeClient.new(key, api_base: "{url}")
  PHP     \Stripe\Stripe::$apiBase = "{url}"; new \Stripe\StripeClient(["api_key" => $key, "api_base" => "{url}"])
  .NET    new StripeClient(new StripeClientOptions {{ ApiKey = key, ApiBase = "{url}" }})"#
    )
}
