//! Scoped keys, and the stop switches.

use std::fmt;

use onceward_core::{KeyId, Pattern, Policy, PolicyPatch, Secret, Span, Time, given};
use schemars::JsonSchema;
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{Error, MapAccess, Visitor, value::MapAccessDeserializer},
};

use super::{AccountChange, Seen};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KeyQuery {
    /// A part of the name, or the whole id.
    pub search: Option<String>,
    /// Only those whose own switch is off.
    pub stopped: Option<bool>,
    /// Only those whose own policy observes duplicates.
    pub observing: Option<bool>,
    pub newest_first: Option<bool>,
    pub cursor: Option<i64>,
    pub limit: Option<usize>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct NewKey {
    pub name: String,
    /// A child has its parent's.
    pub account: Option<String>,
    pub parent: Option<String>,
    pub expires_in: Option<Span>,
    #[serde(flatten, deserialize_with = "rest_of_new_key")]
    pub policy: PolicyPatch,
}

/// What is left out stays as it is, and `null` removes an expiry, a rate limit or a breaker.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct KeyChange {
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub expires_in: Option<Option<Span>>,
    /// Entries for the allow-list, which keeps its others.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub add_allow: Vec<Pattern>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remove_allow: Vec<Pattern>,
    /// Fields as they were read. If any has changed since, the answer is 409 `stale`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen: Option<Seen>,
    #[serde(flatten, deserialize_with = "rest_of_change")]
    pub policy: PolicyPatch,
}

fn rest_of_new_key<'de, D: Deserializer<'de>>(from: D) -> Result<PolicyPatch, D::Error> {
    from.deserialize_map(Besides(&["name", "account", "parent", "expires_in"]))
}

fn rest_of_change<'de, D: Deserializer<'de>>(from: D) -> Result<PolicyPatch, D::Error> {
    from.deserialize_map(Besides(&["seen", "add_allow", "remove_allow", "expires_in"]))
}

/// Reads all the fields besides these as a patch. `flatten` alone would pass over a misspelt
/// field, and would not say in which field a mistake is.
struct Besides(&'static [&'static str]);

impl<'de> Visitor<'de> for Besides {
    type Value = PolicyPatch;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<PolicyPatch, A::Error> {
        serde_path_to_error::deserialize(MapAccessDeserializer::new(fields))
            .map_err(|error| Error::custom(PolicyPatch::also_expecting(&error.to_string(), self.0)))
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rotation {
    /// How long the old secret still works. An hour if absent.
    pub grace: Option<Span>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum KeyStatus {
    Active,
    /// By its own switch, an ancestor's, its account's, or the one for everything.
    Stopped,
    Expired,
    Revoked,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct KeyView {
    pub id: KeyId,
    pub name: String,
    pub account: String,
    /// Its name.
    pub parent: Option<String>,
    pub parent_id: Option<KeyId>,
    pub status: KeyStatus,
    #[serde(flatten)]
    pub policy: Policy,
    pub created_at: Time,
    pub expires_at: Option<Time>,
    pub revoked_at: Option<Time>,
    /// Each switch that stops it. Its own comes first.
    #[serde(default)]
    pub stopped_by: Vec<StopTarget>,
    /// When each secret ends that was rotated out and still works.
    #[serde(default)]
    pub old_secrets_until: Vec<Time>,
    /// Only in the answer that makes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<Secret>,
}

impl KeyView {
    /// All that an edit can change.
    pub fn seen(&self) -> Seen {
        let mut seen: Seen =
            serde_json::from_value(serde_json::json!(self.policy)).unwrap_or_default();
        seen.insert("expires_at".into(), serde_json::json!(self.expires_at));
        seen
    }
}

/// Changes that are made in their order, all or none.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    pub steps: Vec<Step>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Step {
    CreateKey(NewKey),
    ChangeKey { key: String, change: KeyChange },
    ChangeAccount { account: String, change: AccountChange },
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Applied {
    /// Of the new keys, by name. They are in no other answer.
    pub secrets: std::collections::BTreeMap<String, Secret>,
}

/// Exactly one of these.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct StopTarget {
    pub key: Option<String>,
    pub account: Option<String>,
    pub all: bool,
}

impl fmt::Display for StopTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.key, &self.account) {
            (Some(key), _) => write!(f, "key `{key}`"),
            (None, Some(account)) => write!(f, "account `{account}`"),
            (None, None) => f.write_str("all traffic"),
        }
    }
}
