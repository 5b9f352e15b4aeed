//! How a request stood to an earlier payment. A flow learns from it, and a person's word is about it.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::values::{ClaimId, Span};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Pairing {
    pub first: ClaimId,
    /// From when the application had the first one's answer, or else from its sending.
    pub gap: Span,
    pub was_seen: bool,
    pub is_for_the_same_sum: bool,
    /// They differ in more than noise, labels, keys and what is new on each attempt.
    pub is_changed: bool,
    pub shares_a_reference: bool,
    pub crosses_flows: bool,
    /// The first one's places that the request did not keep.
    pub changes: Vec<Place>,
}

/// A token's position in a parameter, or in the idempotency key.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Place {
    /// Empty for the idempotency key.
    pub field: String,
    /// Which token, from 1, and of how many. Two zeros stand for a sentence's words, all together.
    pub position: (u8, u8),
}

impl Place {
    pub const WORDS: (u8, u8) = (0, 0);
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let field = if self.field.is_empty() { "the Idempotency-Key" } else { &self.field };
        match self.position {
            Self::WORDS => write!(f, "the words of {field}"),
            (_, 1) => f.write_str(field),
            (number, count) => write!(f, "part {number} of {count} in {field}"),
        }
    }
}
