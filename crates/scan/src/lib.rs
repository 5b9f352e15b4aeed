//! Finds past double charges in a Stripe account's history.
