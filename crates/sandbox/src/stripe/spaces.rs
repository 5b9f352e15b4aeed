//! Every account's objects and idempotency keys.

use std::collections::HashMap;

use super::{auth::Caller, books::Books, idempotency::Keys};

#[derive(Default)]
pub(crate) struct Stripe {
    pub(super) spaces: HashMap<Caller, Space>,
}

#[derive(Default)]
pub(super) struct Space {
    pub(super) books: Books,
    pub(super) keys: Keys,
}
