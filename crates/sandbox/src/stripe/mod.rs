//! The stand-in for Stripe's v1 API.

mod account;
mod adjustments;
mod auth;
mod body;
mod books;
mod call;
mod cards;
mod charges;
mod customers;
mod error;
mod events;
mod idempotency;
mod intents;
mod invoices;
mod kept;
mod labels;
mod params;
mod payouts;
mod pipeline;
mod prices;
mod records;
mod refunds;
mod routes;
mod table;
mod transfers;

use std::collections::HashMap;

use rand::distr::{Alphanumeric, SampleString};

pub(crate) use self::pipeline::handle;
use crate::Text;

const API_VERSION: &str = "2026-12-16.endive";

/// Every account's objects and idempotency keys.
#[derive(Default)]
pub(crate) struct Stripe {
    spaces: HashMap<auth::Caller, Space>,
}

#[derive(Default)]
struct Space {
    books: books::Books,
    keys: idempotency::Keys,
}

/// Random, so that no id comes back after a reset or a restart.
fn new_id(prefix: &str) -> Text {
    let length = if matches!(prefix, "cus" | "req") { 14 } else { 24 };
    format!("{prefix}_{}", Alphanumeric.sample_string(&mut rand::rng(), length)).into()
}

/// An id that follows from another, and so need not be stored.
fn derived_id(prefix: &str, from: &str) -> String {
    format!("{prefix}_{}", from.rsplit('_').next().unwrap_or(from))
}
