//! All that happened in one run, as plain data.

use std::{fmt, rc::Rc};

use crate::{
    fault::Fault,
    plan::{Action, Job, Measure, Millis, Party, Plan},
    vendor::Status,
};

/// The vendor's number for something that it made.
pub(crate) type Object = usize;

#[derive(Debug, PartialEq)]
pub struct History {
    pub(crate) plan: Rc<Plan>,
    /// By the vendor's clock, which is right.
    pub(crate) events: Vec<(Millis, Event)>,
    pub(crate) books: Books,
}

/// One attempt at one action of a job.
#[derive(Debug, PartialEq)]
pub(crate) struct Call {
    pub number: usize,
    pub job: Job,
    pub action: Action,
    pub target: Option<Object>,
    pub scoped_key: usize,
    pub idempotency_key: Option<String>,
    pub made_at: Millis,
}

/// A node's leave to send. A resend is made by one call with the request of another.
#[derive(Debug, PartialEq)]
pub(crate) struct Clearance {
    pub by: Rc<Call>,
    /// The call that made the claim.
    pub claim: usize,
    pub upstream_key: String,
    /// The node's own clock, which says what period this falls in.
    pub clock: Millis,
}

/// A line of the vendor's journal.
#[derive(Debug, PartialEq)]
pub(crate) struct Movement {
    pub request: Rc<Call>,
    /// Absent for what came without a claim.
    pub clearance: Option<Rc<Clearance>>,
    pub object: Object,
    pub cents: u64,
    /// How the request left the intent, if it was its customer who then paid it.
    pub by_browser_after: Option<Status>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Decision {
    Release,
    Confirm,
    MarkSeen,
    WriteOff,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reply {
    Success {
        object: Object,
        is_replay: bool,
    },
    /// The customer has to authenticate.
    Challenge,
    VendorError(u16),
    Held {
        against: Option<Job>,
    },
    Refused {
        status: u16,
        code: &'static str,
    },
}

#[derive(Debug, PartialEq)]
pub(crate) enum Event {
    Called(Rc<Call>),
    Cleared(Rc<Clearance>),
    Moved(Movement),
    /// A node handed this to a caller who was still there, at this reading of its own clock.
    Told(Rc<Call>, Reply, Millis),
    Fault(Fault),
    /// An operator decided this about the claim that the call made.
    Decided(Rc<Call>, Decision),
    /// A rare turn, noted so that it can be counted.
    Note(&'static str),
    /// The code under test returned an error of its own, or never came to rest.
    Broke(String),
}

impl Event {
    pub(crate) const LEAPS_BACK: Self = Self::Note("a clock leaps back");
}

/// What the proxy's store holds at the end.
#[derive(Debug, PartialEq)]
pub(crate) struct Books {
    pub claims: Vec<Booked>,
    /// In the order in which they were written.
    pub entries: Vec<Entry>,
    pub totals: Vec<(Bucket, u64)>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Booked {
    pub call: usize,
    pub action: Action,
    pub object: Option<Object>,
    pub state: ClaimState,
    /// The kinds of its review items.
    pub flags: Vec<&'static str>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ClaimState {
    /// Being sent, or being answered.
    Busy,
    Unknown,
    Succeeded,
    Failed,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Entry {
    /// The call that made the first claim on the same object.
    pub subject: usize,
    /// The call that made the claim, and which of its sends this is.
    pub send: (usize, u32),
    pub is_void: bool,
    pub spend: Spend,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Spend {
    pub scoped_key: usize,
    pub clock: Millis,
    pub action: Action,
    pub party: Party,
    pub cents: u64,
}

/// What one cap measures in one period.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Bucket {
    pub measure: Measure,
    pub from: Millis,
    pub party: Option<Party>,
}

impl History {
    pub(crate) fn events(&self) -> impl Iterator<Item = &Event> {
        self.events.iter().map(|(_, event)| event)
    }

    pub(crate) fn calls(&self) -> impl Iterator<Item = &Rc<Call>> {
        self.events()
            .filter_map(|event| if let Event::Called(call) = event { Some(call) } else { None })
    }

    /// Each with its place among the events.
    pub(crate) fn journal(&self) -> impl Iterator<Item = (usize, &Movement)> {
        self.events().enumerate().filter_map(|(place, event)| match event {
            Event::Moved(movement) => Some((place, movement)),
            _ => None,
        })
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "call {} (job {}, {:?})", self.number, self.job.number, self.action)
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Called(call) => {
                let Call { target, scoped_key, idempotency_key, .. } = &**call;
                write!(f, "{call} by key {scoped_key}, on {target:?}, under {idempotency_key:?}")
            }
            Self::Cleared(leave) => {
                write!(f, "{} may send {}; clock {}", leave.by, leave.upstream_key, leave.clock)
            }
            Self::Moved(Movement { request, object, by_browser_after: Some(_), .. }) => {
                write!(f, "BROWSER pays object {object} of {request}")
            }
            Self::Moved(Movement { request, object, cents, .. }) => {
                write!(f, "VENDOR does {request}: object {object}, {cents} cents")
            }
            Self::Told(call, Reply::Held { against: Some(job) }, _) => {
                write!(f, "{call} is held against job {}", job.number)
            }
            Self::Told(call, reply, clock) => write!(f, "{call} is told {reply:?}; clock {clock}"),
            Self::Fault(fault) => write!(f, "fault: {fault:?}"),
            Self::Decided(call, decision) => {
                write!(f, "OPERATOR, on the claim of {call}: {decision:?}")
            }
            Self::Note(note) => f.write_str(note),
            Self::Broke(why) => write!(f, "broke: {why}"),
        }
    }
}

impl fmt::Display for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Plan { nodes, vendor_idempotency, has_events, parents, caps, jobs, .. } = &*self.plan;
        writeln!(f, "{nodes} nodes; parents of keys: {parents:?}")?;
        writeln!(f, "vendor idempotency: {vendor_idempotency}; vendor events: {has_events}")?;
        self.plan.lie.iter().try_for_each(|lie| writeln!(f, "{lie:?}"))?;
        caps.iter().try_for_each(|cap| writeln!(f, "{cap:?}"))?;
        jobs.iter().try_for_each(|job| writeln!(f, "{job:?}"))?;
        self.events.iter().try_for_each(|(at, event)| writeln!(f, "{at} {event}"))?;
        self.books.claims.iter().try_for_each(|claim| writeln!(f, "{claim:?}"))
    }
}
