//! What is built in bulk answers as a plain reading of the rows would. Tests make its sizes tiny.

use std::collections::BTreeMap;

use onceward_core::{
    AuditRow, CallId, ClaimId, Completion, KeyId, Span, Time, Tx, Verdict,
    machine::{self, Outcome},
};
use rand::{Rng, SeedableRng, rngs::StdRng};

use super::{
    bench::{Bench, Database, Failure, LOCK, wait},
    fixtures::*,
};
use crate::{
    CallFilter, Grouping, Page, PaymentFilter, Session, Stretch, TallyFilter, Topic,
    connection::values,
};

on_each_database!(Bench::on:
    searches_of_the_log_agree_with_a_scan,
    every_connection_sees_tags_through_passes_and_failed_commits,
    tags_are_found_and_unfiled_alike_at_any_age,
    the_tags_of_schema_1_are_searched_only_while_they_can_matter,
    reports_and_searches_by_payer_agree_with_the_payments,
);

fn read<T: Send + 'static>(
    bench: &Bench,
    work: impl Fn(&mut Session<'_>) -> onceward_core::TxResult<T> + Send + 'static,
) -> T {
    wait(bench.store.read(work)).unwrap()
}

fn word(random: &mut StdRng) -> Option<String> {
    random.random_bool(0.5).then(|| format!("word {}", random.random_range(0..40)))
}

fn random_call(random: &mut StdRng, pattern: &AuditRow, number: i64) -> AuditRow {
    let at = START + Span::days(number / 20) + Span::hours(random.random_range(0..30));
    let status = random.random_bool(0.9).then_some(200);
    AuditRow {
        id: CallId::new(at, random.random()),
        at,
        key: Some(KeyId(random.random_range(1..30))),
        verdict: if random.random_bool(0.1) { Verdict::Held } else { Verdict::Forwarded },
        counterparty: word(random),
        run_id: word(random),
        idempotency_key: word(random),
        upstream_key: word(random),
        claim: None,
        completion: Completion { status, object: status.and(word(random)), ..Default::default() },
        ..pattern.clone()
    }
}

fn fits(row: &AuditRow, filter: &CallFilter) -> bool {
    let AuditRow { counterparty, run_id, idempotency_key, upstream_key, completion, .. } = row;
    let texts = [counterparty, run_id, idempotency_key, upstream_key, &completion.object];
    (filter.search.is_none() || texts.contains(&&filter.search))
        && (filter.object.is_none() || filter.object == completion.object)
        && (filter.key.is_none() || filter.key == row.key)
        && filter.verdict.is_none_or(|own| own == row.verdict)
        && filter.since.is_none_or(|own| own <= row.at)
        && filter.until.is_none_or(|own| row.at < own)
}

/// A page at a time.
fn found(bench: &Bench, filter: &CallFilter, is_oldest_first: bool) -> Vec<CallId> {
    let filter = filter.clone();
    read(bench, move |tx| {
        let (mut ids, mut cursor) = (Vec::new(), is_oldest_first.then_some(0));
        loop {
            let (before, after) = if is_oldest_first { (None, cursor) } else { (cursor, None) };
            let rows = tx.calls(&filter, Page { before, after, limit: 7 })?;
            let Some(last) = rows.last() else { return Ok(ids) };
            cursor = Some(last.cursor);
            ids.extend(rows.iter().map(|row| row.item.id));
        }
    })
}

fn searches_of_the_log_agree_with_a_scan(bench: &Bench) {
    let (mut random, mut model) = (StdRng::seed_from_u64(1), in_memory());
    claim(&mut model, 0, 1).unwrap();
    let pattern = model.audit.into_values().next().unwrap();
    let mut rows = Vec::from_iter((0..200).map(|turn| random_call(&mut random, &pattern, turn)));
    let all = rows.clone();
    let sheaves = bench.write(move |tx| {
        all.iter().try_for_each(|row| tx.put_audit_row(row))?;
        let index = || tx.plan_sheaf().unwrap().map(|sheaf| tx.apply_sheaf(&sheaf).unwrap());
        Ok(std::iter::from_fn(index).count())
    });
    assert_eq!(sheaves, 12);
    // These end only after their sheaves were indexed.
    for row in rows.iter_mut().filter(|row| row.completion.status.is_none()) {
        row.completion =
            Completion { status: Some(200), object: word(&mut random), ..Default::default() };
        let row = row.clone();
        bench.write(move |tx| tx.complete_audit_row(row.id, &row.completion));
    }
    for turn in 0..120 {
        if turn == 80 {
            let (keep, now) = (Span::days(1), START + Span::days(5));
            (0..12).for_each(|_| _ = bench.write(move |tx| tx.prune_shared(keep, now)));
            rows.retain(|row| row.at >= now - keep);
        }
        let mut time =
            || random.random_bool(0.3).then(|| START + Span::hours(random.random_range(0..250)));
        let filter = CallFilter {
            since: time(),
            until: time(),
            search: word(&mut random),
            object: word(&mut random).filter(|_| turn % 3 == 0),
            key: random.random_bool(0.2).then(|| KeyId(random.random_range(1..30))),
            verdict: random.random_bool(0.2).then_some(Verdict::Held),
            ..CallFilter::default()
        };
        let mut expected =
            Vec::from_iter(rows.iter().filter(|row| fits(row, &filter)).map(|row| row.id));
        assert_eq!(found(bench, &filter, true), expected, "{filter:?}");
        expected.reverse();
        assert_eq!(found(bench, &filter, false), expected, "{filter:?}");
    }
}

fn every_connection_sees_tags_through_passes_and_failed_commits(bench: &Bench) {
    let (mut random, mut model) = (StdRng::seed_from_u64(2), in_memory());
    let lists = |tx: &mut dyn Tx| {
        let mut of = |tag| {
            let filed =
                (tx.filed(tag, Time(2), 3).unwrap(), tx.filed_until(tag, Time(5), 4).unwrap());
            (filed, tx.binding(tag).unwrap())
        };
        [0, 1, 2, 3].map(|name| of(digest(name)))
    };
    for turn in 0..200 {
        let (name, number) = (random.random_range(0..3), random.random_range(0..9));
        let (tags, at, id) =
            ([digest(name), digest(3)], Time(number), ClaimId(number.unsigned_abs().into()));
        let is_filed = random.random_bool(0.6);
        let change = move |tx: &mut dyn Tx| {
            let binding = onceward_core::Binding { request: tags[0], claim: Some(id), at };
            tx.put_binding(tags[0], &binding)?;
            if is_filed { tx.file(&tags, at, id) } else { tx.unfile(&tags, at, id) }
        };
        let failure = [Failure::BeforeCommit, Failure::AfterCommit].get(random.random_range(0..20));
        failure.inspect(|failure| bench.commits.fail_next(**failure));
        assert_eq!(wait(bench.store.write(LOCK, move |tx| change(tx))).is_err(), failure.is_some());
        if failure != Some(&Failure::BeforeCommit) {
            change(&mut model).unwrap();
        }
        assert_eq!(bench.decide(move |tx| Ok(lists(tx))), lists(&mut model), "turn {turn}");
        // It misses whole passes, and a new process starts in the middle of one.
        if turn % 7 == 0 {
            assert_eq!(read(bench, move |tx| Ok(lists(tx))), lists(&mut model), "turn {turn}");
        } else if turn % 45 == 0 {
            let seen = wait(bench.database.visit().read(move |tx| Ok(lists(tx))));
            assert_eq!(seen.unwrap(), lists(&mut model), "turn {turn}");
        }
    }
}

fn tags_are_found_and_unfiled_alike_at_any_age(bench: &Bench) {
    let (mut random, mut model) = (StdRng::seed_from_u64(3), in_memory());
    for turn in 0..150 {
        let (tag, day) = (digest(random.random_range(0..2)), random.random_range(0..12));
        let (at, id, is_filed) = (START + Span::days(day), ClaimId(1), random.random_bool(0.7));
        let change = move |tx: &mut dyn Tx| match is_filed {
            true => tx.file(&[tag], at, id),
            false => tx.unfile(&[tag], at, id),
        };
        change(&mut model).unwrap();
        let now = START + Span::days(8 + turn / 15);
        bench.write(move |tx| change(tx).and(tx.age_tags(now)));
        let since = START + Span::days(random.random_range(0..12));
        let lists = move |tx: &mut dyn Tx| {
            Ok((
                tx.filed(tag, since, 3)?,
                tx.filed(tag, since, 99)?,
                tx.filed_until(tag, since, 2)?,
            ))
        };
        assert_eq!(bench.decide(lists), lists(&mut model).unwrap(), "turn {turn}");
    }
    let count = |table| format!("SELECT count(*) FROM {table}");
    let counts = ["tags", "fresh_tags"].map(|table| {
        read(bench, move |tx| {
            Ok(tx.db_and_vault().0.query(&count(table), &[])?.remove(0).take::<i64>())
        })
    });
    assert!(counts.iter().all(|count| *count.as_ref().unwrap() > 0), "{counts:?}");
}

fn the_tags_of_schema_1_are_searched_only_while_they_can_matter(bench: &Bench) {
    let id = bench.write(|tx| claim(tx, 1, 10)).unwrap().claim.id;
    let late = START + Span::days(3);
    bench.write(move |tx| {
        let (db, _) = tx.db_and_vault();
        db.run("INSERT INTO aged (id, newest) VALUES (0, ?1)", values![i64::MAX])?;
        let file = "INSERT INTO tags (tag, at, payment) VALUES (?1, ?2, ?3)";
        // No real tag is so much later than the newest call. This one shows where the table is read.
        [START, late].iter().try_for_each(|at| db.run(file, values![digest(9), *at, id]))
    });
    let found =
        || [START, late].map(|since| bench.decide(move |tx| tx.filed(digest(9), since, 9)).len());
    assert_eq!(found(), [2, 1]);
    bench.write(|tx| tx.age_tags(START));
    assert_eq!(found(), [2, 0]);
}

/// One day apart for each five, from seven customers. It is added up and paged at once.
fn pay(tx: &mut Session<'_>, number: u16) -> onceward_core::TxResult<()> {
    let at = START + Span::days((number / 5).into());
    let mut call = charge(number % 7, u64::from(number % 3) + 1);
    (call.id, call.arrived_at) = (CallId::new(at, u128::from(number) << 64), at);
    (call.description.client_key, call.declared_intent) = (None, Some(format!("order {number}")));
    let step = machine::admit(tx, &call, &Default::default(), at)?;
    let machine::Step::Send(ticket) = step else { panic!("{step:?}") };
    let (outcome, ended): (Outcome, _) =
        (success(&ticket), Completion { status: Some(200), ..Default::default() });
    machine::settle(tx, &ticket, &outcome, &ended, at)?;
    machine::deliver(tx, ticket.claim.id, Some(at), at)?;
    tx.plan_round(at)?.iter().try_for_each(|round| tx.apply_round(round).map(drop))?;
    tx.sheet_to_page()?.iter().try_for_each(|sheet| tx.page_tallies(*sheet))
}

fn reports_and_searches_by_payer_agree_with_the_payments(bench: &Bench) {
    (0..40).for_each(|number| bench.write(move |tx| pay(tx, number)));
    let since = START + Span::days(2);
    let mut sums = BTreeMap::<String, (u64, u64)>::new();
    for number in 10..40 {
        let sum = sums.entry(format!("cus_{}", number % 7)).or_default();
        *sum = (sum.0 + number % 3 + 1, sum.1 + 1);
    }
    let mut sums = Vec::from_iter(sums);
    sums.sort_by_key(|(_, sum)| std::cmp::Reverse(*sum));
    let (topic, by) = (Topic::Spend, Grouping::Counterparty);
    let filter = TallyFilter { topic, by, since, until: Time::NEVER, account: None };
    let pages = [0, 3, 6].map(|skip| read(bench, move |tx| tx.tallies(filter, skip, 3)));
    let lines =
        pages.concat().into_iter().map(|own| (own.group, (own.amount.unwrap().minor, own.count)));
    assert_eq!(Vec::from_iter(lines), sums);

    let of_payer =
        PaymentFilter { search: Some("cus_3".into()), since: Some(since), ..Default::default() };
    for (is_oldest_first, days) in [(true, [2, 3, 4]), (false, [7, 6, 4])] {
        let (filter, stretch) =
            (of_payer.clone(), Stretch { past: None, is_oldest_first, limit: 3 });
        let rows = read(bench, move |tx| tx.payments(&filter, stretch));
        assert_eq!(
            Vec::from_iter(rows.iter().map(|row| row.item.at)),
            days.map(|day| START + Span::days(day))
        );
    }
}
