//! Decisions that share a transaction see what they would have seen one at a time.

use std::fmt::Write as _;

use onceward_core::{
    Action, Binding, Claim, ClaimId, Concern, Entry, Filing, MemoryTx, Meter, Reservation, Review,
    ReviewKind, Slot, Span, State, StoreError, Tx, TxResult,
};
use rand::{Rng, SeedableRng, rngs::StdRng};

use super::{
    bench::{Bench, Database, LOCK, wait},
    fixtures::*,
};
use crate::Turn;

on_each_database!(Bench::on:
    random_batches_agree_with_a_store_in_memory,
    a_long_chain_of_reads_ends_and_holds_up_no_other_job,
    a_write_that_the_database_refuses_fails_only_its_own_job,
    a_subjects_entries_cost_the_same_however_many_were_voided,
);

fn a_claim() -> Claim {
    claim(&mut in_memory(), 0, 1).unwrap().unwrap().claim
}

fn entry(claim: &Claim, send: u32, action: Action) -> Entry {
    let cost = claim.movement.cost.clone().unwrap();
    let reservation = Reservation {
        claim: claim.id,
        send,
        key: KEY,
        at: START,
        cost,
        counterparties: vec![],
        included: Default::default(),
        paid: Default::default(),
    };
    Entry { subject: claim.id, action, reservation }
}

/// One read or write among a few rows, so that jobs meet. Returns what it read.
fn step(tx: &mut dyn Tx, random: &mut StdRng, pattern: &Claim) -> TxResult<String> {
    let (name, number) = (random.random_range(0..3_u8), random.random_range(0..6_u8));
    let (id, tag, at) = (ClaimId(number.into()), digest(name), START + Span(number.into()));
    let filing = Filing { party: digest(number % 2), slot: digest(number / 4), value: tag };
    let claim = Claim { id, sent_at: at, filing: Some(filing), ..pattern.clone() };
    let meter = Meter { counterparty: Some(tag), ..meter() };
    let latest = Concern::about(&claim, ReviewKind::Unseen, "why", at);
    let (item, kind, seen) =
        (latest.item, latest.kind, |read: &dyn std::fmt::Debug| format!("{read:?}"));
    let written = match random.random_range(0..20) {
        0 => return Ok(seen(&tx.filed(tag, at, random.random_range(1..4))?)),
        1 => return Ok(seen(&tx.filed(tag, START, random.random_range(1..4))?)),
        2 => {
            return Ok(seen(
                &tx.unseen(&filing, at)?.iter().collect::<std::collections::BTreeSet<_>>(),
            ));
        }
        3 => return Ok(seen(&tx.claim(id)?.map(|claim| (claim.state, claim.filing)))),
        4 => {
            let bound = tx.binding(tag)?.and_then(|binding| binding.claim);
            return Ok(seen(&bound.map(|id| tx.answer(id, Slot::First)).transpose()?));
        }
        5 => return Ok(seen(&(tx.review(item, kind)?, tx.request(id)?, tx.total(&meter)?))),
        6 => return Ok(seen(&onceward_core::ledger::live(&tx.entries(ACCOUNT, id)?))),
        7 | 8 => tx.file(&[tag], at, id),
        9 => tx.unfile(&[tag], at, id),
        10 => tx.put_claim(&claim),
        11 => tx.put_claim(&Claim { state: State::Failed { saved: true }, ..claim }),
        12 => tx.put_binding(tag, &Binding { request: tag, claim: Some(id), at }),
        13 => tx.put_answer(id, Slot::First, &answer(&b"abc"[name.into()..])),
        14 if name == 0 => tx.forget_request(id),
        14 => tx.put_request(id, &request(&b"abc"[name.into()..])),
        15 if name == 0 => tx.close_review(item, kind, "how"),
        15 => tx.put_review(&Review {
            latest,
            count: name.into(),
            resolution: None,
            granted_until: None,
        }),
        16 => tx.total(&meter).and_then(|total| tx.put_total(&meter, total + 1)),
        17 => {
            let send = tx.count(digest(8), START)?.try_into().unwrap();
            tx.append_entry(ACCOUNT, &entry(&claim, send, Action::Reserve))
        }
        18 => match onceward_core::ledger::live(&tx.entries(ACCOUNT, id)?).pop() {
            Some(live) => tx.append_entry(ACCOUNT, &entry(&claim, live.send, Action::Void)),
            None => Ok(()),
        },
        _ if name == 0 => Err(StoreError::Lasting("by its own choice".into())),
        // It cannot be fetched ahead.
        _ if name == 1 && number == 0 => tx.due(ACCOUNT, START, 1).map(drop),
        _ => Ok(()),
    };
    written.map(|()| String::new())
}

/// Returns its place among the jobs that committed, and all that it read.
fn job(tx: &mut dyn Tx, seed: u64, pattern: &Claim) -> TxResult<(u64, String)> {
    let (mut random, mut read) = (StdRng::seed_from_u64(seed), String::new());
    for _ in 0..6 {
        writeln!(read, "{}", step(tx, &mut random, pattern)?).unwrap();
    }
    Ok((tx.count(digest(9), START)?, read))
}

fn random_batches_agree_with_a_store_in_memory(bench: &Bench) {
    let (pattern, mut model): (_, MemoryTx) = (a_claim(), in_memory());
    let mut committed = 0;
    for batch in 0..40 {
        let submit = |seed| {
            let pattern = pattern.clone();
            (seed, bench.store.decide(Turn::Owed, LOCK, move |tx| job(tx, seed, &pattern)))
        };
        let jobs = bench.queued(|| Vec::from_iter((batch * 100..batch * 100 + 20).map(submit)));
        let ended = jobs.into_iter().filter_map(|(seed, job)| Some((wait(job).ok()?, seed)));
        for (result, seed) in std::collections::BTreeSet::from_iter(ended) {
            assert_eq!(job(&mut model, seed, &pattern).unwrap(), result, "seed {seed}");
            committed += 1;
        }
    }
    assert!((600..800).contains(&committed), "{committed}");
}

fn a_long_chain_of_reads_ends_and_holds_up_no_other_job(bench: &Bench) {
    let link = |next| Binding { request: digest(next), claim: None, at: START };
    bench.write(move |tx| {
        (0..30).try_for_each(|name| tx.put_binding(digest(name), &link(name + 1)))
    });
    let follow = |tx: &mut dyn Tx| {
        let mut name = digest(0);
        while let Some(binding) = tx.binding(name)? {
            name = binding.request;
        }
        Ok((name, tx.count(digest(1), START)?))
    };
    let (long, short) = bench.queued(|| {
        let long = bench.store.decide(Turn::Owed, LOCK, follow);
        (long, bench.store.decide(Turn::Owed, LOCK, |tx| tx.count(digest(1), START)))
    });
    let [first, second] = if bench.database.is_shared { [2, 1] } else { [1, 2] };
    assert_eq!((wait(long).unwrap(), wait(short).unwrap()), ((digest(30), first), second));
}

fn a_write_that_the_database_refuses_fails_only_its_own_job(bench: &Bench) {
    let reserve = |send| {
        let entry = entry(&a_claim(), send, Action::Reserve);
        bench.store.decide(Turn::Owed, LOCK, move |tx| tx.append_entry(ACCOUNT, &entry))
    };
    let ended = bench.queued(|| [1, 2, 1, 3].map(reserve)).map(wait);
    let ended = ended
        .map(|own| own.map_err(|own| (matches!(own.error, StoreError::Lasting(_)), own.in_doubt)));
    assert_eq!(ended, [Ok(()), Ok(()), Err((true, None)), Ok(())]);
    assert_eq!(bench.decide(|tx| tx.entries(ACCOUNT, a_claim().id)).len(), 3);
}

fn a_subjects_entries_cost_the_same_however_many_were_voided(bench: &Bench) {
    let (claim, subject) = (a_claim(), a_claim().id);
    let standing = entry(&claim, 0, Action::Reserve);
    let attempts = (1..=3_000)
        .flat_map(|send| [Action::Reserve, Action::Void].map(|action| entry(&claim, send, action)));
    let all = Vec::from_iter([standing.clone()].into_iter().chain(attempts));
    for some in all.chunks(501).map(<[Entry]>::to_vec) {
        bench.decide(move |tx| some.iter().try_for_each(|entry| tx.append_entry(ACCOUNT, entry)));
    }
    // The reader has no cache.
    let read = || {
        let before = bench.commits.rows_read();
        let entries = wait(bench.store.read(move |tx| tx.entries(ACCOUNT, subject))).unwrap();
        (entries, bench.commits.rows_read() - before)
    };
    assert_eq!(read(), (vec![standing.clone()], 1));

    // As an earlier version left it. The ledger is whole, and the next attempt mends the cost.
    bench.write(|tx| tx.forget_book(a_claim().id));
    assert_eq!(read(), (vec![standing.clone()], 6_001));
    let next = entry(&claim, 3_001, Action::Reserve);
    let both = vec![standing, next.clone()];
    bench.decide(move |tx| tx.append_entry(ACCOUNT, &next));
    assert_eq!(read(), (both, 1));
}
