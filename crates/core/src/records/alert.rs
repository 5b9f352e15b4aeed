//! Things that a person should hear of without having to look.

use serde::{Deserialize, Serialize};

use crate::{
    access::Key,
    calls::Refusal,
    records::{Concern, ReviewKind},
    values::{Digest, ItemId, Time, redact},
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Alert {
    /// An alert with the id of an earlier one is not sent again.
    pub id: Digest,
    pub at: Time,
    pub text: String,
    /// The review item that it announces. Absent for an alert about a cap or a refusal.
    pub review: Option<(ItemId, ReviewKind)>,
    #[serde(default)]
    pub is_of_refusal: bool,
}

impl Alert {
    pub(crate) fn about_cap(period: &[&str], text: String, at: Time) -> Self {
        let id = Digest::of([&text]).and(period);
        Self { id, at, text: redact(&text), review: None, is_of_refusal: false }
    }

    /// One goes out for each key, and each operation or currency.
    pub(crate) fn about_refusal(key: &Key, what: &str, refusal: &Refusal, at: Time) -> Self {
        let text = format!("The key `{}` was refused {what}. {}", key.name, refusal.message);
        let id = Digest::of(["refusal", &key.id.to_string(), what]);
        Self { id, at, text: redact(&text), review: None, is_of_refusal: true }
    }

    /// What a message counts it as.
    pub fn kind(&self) -> &'static str {
        let other = if self.is_of_refusal { "refused" } else { "cap" };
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
            is_of_refusal: false,
        }
    }
}
