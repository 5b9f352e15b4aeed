//! Calls, real or supposed, and the payments that they made.

use std::collections::BTreeMap;

use onceward_core::{AuditRow, CallId, ClaimId, Code, FlowId, Money, Standing, Time, Verdict};
use onceward_store::Paged;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::FlowView;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CallQuery {
    pub id: Option<CallId>,
    pub key: Option<String>,
    pub account: Option<String>,
    pub verdict: Option<Verdict>,
    pub operation: Option<String>,
    pub object: Option<String>,
    /// In observe mode.
    pub would_be: Option<Verdict>,
    /// The whole of a call's id, a payment's id, an object, a counterparty, a run, or either
    /// idempotency key.
    pub search: Option<String>,
    pub since: Option<Time>,
    pub until: Option<Time>,
    pub before: Option<i64>,
    /// With this, the oldest come first.
    pub after: Option<i64>,
    pub cursor: Option<i64>,
    pub limit: Option<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CallView {
    #[serde(flatten)]
    pub row: Paged<AuditRow>,
    pub key_name: Option<String>,
    /// It got no answer that showed it, and its payment is now known to have been paid.
    #[serde(default)]
    pub paid_later: bool,
}

/// A request that is not to be sent.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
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

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Explanation {
    /// Absent if it depends on a call that is under way.
    pub verdict: Option<Verdict>,
    pub would_be: Option<Verdict>,
    pub code: Option<Code>,
    pub operation: Option<String>,
    pub amount: Option<Money>,
    pub reason: String,
    /// That of the payment which it resembles, or else its own.
    pub flow: Option<FlowView>,
    /// What that flow had learned or been told, where the verdict rests on it.
    pub evidence: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    InFlight,
    Unknown,
    Succeeded,
    Failed,
}

/// Its attempts are the calls that a search for its id finds.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct PaymentView {
    pub id: ClaimId,
    pub account: String,
    pub key_name: String,
    pub operation: String,
    pub amount: Option<Money>,
    pub counterparty: Option<String>,
    pub object: Option<String>,
    pub outcome: Outcome,
    /// What had become of the object when Onceward last saw it.
    pub standing: Option<Standing>,
    /// Its outcome is `failed` on an operator's word alone.
    pub written_off: bool,
    pub sent_at: Time,
    /// When its success reached the application.
    pub seen_at: Option<Time>,
    /// Its description and metadata.
    pub fields: BTreeMap<String, String>,
    /// Absent for a message, and until the learner has come to it.
    pub flow: Option<FlowId>,
}
