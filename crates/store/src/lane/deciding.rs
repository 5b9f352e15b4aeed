//! A batch of decisions on a shared store: fetch, decide, write, in two round trips.
//!
//! Each job first runs as a *scout*, on what the lane last saw and with its writes dropped. That
//! shows which rows it will usually need. Those are fetched with the locks, and the jobs run again,
//! each seeing the writes of those before it. Only a run that read nothing but fetched rows counts.

use std::{collections::HashSet, time::Instant};

use onceward_core::TxResult;

use super::{
    job::Job,
    worker::{LONGEST_BATCH, Worker, locks_of},
};
use crate::{
    Session,
    desk::{Desk, Shortfall, Want},
};

/// A job whose reads lead to more reads this often asks the database by itself, and so always ends.
const MOST_FETCHES: usize = 8;

/// What has become of a batch's jobs.
#[derive(Default)]
struct Sorted {
    decided: Vec<Job>,
    /// They asked for rows that were not fetched.
    wanting: Vec<Job>,
    /// For another batch.
    later: Vec<Job>,
}

impl Worker {
    pub(super) fn decide(&mut self, batch: Vec<Job>) {
        let Sorted { wanting: mut batch, mut later, .. } = self.scout(batch);
        if batch.is_empty() {
            return self.queue.put_back(later);
        }
        let mut desk = Desk::new(self.db.node());
        let locks = locks_of(&batch);
        let begun = desk.fetch(wants_of(&batch), |wanted| self.begin_write(&locks, wanted));
        if let Err(error) = begun {
            self.queue.put_back(later);
            return self.give_up(batch, &error);
        }
        desk.clock = self.db.clock();
        self.turn_away_by_clock(&mut batch);
        let mut sorted = Sorted { wanting: batch, ..Sorted::default() };
        let written = self.run_on(&mut desk, &mut sorted).and_then(|()| {
            Session::new(&mut desk, &self.keyring.vault, &mut self.rows).flush()?;
            desk.write_to(&mut *self.db)
        });
        sorted.wanting.iter_mut().for_each(|job| job.was_put_off = true);
        later.splice(..0, sorted.wanting.into_iter().chain(sorted.later));
        self.queue.put_back(later);
        self.commit(sorted.decided, written);
    }

    /// It holds no lock.
    fn scout(&mut self, batch: Vec<Job>) -> Sorted {
        let (mut desk, mut sorted) = (Desk::for_scouts(self.db.node()), Sorted::default());
        let started = Instant::now();
        for mut job in batch {
            if started.elapsed() > LONGEST_BATCH / 2 && !sorted.wanting.is_empty() {
                sorted.later.push(job);
                continue;
            }
            let result = job.run(&mut Session::new(&mut desk, &self.keyring.vault, &mut self.rows));
            self.rows.end_job(result.is_ok());
            match desk.end_job(false) {
                Some(Shortfall::Sql) => job.is_decision = false,
                Some(Shortfall::Rows(wanted)) => job.wanted.extend(wanted),
                None => {}
            }
            if job.is_decision { &mut sorted.wanting } else { &mut sorted.later }.push(job);
        }
        self.rows.drop_writes();
        sorted
    }

    /// A job that wants more rows joins the next batch, so that the others need not wait for it.
    /// That happens to it once: then they are fetched under the same locks, where nothing can change.
    fn run_on(&mut self, desk: &mut Desk, sorted: &mut Sorted) -> TxResult<()> {
        for _ in 0..MOST_FETCHES {
            self.run_each(desk, sorted);
            let is_owed = sorted.wanting.iter().any(|job| job.was_put_off);
            if sorted.wanting.is_empty() || !(is_owed || sorted.decided.is_empty()) {
                return Ok(());
            }
            if let Err(error) = desk.fetch(wants_of(&sorted.wanting), |all| self.db.fetch(&all)) {
                sorted.decided.append(&mut sorted.wanting);
                return Err(error);
            }
        }
        self.run_each(desk, sorted);
        sorted.wanting.iter_mut().for_each(|job| job.is_decision = false);
        Ok(())
    }

    fn run_each(&mut self, desk: &mut Desk, sorted: &mut Sorted) {
        let started = Instant::now();
        for mut job in std::mem::take(&mut sorted.wanting) {
            if started.elapsed() > LONGEST_BATCH && !sorted.decided.is_empty() {
                sorted.later.push(job);
                continue;
            }
            let result = job.run(&mut Session::new(desk, &self.keyring.vault, &mut self.rows));
            let shortfall = desk.end_job(result.is_ok());
            self.rows.end_job(result.is_ok() && shortfall.is_none());
            match (shortfall, result) {
                (Some(Shortfall::Sql), _) => {
                    job.is_decision = false;
                    sorted.later.push(job);
                }
                (Some(Shortfall::Rows(wanted)), _) => {
                    job.wanted.extend(wanted);
                    sorted.wanting.push(job);
                }
                (None, Ok(())) => sorted.decided.push(job),
                (None, Err(error)) => job.fail(error),
            }
        }
    }
}

fn wants_of(jobs: &[Job]) -> HashSet<&Want> {
    jobs.iter().flat_map(|job| &job.wanted).collect()
}
