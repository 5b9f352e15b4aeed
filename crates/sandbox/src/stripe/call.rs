//! What an endpoint works with.

use std::sync::Arc;

use serde_json::Value;

use super::{
    body::{Body, Outcome},
    books::{Books, Kept},
    error::Error,
    ids::{derived_id, new_id},
    labels::Labels,
    objects::{balance_transaction::BalanceTransaction, event::Event, record::Record},
    origin::Origin,
    params::Params,
    row::Row,
};
use crate::{
    faults::FaultKind,
    fields::Text,
    journal::{BalanceChange, Movement, MovementKind},
};

pub(crate) struct Call<'a> {
    pub(super) books: &'a mut Books,
    pub(super) account: &'a Text,
    pub(super) origin: &'a Origin,
    /// The API version that the request asks for.
    pub(super) version: &'a str,
    /// The name by which the caller reaches the sandbox.
    pub(super) host: &'a str,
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

    /// Runs an endpoint as a part of this call, with parameters of the sandbox's own.
    pub(super) fn within(
        &mut self,
        params: &Params,
        endpoint: fn(&mut Call) -> Outcome,
    ) -> Outcome {
        let mut inner = Call { books: self.books, params, id: "", movement: None, ..*self };
        let outcome = endpoint(&mut inner);
        self.movement = inner.movement.or(self.movement.take());
        outcome
    }

    /// Changes the balance. A source's first transaction has the id that the source shows, and a
    /// further capture adds to it.
    pub(super) fn credit(
        &mut self,
        kind: &'static str,
        source: &Text,
        currency: &Text,
        amount: i64,
    ) {
        let balance = self.books.balance.entry(currency.clone()).or_default();
        *balance = balance.saturating_add(amount);
        if amount == 0 {
            return;
        }
        self.books.changes.push(BalanceChange {
            time_ms: self.origin.time_ms,
            account: self.account.clone(),
            kind: kind.into(),
            source: source.clone(),
            amount,
            currency: currency.clone(),
        });
        let (id, created) = (derived_id("txn", source).into(), self.origin.seconds());
        let new = BalanceTransaction {
            id,
            created,
            kind,
            source: source.clone(),
            amount,
            currency: currency.clone(),
        };
        self.books.transactions.put(match self.books.transactions.get(&new.id) {
            Ok(first) if first.kind == kind => BalanceTransaction {
                amount: first.amount.saturating_add(amount),
                created: first.created,
                ..new
            },
            Ok(_) => BalanceTransaction { id: new_id("txn"), ..new },
            Err(_) => new,
        });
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
