//! What an endpoint works with. An endpoint checks everything before it changes anything.

use std::sync::Arc;

use super::{body::Body, books::Books, events::Event, labels::Labels, params::Params, table::Row};
use crate::{FaultKind, Movement, MovementKind, Text};

/// The request behind a change, as events and the journal name it.
#[derive(Clone)]
pub(super) struct Origin {
    pub(super) time_ms: i64,
    pub(super) request_id: Text,
    pub(super) key: Option<Text>,
}

impl Origin {
    pub(super) fn seconds(&self) -> i64 {
        self.time_ms / 1000
    }
}

pub(super) struct Call<'a> {
    pub(super) books: &'a mut Books,
    pub(super) account: &'a Text,
    pub(super) origin: &'a Origin,
    pub(super) path: &'a str,
    /// The last id in the path, or nothing.
    pub(super) id: &'a str,
    pub(super) params: &'a Params,
    pub(super) fault: Option<FaultKind>,
    pub(super) movement: Option<Movement>,
}

impl Call<'_> {
    /// Records an event about this version of an object, and gives it back as an answer.
    pub(super) fn announce(&mut self, kind: &'static str, row: Arc<impl Row + 'static>) -> Body {
        self.books.events.put(Event::new(kind, row.clone(), self.origin.clone()));
        Body::of(row)
    }

    /// Journals a movement. The endpoint adds the parties that it has.
    pub(super) fn moved(
        &mut self,
        kind: MovementKind,
        id: &Text,
        amount: i64,
        currency: &Text,
        labels: &Labels,
    ) -> &mut Movement {
        self.movement.insert(Movement {
            time_ms: self.origin.time_ms,
            request_id: self.origin.request_id.clone(),
            account: self.account.clone(),
            kind,
            id: id.clone(),
            payment_intent: None,
            reverses: None,
            amount,
            currency: currency.clone(),
            customer: None,
            destination: None,
            metadata: labels.metadata.clone(),
            description: labels.text("description"),
            idempotency_key: self.origin.key.clone(),
        })
    }
}
