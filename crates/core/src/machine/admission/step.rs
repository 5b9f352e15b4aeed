//! What admission decides, and what it needs to know of the call's earlier steps.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use crate::{
    access::Account,
    calls::{Needs, Refusal},
    machine::{Miss, Urgency},
    records::Claim,
    rule::flow::Flows,
    values::{Answer, CallId, ClaimId, Digest, NodeId, Request},
};

/// A call that meets more stale or unknown claims than this judges the rest as they are stored.
const MOST_OPTIONAL_READS: usize = 8;
/// A call that meets more unpaid claims than this is held.
const MOST_REQUIRED_READS: usize = 64;

#[derive(Debug, Clone)]
pub enum Step {
    /// Answer with the proxy's own error.
    Refuse(Refusal),
    /// Answer with what the vendor said of the object that the call names.
    Relay(Answer),
    /// Answer with a stored answer.
    Replay {
        claim: ClaimId,
        answer: Answer,
        awaits_delivery: bool,
    },
    /// Send the call as it is.
    Pass(Arc<Account>),
    Send(Arc<Ticket>),
    /// This and the rest lead to another admission.
    Describe {
        account: Arc<Account>,
        needs: Needs,
        /// The state of its object's parts, which the new description's price will cover.
        parts: Option<Digest>,
    },
    Refresh(Arc<Account>, Arc<Claim>, Urgency),
    Search(Arc<Account>, Box<Claim>),
    Wait(ClaimId),
}

/// Leave to send a claim once. It and its reservation are committed.
#[derive(Debug, Clone)]
pub struct Ticket {
    pub account: Arc<Account>,
    /// As it stood when the ticket was made.
    pub claim: Claim,
    /// To be sent under `claim.upstream_key`.
    pub request: Request,
    pub node: NodeId,
    /// A claim under this key was written off, so an answer from the vendor's memory is news.
    pub follows_write_off: bool,
}

impl Ticket {
    pub fn call(&self) -> CallId {
        self.claim.sender
    }

    pub fn is_resend(&self) -> bool {
        self.claim.sends > 1
    }
}

/// What one call has tried, and how that went. Each kind of try is bounded, so a call always ends.
#[derive(Debug, Clone, Default)]
pub struct Progress {
    /// Its account's, as its node knew them when it arrived.
    pub(in crate::machine) flows: Arc<Flows>,
    /// It has been admitted before, and counted against rate limits then.
    pub(super) has_begun: bool,
    pub(super) descriptions: usize,
    pub(super) priced_parts: Option<Digest>,
    pub(in crate::machine) resent: Option<ClaimId>,
    searched: BTreeSet<ClaimId>,
    pub(in crate::machine) refreshed: BTreeMap<ClaimId, Result<(), Miss>>,
    pub(in crate::machine) gave_up: Option<Box<Refusal>>,
}

impl Progress {
    pub fn knowing(flows: Arc<Flows>) -> Self {
        Self { flows, ..Self::default() }
    }

    pub(in crate::machine) fn took(&mut self, step: &Step) {
        self.has_begun = true;
        match step {
            Step::Send(ticket) => self.resent = Some(ticket.claim.id),
            Step::Search(_, claim) => _ = self.searched.insert(claim.id),
            Step::Describe { parts, .. } => {
                (self.descriptions, self.priced_parts) = (self.descriptions + 1, *parts);
            }
            // What was read before a wait may be untrue after it.
            Step::Wait(_) => self.refreshed.retain(|_, result| result.is_err()),
            Step::Refuse(_)
            | Step::Relay(_)
            | Step::Replay { .. }
            | Step::Pass(_)
            | Step::Refresh(..) => {}
        }
    }

    pub(super) fn may_search(&self, claim: ClaimId) -> bool {
        !self.searched.contains(&claim) && self.searched.len() < MOST_OPTIONAL_READS
    }

    pub(super) fn may_refresh(&self, claim: ClaimId, urgency: Urgency) -> bool {
        let most =
            if urgency == Urgency::Required { MOST_REQUIRED_READS } else { MOST_OPTIONAL_READS };
        !self.refreshed.contains_key(&claim) && self.refreshed.len() < most
    }
}
