//! What is stored of each kind of object, and the JSON that it shows.

pub(super) mod account;
pub(super) mod balance_transaction;
pub(super) mod charge;
pub(super) mod customer;
pub(super) mod event;
pub(super) mod intent;
pub(super) mod payout;
pub(super) mod record;
pub(super) mod refund;
pub(super) mod transfer;
