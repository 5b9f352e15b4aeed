//! What is stored of calls.

mod alert;
mod audit;
mod claim;
mod entry;
mod pairing;
mod review;

pub use alert::Alert;
pub use audit::{AuditRow, Completion, Likeness};
pub use claim::{Binding, Claim, Delivery, Filing, Hold, Identity, Standing, State, Word};
pub use entry::{Action, Entry, Holder, Meter, Paid, Reservation, Totals};
pub use pairing::{Pairing, Place};
pub use review::{Concern, Review, ReviewKind, Swallowed};
