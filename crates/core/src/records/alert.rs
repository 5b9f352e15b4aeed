//! Things that a person should hear of without having to look.

use serde::{Deserialize, Serialize};

use crate::{
    records::{Concern, ReviewKind},
    values::{Digest, ItemId, Time, redact},
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Alert {
    /// An alert with the id of an earlier one is not sent again.
    pub id: Digest,
    pub at: Time,
    pub text: String,
    /// The review item that it announces. Absent for an alert about a cap.
    pub review: Option<(ItemId, ReviewKind)>,
}

impl Alert {
    pub(crate) fn about_cap(period: &[&str], text: String, at: Time) -> Self {
        Self { id: Digest::of([&text]).and(period), at, text: redact(&text), review: None }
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
        }
    }
}
