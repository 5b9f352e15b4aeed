//! What Onceward knows of each vendor's API: its operations, parameters, prices and errors.
//!
//! A vendor's module does no I/O of its own, and knows nothing of the store or the server.

mod compose;
mod form;
mod look_ups;
pub mod resend;
mod route;
pub mod stripe;
#[cfg(test)]
mod testing;
pub mod twilio;

use std::{collections::BTreeMap, future::Future, io, ops::Range, pin::Pin};

use onceward_core::{
    Account, Answer, Blindness, Claim, ClientKey, Currency, Description, Direction, Headers,
    Invalid, Look, Money, Needs, PartyKind, Pattern, Refusal, Request, Secret, Sighting, Span,
    Time,
    machine::{Conclusion, Miss, Outcome, Reading, Success, Ticket},
    reconcile::{Records, Sum, Trace},
};

pub use crate::compose::{Draft, Listing};

pub type Pending<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// What a search showed of one claim. `Miss::NotShown` means that none of its reads failed.
pub type Found = Result<Conclusion, Miss>;

pub struct Page {
    pub sightings: Vec<Sighting>,
    /// Where the next one starts, if there is one.
    pub next: Option<String>,
}

/// What the answer to an operator's refund says.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Refunded {
    /// With the refund's id.
    As(String),
    /// With the vendor's reason.
    No(String),
    Unknown,
}

/// Reads from one vendor account.
pub trait Reader: Sync {
    /// Nothing if the vendor could not be reached, was busy, or the account's budget is spent.
    fn read(&self, request: Request) -> Pending<'_, Option<Answer>>;
}

/// A secret that was rejected shows nothing either way.
async fn ask(from: &dyn Reader, request: Request) -> Result<Answer, Miss> {
    from.read(request).await.filter(|answer| answer.status != 401).ok_or(Miss::Unreadable)
}

/// Reaches no vendor.
pub struct Offline;

impl Reader for Offline {
    fn read(&self, _request: Request) -> Pending<'_, Option<Answer>> {
        Box::pin(async { None })
    }
}

/// The body of a request that has a `large_body`. Reading it may block.
pub trait Spooled: Sync {
    /// From its start. Only one reader may be in use at a time.
    fn open(&self) -> io::Result<Box<dyn io::BufRead>>;
}

/// What a request is described with.
pub struct Context<'a> {
    pub account: &'a Account,
    pub needs: Needs,
    /// For look-ups. If it gives nothing, the call is described as `Effect::NeedsRead`.
    pub from: &'a dyn Reader,
    /// Asked before each look-up, once the operation is known. A no also gives `Effect::NeedsRead`.
    pub may_look_up: &'a (dyn Fn(&Description) -> bool + Sync),
    pub spooled: Option<&'a dyn Spooled>,
}

impl<'a> Context<'a> {
    /// For a request that is in memory, and may have any look-up.
    pub fn new(account: &'a Account, needs: Needs, from: &'a dyn Reader) -> Self {
        Self { account, needs, from, may_look_up: &|_| true, spooled: None }
    }
}

/// How an answer is reaching a caller.
pub struct Presentation<'a> {
    pub request: &'a Request,
    pub client_key: Option<&'a ClientKey>,
    pub is_replay: bool,
    /// The base URL that the caller used, with its prefix and with no `/` at the end.
    pub origin: &'a str,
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

#[derive(Debug, Clone)]
pub struct StatementQuery {
    pub period: Range<Time>,
    pub connected_account: Option<String>,
}

/// A vendor's own records of a period.
#[derive(Debug, Default)]
pub struct Statement {
    pub records: Records,
    /// What is no payment, by the vendor's name for it.
    pub other: BTreeMap<(String, Currency, Direction), Sum>,
    /// False if only payments could be read.
    pub has_whole_balance: bool,
}

impl Statement {
    fn add_other(&mut self, category: &str, direction: Direction, money: Option<Money>) {
        if let Some(money) = money.filter(|own| own.minor > 0) {
            let name = (category.to_owned(), money.currency.clone(), direction);
            self.other.entry(name).or_insert_with(|| Sum::zero(&money)).add(&money);
        }
    }
}

/// Starts the scoped keys of a vendor whose own secrets have no prefix.
pub const PLAIN_KEY_PREFIX: &str = "vault_key_";

pub trait Vendor: Sync {
    fn name(&self) -> &'static str;
    fn default_base_url(&self) -> &'static str;
    /// The hosts that its SDKs call.
    fn hosts(&self) -> &'static [&'static str];
    /// Whether a path is of this vendor's kind. It picks the error shape for an unknown key.
    fn claims(&self, target: &str) -> bool;
    /// Where applications keep its secret, by custom.
    fn secret_variable(&self) -> &'static str;
    /// Whether sending one idempotency key twice has one effect.
    fn has_idempotency(&self) -> bool;
    /// What a key's scope can limit.
    fn party_kinds(&self) -> &'static [PartyKind];
    /// What a key may call if its policy does not say.
    fn default_allow(&self) -> &'static [&'static str];
    fn has_operation(&self, pattern: &Pattern) -> bool;
    /// How many decimal places its amounts have. Nothing for a code that is no currency.
    fn decimals(&self, currency: &Currency) -> Option<u8>;
    /// In bytes. What is over 1 MiB is spooled.
    fn body_limit(&self, target: &str) -> usize;
    /// The form of its secret and its settings.
    fn check_account(&self, account: &Account) -> Result<(), Invalid>;
    /// `live` or `test`. One account's two modes have a history each.
    fn mode(&self, secret: &Secret) -> &'static str;
    /// Starts the scoped keys of an account with this secret, so that they pass for the vendor's own.
    fn key_prefix(&self, _secret: &Secret) -> &'static str {
        PLAIN_KEY_PREFIX
    }
    fn identify<'a>(
        &self,
        account: &'a Account,
        from: &'a dyn Reader,
    ) -> Pending<'a, Identification>;

    fn listings(&self, account: &Account) -> Vec<Listing>;
    /// Encodes a request as the vendor's SDKs would.
    fn compose(&self, draft: Draft) -> Result<Request, Refusal>;

    /// It waits only for look-ups. With a spooled body it also blocks.
    fn describe<'a>(&self, request: Request, context: &'a Context<'a>) -> Pending<'a, Description>;
    /// How long the answer to one of the proxy's own reads may be used again.
    fn cache_for(&self, _read: &Request) -> Option<Span> {
        None
    }
    /// The base URL that serves a request, for an account that has the default one.
    fn default_base_url_for(&self, _request: &Request) -> &'static str {
        self.default_base_url()
    }
    /// Adds the account's secret and, for a payment, its idempotency key.
    fn authorise(&self, request: &mut Request, account: &Account, upstream_key: Option<&str>);
    fn outcome(&self, ticket: &Ticket, answer: &Answer) -> Outcome;
    fn request_id<'a>(&self, answer: &'a Answer) -> Option<&'a str>;

    /// Applied to every answer of the vendor's, stored or fresh, on its way to a caller.
    fn present(&self, answer: &mut Answer, to: &Presentation<'_>);
    fn refusal(&self, refusal: &Refusal) -> Answer;

    /// Reads what has become of a payment that succeeded.
    fn refresh<'a>(
        &self,
        claim: &'a Claim,
        from: &'a dyn Reader,
    ) -> Pending<'a, Result<Reading, Miss>>;
    /// Looks for what came of payments whose outcome is unknown, sharing reads among them. It gives
    /// one result for each, in their order. Finding nothing proves nothing.
    fn search<'a>(&self, claims: &'a [Claim], from: &'a dyn Reader) -> Pending<'a, Vec<Found>>;
    /// One page of what has happened in the account, whoever did it.
    fn look<'a>(
        &self,
        _look: &'a Look,
        _from: &'a dyn Reader,
    ) -> Pending<'a, Result<Page, Blindness>> {
        Box::pin(async { Err(Blindness::NoEvents) })
    }
    /// Checks a webhook's signature, and reads its event.
    fn hear(
        &self,
        _account: &Account,
        _headers: &Headers,
        _body: &[u8],
        _now: Time,
    ) -> Result<Vec<Sighting>, Invalid> {
        Err(Invalid(format!("Onceward takes no events from {}", self.name())))
    }
    /// The request that gives back all that is left of a payment, as a duplicate.
    fn refund_of(&self, _claim: &Claim) -> Option<Request> {
        None
    }
    fn refunded(&self, _answer: &Answer) -> Refunded {
        Refunded::Unknown
    }
    fn statement<'a>(
        &self,
        _query: &'a StatementQuery,
        _from: &'a dyn Reader,
    ) -> Pending<'a, Result<Statement, Invalid>> {
        let why = format!(
            "a {} account has no records to reconcile with; name a Stripe one",
            self.name()
        );
        Box::pin(async { Err(Invalid(why)) })
    }
    /// How a payment that this operation made shows in a statement.
    fn trace(&self, _operation: &str) -> Trace {
        Trace::Nowhere
    }
    /// Reads an object that an operator says the payment made, and checks that it could be.
    fn fetch<'a>(
        &self,
        claim: &'a Claim,
        object: &'a str,
        from: &'a dyn Reader,
    ) -> Pending<'a, Result<Success, Invalid>>;
}

pub const ALL: &[&dyn Vendor] = &[&stripe::Stripe, &twilio::Twilio, &resend::Resend];

/// Whose error shape a caller gets when nothing shows which vendor it meant.
pub const DEFAULT: &dyn Vendor = &stripe::Stripe;

pub fn named(name: &str) -> Result<&'static dyn Vendor, Invalid> {
    ALL.iter().copied().find(|vendor| vendor.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
        let known: Vec<&str> = ALL.iter().map(|vendor| vendor.name()).collect();
        Invalid(format!("`{name}` is not a vendor that Onceward knows; use {}", known.join(", ")))
    })
}
