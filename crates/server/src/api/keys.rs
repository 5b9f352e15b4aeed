//! Scoped keys, and the stop switches.

use onceward_core::{
    Breaker, Cap, Duplicates, KeyId, Pattern, Policy, Rate, Scope, Secret, Span, Threshold, Time,
};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

pub const KEY_PREFIX: &str = "vault_key_";

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewKey {
    pub name: String,
    /// A child has its parent's.
    pub account: Option<String>,
    pub parent: Option<String>,
    /// The parent's if absent, or else the vendor's default.
    pub allow: Option<Vec<Pattern>>,
    /// Required, so that having none is a choice.
    pub caps: Option<Vec<Cap>>,
    pub expires_in: Option<Span>,
    /// A child has its parent's.
    pub duplicates: Option<Duplicates>,
    pub scope: Option<Scope>,
    pub approval_above: Option<Vec<Threshold>>,
    pub rate_limit: Option<Rate>,
    pub breaker: Option<Breaker>,
}

/// What is left out stays as it is, and `null` removes an expiry, a rate limit or a breaker.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct KeyChange {
    pub allow: Option<Vec<Pattern>>,
    pub caps: Option<Vec<Cap>>,
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub expires_in: Option<Option<Span>>,
    pub duplicates: Option<Duplicates>,
    pub scope: Option<Scope>,
    pub approval_above: Option<Vec<Threshold>>,
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub rate_limit: Option<Option<Rate>>,
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub breaker: Option<Option<Breaker>>,
}

/// Tells a `null` from a field that was left out.
fn given<'de, T: Deserialize<'de>, D: Deserializer<'de>>(from: D) -> Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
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
    pub status: KeyStatus,
    #[serde(flatten)]
    pub policy: Policy,
    pub created_at: Time,
    pub expires_at: Option<Time>,
    /// Only in the answer that makes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<Secret>,
}

/// Exactly one of these.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct StopTarget {
    pub key: Option<String>,
    pub account: Option<String>,
    pub all: bool,
}
