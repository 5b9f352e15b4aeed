//! The policy that a key's traffic needs.

use onceward_core::{Cap, Decimal, Pattern, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SuggestionQuery {
    /// Only the traffic from then on shapes the policy. All of it does if this is absent.
    pub since: Option<Time>,
}

/// In the form that changes a key.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Suggestion {
    pub allow: Vec<Pattern>,
    pub caps: Vec<Cap>,
}

/// The calls of a key and of its descendants, held against the policy that is suggested for them.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Traffic {
    pub suggestion: Suggestion,
    pub calls: u64,
    /// How many whole days the suggestion rests on. Under 31, its caps are scaled up to a month.
    pub days: i64,
    /// The calls that the policy would have refused.
    pub refused: Vec<RefusedCalls>,
    /// The months in which one of its new caps would have filled.
    pub over_cap: Vec<OverCap>,
    /// What the duplicate rule would have done, had it been enforced.
    pub would_be_replayed: u64,
    pub would_be_held: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct RefusedCalls {
    pub operation: String,
    pub calls: u64,
    pub reason: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct OverCap {
    pub cap: Cap,
    /// Its start.
    pub month: Time,
    pub total: Decimal,
}
