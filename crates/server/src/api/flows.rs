//! Flows. Their sentences are made on the server, so that every client shows the same ones.

use std::collections::BTreeMap;

use onceward_core::{
    ClaimId, FlowId, Guidance, Money, Span, Time, WrittenGuidance, rule::flow::PlaceLore,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FlowQuery {
    pub account: Option<String>,
    /// Only those that have an open question, or only those that have none.
    pub asking: Option<bool>,
    pub cursor: Option<i64>,
    pub limit: Option<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct FlowView {
    pub id: FlowId,
    pub account: String,
    /// In plain words. It changes as the flow learns which words its requests share.
    pub name: String,
    /// Its latest payment, while that is stored.
    pub example: Option<Example>,
    pub first_seen: Time,
    pub last_seen: Time,
    pub payments: u64,
    /// Requests that were stopped as repeats, or that observe mode would have stopped.
    pub duplicates: u64,
    /// The places that name a payment, with the retries that show it.
    pub references: Vec<PlaceLore>,
    /// How soon one payer usually pays again.
    pub cadence: Option<Span>,
    pub certainty: Certainty,
    /// The main thing that it has learned, in a few words.
    pub gist: String,
    /// What it has learned and been told, as sentences.
    pub facts: Vec<Fact>,
    pub question: Option<OpenQuestion>,
    /// What was said in review or by hand.
    pub answer: Option<Guidance>,
    /// An answer in the policy of the example's key. For that key it outranks `answer`.
    pub policy_answer: Option<Guidance>,
    /// What `duplicates.flows` in a key's policy would need, to give this flow its `answer`.
    pub policy_entry: WrittenGuidance,
    /// The same, for a policy file.
    pub policy_toml: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Example {
    pub payment: ClaimId,
    pub key_name: String,
    pub operation: String,
    pub amount: Option<Money>,
    pub idempotency_key: Option<String>,
    /// Its description and metadata.
    pub fields: BTreeMap<String, String>,
}

/// What the flow's verdicts rest on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Certainty {
    /// A person's word.
    Answered,
    /// A reference.
    Sure,
    /// Timing.
    Unsure,
    /// The cold rule.
    Learning,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Fact {
    pub label: String,
    pub text: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct OpenQuestion {
    pub text: String,
    /// Yes, and then no.
    pub choices: Vec<Choice>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Choice {
    /// `separate`, `same` or `hold`. Unlike "yes", each means one thing whatever the question.
    pub name: String,
    pub label: String,
    /// What would follow from it.
    pub effect: String,
    /// Put this to `/flows/{flow}/answer` to choose it.
    pub answer: Guidance,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AnswerQuery {
    /// `{"answer": …}` as it was read. If that has changed since, the answer is 409 `stale`.
    pub seen: Option<String>,
}
