//! What the decisions rely on. Each `run` is a transaction of its own.

use std::cell::RefCell;

use onceward_core::{
    AccountId, Action, AuditRow, Binding, CallId, Claim, ClaimId, Concern, Delivery, Direction,
    Filing, Holder, Key, KeyId, MemoryTx, Meter, Review, ReviewKind, Slot, Span, Standing, State,
    Swallowed, Time, Tx, TxResult, Verdict, machine::Outcome,
};

use super::{
    bench::{Bench, Database},
    fixtures::*,
};

enum Specimen {
    Memory(Box<RefCell<MemoryTx>>),
    Stored(Box<Bench>),
}

impl Specimen {
    fn memory() -> Self {
        Self::Memory(Box::new(in_memory().into()))
    }

    fn stored(database: Database) -> Self {
        Self::Stored(Bench::on(database).into())
    }

    #[track_caller]
    fn run<T: Send + 'static>(
        &self,
        work: impl Fn(&mut dyn Tx) -> TxResult<T> + Send + 'static,
    ) -> T {
        match self {
            Self::Memory(tx) => work(&mut *tx.borrow_mut()).unwrap(),
            Self::Stored(bench) => bench.decide(work),
        }
    }

    fn put(&self, claim: Claim) {
        self.run(move |tx| tx.put_claim(&claim));
    }
}

macro_rules! cases {
    ($($case:ident),+ $(,)?) => {
        on_each_database!(Specimen::stored: $($case),+);

        mod memory {
            $(
                #[test]
                fn $case() {
                    super::$case(&super::Specimen::memory());
                }
            )+
        }
    };
}

cases!(
    records_come_back_as_they_were_last_put,
    bodies_are_kept_apart_and_byte_for_byte,
    tags_list_the_newest_first_from_a_time,
    the_unseen_are_listed_unless_a_reference_tells_them_apart,
    a_claim_is_unfiled_from_the_named_tags_alone,
    the_newest_unsettled_are_due_first_and_then_the_longest_due,
    a_call_that_the_vendor_replayed_changes_only_its_verdict,
    each_meter_and_counter_runs_by_itself,
    the_ledger_and_its_total_follow_a_payment,
    a_review_item_opens_closes_and_opens_again,
);

/// In flight, and in no store.
fn in_flight(number: u128) -> Claim {
    let ticket = Specimen::memory().run(|tx| claim(tx, 0, 1)).unwrap();
    Claim { id: ClaimId(number), ..ticket.claim }
}

fn numbers(ids: impl IntoIterator<Item = ClaimId>) -> Vec<u128> {
    ids.into_iter().map(|id| id.0).collect()
}

fn records_come_back_as_they_were_last_put(store: &Specimen) {
    let load = || store.run(|tx| Ok((tx.claim(ClaimId(1))?, tx.binding(digest(1))?)));
    assert_eq!(load(), (None, None));
    for (sends, bound) in [(1, Some(ClaimId(u128::MAX))), (2, None)] {
        let claim = Claim { sends, namespace: "\0 é '".into(), ..in_flight(1) };
        let binding = Binding { request: digest(2), claim: bound, at: Time(sends.into()) };
        store.put(claim.clone());
        store.run(move |tx| tx.put_binding(digest(1), &binding));
        assert_eq!(load(), (Some(claim), Some(binding)));
    }

    assert_eq!(*store.run(|tx| tx.account(ACCOUNT)), account());
    assert_eq!(store.run(|tx| tx.credential(digest(1))), None);
    assert!(store.run(|tx| Ok(tx.key(KeyId(99)).is_err())));
    let stopped = || Key { stopped: true, ..key() };
    let (before, after) =
        store.run(move |tx| Ok((tx.key(KEY)?, tx.put_key(&stopped()).and_then(|()| tx.key(KEY))?)));
    assert_eq!((&*before, &*after), (&key(), &stopped()));
}

fn swallowed(call: u128) -> Swallowed {
    Swallowed { call: CallId(call), key: KEY, request: request(b"\0\xff") }
}

fn bodies_are_kept_apart_and_byte_for_byte(store: &Specimen) {
    const ID: ClaimId = ClaimId(1);
    store.run(|tx| {
        tx.put_request(ID, &request(b"own"))?;
        [3, 2, 4].into_iter().try_for_each(|call| tx.put_swallowed(ID, &swallowed(call)))?;
        tx.put_answer(ID, Slot::First, &answer(b"replaced"))?;
        tx.put_answer(ID, Slot::First, &answer(b""))
    });
    let requests = || store.run(|tx| Ok((tx.request(ID)?, tx.swallowed(ID)?)));
    assert_eq!(requests(), (Some(request(b"own")), Some(swallowed(2))));
    store.run(|tx| tx.forget_request(ID).and(tx.forget_swallowed(ID, Some(CallId(2)))));
    assert_eq!(requests(), (None, Some(swallowed(3))));
    store.run(|tx| tx.forget_swallowed(ID, None));
    assert_eq!(requests(), (None, None));
    let answers = store.run(|tx| Ok([tx.answer(ID, Slot::First)?, tx.answer(ID, Slot::Latest)?]));
    assert_eq!(answers, [Some(answer(b"")), None]);
}

fn tags_list_the_newest_first_from_a_time(store: &Specimen) {
    // More tags than one statement takes, and one of them twice.
    let tags = || (0..20).chain([19]).map(digest).collect::<Vec<_>>();
    for (at, id) in [(10, 4), (30, 1), (20, 2), (20, 1 << 127), (30, 1)] {
        store.run(move |tx| tx.file(&tags(), Time(at), ClaimId(id)));
    }
    let filed = |tag, since, most| {
        let found = store.run(move |tx| tx.filed(digest(tag), Time(since), most));
        numbers(found.into_iter().map(|(_, id)| id))
    };
    assert_eq!(filed(0, 0, usize::MAX), [1, 1 << 127, 2, 4]);
    assert_eq!(filed(19, 20, 9), [1, 1 << 127, 2]);
    assert_eq!(filed(9, 0, 2), [1, 1 << 127]);
    assert!(filed(20, 0, 9).is_empty());
}

fn the_unseen_are_listed_unless_a_reference_tells_them_apart(store: &Specimen) {
    let filing = |[party, slot, value]: [u8; 3]| Filing {
        party: digest(party),
        slot: digest(slot),
        value: digest(value),
    };
    let filed = |id, place| Claim { filing: Some(filing(place)), ..in_flight(id) };
    let unseen = |since| {
        let mut found = numbers(store.run(move |tx| tx.unseen(&filing([1, 5, 5]), since)));
        found.sort_unstable();
        found
    };
    for (id, place) in (1..).zip([[1, 5, 5], [1, 4, 6], [1, 200, 6], [1, 5, 6], [2, 5, 5]]) {
        store.put(filed(id, place));
    }
    assert_eq!((unseen(START), unseen(START + Span(1))), (vec![1, 2, 3], vec![]));

    let paid = |delivery| State::Executed { standing: Standing::Done, checked_at: START, delivery };
    store.put(Claim { state: paid(Delivery::Seen { at: START }), ..filed(1, [1, 5, 5]) });
    store.put(Claim { state: State::Failed { saved: true }, ..filed(2, [1, 4, 6]) });
    store.put(Claim { state: paid(Delivery::Unseen), ..filed(3, [1, 200, 6]) });
    assert_eq!(unseen(START), [3]);
}

fn a_claim_is_unfiled_from_the_named_tags_alone(store: &Specimen) {
    let (at, id) = (Time(10), ClaimId(1));
    store.run(move |tx| {
        [1, 2].into_iter().try_for_each(|id| tx.file(&[1, 2, 3].map(digest), at, ClaimId(id)))
    });
    let filed = |tx: &mut dyn Tx| -> TxResult<Vec<_>> {
        let under =
            |tag| Ok(numbers(tx.filed(digest(tag), Time(0), 9)?.into_iter().map(|(_, id)| id)));
        [1, 2, 3].into_iter().map(under).collect()
    };
    let expected = [vec![2], vec![2], vec![2, 1]];
    // It was never filed under the last of these.
    assert_eq!(
        store.run(move |tx| tx.unfile(&[1, 2, 9].map(digest), at, id).and_then(|()| filed(tx))),
        expected
    );
    assert_eq!(store.run(filed), expected);
    store.run(move |tx| tx.file(&[digest(1)], at, id));
    assert_eq!(store.run(filed), [vec![2, 1], vec![2], vec![2, 1]]);
}

fn a_call_that_the_vendor_replayed_changes_only_its_verdict(store: &Specimen) {
    let row = |call: CallId| match store {
        Specimen::Memory(tx) => tx.borrow().audit[&call].clone(),
        Specimen::Stored(bench) => bench.write(move |tx| tx.call(call)).unwrap(),
    };
    let calls =
        [1, 2].map(|number| store.run(move |tx| claim(tx, number, 40)).unwrap().claim.sender);
    let [replayed, other] = calls.map(row);
    assert_eq!(replayed.verdict, Verdict::Forwarded);
    store.run(move |tx| {
        [calls[0], CallId(99)].into_iter().try_for_each(|call| tx.mark_replayed(call))
    });
    let mut replayed = AuditRow { verdict: Verdict::Replayed, ..replayed };
    replayed.explain_vendors_replay();
    assert_eq!(calls.map(row), [replayed, other]);
}

fn the_newest_unsettled_are_due_first_and_then_the_longest_due(store: &Specimen) {
    for (id, at) in [(1, Some(10)), (2, Some(30)), (3, Some(31)), (4, Some(5)), (4, None)] {
        store.put(Claim { due_at: at.map(Time), ..in_flight(id) });
    }
    for (id, at) in [(6, 3), (7, 2), (8, 4), (9, 31)] {
        store.put(Claim { due_at: Some(Time(at)), state: State::WrittenOff, ..in_flight(id) });
    }
    store.put(Claim { due_at: Some(Time(1)), account: AccountId(9), ..in_flight(5) });
    let due = |most| numbers(store.run(move |tx| tx.due(ACCOUNT, Time(30), most)));
    assert_eq!([9, 3, 1].map(due), [vec![2, 1, 7, 6, 8], vec![2, 1, 7], vec![2]]);
}

fn each_meter_and_counter_runs_by_itself(store: &Specimen) {
    let meters = [
        meter(),
        Meter { holder: Holder::Account(ACCOUNT), ..meter() },
        Meter { from: START, ..meter() },
        Meter { until: START, ..meter() },
        Meter { currency: None, ..meter() },
        Meter { counts: onceward_core::Counts::Paid, ..meter() },
        Meter { direction: Some(Direction::In), ..meter() },
        Meter { counterparty: Some(digest(1)), ..meter() },
    ];
    let large = 1_u64 << 60..;
    for (meter, total) in meters.clone().into_iter().zip(large.clone()) {
        let change = move |tx: &mut dyn Tx| {
            Ok((tx.total(&meter)?, tx.put_total(&meter, total).and_then(|()| tx.total(&meter))?))
        };
        assert_eq!(store.run(change), (0, total));
    }
    for (meter, total) in meters.into_iter().zip(large) {
        assert_eq!(store.run(move |tx| tx.total(&meter)), total);
    }

    let count = |(name, window)| store.run(move |tx| tx.count(digest(name), Time(window)));
    assert_eq!([(1, 0), (1, 0), (2, 0), (1, 60), (1, 60)].map(count), [1, 2, 1, 1, 2]);
}

fn the_ledger_and_its_total_follow_a_payment(store: &Specimen) {
    let total = || store.run(|tx| tx.total(&meter()));
    let [paid, failed] = [1, 2].map(|number| store.run(move |tx| claim(tx, number, 40)).unwrap());
    assert!(store.run(|tx| claim(tx, 3, 21)).is_none());
    assert_eq!(total(), 80);
    let stands: &[_] = &[Action::Reserve];
    for (outcome, ticket, left) in
        [(success(&paid), paid, stands), (Outcome::NeverSent, failed, &[])]
    {
        let subject = ticket.claim.subject;
        store.run(move |tx| settle(tx, &ticket, &outcome));
        let entries = store.run(move |tx| tx.entries(ACCOUNT, subject));
        let mut actions: Vec<_> = entries.iter().map(|entry| entry.action).collect();
        actions.sort();
        assert_eq!(actions, left);
        assert!(store.run(move |tx| tx.entries(AccountId(9), subject)).is_empty());
    }
    assert_eq!(total(), 40);
}

fn a_review_item_opens_closes_and_opens_again(store: &Specimen) {
    let item = |kind, count| Review {
        latest: Concern::about(&in_flight(1), kind, "why", START),
        count,
        resolution: None,
        granted_until: Some(START),
    };
    let put = |review: Review| store.run(move |tx| tx.put_review(&review));
    let stored = |kind| store.run(move |tx| tx.review(ClaimId(1).into(), kind));
    let close =
        |how| store.run(move |tx| tx.close_review(ClaimId(1).into(), ReviewKind::Held, how));
    close("too soon");
    assert_eq!(stored(ReviewKind::Held), None);
    [ReviewKind::Held, ReviewKind::Unseen].into_iter().for_each(|kind| put(item(kind, 1)));
    ["first", "second"].into_iter().for_each(close);
    assert_eq!(stored(ReviewKind::Held).unwrap().resolution.unwrap(), "first");
    assert_eq!(stored(ReviewKind::Unseen), Some(item(ReviewKind::Unseen, 1)));
    put(item(ReviewKind::Held, 2));
    assert_eq!(stored(ReviewKind::Held), Some(item(ReviewKind::Held, 2)));
}
