//! Takes batches from the queue, and gives each a transaction.

use std::{
    sync::{Arc, mpsc::RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use onceward_core::{StoreError, TxResult};
use tokio::runtime::Handle;

use super::{
    LARGEST_BATCH,
    job::{Ending, Job, Lock, Turn},
    queue::Queue,
};
use crate::{
    Session,
    connection::{Connection, Row, Statement},
    health::Health,
    recent::Recent,
    rotation::Keyring,
    session::Rows,
};

/// After a batch this large, the next is given a moment to fill. A commit costs more than a job.
const BUSY_BATCH: usize = 6;
const TIME_TO_FILL: Duration = Duration::from_micros(500);
/// A batch then commits what it has. Its locks hold up other nodes, and its first claims grow stale.
pub(super) const LONGEST_BATCH: Duration = Duration::from_millis(100);
/// How often an idle lane sees whether a heartbeat is due.
const TICK: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Write,
    Read,
}

pub(super) struct Worker {
    pub db: Box<dyn Connection>,
    pub keyring: Keyring,
    pub health: Arc<Health>,
    pub queue: Queue,
    /// What earlier transactions saw. It is still true only where no other process writes.
    pub rows: Rows,
    /// Absent on a shared store.
    pub recent: Option<Recent>,
    /// That of its callers.
    pub runtime: Option<Handle>,
}

impl Worker {
    pub(super) fn serve(mut self, purpose: Purpose) {
        loop {
            let waited = self.queue.wait(TICK);
            if purpose == Purpose::Write {
                self.db.beat();
            }
            match (waited, purpose) {
                (Ok(()), Purpose::Write) => self.write(),
                (Ok(()), Purpose::Read) => self.read(),
                (Err(RecvTimeoutError::Timeout), _) => {}
                (Err(RecvTimeoutError::Disconnected), _) => return,
            }
        }
    }

    fn begin_read(&mut self) -> TxResult<()> {
        let rows = self.db.begin_read(&self.keyring.question())?;
        self.keyring.keep_up(rows)
    }

    pub(super) fn begin_write(
        &mut self,
        locks: &[Lock],
        mut wanted: Vec<Statement>,
    ) -> TxResult<Vec<Vec<Row>>> {
        wanted.push(self.keyring.question());
        let mut rows = self.db.begin_write(locks, &wanted)?;
        self.keyring.keep_up(rows.pop().unwrap_or_default()).map(|()| rows)
    }

    fn read(&mut self) {
        let Some(mut job) = self.queue.take(1).pop().filter(Job::is_awaited) else { return };
        if let Err(error) = self.begin_read() {
            return self.give_up(vec![job], &error);
        }
        let rows = &mut Rows::default();
        let session = Session::new(&mut *self.db, &self.keyring.vault, rows);
        let read = job.run(&mut session.with(self.recent.as_mut()));
        match read.and_then(|()| self.db.commit()) {
            Ok(()) => job.reply(&Ending::Committed),
            Err(error) => {
                self.db.roll_back();
                job.fail(error);
            }
        }
    }

    fn write(&mut self) {
        let batch = self.queue.take(LARGEST_BATCH);
        let is_busy = (BUSY_BATCH..LARGEST_BATCH).contains(&batch.len());
        match batch.first() {
            Some(first) if first.is_decision => self.decide(batch),
            Some(_) => self.run_directly(batch),
            None => {}
        }
        if is_busy {
            thread::sleep(TIME_TO_FILL);
        }
    }

    /// Each job asks the database as it goes. One that fails is answered alone, and the others run
    /// again without it.
    fn run_directly(&mut self, mut batch: Vec<Job>) {
        if let Err(error) = self.begin_write(&locks_of(&batch), Vec::new()) {
            return self.give_up(batch, &error);
        }
        self.turn_away_by_clock(&mut batch);
        let (is_shared, mut fresh) = (!self.db.is_sole_writer(), Rows::default());
        let rows = if is_shared { &mut fresh } else { &mut self.rows };
        let mut session =
            Session::new(&mut *self.db, &self.keyring.vault, rows).with(self.recent.as_mut());
        let (started, mut ran, mut result) = (Instant::now(), 0, Ok(()));
        for job in &mut batch {
            (ran, result) = (ran + 1, job.run(&mut session));
            if result.is_err() || started.elapsed() > LONGEST_BATCH {
                break;
            }
        }
        let result = result.map(|()| session.flush());
        self.queue.put_back(batch.split_off(ran));
        match result {
            Ok(flushed) => self.commit(batch, flushed),
            // A shared store sends writes late, so the fault may be an earlier job's.
            Err(error @ StoreError::Lasting(_)) if is_shared => self.abandon(batch, &error),
            Err(error) => {
                self.abandon(Vec::from_iter(batch.pop()), &error);
                self.queue.put_back(batch);
            }
        }
    }

    pub(super) fn turn_away_by_clock(&self, batch: &mut Vec<Job>) {
        if let Err(error) = self.health.check_clock(self.db.clock()) {
            let refused = batch.extract_if(.., |job| job.turn != Turn::Operator);
            refused.for_each(|job| job.fail(error.clone()));
        }
    }

    /// `written` is how the batch's last writes went.
    pub(super) fn commit(&mut self, batch: Vec<Job>, written: TxResult<()>) {
        let ending = match written.map(|()| self.db.commit()) {
            Ok(Ok(())) => {
                self.rows.commit();
                Ending::Committed
            }
            // The database refused a statement, and so did not commit.
            Err(error) | Ok(Err(error @ StoreError::Lasting(_))) => {
                return self.abandon(batch, &error);
            }
            Ok(Err(error)) => {
                self.roll_back(&error);
                Ending::InDoubt(error)
            }
        };
        let (is_many, reply) =
            (batch.len() > 1, move || batch.into_iter().for_each(|job| job.reply(&ending)));
        match self.runtime.as_ref().filter(|_| is_many) {
            // From this thread, each reply would wake the runtime by a system call of its own.
            Some(runtime) => drop(runtime.spawn(async move { reply() })),
            None => reply(),
        }
    }

    /// A lasting fault is some one job's, and the others must not be told that it is theirs.
    pub(super) fn abandon(&mut self, mut batch: Vec<Job>, error: &StoreError) {
        self.roll_back(error);
        if matches!(error, StoreError::Lasting(_)) && batch.len() > 1 {
            batch.iter_mut().for_each(|job| job.is_suspect = true);
            self.queue.put_back(batch);
        } else {
            batch.into_iter().for_each(|job| job.fail(error.clone()));
        }
    }

    /// While the database is away, those that wait would each take as long again to find that out.
    pub(super) fn give_up(&mut self, mut batch: Vec<Job>, error: &StoreError) {
        if matches!(error, StoreError::Passing(_)) {
            batch.extend(self.queue.take_all());
        }
        self.abandon(batch, error);
    }

    fn roll_back(&mut self, error: &StoreError) {
        self.db.roll_back();
        self.rows = Rows::default();
        self.recent.iter_mut().for_each(|recent| *recent = Recent::default());
        if matches!(error, StoreError::Passing(_)) {
            self.health.note_failure();
            self.queue.turn_away_stale(0, error);
        }
    }
}

pub(super) fn locks_of(batch: &[Job]) -> Vec<Lock> {
    batch.iter().flat_map(|job| job.more_locks.iter().chain([&job.lock])).copied().collect()
}
