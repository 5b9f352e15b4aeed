//! Onceward's decisions: money, policy, the duplicate rule and the ledger.
//!
//! Nothing here does I/O, reads a clock or knows a vendor. The functions in [`flow`] each run
//! inside one transaction ([`Tx`]) and tell their driver what to do next.

mod account;
mod alert;
mod audit;
mod call;
mod cap;
mod cell;
mod content;
mod digest;
pub mod flow;
mod id;
mod key;
pub mod ledger;
mod lineage;
mod memory;
mod money;
mod payment;
mod policy;
mod redact;
mod refusal;
mod review;
pub mod rule;
mod scope;
#[cfg(test)]
mod testing;
mod text_serde;
mod time;
mod tx;
mod wire;

pub use account::{Account, Secret};
pub use alert::Alert;
pub use audit::{AuditRow, Completion, Likeness, Verdict};
pub use call::{Aftermath, Call, Caller, ClientKey, Description, Effect, Movement, Needs};
pub use cap::{Cap, Direction, Limit, Per};
pub use cell::as_cell;
pub use content::{Content, Counterparty, Field, Kind, Role};
pub use digest::Digest;
pub use id::{AccountId, CallId, KeyId, NodeId, PaymentId};
pub use key::{Credential, Key};
pub use ledger::{Cost, Price};
pub use lineage::Lineage;
pub use memory::MemoryTx;
pub use money::{Currency, Decimal, Money};
pub use payment::{Binding, Delivery, Identity, Payment, Standing, State};
pub use policy::{Breaker, Duplicates, Mode, Pattern, Policy, Rate, Threshold, Windows};
pub use redact::redact;
pub use refusal::{Code, Refusal};
pub use review::{Concern, Review, ReviewKind};
pub use scope::{Party, PartyKind, Scope};
pub use text_serde::Invalid;
pub use time::{Span, Time};
pub use tx::{Kept, Slot, StoreError, Tx, TxResult};
pub use wire::{Answer, Headers, LargeBody, Request};
