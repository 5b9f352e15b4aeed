//! What the vendor says that an object has moved. A cap counts more: all that may yet be paid.

use serde::{Deserialize, Serialize};

use crate::{
    records::Standing,
    values::{Money, Time, named_enum},
};

named_enum!(
    /// Where a payment stands in the books.
    pub PaymentState {
        Paid = "paid",
        /// Paid, and wholly given back by payments that are listed on their own.
        Refunded = "refunded",
        /// Under way at a bank.
        Pending = "pending",
        Authorised = "authorised",
        /// Its customer can still pay it.
        Unpaid = "unpaid",
        /// Complete with nothing to pay, as a trial is.
        NoMoney = "no_money",
        Cancelled = "cancelled",
        Failed = "failed",
        /// It was sent, and nobody knows yet what came of it.
        Unknown = "unknown",
    }
);

/// The order of its fields is stored.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Receipt {
    pub state: PaymentState,
    /// What moved, or else what is asked for. Absent if the object does not say.
    pub amount: Option<Money>,
    pub payer: Option<String>,
    /// Present if the object shows when it was paid.
    pub paid_at: Option<Time>,
}

impl PaymentState {
    pub fn has_moved(self) -> bool {
        matches!(self, Self::Paid | Self::Refunded)
    }
}

impl From<Standing> for PaymentState {
    fn from(standing: Standing) -> Self {
        match standing {
            Standing::Done | Standing::AwaitingPrice => Self::Paid,
            Standing::Undone => Self::Refunded,
            Standing::Processing => Self::Pending,
            Standing::Authorised => Self::Authorised,
            Standing::AwaitingCustomer | Standing::Idle => Self::Unpaid,
            Standing::Declined => Self::Failed,
            Standing::Cancelled => Self::Cancelled,
        }
    }
}
