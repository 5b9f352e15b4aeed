//! Vendor accounts.

use std::collections::BTreeMap;

use onceward_core::{AccountId, Cap, Secret, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Seen;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewAccount {
    pub name: String,
    pub vendor: String,
    pub secret: Secret,
    pub base_url: Option<String>,
    /// For Twilio.
    pub account_sid: Option<String>,
    /// For Twilio, if the secret is an API key's.
    pub api_key_sid: Option<String>,
    /// For Stripe, if the secret is an organisation's: the id of the account that is meant.
    pub stripe_context: Option<String>,
    /// For all of its keys together.
    pub caps: Option<Vec<Cap>>,
    /// False for a stand-in that ignores idempotency keys. Nothing is then ever resent.
    pub vendor_idempotency: Option<bool>,
}

impl NewAccount {
    pub fn new(name: impl Into<String>, vendor: impl Into<String>, secret: Secret) -> Self {
        let (name, vendor) = (name.into(), vendor.into());
        Self {
            name,
            vendor,
            secret,
            base_url: None,
            account_sid: None,
            api_key_sid: None,
            stripe_context: None,
            caps: None,
            vendor_idempotency: None,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AccountChange {
    pub caps: Vec<Cap>,
    /// Fields as they were read. If any has changed since, the answer is 409 `stale`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen: Option<Seen>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSecret {
    pub secret: Secret,
    /// For Twilio, if the new secret is an API key's.
    pub api_key_sid: Option<String>,
    /// For Stripe, if the new secret is an organisation's.
    pub stripe_context: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct AccountView {
    pub id: AccountId,
    pub name: String,
    pub vendor: String,
    pub base_url: String,
    pub settings: BTreeMap<String, String>,
    pub caps: Vec<Cap>,
    pub identity: Option<String>,
    pub vendor_idempotency: bool,
    pub stopped: bool,
    pub created_at: Time,
    /// In a list and for a new account, if its vendor has events.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub events: Option<EventsView>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EventSecrets {
    /// They replace the old ones. With none, the account takes no webhooks.
    pub secrets: Vec<Secret>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SyncQuery {
    /// The `until` of a sync that was not done. Only what happened before then is waited for.
    pub until: Option<Time>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SyncView {
    /// Otherwise it goes on in the background, and another sync waits for more of it.
    pub is_done: bool,
    pub until: Time,
    /// Absent for a vendor that has no events.
    pub events: Option<EventsView>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct EventsView {
    /// What happened before this is known.
    pub read_until: Option<Time>,
    pub is_importing: bool,
    /// How many payments of the account's past have been read.
    pub imported: u64,
    /// Of events and of the past, since the account was added.
    pub reads: u64,
    pub problem: Option<String>,
}

impl AccountView {
    /// All that an edit can change.
    pub fn seen(&self) -> Seen {
        Seen::from_iter([("caps".to_owned(), serde_json::json!(self.caps))])
    }
}
