//! The duplicate rule, in the order of `docs/duplicate-rule.md`.
//!
//! | Step | Module |
//! |---|---|
//! | 1. What the application declares | `machine::admit` for keys, `identity` |
//! | 2. Earlier payments that could be this one | `index`, `search` |
//! | 3. How two requests relate | `relation`, on what `profile` reads from each |
//! | 4. The verdict | `verdict` or `usage`, for each `finding` |
//! | 5. What its flow changes in that | `learned_verdict`, on what `flow` has learned |

mod client_key;
mod clock;
mod finding;
pub mod flow;
mod identity;
mod ids;
mod index;
mod learned_verdict;
mod names;
mod period;
mod profile;
mod reason;
mod reference;
mod relation;
mod search;
mod text;
mod usage;
mod verdict;

pub use client_key::KeyChange;
pub(crate) use client_key::is_uuid_key;
pub(crate) use finding::{Finding, Ground};
pub(crate) use identity::declared_identity;
pub use ids::Ids;
pub use index::{Index, tags_of};
pub(crate) use index::{
    customer_name, failure_tags, object_tag, parts_tag, salted_email, tags_at_sending,
};
pub use learned_verdict::{Basis, learned_ruling};
pub use profile::Profile;
pub use relation::{Comparison, Difference, Relation, compare};
pub(crate) use search::{Inquiry, findings};
pub use verdict::{Earlier, Object, Ruling, ruling};

#[cfg(test)]
mod tests;
