//! Who goes first, who is turned away, and what becomes of a lane that panics.

use std::{env, pin::pin, process::Command, sync::mpsc, thread, time::Duration};

use futures_util::FutureExt;
use onceward_core::{
    Code, Key, Refusal, StoreError, Tx,
    machine::{self, Progress, Step},
};

use super::{
    bench::{Bench, Database, LOCK, wait},
    fixtures::*,
};
use crate::{
    Turn,
    lane::{EXIT_AFTER_PANIC, LARGEST_BATCH, MOST_NEW_CALLS},
};

on_each_database!(Bench::on: a_revocation_passes_the_calls_that_are_queued);

fn a_revocation_passes_the_calls_that_are_queued(bench: &Bench) {
    let admit = |number| {
        let call = charge(number, 0);
        let work = move |tx: &mut dyn Tx| machine::admit(tx, &call, &Progress::default(), START);
        bench.store.decide(Turn::NewCall, LOCK, work)
    };
    let revoked = Key { revoked_at: Some(START), ..key() };
    let (calls, revocation) = bench.queued(|| {
        let calls = Vec::from_iter((0..300).map(admit));
        (calls, bench.store.write_as(Turn::Operator, LOCK, move |tx| tx.put_key(&revoked)))
    });
    wait(revocation).unwrap();
    for step in calls.into_iter().map(|call| wait(call).unwrap()) {
        assert!(matches!(step, Step::Refuse(Refusal { code: Code::KeyRevoked, .. })), "{step:?}");
    }
}

#[test]
fn a_full_queue_turns_new_calls_away_at_once_and_still_takes_what_is_owed() {
    let bench = Bench::on(Database::sqlite());
    let count = |turn| bench.store.decide(turn, LOCK, |tx| tx.count(digest(1), START));
    let (mut calls, owed) = bench.queued(|| {
        let calls = Vec::from_iter((0..MOST_NEW_CALLS).map(|_| count(Turn::NewCall)));
        let failed = wait(count(Turn::NewCall)).unwrap_err();
        assert_eq!(Refusal::from(&failed.error).code, Code::RateLimited);
        (calls, count(Turn::Owed))
    });
    assert_eq!((wait(owed).unwrap(), wait(calls.remove(0)).unwrap()), (1, 2));
    calls.into_iter().for_each(|call| _ = wait(call));
    wait(count(Turn::NewCall)).unwrap();
}

#[test]
fn only_new_calls_in_a_long_queue_are_turned_away_for_having_waited() {
    let bench = Bench::on(Database::sqlite());
    let jobs = bench.queued(|| {
        let turns = [Turn::Owed].into_iter().chain([Turn::NewCall; LARGEST_BATCH + 2]);
        let jobs = Vec::from_iter(turns.map(|turn| bench.store.decide(turn, LOCK, |_| Ok(()))));
        thread::sleep(Duration::from_millis(5_100));
        jobs
    });
    let failed = (0..).zip(jobs).filter_map(|(place, job)| Some((place, wait(job).err()?.error)));
    assert_eq!(Vec::from_iter(failed), [1, 2].map(|place| (place, StoreError::Overloaded)));
}

/// It runs itself in another process, which is the one that ends.
#[test]
fn a_panic_in_a_lane_ends_the_process() {
    const FOLDER: &str = "ONCEWARD_TEST_PANICS_IN";
    if let Some(folder) = env::var_os(FOLDER) {
        let location = crate::Location::Sqlite(crate::Folder::new(folder));
        let store = crate::Store::open(&location, None).unwrap();
        _ = wait(store.write(LOCK, |_| -> Result<(), _> { panic!("on purpose") }));
        return drop(store);
    }
    let (folder, mut own) =
        (tempfile::tempdir().unwrap(), Command::new(env::current_exe().unwrap()));
    let ended = own.arg("a_panic_in_a_lane_ends_the_process").env(FOLDER, folder.path()).output();
    assert_eq!(ended.unwrap().status.code(), Some(EXIT_AFTER_PANIC));
}

#[test]
fn a_read_is_skipped_if_its_caller_leaves_before_its_turn() {
    let Bench { store, .. } = &Bench::on(Database::sqlite());
    let ((unblock, blocked), (ran, runs)) = (mpsc::channel::<()>(), mpsc::channel());
    let mut slow = pin!(store.read(move |_| Ok(blocked.recv())));
    assert!(slow.as_mut().now_or_never().is_none());
    let read = |name| {
        let ran = ran.clone();
        store.read(move |_| Ok(ran.send(name)))
    };
    assert!(read("abandoned").now_or_never().is_none());
    drop(unblock);
    wait(read("awaited")).unwrap().unwrap();
    assert_eq!(Vec::from_iter(runs.try_iter()), ["awaited"]);
}
