//! The machine's transactions, as data, so that a store can queue them and commit them together.

use std::sync::Arc;

use super::{
    Chores, Conclusion, Outcome, Progress, Reading, Step, Ticket,
    admission::decide,
    attend, conclude, deliver, finish,
    pairs::{list_put_off, note_paid_offer},
    settle, update,
};
use crate::{
    access::Account,
    calls::Call,
    records::{AuditRow, Claim, Completion},
    rule::flow::Flows,
    storage::{StoreError, Tx, TxResult},
    values::{AccountId, ClaimId, Time},
};

#[derive(Debug, Clone)]
pub enum Work {
    Admit(Arc<Call>, Progress),
    /// For a call that was passed on as it came.
    Finish(Arc<Call>, Arc<Account>, Completion),
    Settle(Arc<Ticket>, Arc<Outcome>, Completion),
    /// The time is when the caller took the claim's answer. It is absent if the caller had gone.
    Deliver(ClaimId, Option<Time>),
    /// With the claim as it was when the read began.
    Update(Arc<Claim>, Arc<Reading>, Arc<Flows>),
    Conclude(Arc<[(Claim, Conclusion)]>),
    Attend(AccountId),
}

#[derive(Debug)]
pub enum Done {
    /// With the audit row, if the step has one.
    Admitted(Step, Option<Box<AuditRow>>),
    Attended(Chores),
    Recorded,
}

/// A transaction that was not acknowledged.
#[derive(Debug)]
pub struct Failure<T = Done> {
    pub error: StoreError,
    /// Its result, if it was the commit that failed. Such a commit may have happened.
    pub in_doubt: Option<T>,
}

impl Work {
    /// All but an admission are safe to run again after a commit that is in doubt.
    pub fn run(&self, tx: &mut dyn Tx, now: Time) -> TxResult<Done> {
        match self {
            Self::Admit(call, progress) => {
                let (step, row) = decide(tx, call, progress, now)?;
                row.iter().try_for_each(|row| tx.put_audit_row(row))?;
                return Ok(Done::Admitted(step, row.map(Box::new)));
            }
            Self::Attend(account) => return attend(tx, *account, now).map(Done::Attended),
            Self::Finish(call, account, completion) => finish(tx, call, account, completion, now)?,
            Self::Settle(ticket, outcome, completion) => {
                settle(tx, ticket, outcome, completion, now)?
            }
            Self::Deliver(claim, taken_at) => deliver(tx, *claim, *taken_at, now)?,
            Self::Update(before, reading, flows) => {
                update(tx, before, reading, now)?;
                note_paid_offer(tx, before, flows, now)?;
                list_put_off(tx, before, flows, now)?;
            }
            Self::Conclude(found) => {
                for (unknown, conclusion) in &**found {
                    conclude(tx, unknown, conclusion, now)?;
                }
            }
        }
        Ok(Done::Recorded)
    }

    /// Whether it is for a call that has sent nothing, and so can be turned away.
    pub fn is_new_call(&self) -> bool {
        matches!(self, Self::Admit(_, progress) if progress.resent.is_none())
    }

    /// The claim that this work changes, so that calls which wait for it can be woken.
    pub fn claim(&self) -> Option<ClaimId> {
        match self {
            Self::Settle(ticket, ..) => Some(ticket.claim.id),
            Self::Deliver(claim, _) => Some(*claim),
            Self::Admit(..)
            | Self::Finish(..)
            | Self::Update(..)
            | Self::Conclude(_)
            | Self::Attend(_) => None,
        }
    }

    /// Nothing if no search found anything.
    pub(super) fn concluding<E>(
        claims: &[Claim],
        found: Vec<Result<Conclusion, E>>,
    ) -> Option<Self> {
        let pairs = claims.iter().zip(found);
        let found: Arc<[_]> = pairs
            .filter_map(|(claim, found)| Some((found.ok()?, claim)))
            .map(|(found, claim)| (claim.clone(), found))
            .collect();
        (!found.is_empty()).then_some(Self::Conclude(found))
    }
}
