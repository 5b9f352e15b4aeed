//! What Onceward knows of each vendor's API: its operations, parameters, prices and errors.
//!
//! A vendor's module does no I/O of its own, and knows nothing of the store or the server.

mod form;
pub mod stripe;

use std::{future::Future, pin::Pin};

use onceward_core::{
    Account, Answer, ClientKey, Currency, Description, Invalid, Pattern, Payment, Refusal, Request,
    Secret,
    flow::{Conclusion, Observation, Outcome, Success, Ticket},
};

pub type Pending<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// Reads from one vendor account.
pub trait Reader: Sync {
    /// Nothing if the vendor could not be reached, was busy, or the account's budget is spent.
    fn read(&self, request: Request) -> Pending<'_, Option<Answer>>;
}

/// Which account a secret belongs to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Identification {
    Known(String),
    /// The secret works, and may not read that.
    Withheld,
    Rejected,
    Unreachable,
}

pub trait Vendor: Sync {
    fn name(&self) -> &'static str;
    fn default_base_url(&self) -> &'static str;
    /// The hosts that its SDKs call.
    fn hosts(&self) -> &'static [&'static str];
    /// What a key may call if its policy does not say.
    fn default_allow(&self) -> &'static [&'static str];
    fn has_operation(&self, pattern: &Pattern) -> bool;
    /// How many decimal places its amounts have. Nothing for a code that is no currency.
    fn decimals(&self, currency: &Currency) -> Option<u8>;
    fn body_limit(&self) -> usize;
    fn check_secret(&self, secret: &Secret) -> Result<(), Invalid>;
    /// `live` or `test`. One account's two modes have a history each.
    fn mode(&self, secret: &Secret) -> &'static str;
    fn identify<'a>(&self, secret: &'a Secret, from: &'a dyn Reader)
    -> Pending<'a, Identification>;

    /// `reads` has the answers to the reads that earlier descriptions of this request asked for.
    fn describe(&self, request: Request, account: &Account, reads: &[Answer]) -> Description;
    /// Adds the account's secret and, for a payment, its idempotency key.
    fn authorise(&self, request: &mut Request, account: &Account, upstream_key: Option<&str>);
    fn outcome(&self, ticket: &Ticket, answer: &Answer) -> Outcome;
    fn request_id<'a>(&self, answer: &'a Answer) -> Option<&'a str>;

    /// Makes a payment's answer look as if the vendor had given it to this caller's key.
    fn present(&self, answer: &mut Answer, client_key: Option<&ClientKey>, is_replay: bool);
    fn refusal(&self, refusal: &Refusal) -> Answer;

    /// Reads what has become of a payment that succeeded.
    fn refresh<'a>(
        &self,
        payment: &'a Payment,
        from: &'a dyn Reader,
    ) -> Pending<'a, Option<Observation>>;
    /// Looks for what came of a payment whose outcome is unknown. Finding nothing proves nothing.
    fn search<'a>(
        &self,
        payment: &'a Payment,
        from: &'a dyn Reader,
    ) -> Pending<'a, Option<Conclusion>>;
    /// Reads an object that an operator says the payment made, and checks that it could be.
    fn fetch<'a>(
        &self,
        payment: &'a Payment,
        object: &'a str,
        from: &'a dyn Reader,
    ) -> Pending<'a, Result<Success, Invalid>>;
}

pub const ALL: &[&dyn Vendor] = &[&stripe::Stripe];

/// Whose error shape a caller gets when nothing shows which vendor it meant.
pub const DEFAULT: &dyn Vendor = &stripe::Stripe;

pub fn named(name: &str) -> Result<&'static dyn Vendor, Invalid> {
    ALL.iter().copied().find(|vendor| vendor.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
        let known: Vec<&str> = ALL.iter().map(|vendor| vendor.name()).collect();
        Invalid(format!("`{name}` is not a vendor that Onceward knows; use {}", known.join(", ")))
    })
}
