//! A request to the proxy, in terms that no vendor owns, and what it can be told.

mod call;
mod content;
mod cost;
mod refusal;
mod security_codes;

pub use call::{
    Aftermath, Call, Caller, ClientKey, Description, Effect, Leniency, Movement, Needs,
    RefundedPayment,
};
pub use content::{Alias, Content, Counterparty, Field, Kind, Role, usage};
pub use cost::{Cost, Price};
pub use refusal::{Code, Refusal, Verdict};
pub use security_codes::SecurityCodes;
