//! A thread with one connection. The jobs that are waiting for it share one commit.

use std::{
    collections::VecDeque,
    sync::{Arc, mpsc},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use onceward_core::{AccountId, ClaimId, StoreError, TxResult};
use tokio::sync::oneshot;

use crate::{
    Session, connection::Connection, failed, postgres::BEAT_EVERY, session::Memory, vault::Vault,
};

const LARGEST_BATCH: usize = 512;
/// After a batch this large, the next is given a moment to fill. A commit costs more than a job.
const BUSY_BATCH: usize = 6;
const TIME_TO_FILL: Duration = Duration::from_micros(500);
/// How long a job that nobody is waiting for waits for a commit to share.
const LEISURE: Duration = Duration::from_millis(2);
/// A batch then commits what it has. Its locks hold up other nodes, and its first claims grow stale.
const LONGEST_BATCH: Duration = Duration::from_millis(100);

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

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Write,
    Read,
}

/// What helps a job share its work with others. It changes no result.
#[derive(Clone, Copy, Default)]
pub struct Hints {
    /// No caller is waiting for it.
    pub can_wait: bool,
    /// It will load this payment, which is under its lock.
    pub claim: Option<ClaimId>,
}

trait Job: Send {
    fn hints(&self) -> Hints;
    fn lock(&self) -> Lock;
    /// May be called again after a rollback.
    fn run(&mut self, session: &mut Session<'_>) -> TxResult<()>;
    fn reply(self: Box<Self>, ending: &Ending);
}

enum Ending {
    Committed,
    InDoubt(StoreError),
    RolledBack(StoreError),
}

struct Waiting<T, F> {
    lock: Lock,
    hints: Hints,
    work: F,
    result: Option<T>,
    caller: oneshot::Sender<Result<T, Failed<T>>>,
}

impl<T: Send, F: Fn(&mut Session<'_>) -> TxResult<T> + Send> Job for Waiting<T, F> {
    fn hints(&self) -> Hints {
        self.hints
    }

    fn lock(&self) -> Lock {
        self.lock
    }

    fn run(&mut self, session: &mut Session<'_>) -> TxResult<()> {
        self.result = Some((self.work)(session)?);
        Ok(())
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
    Failed { error: StoreError::Lasting("the store has closed".into()), in_doubt: None }
}

/// Dropping it finishes the jobs that are waiting.
pub(crate) struct Lane {
    jobs: Option<mpsc::Sender<Box<dyn Job>>>,
    thread: Option<JoinHandle<()>>,
}

impl Lane {
    pub(crate) fn start(
        db: Box<dyn Connection>,
        vault: Arc<Vault>,
        purpose: Purpose,
    ) -> TxResult<Self> {
        let (jobs, waiting) = mpsc::channel();
        let thread = thread::Builder::new().name("store".into());
        let thread = thread.spawn(move || {
            Worker { db, vault, purpose, memory: Memory::default() }.serve(&waiting)
        });
        Ok(Self {
            jobs: Some(jobs),
            thread: Some(thread.map_err(failed("a store thread could not be started"))?),
        })
    }

    /// The job is queued at once, and runs whether or not its result is awaited.
    pub(crate) fn submit<T, F>(
        &self,
        lock: Lock,
        hints: Hints,
        work: F,
    ) -> impl Future<Output = Result<T, Failed<T>>> + use<T, F>
    where
        T: Send + 'static,
        F: Fn(&mut Session<'_>) -> TxResult<T> + Send + 'static,
    {
        let (caller, reply) = oneshot::channel();
        if let Some(jobs) = &self.jobs {
            _ = jobs.send(Box::new(Waiting { lock, hints, work, result: None, caller }));
        }
        async { reply.await.unwrap_or_else(|_| Err(closed())) }
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        self.jobs = None;
        _ = self.thread.take().map(JoinHandle::join);
    }
}

fn gather(first: Box<dyn Job>, waiting: &mpsc::Receiver<Box<dyn Job>>) -> VecDeque<Box<dyn Job>> {
    let (mut batch, deadline) = (VecDeque::from([first]), Instant::now() + LEISURE);
    while batch.len() < LARGEST_BATCH
        && batch.back().is_some_and(|job| job.hints().can_wait)
        && let Ok(job) = waiting.recv_timeout(deadline.saturating_duration_since(Instant::now()))
    {
        batch.push_back(job);
    }
    batch.extend(waiting.try_iter().take(LARGEST_BATCH - batch.len()));
    batch
}

struct Worker {
    db: Box<dyn Connection>,
    vault: Arc<Vault>,
    purpose: Purpose,
    memory: Memory,
}

impl Worker {
    fn serve(mut self, waiting: &mpsc::Receiver<Box<dyn Job>>) {
        let idle = Duration::from_millis(BEAT_EVERY.0.unsigned_abs());
        loop {
            let first = waiting.recv_timeout(idle);
            self.db.beat();
            match first {
                Ok(job) if self.purpose == Purpose::Read => self.run_batch([job].into()),
                Ok(job) => {
                    let batch = gather(job, waiting);
                    let is_busy = batch.len() >= BUSY_BATCH && batch.len() < LARGEST_BATCH;
                    self.run_batch(batch);
                    if is_busy {
                        thread::sleep(TIME_TO_FILL);
                    }
                }
                Err(mpsc::RecvTimeoutError::Timeout) => {}
                Err(mpsc::RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    /// A job that fails is answered alone, and the others run again without it.
    fn run_batch(&mut self, mut batch: VecDeque<Box<dyn Job>>) {
        while !batch.is_empty() {
            let (ended, ending) = match self.attempt(&mut batch) {
                Ok(outcome) => outcome,
                Err((culprit, error)) => {
                    self.db.roll_back();
                    batch
                        .remove(culprit)
                        .into_iter()
                        .for_each(|job| job.reply(&Ending::RolledBack(error.clone())));
                    continue;
                }
            };
            if !matches!(ending, Ending::Committed) {
                self.db.roll_back();
            }
            batch.drain(..ended).for_each(|job| job.reply(&ending));
        }
    }

    /// Returns how many of the jobs have ended, and how.
    fn attempt(
        &mut self,
        batch: &mut VecDeque<Box<dyn Job>>,
    ) -> Result<(usize, Ending), (usize, StoreError)> {
        let begun = match self.purpose {
            Purpose::Write => {
                self.db.begin_write(&batch.iter().map(|job| job.lock()).collect::<Vec<_>>())
            }
            Purpose::Read => self.db.begin_read(),
        };
        if let Err(error) = begun {
            return Ok((batch.len(), Ending::RolledBack(error)));
        }
        let is_shared = !self.db.is_sole_writer();
        let mut session = Session::new(&mut *self.db, &self.vault);
        session.memory = std::mem::take(&mut self.memory);
        let claims: Vec<ClaimId> = batch.iter().filter_map(|job| job.hints().claim).collect();
        if is_shared && let Err(error) = session.prefetch(&claims) {
            return Ok((batch.len(), Ending::RolledBack(error)));
        }
        let (started, mut ran) = (Instant::now(), 0);
        for job in batch {
            job.run(&mut session).map_err(|error| (ran, error))?;
            ran += 1;
            if started.elapsed() > LONGEST_BATCH {
                break;
            }
        }
        let (flushed, memory) = (session.flush(), session.memory);
        let ending = match flushed {
            Ok(()) => self.db.commit().map_or_else(Ending::InDoubt, |()| Ending::Committed),
            Err(error) => Ending::RolledBack(error),
        };
        if matches!(ending, Ending::Committed) && self.purpose == Purpose::Write && !is_shared {
            self.memory = memory;
        }
        Ok((ran, ending))
    }
}
