//! Runs the real decision and ledger code under faults, one seeded history at a time.
//!
//! `plan` draws a business from a seed. Its applications (`app`) call simulated nodes (`proxy`),
//! which run `onceward_core::machine` and talk to a model `vendor`. All of it is written to a
//! [`History`], which [`check`] judges. Only `proxy` uses `onceward_core`.

mod app;
mod check;
mod dice;
mod fault;
mod history;
mod network;
mod plan;
mod proxy;
mod scheduler;
mod tally;
mod vendor;
mod world;

pub use check::{Judgement, Property, Violation, check};
pub use fault::Bug;
pub use history::History;
pub use tally::Tally;
pub use world::simulate;
