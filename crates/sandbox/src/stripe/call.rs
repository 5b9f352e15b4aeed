//! What an endpoint works with.

use std::sync::Arc;

use serde_json::Value;

use super::{
    body::Body,
    books::{Books, Kept},
    error::Error,
    labels::Labels,
    objects::{event::Event, record::Record},
    origin::Origin,
    params::Params,
    row::Row,
};
use crate::{
    faults::FaultKind,
    fields::Text,
    journal::{Movement, MovementKind},
};

pub(crate) struct Call<'a> {
    pub(super) books: &'a mut Books,
    pub(super) account: &'a Text,
    pub(super) origin: &'a Origin,
    /// The API version that the request asks for.
    pub(super) version: &'a str,
    pub(super) path: &'a str,
    /// The last id in the path, or nothing.
    pub(super) id: &'a str,
    pub(super) params: &'a Params,
    pub(super) fault: Option<FaultKind>,
    pub(super) movement: Option<Movement>,
}

pub(crate) trait Store: Kept {
    /// Puts this version in its table and announces it.
    fn store(self, call: &mut Call, event: &'static str) -> Body {
        let row = Self::table(call.books).put(self);
        call.announce(event, row)
    }
}

impl<T: Kept> Store for T {}

impl Call<'_> {
    /// With the request's metadata and description.
    pub(super) fn new_record(&self, object: &str, fields: Value) -> Result<Record, Error> {
        let mut record = Record::new(object, self.origin.seconds(), fields);
        record.labels = Labels::new(self.params)?;
        Ok(record)
    }

    /// A copy of a stored record.
    pub(super) fn record(&self, object: &str, id: &str) -> Result<Record, Error> {
        let found =
            self.books.records.get(id).ok().filter(|own| own.is("object", object) && own.listed());
        found.map(Arc::unwrap_or_clone).ok_or_else(|| Error::no_such(object, id))
    }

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
            request_id: self.origin.request_id.clone().unwrap_or_default(),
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
