//! What is stored of calls.

mod alert;
mod audit;
mod claim;
mod entry;
mod following;
mod pairing;
mod receipt;
mod review;
mod sighting;

pub use alert::{Alert, AlertTopic};
pub use audit::{AuditRow, Completion, Likeness};
pub use claim::{Binding, Claim, Delivery, Filing, Hold, Identity, Standing, State, Word};
pub use entry::{Action, Entry, Holder, Meter, Paid, Reservation, Totals};
pub use following::{Blindness, Following, Look, Source};
pub use pairing::{Pairing, Place};
pub use receipt::{PaymentState, Receipt};
pub use review::{Concern, Review, ReviewKind, Swallowed};
pub use sighting::{Cause, Moved, Origin, Sighting};
