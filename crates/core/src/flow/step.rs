//! What admission tells its driver to do.

use std::{collections::BTreeSet, sync::Arc};

use crate::{Account, Answer, CallId, Needs, NodeId, Payment, PaymentId, Refusal, Request};

/// A call that meets more stale payments than this judges the rest as they are stored.
const MOST_READS: usize = 8;

#[derive(Debug, Clone)]
pub enum Step {
    /// Answer with the proxy's own error.
    Refuse(Refusal),
    /// Answer with what the vendor said of the object that the call names.
    Relay(Answer),
    /// Answer with a stored answer. If that ends `awaits_delivery`, call `deliver`.
    Replay { payment: PaymentId, answer: Answer, awaits_delivery: bool },
    /// Send the call as it is, then `finish`.
    Pass(Arc<Account>),
    /// Send, then `settle`. After a first send, answer; after a resend, admit again.
    Send(Box<Ticket>),
    /// Describe the call anew for these needs, and admit again.
    Describe(Needs),
    /// Read this, describe the call anew, and admit again.
    Read(Arc<Account>, Request),
    /// Read the payment's object, `observe` it, and admit again.
    Refresh(Arc<Account>, Box<Payment>),
    /// Look for what came of the payment, `conclude` if that tells, and admit again.
    Search(Arc<Account>, Box<Payment>),
    /// Admit again when the payment may have moved on.
    Wait(PaymentId),
}

/// Leave to send a payment once. Its claim and reservation are committed.
#[derive(Debug, Clone)]
pub struct Ticket {
    pub account: Arc<Account>,
    /// As it stood when the ticket was made.
    pub payment: Payment,
    /// To be sent under `payment.upstream_key`.
    pub request: Request,
    pub node: NodeId,
}

impl Ticket {
    pub fn call(&self) -> CallId {
        self.payment.sender
    }

    pub fn is_resend(&self) -> bool {
        self.payment.sends > 1
    }
}

/// What one call has tried so far. It tries nothing twice, so it always ends.
#[derive(Debug, Clone, Default)]
pub struct Progress {
    /// It has been admitted before, and counted against rate limits then.
    pub(super) has_begun: bool,
    pub(super) resent: Option<PaymentId>,
    searched: BTreeSet<PaymentId>,
    refreshed: BTreeSet<PaymentId>,
}

impl Progress {
    /// Call this for each step, whether or not it went well.
    pub fn took(&mut self, step: &Step) {
        self.has_begun = true;
        match step {
            Step::Send(ticket) => self.resent = Some(ticket.payment.id),
            Step::Search(_, payment) => _ = self.searched.insert(payment.id),
            Step::Refresh(_, payment) => _ = self.refreshed.insert(payment.id),
            Step::Refuse(_)
            | Step::Relay(_)
            | Step::Replay { .. }
            | Step::Pass(_)
            | Step::Describe(_)
            | Step::Read(..)
            | Step::Wait(_) => {}
        }
    }

    pub(super) fn may_search(&self, payment: PaymentId) -> bool {
        !self.searched.contains(&payment) && self.searched.len() < MOST_READS
    }

    pub(super) fn may_refresh(&self, payment: PaymentId) -> bool {
        !self.refreshed.contains(&payment) && self.refreshed.len() < MOST_READS
    }
}
