//! `onceward alerts`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Subcommand;
use onceward_server::api::{List, NewWebhook, WebhookFormat, WebhookView};
use serde_json::json;

use crate::{
    admin_client::{AdminClient, segment},
    output::{or_dash, table},
    secrets,
    settings::Settings,
};

const WEBHOOK_URL: &str = "ONCEWARD_WEBHOOK_URL";

#[derive(Subcommand)]
pub(crate) enum Alerts {
    /// Send alerts to the URL in ONCEWARD_WEBHOOK_URL. Such a URL is often a secret
    Add {
        name: String,
        /// Read the URL from this file, or `-` for standard input
        #[arg(long, value_name = "FILE")]
        url_file: Option<PathBuf>,
        /// Use the format of Slack's incoming webhooks, in place of a signed message
        #[arg(long)]
        slack: bool,
    },
    /// List the webhooks, with the messages that have yet to arrive
    List,
    /// Send a test message now
    Test { name: String },
    /// Send a webhook nothing more
    Remove { name: String },
}

impl Alerts {
    pub(crate) async fn run(self, settings: &Settings, admin: &AdminClient) -> Result<()> {
        match self {
            Self::Add { name, url_file, slack } => {
                let url = secrets::from_file_or_env(url_file.as_deref(), WEBHOOK_URL)?;
                let url = url.with_context(|| format!("set {WEBHOOK_URL}, or give --url-file"))?;
                let new = NewWebhook { name, url, format: slack.then_some(WebhookFormat::Slack) };
                settings.show(&admin.post("/webhooks", &new).await?, added)
            }
            Self::List => settings.show(&admin.get("/webhooks", &()).await?, listed),
            Self::Test { name } => {
                let webhook: WebhookView =
                    admin.post(&format!("/webhooks/{}/test", segment(&name)), &json!({})).await?;
                settings
                    .show(&webhook, |webhook| format!("{} took the test message.", webhook.host))
            }
            Self::Remove { name } => {
                let webhook: WebhookView =
                    admin.delete(&format!("/webhooks/{}", segment(&name))).await?;
                settings.show(&webhook, |webhook| format!("Removed `{}`.", webhook.name))
            }
        }
    }
}

fn added(webhook: &WebhookView) -> String {
    let secret = webhook.signing_secret.as_ref();
    let secret =
        secret.map(|secret| format!("\nIts signing secret, shown only now: {}", secret.expose()));
    format!(
        "Alerts now go to {}. Try it with `onceward alerts test {:?}`.{}",
        webhook.host,
        webhook.name,
        secret.unwrap_or_default()
    )
}

fn listed(webhooks: &List<WebhookView>) -> String {
    let rows = webhooks.data.iter().cloned().map(|webhook| {
        let format = format!("{:?}", webhook.format).to_lowercase();
        [
            webhook.name,
            webhook.host,
            format,
            webhook.waiting.to_string(),
            or_dash(webhook.last_error),
        ]
    });
    table(
        ["NAME", "HOST", "FORMAT", "WAITING", "LAST ERROR"],
        rows,
        "Alerts go nowhere yet. Add a webhook with `onceward alerts add`.",
    )
}
