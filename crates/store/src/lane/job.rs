//! One caller's work, from when it is queued until it is answered.

use std::{collections::HashSet, time::Instant};

use onceward_core::{AccountId, StoreError, TxResult};
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use crate::{Session, desk::Want};

/// What a transaction has to be alone on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lock {
    Account(AccountId),
    /// The lists of accounts and keys, and the settings.
    Registry,
    /// It only adds rows of its own.
    Nothing,
}

impl Lock {
    /// Two accounts may share a number, and then take turns.
    pub(crate) fn number(self) -> Option<u16> {
        match self {
            Self::Account(id) => u16::try_from(id.0 % u128::from(u16::MAX) + 1).ok(),
            Self::Registry => Some(0),
            Self::Nothing => None,
        }
    }
}

/// A job's place in the queue, the foremost first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Turn {
    /// An operator's change, such as a revocation. It is made even while the clock is wrong.
    Operator,
    /// It has to be recorded, however long that takes.
    Owed,
    /// As `Owed`, but no caller is waiting, so it waits a moment for a commit to share.
    Leisure,
    /// Nothing has been sent for it, so it is turned away if too much is waiting.
    NewCall,
}

/// A write that was not acknowledged.
#[derive(Debug)]
pub struct Failed<T> {
    pub error: StoreError,
    /// What the job returned, if it was the commit that failed. Such a commit may have happened.
    pub in_doubt: Option<T>,
}

impl<T> From<Failed<T>> for StoreError {
    fn from(failed: Failed<T>) -> Self {
        failed.error
    }
}

pub(super) enum Ending {
    Committed,
    InDoubt(StoreError),
    RolledBack(StoreError),
}

pub(crate) struct Job {
    pub(super) lock: Lock,
    /// For the rare job that changes several accounts.
    pub(crate) more_locks: Vec<Lock>,
    pub(super) turn: Turn,
    pub(super) queued_at: Instant,
    /// It sees only `Tx`, and so can be run on rows that were fetched for it.
    pub(crate) is_decision: bool,
    /// The rows that it has asked for so far.
    pub(super) wanted: HashSet<Want>,
    /// It has left a batch for want of a row.
    pub(super) was_put_off: bool,
    /// It was in a batch that the database refused, and may be the cause.
    pub(super) is_suspect: bool,
    pub(super) seat: Option<OwnedSemaphorePermit>,
    task: Box<dyn Task>,
}

trait Task: Send {
    fn run(&mut self, session: &mut Session<'_>) -> TxResult<()>;
    fn is_awaited(&self) -> bool;
    fn reply(self: Box<Self>, ending: &Ending);
}

struct Typed<T, F> {
    work: F,
    result: Option<T>,
    caller: oneshot::Sender<Result<T, Failed<T>>>,
}

impl<T: Send, F: Fn(&mut Session<'_>) -> TxResult<T> + Send> Task for Typed<T, F> {
    fn run(&mut self, session: &mut Session<'_>) -> TxResult<()> {
        self.result = Some((self.work)(session)?);
        Ok(())
    }

    fn is_awaited(&self) -> bool {
        !self.caller.is_closed()
    }

    fn reply(self: Box<Self>, ending: &Ending) {
        _ = self.caller.send(match (ending, self.result) {
            (Ending::Committed, result) => result.ok_or_else(closed),
            (Ending::InDoubt(error), in_doubt) => Err(Failed { error: error.clone(), in_doubt }),
            (Ending::RolledBack(error), _) => Err(Failed { error: error.clone(), in_doubt: None }),
        });
    }
}

fn closed<T>() -> Failed<T> {
    Failed { error: StoreError::Passing("the store has closed".into()), in_doubt: None }
}

impl Job {
    /// With its answer.
    pub(crate) fn new<T, F>(
        lock: Lock,
        turn: Turn,
        work: F,
    ) -> (Self, impl Future<Output = Result<T, Failed<T>>> + use<T, F>)
    where
        T: Send + 'static,
        F: Fn(&mut Session<'_>) -> TxResult<T> + Send + 'static,
    {
        let (caller, reply) = oneshot::channel();
        let task = Box::new(Typed { work, result: None, caller });
        let job = Self {
            lock,
            more_locks: Vec::new(),
            turn,
            queued_at: Instant::now(),
            is_decision: false,
            wanted: HashSet::new(),
            was_put_off: false,
            is_suspect: false,
            seat: None,
            task,
        };
        (job, async { reply.await.unwrap_or_else(|_| Err(closed())) })
    }

    /// May be called again after a rollback.
    pub(super) fn run(&mut self, session: &mut Session<'_>) -> TxResult<()> {
        self.task.run(session)
    }

    pub(super) fn is_awaited(&self) -> bool {
        self.task.is_awaited()
    }

    pub(super) fn reply(self, ending: &Ending) {
        drop(self.seat);
        self.task.reply(ending);
    }

    pub(super) fn fail(self, error: StoreError) {
        self.reply(&Ending::RolledBack(error));
    }
}
