//! What is done in the same way to every kind of object.

use std::sync::Arc;

use super::{
    body::{Body, Outcome},
    books::Books,
    call::Call,
    error::Error,
    labels::Labels,
    table::{Row, Table, conditions},
};

/// A kind of object that has a table in the books.
pub(super) trait Kept: Row + Sized + 'static {
    fn table(books: &mut Books) -> &mut Table<Self>;

    /// Puts this version in its table and announces it.
    fn store(self, call: &mut Call, event: &'static str) -> Body {
        let row = Self::table(call.books).put(self);
        call.announce(event, row)
    }
}

/// A copy of the object that the path names.
pub(super) fn named<T: Kept + Clone>(call: &mut Call) -> Result<T, Error> {
    T::table(call.books).get(call.id).map(Arc::unwrap_or_clone)
}

pub(super) fn retrieve<T: Kept>(call: &mut Call) -> Outcome {
    T::table(call.books).get(call.id).map(Body::of)
}

pub(super) fn list<T: Kept>(call: &mut Call) -> Outcome {
    T::table(call.books).list(call.path, call.params, &conditions(call.params))
}

/// An update that changes only the labels.
pub(super) fn relabel<T: Kept + Clone>(
    call: &mut Call,
    event: &'static str,
    labels: fn(&mut T) -> &mut Labels,
) -> Outcome {
    let mut row = named(call)?;
    let labels = labels(&mut row);
    *labels = labels.updated(call.params)?;
    Ok(row.store(call, event))
}
