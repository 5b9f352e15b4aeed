//! Onceward's decisions: money, policy, the duplicate rule and the ledger.
//!
//! Nothing here does I/O, reads a clock or knows a vendor. Each module uses only those before it:
//! `values`, `access`, `calls`, `records`, `storage`, [`ledger`], [`rule`], [`machine`]. [`books`],
//! [`reconcile`], [`spend`] and [`suggestion`] are for reports, and nothing else here uses them.

mod access;
pub mod books;
mod calls;
pub mod ledger;
pub mod machine;
pub mod reconcile;
mod records;
pub mod rule;
pub mod spend;
mod storage;
pub mod suggestion;
#[cfg(test)]
mod testing;
mod values;

pub use self::{access::*, calls::*, records::*, storage::*, values::*};
