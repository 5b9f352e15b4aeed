//! Plain values, which know nothing of the product.

mod cell;
mod digest;
mod id;
mod money;
mod pattern;
mod redact;
mod text_serde;
mod time;
mod wire;

pub use cell::as_cell;
pub use digest::Digest;
pub use id::{AccountId, CallId, ClaimId, FlowId, ItemId, KeyId, NodeId};
pub use money::{Currency, Decimal, Money};
pub(crate) use pattern::constant_regex;
pub use redact::redact;
pub use text_serde::Invalid;
pub(crate) use text_serde::{named_enum, text_serde};
pub use time::{Span, Time};
pub use wire::{Answer, Headers, LargeBody, Request};
