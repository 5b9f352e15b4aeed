//! Review items.

use std::collections::BTreeMap;

use onceward_core::{ClaimId, FlowId, Guidance, Review, ReviewKind};
use onceward_store::Paged;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Problem;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReviewQuery {
    pub kind: Option<ReviewKind>,
    pub payment: Option<ClaimId>,
    pub with_resolved: Option<bool>,
    pub before: Option<i64>,
    /// With this, the oldest come first.
    pub after: Option<i64>,
    pub cursor: Option<i64>,
    pub limit: Option<usize>,
}

/// Its cursor is also its number.
pub type ReviewView = Paged<Review>;

// Serde would pass over any field beside a variant that has no braces.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
pub enum ReviewAction {
    /// An unknown payment went through. With its object, which must have been paid, repeats can be
    /// replayed.
    Happened {
        object: Option<String>,
    },
    /// An unknown payment did not go through. Unless the vendor shows it, its money is released.
    DidNotHappen {},
    /// For a hold that `can_be_released`: the held request's next attempt passes, once.
    Release {
        /// Answer for the item's whole flow.
        #[serde(default)]
        remember: bool,
    },
    /// For an approval: the same request passes, once.
    Approve {},
    Deny {},
    /// For a replay: its oldest request is sent as a payment of its own, once. The item stays open
    /// while it has more, or if no money moved.
    Send {
        /// Answer for the item's whole flow.
        #[serde(default)]
        remember: bool,
    },
    /// For a hold, a replay or a suspected payment: it was a duplicate. A held request's next
    /// attempt gets the first answer, and a replay's requests can no longer be sent.
    Confirm {
        /// Answer for the item's whole flow.
        #[serde(default)]
        remember: bool,
    },
    /// For a suspected payment: all that is left of it is refunded, once, as a duplicate. This moves
    /// money. No cap or allow-list applies, and a stop does.
    Refund {},
    /// For an unseen payment: the application knows of it.
    MarkSeen {},
    /// Any other item has been dealt with. An unseen payment then counts as seen.
    Close {},
}

impl ReviewAction {
    /// Nothing unless it has `remember`.
    pub fn to_remember(&self) -> Option<Rememberable> {
        match self {
            Self::Release { remember: true } => Some(Rememberable::Release),
            Self::Send { remember: true } => Some(Rememberable::Send),
            Self::Confirm { remember: true } => Some(Rememberable::Confirm),
            _ => None,
        }
    }
}

/// The actions that take `remember`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Rememberable {
    Release,
    Send,
    Confirm,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PreviewQuery {
    pub action: Rememberable,
}

/// What `remember` did, or in a preview what it would do.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Remembered {
    pub flow: FlowId,
    /// The flow's whole answer, with this word in it.
    pub answer: Guidance,
    /// How many of the flow's other open items the answer settles.
    pub settled: usize,
    /// The open replays that the answer calls payments of their own. Each needs its own `send`.
    pub left_to_send: Vec<i64>,
    /// All of that, for a person.
    pub summary: Vec<String>,
}

/// An item, as an action has left it.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Reviewed {
    #[serde(flatten)]
    pub review: ReviewView,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remembered: Option<Remembered>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BulkAction {
    /// Up to 100 numbers. Each item succeeds or fails by itself.
    pub items: Vec<i64>,
    pub action: ReviewAction,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct BulkResults {
    pub results: Vec<ItemResult>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ItemResult {
    pub item: i64,
    pub resolution: Option<String>,
    pub error: Option<Problem>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remembered: Option<Remembered>,
}

/// What needs attention.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Overview {
    pub everything_is_stopped: bool,
    /// By kind.
    pub open_reviews: BTreeMap<String, i64>,
}
