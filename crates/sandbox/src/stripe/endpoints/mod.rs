//! What each endpoint does. An endpoint checks everything before it changes anything.

pub(super) mod account;
pub(super) mod adjustments;
pub(super) mod charges;
pub(super) mod checkout;
pub(super) mod customers;
pub(super) mod events;
pub(super) mod intents;
pub(super) mod invoice_items;
pub(super) mod invoices;
pub(super) mod kept;
pub(super) mod payment_methods;
pub(super) mod payouts;
pub(super) mod prices;
pub(super) mod records;
pub(super) mod refunds;
pub(super) mod search;
pub(super) mod setup_intents;
pub(super) mod subscription_items;
pub(super) mod subscriptions;
pub(super) mod transfers;
