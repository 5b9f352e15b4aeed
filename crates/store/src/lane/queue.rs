//! The jobs that wait for one lane, and which of them go next.

use std::{
    collections::VecDeque,
    sync::mpsc::{Receiver, RecvTimeoutError},
    time::{Duration, Instant},
};

use onceward_core::StoreError;

use super::{
    LARGEST_BATCH,
    job::{Job, Turn},
};

/// How long a job that nobody is waiting for waits for a commit to share.
const LEISURE: Duration = Duration::from_millis(2);
/// A new call that has waited this long is turned away, while its caller is still there to hear it.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

pub(super) struct Queue {
    inbox: Receiver<Job>,
    operators: VecDeque<Job>,
    owed: VecDeque<Job>,
    new_calls: VecDeque<Job>,
}

impl Queue {
    pub(super) fn new(inbox: Receiver<Job>) -> Self {
        let [operators, owed, new_calls] = Default::default();
        Self { inbox, operators, owed, new_calls }
    }

    fn line_for(&mut self, turn: Turn) -> &mut VecDeque<Job> {
        match turn {
            Turn::Operator => &mut self.operators,
            Turn::Owed | Turn::Leisure => &mut self.owed,
            Turn::NewCall => &mut self.new_calls,
        }
    }

    fn lines(&mut self) -> [&mut VecDeque<Job>; 3] {
        [&mut self.operators, &mut self.owed, &mut self.new_calls]
    }

    fn push(&mut self, job: Job) {
        self.line_for(job.turn).push_back(job);
    }

    /// Returns once there is work. It fails after `patience`, or when there will never be more.
    pub(super) fn wait(&mut self, patience: Duration) -> Result<(), RecvTimeoutError> {
        if self.lines().iter().all(|line| line.is_empty()) {
            let mut job = self.inbox.recv_timeout(patience)?;
            let deadline = Instant::now() + LEISURE;
            while job.turn == Turn::Leisure
                && let Some(left) = deadline.checked_duration_since(Instant::now())
                && let Ok(next) = self.inbox.recv_timeout(left)
            {
                self.push(std::mem::replace(&mut job, next));
            }
            self.push(job);
        }
        Ok(())
    }

    fn take_in(&mut self) {
        while let Ok(job) = self.inbox.try_recv() {
            self.push(job);
        }
    }

    /// Fails the new calls that have waited too long, until no more than `spared` are left.
    pub(super) fn turn_away_stale(&mut self, spared: usize, error: &StoreError) {
        self.take_in();
        while self.new_calls.len() > spared
            && let Some(job) =
                self.new_calls.pop_front_if(|job| job.queued_at.elapsed() > LONGEST_WAIT)
        {
            job.fail(error.clone());
        }
    }

    /// The foremost jobs that can share a transaction.
    pub(super) fn take(&mut self, most: usize) -> Vec<Job> {
        // A queue that one batch clears is not overloaded, whatever held it up.
        self.turn_away_stale(LARGEST_BATCH, &StoreError::Overloaded);
        let mut batch: Vec<Job> = Vec::new();
        for line in self.lines() {
            while batch.len() < most
                && let Some(job) =
                    line.pop_front_if(|job| batch.first().is_none_or(|first| can_share(first, job)))
            {
                batch.push(job);
            }
        }
        batch
    }

    pub(super) fn take_all(&mut self) -> Vec<Job> {
        self.take_in();
        self.lines().into_iter().flat_map(std::mem::take).collect()
    }

    /// They keep their places.
    pub(super) fn put_back(&mut self, jobs: Vec<Job>) {
        jobs.into_iter().rev().for_each(|job| self.line_for(job.turn).push_front(job));
    }
}

fn can_share(one: &Job, other: &Job) -> bool {
    one.is_decision == other.is_decision && !one.is_suspect && !other.is_suspect
}
