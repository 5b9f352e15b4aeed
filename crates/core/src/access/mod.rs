//! Who may do what: accounts, scoped keys and their policies.

mod account;
mod cap;
mod guidance;
mod key;
mod patch;
mod pattern;
mod policy;
mod scope;

pub use account::{Account, Secret};
pub use cap::{Cap, Counts, Direction, Limit, Per};
pub use guidance::{Guidance, WrittenGuidance};
pub use key::{Counted, Credential, Key};
pub use patch::{DuplicatesPatch, PolicyPatch, given};
pub use pattern::{Endpoint, Pattern};
pub use policy::{Breaker, Duplicates, Mode, Policy, Rate, Threshold, Windows};
pub use scope::{Party, PartyKind, Scope};
