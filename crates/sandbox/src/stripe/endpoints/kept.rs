//! What is done in the same way to every kind of object.

use std::sync::Arc;

use crate::stripe::{
    body::{Body, Outcome},
    books::Kept,
    call::{Call, Store},
    error::Error,
    labels::Labels,
    table::conditions,
};

/// A copy of the object that the path names.
pub(crate) fn named<T: Kept + Clone>(call: &mut Call) -> Result<T, Error> {
    T::table(call.books).get(call.id).map(Arc::unwrap_or_clone)
}

pub(crate) fn retrieve<T: Kept>(call: &mut Call) -> Outcome {
    T::table(call.books).get(call.id).map(Body::of)
}

pub(crate) fn list<T: Kept>(call: &mut Call) -> Outcome {
    T::table(call.books).list(call.path, call.params, &conditions(call.params))
}

/// An update that changes only the labels.
pub(crate) fn relabel<T: Kept + Clone>(
    call: &mut Call,
    event: &'static str,
    labels: fn(&mut T) -> &mut Labels,
) -> Outcome {
    let mut row = named(call)?;
    let labels = labels(&mut row);
    *labels = labels.updated(call.params)?;
    Ok(row.store(call, event))
}
