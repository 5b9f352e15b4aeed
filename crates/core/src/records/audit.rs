//! The record of each call. It is stored in the clear, so all of its text is redacted.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    calls::{Code, Verdict},
    records::Pairing,
    values::{AccountId, CallId, ClaimId, FlowId, KeyId, Money, Time},
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct AuditRow {
    pub id: CallId,
    pub at: Time,
    pub account: Option<AccountId>,
    pub key: Option<KeyId>,
    pub method: String,
    pub path: String,
    /// For an endpoint that the vendor's table lacks, its method and its path without ids.
    pub operation: Option<String>,
    /// The application's.
    pub idempotency_key: Option<String>,
    /// The idempotency key that the vendor saw, for the payment that this call made or repeats.
    pub upstream_key: Option<String>,
    pub run_id: Option<String>,
    pub amount: Option<Money>,
    pub counterparty: Option<String>,
    pub verdict: Verdict,
    /// In observe mode, what enforcing would have done instead.
    pub would_be: Option<Verdict>,
    pub reason: String,
    /// The payment that this call made, or was matched with.
    #[serde(rename = "payment")]
    pub claim: Option<ClaimId>,
    /// The earlier payment that the duplicate rule held it against.
    pub likeness: Option<Likeness>,
    #[serde(flatten)]
    pub completion: Completion,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Likeness {
    #[serde(rename = "payment")]
    pub claim: ClaimId,
    /// In words that name fields, and never their values.
    pub differences: Vec<String>,
    /// What the application should change.
    pub fix: String,
    /// The flow of the earlier payment, once there is one.
    #[serde(default)]
    pub flow: Option<FlowId>,
    /// What that flow had learned or been told, where the verdict rests on it.
    #[serde(default)]
    pub evidence: Option<String>,
    #[serde(default)]
    pub pairing: Option<Pairing>,
}

/// How a call ended. It is empty while the call is with the vendor, and stays so after a crash.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Completion {
    pub status: Option<u16>,
    pub code: Option<Code>,
    pub object: Option<String>,
    pub vendor_request_id: Option<String>,
}

impl AuditRow {
    /// The reason was written before the send, and so before the vendor could answer from memory.
    pub fn explain_vendors_replay(&mut self) {
        if self.verdict == Verdict::Replayed && self.claim == Some(self.id.into()) {
            "the vendor had seen its Idempotency-Key before, and replayed that answer"
                .clone_into(&mut self.reason);
        }
    }
}
