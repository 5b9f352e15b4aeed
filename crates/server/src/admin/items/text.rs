//! Searches review items by their text.

use std::sync::Arc;

use onceward_core::{Money, Time};
use quick_cache::sync::Cache;

use super::MOST_READ;
use crate::api::{ItemView, ReviewView, Side};

/// Each item's text, once a search has decrypted it, by the item's number and its latest concern.
/// It is not stored, since it has the payments' metadata.
#[derive(Clone)]
pub(crate) struct Texts(Arc<Cache<(i64, Time), Arc<str>>>);

impl Default for Texts {
    fn default() -> Self {
        Self(Arc::new(Cache::new(MOST_READ)))
    }
}

fn name_of(review: &ReviewView) -> (i64, Time) {
    (review.cursor, review.item.latest.at)
}

impl Texts {
    /// False only if [`Self::mentions`] would be.
    pub(super) fn may_mention(&self, review: &ReviewView, text: &str) -> bool {
        self.0.get(&name_of(review)).is_none_or(|own| own.contains(text))
    }

    /// An item's number and a payment's id have to be given whole. `text` is in lower case.
    pub(super) fn mentions(&self, item: &ItemView, text: &str) -> bool {
        let sides = || item.request.iter().chain(&item.earlier);
        let payments = sides().filter_map(|side| Some(side.payment?.to_string()));
        let names = Vec::from_iter(payments.chain([item.review.cursor.to_string()]));
        let phrases = sides().flat_map(phrases_of).chain(item.key_name.clone());
        let phrases = Vec::from_iter(phrases.map(|own| own.to_lowercase()));
        // A payment may yet learn its object, and one from outside the proxy its order.
        let is_final = |side: &Side| {
            side.payment.is_none() || side.object.is_some() && side.key_name.is_some()
        };
        if sides().all(is_final) {
            let whole = [names.join("\n"), phrases.join("\n")].join("\n");
            self.0.insert(name_of(&item.review), whole.into());
        }
        names.iter().any(|own| own == text) || phrases.iter().any(|own| own.contains(text))
    }
}

fn phrases_of(side: &Side) -> impl Iterator<Item = String> {
    let Side { counterparty, object, key_name, run_id, idempotency_key, fields, .. } = side.clone();
    let amount = side.amount.as_ref().map(Money::to_string);
    let own = [counterparty, object, key_name, run_id, idempotency_key, amount];
    own.into_iter().flatten().chain(fields.into_values())
}
