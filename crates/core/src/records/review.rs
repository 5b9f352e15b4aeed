//! Things that a person should look at.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    access::Key,
    records::{Claim, Pairing},
    values::{AccountId, CallId, ClaimId, ItemId, KeyId, Money, Request, Time, named_enum, redact},
};

named_enum!(pub ReviewKind {
    /// A request was held as a possible duplicate of this payment.
    Held = "held",
    /// A request got this payment's answer, though the application did not declare a retry.
    Replayed = "replayed",
    /// This payment went through, and resembles an earlier one.
    Suspected = "suspected",
    /// This payment succeeded, and the application does not know.
    Unseen = "unseen",
    /// Nobody knows whether this payment happened. Its money stays reserved.
    Unknown = "unknown",
    /// This payment turned out to have happened, after it was written off.
    Reopened = "reopened",
    /// A request waits for an operator's approval.
    Approval = "approval",
    /// A key's breaker has stopped it.
    Breaker = "breaker",
});

/// One occasion for review.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Concern {
    #[serde(skip)]
    pub item: ItemId,
    pub kind: ReviewKind,
    /// For a hold or a replay, the earlier payment. An approval and a breaker have none.
    #[serde(rename = "payment")]
    pub claim: Option<ClaimId>,
    pub account: AccountId,
    /// The key whose call gave rise to it.
    pub key: KeyId,
    pub object: Option<String>,
    /// For a hold, that of the request which was held.
    pub amount: Option<Money>,
    pub reason: String,
    pub at: Time,
    /// Whether a release would let the held request's next attempt through.
    #[serde(default)]
    pub can_be_released: bool,
    /// Present if a word on this item can be remembered for its flow.
    #[serde(default)]
    pub pairing: Option<Pairing>,
    /// The call that was held, replayed or kept waiting for approval.
    #[serde(default)]
    pub call: Option<CallId>,
    /// For a suspected payment that no call judged, the earlier one.
    #[serde(default)]
    pub resembles: Option<ClaimId>,
}

/// An item: all concerns of one kind about one thing, shown by the latest.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Review {
    #[serde(flatten)]
    pub latest: Concern,
    /// How often it was raised since it last opened, less the requests that were then sent.
    pub count: u64,
    /// Absent while the item is open.
    pub resolution: Option<String>,
    /// After a release or an approval: until then, the next call that would raise this item passes
    /// instead.
    pub granted_until: Option<Time>,
}

/// A request that was given a claim's answer on timing alone. An operator can still send it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Swallowed {
    pub call: CallId,
    pub key: KeyId,
    pub request: Request,
}

impl Concern {
    /// For what is not about a claim.
    pub(crate) fn new(kind: ReviewKind, item: ItemId, key: &Key, reason: &str, at: Time) -> Self {
        Self {
            item,
            kind,
            claim: None,
            account: key.account,
            key: key.id,
            object: None,
            amount: None,
            reason: redact(reason),
            at,
            can_be_released: false,
            pairing: None,
            call: None,
            resembles: None,
        }
    }

    pub fn about(claim: &Claim, kind: ReviewKind, reason: &str, at: Time) -> Self {
        Self {
            item: claim.id.into(),
            kind,
            claim: Some(claim.id),
            account: claim.account,
            key: claim.key,
            object: claim.object.as_deref().map(redact),
            amount: claim.movement.money().cloned(),
            reason: redact(reason),
            at,
            can_be_released: false,
            pairing: None,
            call: None,
            resembles: None,
        }
    }
}
