//! Things that a person should hear of without having to look.

use serde::{Deserialize, Serialize};

use crate::{
    access::Key,
    calls::Refusal,
    records::{Concern, ReviewKind},
    values::{ClaimId, Digest, ItemId, Time, redact},
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Alert {
    /// An alert with the id of an earlier one is not sent again.
    pub id: Digest,
    pub at: Time,
    pub text: String,
    /// The review item that it announces, if any.
    pub review: Option<(ItemId, ReviewKind)>,
    /// What it is about otherwise.
    #[serde(default)]
    pub topic: AlertTopic,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AlertTopic {
    #[default]
    Cap,
    Refusal,
    Outside,
}

impl Alert {
    pub(crate) fn about_cap(period: &[&str], text: String, at: Time) -> Self {
        let id = Digest::of([&text]).and(period);
        Self { id, at, text: redact(&text), review: None, topic: Default::default() }
    }

    /// One goes out for each key, and each operation or currency.
    pub(crate) fn about_refusal(key: &Key, what: &str, refusal: &Refusal, at: Time) -> Self {
        let text = format!("The key `{}` was refused {what}. {}", key.name, refusal.message);
        let id = Digest::of(["refusal", &key.id.to_string(), what]);
        Self { id, at, text: redact(&text), review: None, topic: AlertTopic::Refusal }
    }

    pub(crate) fn about_outside(claim: ClaimId, text: String, at: Time) -> Self {
        let id = Digest::of(["outside", &claim.to_string()]);
        Self { id, at, text: redact(&text), review: None, topic: AlertTopic::Outside }
    }

    /// What a message counts it as.
    pub fn kind(&self) -> &'static str {
        let other = match self.topic {
            AlertTopic::Cap => "cap",
            AlertTopic::Refusal => "refused",
            AlertTopic::Outside => "outside",
        };
        self.review.map_or(other, |(_, kind)| kind.as_str())
    }

    /// For an item that has just been opened.
    pub(crate) fn about_review(concern: &Concern) -> Self {
        let Concern { kind, item, at, reason, .. } = concern;
        let amount =
            concern.amount.as_ref().map(|amount| format!(", {amount}")).unwrap_or_default();
        let id = Digest::of([item.to_string(), kind.to_string(), at.to_string()]);
        Self {
            id,
            at: *at,
            text: format!("Review ({kind}{amount}): {reason}"),
            review: Some((*item, *kind)),
            topic: Default::default(),
        }
    }
}
