//! The life of a call, one transaction at a time.
//!
//! A driver calls [`admit`], does the [`Step`] that it returns outside any transaction, tells
//! [`Progress`] so, and admits again until a step answers the caller. What it learns from the
//! vendor comes back through [`settle`], [`conclude`] and [`update`], and whether the caller got
//! a success through [`deliver`]. Background work starts from [`attend`].
//!
//! Each function may be run again after a rollback, so none of them keeps state of its own.

mod admit;
mod approval;
mod attend;
mod claim;
mod deliver;
mod gate;
mod judge;
mod review;
mod settle;
mod step;
mod update;

pub use admit::{admit, decide, finish};
pub use attend::{Chore, attend};
pub use deliver::{deliver, mark_seen};
pub use gate::{check_keys, unknown_key};
pub use settle::{Conclusion, Outcome, Success, conclude, settle};
pub use step::{Progress, Step, Ticket};
pub use update::{Reading, update};

use crate::values::Span;

/// How long the vendor is sure to remember an idempotency key.
pub const KEY_LIFETIME: Span = Span::hours(24);
pub const UUID_KEY_LIFETIME: Span = Span::days(30);
/// Stays clear of [`KEY_LIFETIME`], after which a resend could pay twice.
const RESEND_WINDOW: Span = Span::hours(20);
/// A stored standing older than this is read again before it decides anything.
const FRESH_FOR: Span = Span::seconds(10);
/// A driver gives up on the vendor sooner, so a send this old has lost its driver.
pub const LONGEST_SEND: Span = Span::minutes(2);
const LONGEST_DELIVERY: Span = Span::seconds(5);

#[cfg(test)]
mod tests;
