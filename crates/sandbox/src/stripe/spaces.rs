//! Every account's objects and idempotency keys.

use std::collections::{HashMap, HashSet};

use super::{auth::Caller, books::Books, idempotency::Keys};
use crate::{fields::Text, journal::BalanceChange};

#[derive(Default)]
pub(crate) struct Stripe {
    pub(super) spaces: HashMap<Caller, Space>,
    /// The events that a webhook endpoint has taken.
    pub(super) delivered: HashSet<Text>,
}

#[derive(Default)]
pub(super) struct Space {
    pub(super) books: Books,
    pub(super) keys: Keys,
}

impl Stripe {
    /// Oldest first.
    pub(crate) fn balance_changes(&self) -> Vec<BalanceChange> {
        let mut all =
            Vec::from_iter(self.spaces.values().flat_map(|own| own.books.changes.clone()));
        all.sort_by_key(|change| change.time_ms);
        all
    }
}
