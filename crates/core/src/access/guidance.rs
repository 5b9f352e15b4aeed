//! What a person has said of a flow. It outranks what the flow has learned.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::values::Span;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Guidance {
    /// Payments that are this far apart are separate, unless they share a reference.
    pub separate_after: Option<Span>,
    /// Payments that are this far apart are separate, though they share a reference.
    pub reference_recurs_after: Option<Span>,
    /// A repeat is one payment with the first: this soon, and for as long as the flow would hold it.
    pub same_within: Option<Span>,
    /// `same_within` also holds a repeat whose amount or words have changed.
    pub even_if_changed: bool,
    /// No request of another flow repeats a payment of this one.
    pub apart_from_other_flows: bool,
    /// A person wants the verdicts left as they are, so the flow asks no question.
    pub asks_nothing: bool,
}

/// Guidance in a key's policy, for the requests that fit this description.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WrittenGuidance {
    /// Such as `charge`, `intent` or `transfer`.
    pub kind: String,
    /// Each stands in the description, the metadata or the idempotency key.
    #[serde(default)]
    pub words: Vec<String>,
    /// Each is among the request's parameters.
    #[serde(default)]
    pub parameters: Vec<String>,
    #[serde(rename = "answer")]
    pub guidance: Guidance,
}
