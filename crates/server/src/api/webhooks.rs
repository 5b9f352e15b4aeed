//! The webhooks that alerts go to.

use onceward_core::Secret;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WebhookFormat {
    /// Signed as Standard Webhooks says.
    Standard,
    Slack,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewWebhook {
    pub name: String,
    pub url: Secret,
    /// `standard` if absent.
    pub format: Option<WebhookFormat>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct WebhookView {
    pub name: String,
    /// The rest of the URL may be a secret.
    pub host: String,
    pub format: WebhookFormat,
    /// Messages that have not arrived yet.
    pub waiting: usize,
    pub last_error: Option<String>,
    /// Only in the answer that makes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signing_secret: Option<Secret>,
}
