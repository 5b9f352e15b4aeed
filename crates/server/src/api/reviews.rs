//! Review items.

use std::collections::BTreeMap;

use onceward_core::{ClaimId, FlowId, Guidance, KeyId, Money, Review, ReviewKind, Time};
use onceward_store::Paged;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Problem;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReviewQuery {
    pub kind: Option<ReviewKind>,
    pub payment: Option<ClaimId>,
    /// By name or id.
    pub key: Option<String>,
    pub flow: Option<FlowId>,
    pub run: Option<String>,
    pub batch: Option<String>,
    /// Batches to leave out, with commas between them.
    pub except_batches: Option<String>,
    /// An item's number, or a part of a counterparty, an id, an amount, a description or metadata.
    pub search: Option<String>,
    pub with_resolved: Option<bool>,
    pub before: Option<i64>,
    /// With this, the oldest come first.
    pub after: Option<i64>,
    pub cursor: Option<i64>,
    pub limit: Option<usize>,
}

/// Its cursor is also its number.
pub type ReviewView = Paged<Review>;

/// An item, with all that a decision on it rests on.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ItemView {
    #[serde(flatten)]
    pub review: ReviewView,
    pub key_name: Option<String>,
    pub flow: Option<FlowId>,
    pub flow_name: Option<String>,
    /// Duplicates of one kind, key and flow share this within a run, or else within a day.
    pub batch: Option<String>,
    /// It is about a text, a call or an e-mail.
    pub is_message: bool,
    /// What is being decided. A breaker has none.
    pub request: Option<Side>,
    /// What that may repeat.
    pub earlier: Option<Side>,
    pub differences: Vec<String>,
    pub evidence: Option<String>,
    /// An operator's word closed it, and moved no money.
    pub can_be_undone: bool,
    /// It is a suspected payment of a kind that `refund` takes.
    pub can_be_refunded: bool,
}

/// One request of an item. What is past the retention period is null.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Side {
    /// Null for a request that was not sent.
    pub payment: Option<ClaimId>,
    pub at: Time,
    pub operation: Option<String>,
    pub counterparty: Option<String>,
    pub amount: Option<Money>,
    pub object: Option<String>,
    /// Null for a payment that did not come through the proxy.
    pub key_name: Option<String>,
    pub run_id: Option<String>,
    pub idempotency_key: Option<String>,
    /// The description and metadata of a request that was sent.
    pub fields: BTreeMap<String, String>,
}

/// Open items that came together, as from a job that ran twice.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Batch {
    pub id: String,
    pub kind: ReviewKind,
    pub key: KeyId,
    pub key_name: Option<String>,
    pub flow_name: Option<String>,
    pub run_id: Option<String>,
    pub is_message: bool,
    pub count: usize,
    /// One for each currency.
    pub totals: Vec<Money>,
    pub first_at: Time,
    pub last_at: Time,
}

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
        /// The item's `count` as it was read. If that has changed, nothing is sent.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        count: Option<u64>,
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
    /// For an item that `can_be_undone`: it opens again, unless the application has acted on it.
    Undo {},
}

impl ReviewAction {
    /// Nothing unless it has `remember`.
    pub fn to_remember(&self) -> Option<Rememberable> {
        match self {
            Self::Release { remember: true } => Some(Rememberable::Release),
            Self::Send { remember: true, .. } => Some(Rememberable::Send),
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
    #[serde(default)]
    pub stopped_accounts: Vec<String>,
    /// The names of live keys whose own switch is off, newest first.
    #[serde(default)]
    pub stopped_keys: Vec<String>,
    /// By kind.
    pub open_reviews: BTreeMap<String, i64>,
}
