//! A thread with one connection. The jobs that are waiting for it share one commit.

mod deciding;
mod job;
mod queue;
mod worker;

use std::{
    sync::{Arc, mpsc},
    thread::{self, JoinHandle},
};

use onceward_core::{StoreError, TxResult};
use tokio::{runtime::Handle, sync::Semaphore};

pub use self::job::{Failed, Lock, Turn};
pub(crate) use self::{job::Job, worker::Purpose};
use self::{queue::Queue, worker::Worker};
use crate::{
    connection::Connection, failed, health::Health, recent::Recent, rotation::Keyring,
    session::Rows,
};

pub(crate) const LARGEST_BATCH: usize = 512;
/// More new calls than this are turned away at once. Every other job follows from an admitted call,
/// an admin connection or a background task, and so has its bound there.
pub(crate) const MOST_NEW_CALLS: usize = 5_000;
/// `EX_SOFTWARE`.
pub(crate) const EXIT_AFTER_PANIC: i32 = 70;

/// Dropping it finishes the jobs that are waiting.
pub(crate) struct Lane {
    jobs: Option<mpsc::Sender<Job>>,
    seats: Arc<Semaphore>,
    is_shared: bool,
    thread: Option<JoinHandle<()>>,
}

/// A node without one of its lanes would look alive and serve nothing. A restart loses nothing.
struct ExitOnPanic;

impl Drop for ExitOnPanic {
    fn drop(&mut self) {
        if thread::panicking() {
            std::process::exit(EXIT_AFTER_PANIC);
        }
    }
}

impl Lane {
    pub(crate) fn start(
        db: Box<dyn Connection>,
        keyring: Keyring,
        health: Arc<Health>,
        purpose: Purpose,
        runtime: Option<Handle>,
    ) -> TxResult<Self> {
        let ((jobs, inbox), is_shared) = (mpsc::channel(), !db.is_sole_writer());
        let thread = thread::Builder::new().name("store".into()).spawn(move || {
            let _guard = ExitOnPanic;
            let (queue, recent) = (Queue::new(inbox), (!is_shared).then(Recent::default));
            Worker { db, keyring, health, queue, rows: Rows::default(), recent, runtime }
                .serve(purpose);
        });
        Ok(Self {
            jobs: Some(jobs),
            seats: Arc::new(Semaphore::new(MOST_NEW_CALLS)),
            is_shared,
            thread: Some(thread.map_err(failed("a store thread could not be started"))?),
        })
    }

    /// A write runs whether or not its result is awaited.
    pub(crate) fn submit(&self, mut job: Job) {
        // An embedded database is as quick to ask as fetched rows would be.
        job.is_decision &= self.is_shared;
        if job.turn == Turn::NewCall {
            match self.seats.clone().try_acquire_owned() {
                Ok(seat) => job.seat = Some(seat),
                Err(_) => return job.fail(StoreError::Overloaded),
            }
        }
        if let Some(jobs) = &self.jobs {
            _ = jobs.send(job);
        }
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        self.jobs = None;
        _ = self.thread.take().map(JoinHandle::join);
    }
}
