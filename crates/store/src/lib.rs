//! Onceward's durable state, on SQLite or PostgreSQL.
//!
//! Both databases sit behind one small trait, `Connection`, and run the same SQL. A [`Session`] is
//! one transaction: it loads and writes, and `onceward-core` decides.

mod backup;
mod batched;
mod checkpoints;
mod checkup;
mod connection;
#[cfg(test)]
mod contract;
mod desk;
mod folder;
mod health;
mod lane;
mod postgres;
mod recent;
mod relocate;
mod rotation;
mod schema;
mod session;
mod sqlite;
mod store;
mod vault;

pub use backup::{back_up, restore};
pub use folder::Folder;
pub use health::Unwell;
pub use lane::{Failed, Lock, Turn};
pub use relocate::move_to_postgres;
pub use session::{
    AdminAction, Alike, CallFilter, Difference, Drift, Grouping, ItemCounts, KeyFilter, Lessons,
    Letter, NewCaps, Page, Paged, PaymentFilter, Peak, Pruned, Recount, ReviewFilter, Role, Round,
    Session, Sheaf, SignIn, Stretch, Tally, TallyFilter, Token, Topic, Voucher, Webhook,
};
pub use store::{Location, Store};
pub use vault::MasterKey;

use onceward_core::StoreError;
use onceward_host::explain;

fn failed<E: std::error::Error + 'static>(
    doing: impl std::fmt::Display,
) -> impl FnOnce(E) -> StoreError {
    move |error| StoreError::Passing(format!("{doing}: {}", explain(&error)))
}
