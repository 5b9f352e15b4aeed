//! What admission tells its driver to do.

use std::{collections::BTreeSet, sync::Arc};

use crate::{
    access::Account,
    calls::{Needs, Refusal},
    records::Claim,
    values::{Answer, CallId, ClaimId, NodeId, Request},
};

/// A call that meets more stale claims than this judges the rest as they are stored.
const MOST_READS: usize = 8;

#[derive(Debug, Clone)]
pub enum Step {
    /// Answer with the proxy's own error.
    Refuse(Refusal),
    /// Answer with what the vendor said of the object that the call names.
    Relay(Answer),
    /// Answer with a stored answer. If that ends `awaits_delivery`, call `deliver`.
    Replay { claim: ClaimId, answer: Answer, awaits_delivery: bool },
    /// Send the call as it is, then `finish`.
    Pass(Arc<Account>),
    /// Send, then `settle`. After a first send, answer; after a resend, admit again.
    Send(Box<Ticket>),
    /// Describe the call anew for these needs, and admit again.
    Describe(Needs),
    /// Read this, describe the call anew, and admit again.
    Read(Arc<Account>, Request),
    /// Read the claim's object, `update` it, and admit again.
    Refresh(Arc<Account>, Box<Claim>),
    /// Look for what came of the claim, `conclude` if that tells, and admit again.
    Search(Arc<Account>, Box<Claim>),
    /// Admit again when the claim may have moved on.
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
}

impl Ticket {
    pub fn call(&self) -> CallId {
        self.claim.sender
    }

    pub fn is_resend(&self) -> bool {
        self.claim.sends > 1
    }
}

/// What one call has tried so far. It tries nothing twice, so it always ends.
#[derive(Debug, Clone, Default)]
pub struct Progress {
    /// It has been admitted before, and counted against rate limits then.
    pub(super) has_begun: bool,
    pub(super) resent: Option<ClaimId>,
    searched: BTreeSet<ClaimId>,
    refreshed: BTreeSet<ClaimId>,
}

impl Progress {
    /// Call this for each step, whether or not it went well.
    pub fn took(&mut self, step: &Step) {
        self.has_begun = true;
        match step {
            Step::Send(ticket) => self.resent = Some(ticket.claim.id),
            Step::Search(_, claim) => _ = self.searched.insert(claim.id),
            Step::Refresh(_, claim) => _ = self.refreshed.insert(claim.id),
            Step::Refuse(_)
            | Step::Relay(_)
            | Step::Replay { .. }
            | Step::Pass(_)
            | Step::Describe(_)
            | Step::Read(..)
            | Step::Wait(_) => {}
        }
    }

    pub(super) fn may_search(&self, claim: ClaimId) -> bool {
        !self.searched.contains(&claim) && self.searched.len() < MOST_READS
    }

    pub(super) fn may_refresh(&self, claim: ClaimId) -> bool {
        !self.refreshed.contains(&claim) && self.refreshed.len() < MOST_READS
    }
}
