//! Finds past double charges in a Stripe account's history, with the proxy's own rule.
//!
//! [`api`] or [`export`] reads a [`History`], [`Report::of`] judges it, and [`render`] writes the
//! result. Nothing here can change anything at Stripe.
//!
//! | Step | Module |
//! |---|---|
//! | Finds which payments are one payer's | `payers` |
//! | Learns the flows, and how each one's gaps are spread | `lessons`, `pace` |
//! | Chooses the pairs to judge | `backtest`, by each payment's `outline` |
//! | Puts a pair to the rule, and says how sure a duplicate is | `case` |

pub mod api;
mod backtest;
mod case;
pub mod export;
mod history;
mod lessons;
mod limits;
mod outline;
mod pace;
mod payers;
mod payment;
pub mod render;
mod report;
mod since;
mod volume;

pub use history::History;
pub use report::Report;
pub use since::Since;

/// The same on every run, so that one file always gives one report.
fn hash(value: impl std::hash::Hash) -> u64 {
    std::hash::BuildHasher::hash_one(&foldhash::quality::FixedState::default(), value)
}
