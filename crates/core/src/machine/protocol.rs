//! What a machine and its runner say to each other.

use std::sync::Arc;

use super::{Conclusion, Done, Failure, Outcome, Reading, Ticket, Work};
use crate::{
    access::Account,
    calls::{Description, Needs, Refusal, Verdict},
    records::Claim,
    values::{Answer, ClaimId, Request, Span, Time},
};

/// A runner's two clocks.
#[derive(Debug, Clone, Copy)]
pub struct Moment {
    /// The wall clock, which can jump.
    pub now: Time,
    /// A clock that never jumps, for time-outs.
    pub uptime: Span,
}

/// Each names the input that reports its result.
#[derive(Debug)]
pub enum Command {
    /// Have the vendor's module describe the call afresh, with the look-ups that it asks for.
    /// [`Input::Described`]
    Describe(Arc<Account>, Needs),
    /// Run it in a transaction, alone on its account. [`Input::Committed`]
    Commit(Work),
    /// Send it once, and wait for up to [`SEND_WITHIN`](super::SEND_WITHIN). [`Input::Sent`]
    Send(Dispatch),
    /// Read the claim's object. [`Input::Refreshed`]
    Refresh(Arc<Account>, Arc<Claim>, Urgency),
    /// Look, by reading alone, for what came of each claim. [`Input::Searched`]
    Search(Arc<Account>, Arc<[Claim]>, Urgency),
    /// Sleep for about this long, or until the claim changes. [`Input::Woke`], or
    /// [`Input::TooManyWait`]
    Wait(ClaimId, Span),
    /// [`Input::Woke`]
    Pause(Span),
    /// Answer the caller. If `is_tracked`, wait up to [`TAKEN_WITHIN`](super::TAKEN_WITHIN) to see
    /// whether it takes the answer. [`Input::Answered`]
    Answer {
        reply: Reply,
        is_tracked: bool,
    },
    End,
}

#[derive(Debug)]
pub enum Input {
    Start,
    /// Its effect is still [`Effect::NeedsRead`](crate::Effect) if a look-up failed.
    Described(Box<Description>),
    Committed(Result<Done, Failure>),
    Sent(Sent),
    Refreshed(Result<Reading, Miss>),
    /// In the order of the claims.
    Searched(Vec<Result<Conclusion, Miss>>),
    Woke,
    TooManyWait,
    Answered {
        is_taken: bool,
    },
}

/// A request on its way to the vendor.
#[derive(Debug)]
pub struct Dispatch {
    pub account: Arc<Account>,
    pub request: Request,
    /// Present if it moves money. It then goes under the claim's `upstream_key`.
    pub ticket: Option<Arc<Ticket>>,
}

#[derive(Debug)]
pub enum Sent {
    Answered {
        answer: Answer,
        /// What the vendor's module makes of it, if there was a ticket.
        outcome: Option<Box<Outcome>>,
        request_id: Option<String>,
    },
    /// No byte of it left.
    Never,
    /// The vendor may have acted on it. With the cause.
    Lost(String),
}

/// What a read does when the account's budget of reads is spent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Urgency {
    /// A call is waiting, and can be judged without it. It gives up.
    Optional,
    /// A call cannot be judged without it. It waits, for some seconds.
    Required,
    /// It waits, and leaves room for the other two.
    Background,
}

/// Why a read told nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Miss {
    /// The vendor answered, and had nothing to show. Asking again at once would not help.
    NotShown,
    /// The vendor was away or busy, or the budget was spent.
    Unreadable,
}

#[derive(Debug, Clone)]
pub enum Reply {
    /// An answer of the vendor's, fresh or stored.
    Vendors(Answer, Verdict),
    Own(Refusal),
}
