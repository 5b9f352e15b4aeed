//! The admin API's requests and answers, which the command line shares.

use std::collections::BTreeMap;

use onceward_core::{
    AccountId, AuditRow, Breaker, CallId, Cap, Code, Currency, Decimal, Duplicates, KeyId, Money,
    Pattern, PaymentId, Policy, Rate, Review, ReviewKind, Scope, Secret, Span, Threshold, Time,
    Verdict,
};
use onceward_store::Paged;
use serde::{Deserialize, Deserializer, Serialize};

pub const KEY_PREFIX: &str = "vault_key_";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct List<T> {
    pub data: Vec<T>,
    pub has_more: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ErrorBody {
    pub error: Problem,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Problem {
    pub code: String,
    pub message: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Status {
    pub version: String,
    /// Where a program on the server's machine sends vendor traffic.
    pub proxy_url: String,
    pub everything_is_stopped: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Authority {
    pub root_pem: String,
    pub hosts: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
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
            caps: None,
            vendor_idempotency: None,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AccountChange {
    pub caps: Vec<Cap>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewSecret {
    pub secret: Secret,
    /// For Twilio, if the new secret is an API key's.
    pub api_key_sid: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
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
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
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
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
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

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rotation {
    /// How long the old secret still works. An hour if absent.
    pub grace: Option<Span>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeyStatus {
    Active,
    /// By its own switch, an ancestor's, its account's, or the one for everything.
    Stopped,
    Expired,
    Revoked,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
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
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StopTarget {
    pub key: Option<String>,
    pub account: Option<String>,
    pub all: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SpendQuery {
    pub key: Option<String>,
    pub account: Option<String>,
}

/// One cap's use, or a month's spend in a currency that has no cap. It counts what is reserved.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Spend {
    pub account: String,
    /// Absent for a cap of the whole account.
    pub key: Option<KeyId>,
    pub key_name: Option<String>,
    pub cap: Option<Cap>,
    /// Absent for a count.
    pub currency: Option<Currency>,
    /// Under a cap per counterparty, by the one who has spent most.
    pub spent: Decimal,
    pub left: Option<Decimal>,
    pub resets_at: Option<Time>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CallQuery {
    pub id: Option<CallId>,
    pub key: Option<String>,
    pub account: Option<String>,
    pub verdict: Option<Verdict>,
    pub operation: Option<String>,
    pub object: Option<String>,
    pub since: Option<Time>,
    pub before: Option<i64>,
    pub after: Option<i64>,
    pub limit: Option<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CallView {
    #[serde(flatten)]
    pub row: Paged<AuditRow>,
    pub key_name: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReviewQuery {
    pub kind: Option<ReviewKind>,
    pub payment: Option<PaymentId>,
    pub with_resolved: Option<bool>,
    pub before: Option<i64>,
    pub after: Option<i64>,
    pub limit: Option<usize>,
}

/// Its cursor is also its number.
pub type ReviewView = Paged<Review>;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
pub enum ReviewAction {
    /// An unknown payment went through. With its object, repeats can be replayed.
    Happened {
        object: Option<String>,
    },
    /// An unknown payment did not go through. Its claim and its money are released.
    DidNotHappen,
    /// For a hold: the next attempt passes, once.
    Release,
    /// For an approval: the same request passes, once.
    Approve,
    Deny,
    /// For a replay: the swallowed request is sent as a payment of its own, once.
    Send,
    /// Any other item has been dealt with. An unseen payment then counts as seen.
    Close,
}

/// A request that is not to be sent.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hypothetical {
    pub key: String,
    pub method: String,
    /// With its query.
    pub path: String,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    #[serde(default)]
    pub body: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Explanation {
    /// Absent if it depends on a call that is under way.
    pub verdict: Option<Verdict>,
    pub would_be: Option<Verdict>,
    pub code: Option<Code>,
    pub operation: Option<String>,
    pub amount: Option<Money>,
    pub reason: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WebhookFormat {
    /// Signed as Standard Webhooks says.
    Standard,
    Slack,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewWebhook {
    pub name: String,
    pub url: Secret,
    /// `standard` if absent.
    pub format: Option<WebhookFormat>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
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
