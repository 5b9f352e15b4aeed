//! The duplicate rule, in the order of `docs/duplicate-rule.md`.
//!
//! | Step | Module |
//! |---|---|
//! | 1. What the application declares | `machine::admit` for keys, `identity` |
//! | 2. Earlier payments that could be this one | `index`, `search` |
//! | 3. How two requests relate | `relation`, on what `profile` reads from each |
//! | 4. The verdict | `verdict`, for each `finding` |

mod client_key;
mod clock;
mod finding;
mod identity;
mod index;
mod names;
mod period;
mod profile;
mod reason;
mod reference;
mod relation;
mod search;
mod text;
mod verdict;

pub use client_key::KeyChange;
pub(crate) use client_key::is_uuid_key;
pub(crate) use finding::{Finding, Ground};
pub(crate) use identity::declared_identity;
pub use index::{Index, tags_of};
pub(crate) use index::{object_tag, parts_tag, tags_at_sending};
pub use profile::Profile;
pub use relation::{Comparison, Difference, Relation, compare};
pub(crate) use search::{Inquiry, findings};
pub use verdict::{Earlier, Object, Ruling, ruling};

#[cfg(test)]
mod tests;
