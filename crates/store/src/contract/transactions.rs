//! Locks, shared commits, and what a failure leaves behind.

use std::{sync::mpsc, thread, time::Duration};

use onceward_core::{
    Binding, Call, CallId, Cap, Holder, Limit, Meter, NodeId, Per, Span, StoreError, Tx, TxResult,
    machine::{self, Outcome, Progress},
};

use super::{
    bench::{Bench, Database, Failure, LOCK, wait},
    fixtures::*,
};
use crate::{CallFilter, Drift, Location, NewCaps, Page, Session, Turn};

on_each_database!(Bench::on:
    one_of_many_processes_gets_the_last_cent,
    waiting_jobs_share_commits_and_run_in_order,
    a_failing_job_leaves_nothing_and_does_not_harm_its_batch,
    a_slow_batch_commits_what_it_has,
    a_claim_whose_commit_reports_failure_can_be_withdrawn,
    a_settlement_whose_commit_reports_failure_can_be_repeated,
    a_reader_sees_one_moment_and_holds_up_no_writer,
    a_node_is_alive_to_those_that_share_its_store,
    a_recount_mends_a_total,
    a_new_cap_counts_what_happened_during_its_recount,
    decisions_see_what_earlier_ones_in_their_batch_wrote,
    a_period_finds_calls_that_were_recorded_out_of_order,
);

fn total(bench: &Bench) -> u64 {
    assert_eq!(bench.write(|tx| tx.verify(ACCOUNT)), []);
    bench.write(|tx| tx.total(&meter()))
}

fn one_of_many_processes_gets_the_last_cent(bench: &Bench) {
    bench.write(|tx| claim(tx, 0, 99)).unwrap();
    let stores = [(); 4].map(|()| bench.database.visit());
    let racers = stores.iter().cycle().zip(1..=12).map(|(store, number)| {
        store.decide(Turn::Owed, LOCK, move |tx| {
            // Without the lock, each process would now read the total before any has written it.
            let ticket = claim(tx, number, 1)?;
            thread::sleep(Duration::from_millis(50));
            Ok(ticket)
        })
    });
    let winners = racers.collect::<Vec<_>>().into_iter().filter_map(|racer| wait(racer).unwrap());
    assert_eq!((winners.count(), total(bench)), (1, 100));
}

fn waiting_jobs_share_commits_and_run_in_order(bench: &Bench) {
    let before = bench.commits.count();
    let count = |_| bench.store.write(LOCK, |tx| tx.count(digest(1), START));
    let jobs = bench.queued(|| (0..100).map(count).collect::<Vec<_>>());
    assert!(jobs.into_iter().map(|job| wait(job).unwrap()).eq(1..=100));
    assert!(bench.commits.count() - before < 100);
}

fn a_failing_job_leaves_nothing_and_does_not_harm_its_batch(bench: &Bench) {
    type Ending = fn(&mut Session<'_>) -> TxResult<()>;
    let endings: [Ending; 5] = [
        |_| Ok(()),
        |_| Err(StoreError::Lasting("by its own choice".into())),
        |_| Ok(()),
        // The database refuses this one, which on PostgreSQL spoils the whole transaction.
        |tx| (0..2).try_for_each(|_| tx.add_credential(KEY, digest(1), START)),
        |_| Ok(()),
    ];
    let submit = |(ending, number): (Ending, u16)| {
        bench.store.write(LOCK, move |tx| claim(tx, number, 1 << number).and_then(|_| ending(tx)))
    };
    let jobs = bench.queued(|| endings.into_iter().zip(0..).map(submit).collect::<Vec<_>>());
    let outcomes = jobs.into_iter().map(|job| wait(job).map_err(|failed| failed.in_doubt));
    assert_eq!(outcomes.collect::<Vec<_>>(), [Ok(()), Err(None), Ok(()), Err(None), Ok(())]);
    assert_eq!(total(bench), 0b10101);
    assert_eq!(bench.write(|tx| tx.claim(charge(1, 0).id.into())), None);
}

/// Otherwise a burst holds its locks for seconds, and its first claims are too old to be sent.
fn a_slow_batch_commits_what_it_has(bench: &Bench) {
    let commits_before = |pause| {
        let commits = bench.commits.clone();
        bench.store.write(LOCK, move |_| {
            thread::sleep(Duration::from_millis(pause));
            Ok(commits.count())
        })
    };
    let [slow, next] = bench.queued(|| [500, 0].map(commits_before)).map(wait);
    assert_eq!(slow.unwrap() + 1, next.unwrap());
}

fn a_claim_whose_commit_reports_failure_can_be_withdrawn(bench: &Bench) {
    for (number, failure, reserved) in
        [(1, Failure::AfterCommit, 100), (2, Failure::BeforeCommit, 0)]
    {
        bench.commits.fail_next(failure);
        let failed = wait(bench.store.write(LOCK, move |tx| claim(tx, number, 100))).unwrap_err();
        assert_eq!(total(bench), reserved);
        let ticket = failed.in_doubt.flatten().unwrap();
        bench.write(move |tx| settle(tx, &ticket, &Outcome::NeverSent));
        assert_eq!(total(bench), 0);
    }
    assert!(bench.write(|tx| claim(tx, 3, 100)).is_some());
}

fn a_settlement_whose_commit_reports_failure_can_be_repeated(bench: &Bench) {
    let [paid, unsent] = [1, 2].map(|number| bench.write(move |tx| claim(tx, number, 30)).unwrap());
    for (outcome, ticket, left) in [(success(&paid), paid, 60), (Outcome::NeverSent, unsent, 30)] {
        let work = move |tx: &mut Session<'_>| settle(tx, &ticket, &outcome);
        for failure in [Failure::BeforeCommit, Failure::AfterCommit] {
            bench.commits.fail_next(failure);
            assert_eq!(wait(bench.store.write(LOCK, work.clone())).unwrap_err().in_doubt, Some(()));
        }
        bench.write(work);
        assert_eq!(total(bench), left);
    }
}

fn a_reader_sees_one_moment_and_holds_up_no_writer(bench: &Bench) {
    let ((reading, is_reading), (written, is_written)) = (mpsc::channel(), mpsc::channel());
    let read = bench.store.read(move |tx| {
        let first = tx.binding(digest(1))?;
        reading.send(()).unwrap();
        is_written.recv().unwrap();
        Ok([first, tx.binding(digest(1))?])
    });
    let binding = Binding { request: digest(2), claim: None, at: START };
    thread::scope(|scope| {
        let reader = scope.spawn(|| wait(read));
        is_reading.recv().unwrap();
        bench.write(move |tx| tx.put_binding(digest(1), &binding));
        written.send(()).unwrap();
        assert_eq!(reader.join().unwrap(), Ok([None, None]));
    });
    assert_eq!(wait(bench.store.read(|tx| tx.binding(digest(1)))), Ok(Some(binding)));
}

fn a_node_is_alive_to_those_that_share_its_store(bench: &Bench) {
    let is_alive = |node| bench.write(move |tx| tx.node_is_alive(node));
    let becomes = |node, wanted| {
        let pause = || thread::sleep(Duration::from_millis(100));
        (0..1_200).inspect(|_| pause()).any(|_| is_alive(node) == wanted)
    };
    assert!(is_alive(bench.store.node()) && !is_alive(NodeId(9)));
    let other = bench.database.visit();
    let node = other.node();
    // On SQLite any other node is an earlier run of the one server.
    assert!(becomes(node, matches!(bench.database.location, Location::Postgres(_))));
    drop(other);
    assert!(becomes(node, false));
}

fn a_recount_mends_a_total(bench: &Bench) {
    bench.write(|tx| claim(tx, 1, 60)).unwrap();
    bench.write(|tx| tx.put_total(&meter(), 7));
    let drift = [Drift { meter: meter(), stored: 7, recomputed: 60 }];
    assert_eq!(wait(bench.store.read(|tx| tx.verify(ACCOUNT))).unwrap(), drift);
    assert_eq!(bench.write(|tx| tx.repair(ACCOUNT)), drift);
    assert_eq!(total(bench), 60);
}

fn a_new_cap_counts_what_happened_during_its_recount(bench: &Bench) {
    let [_, failed] = [1, 2].map(|number| bench.write(move |tx| claim(tx, number, 10)).unwrap());
    let mut key = key();
    key.policy.caps.push(Cap::new(Limit::Count(9), Per::Day));
    let new = NewCaps { account: ACCOUNT, holder: Holder::Key(KEY), caps: key.policy.caps.clone() };
    let daily = Meter::of_cap(new.holder, &new.caps[1], START).unwrap();
    let recount = wait(bench.store.read_at_length(move |tx| tx.plan_recount(new.clone()))).unwrap();

    bench.write(move |tx| settle(tx, &failed, &Outcome::NeverSent));
    for number in [3, 4] {
        bench.write(move |tx| claim(tx, number, 5)).unwrap();
    }
    bench.write(move |tx| tx.apply_recount(&recount).and_then(|()| tx.put_key(&key)));
    assert_eq!((bench.write(move |tx| tx.total(&daily)), total(bench)), (3, 20));
}

fn decisions_see_what_earlier_ones_in_their_batch_wrote(bench: &Bench) {
    let tickets = (1..=20).map(|number| bench.write(move |tx| claim(tx, number, 5)).unwrap());
    let tickets: Vec<_> = tickets.collect();
    // A write-off, and then the success that its frozen sender reports.
    let ends = tickets
        .iter()
        .flat_map(|own| [(own.clone(), Outcome::NeverSent), (own.clone(), success(own))]);
    let end = |(ticket, outcome): (machine::Ticket, Outcome)| {
        bench.store.decide(Turn::Owed, LOCK, move |tx| settle(tx, &ticket, &outcome))
    };
    for job in bench.queued(|| ends.map(end).collect::<Vec<_>>()) {
        wait(job).unwrap();
    }
    assert_eq!(total(bench), 100);
}

fn a_period_finds_calls_that_were_recorded_out_of_order(bench: &Bench) {
    let at = |minute| START + Span::minutes(minute);
    for (number, minute) in (1..).zip([2, 0, 4, 3, 1, 2, 5]) {
        let call =
            Call { id: CallId::new(at(minute), u128::from(number) << 64), ..charge(number, 1) };
        bench.write(move |tx| machine::admit(tx, &call, &Progress::default(), START));
    }
    let found = |since: Option<i64>, until: Option<i64>, before, after| {
        let filter =
            CallFilter { since: since.map(at), until: until.map(at), ..Default::default() };
        let rows = bench.write(move |tx| tx.calls(&filter, Page { before, after, limit: 9 }));
        Vec::from_iter(rows.iter().map(|row| row.cursor))
    };
    assert_eq!(found(Some(2), Some(4), None, None), [6, 4, 1]);
    assert_eq!(found(Some(2), Some(4), Some(6), None), [4, 1]);
    assert_eq!(found(Some(2), Some(4), None, Some(0)), [1, 4, 6]);
    assert_eq!(found(Some(2), Some(4), None, Some(1)), [4, 6]);
    assert_eq!(found(None, Some(2), None, None), [5, 2]);
    assert_eq!(found(Some(4), None, None, None), [7, 3]);
    assert_eq!(found(Some(6), None, None, None), [0; 0]);
}
