//! Finds past double charges in a Stripe account's history, with the proxy's own rule.
//!
//! [`api`] or [`export`] reads a [`History`], [`Report::of`] judges it, and [`render`] writes the
//! result. Nothing here can change anything at Stripe.

pub mod api;
mod backtest;
mod crowd;
pub mod export;
mod history;
mod limits;
pub mod render;
mod report;
mod since;
mod volume;

pub use history::History;
pub use report::Report;
pub use since::Since;
