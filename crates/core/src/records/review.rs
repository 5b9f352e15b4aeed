//! Things that a person should look at.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    access::Key,
    records::Claim,
    values::{AccountId, ClaimId, KeyId, Money, Time, named_enum, redact},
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
    pub kind: ReviewKind,
    /// For an approval it stands for the request, and for a breaker for the key.
    #[serde(rename = "payment")]
    pub claim: ClaimId,
    pub account: AccountId,
    /// The key whose call gave rise to it.
    pub key: KeyId,
    pub object: Option<String>,
    pub amount: Option<Money>,
    pub reason: String,
    pub at: Time,
}

/// All concerns of one kind about one payment, shown by the latest.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Review {
    #[serde(flatten)]
    pub latest: Concern,
    pub count: u64,
    /// Absent while the item is open.
    pub resolution: Option<String>,
    /// Until then, the next call that would raise it again passes instead.
    pub granted_until: Option<Time>,
}

impl Concern {
    /// For what is not about a stored payment.
    pub(crate) fn new(kind: ReviewKind, claim: ClaimId, key: &Key, reason: &str, at: Time) -> Self {
        let (account, reason) = (key.account, redact(reason));
        Self { kind, claim, account, key: key.id, object: None, amount: None, reason, at }
    }

    pub fn about(claim: &Claim, kind: ReviewKind, reason: &str, at: Time) -> Self {
        Self {
            kind,
            claim: claim.id,
            account: claim.account,
            key: claim.key,
            object: claim.object.as_deref().map(redact),
            amount: claim.movement.money().cloned(),
            reason: redact(reason),
            at,
        }
    }
}
