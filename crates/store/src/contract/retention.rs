//! What is pruned, when, and what never is.

use onceward_core::{
    Binding, Call, CallId, Caller, Claim, Concern, Counted, Credential, Holder, ItemId, Key, KeyId,
    Review, ReviewKind, Slot, Span, Time, Tx,
    machine::{self, Outcome, Progress, Step, Ticket},
    rule::tags_of,
};

use super::{
    bench::{Bench, Database},
    fixtures::*,
};
use crate::{CallFilter, Page, Pruned};

const KEEP: Span = Span::days(400);

on_each_database!(Bench::on:
    an_answer_goes_when_no_rule_can_replay_it_and_its_payment_after_the_retention,
    nothing_unsettled_or_unseen_is_pruned,
    pruning_goes_in_small_batches,
    past_totals_go_and_a_late_void_leaves_the_others_right,
    an_ended_key_goes_and_its_spend_still_counts_for_its_ancestors,
    approvals_and_closed_breakers_go_after_the_retention,
);

/// Returns how many rounds it took.
fn prune(bench: &Bench, age: Span) -> usize {
    let round = || {
        let now = START + age;
        for (_, key) in bench.write(move |tx| tx.keys_ended_before(now - KEEP)) {
            bench.write(move |tx| tx.prune_key(key));
        }
        bench.write(move |tx| {
            Ok([tx.prune_account(ACCOUNT, KEEP, now)?, tx.prune_shared(KEEP, now)?])
        })
    };
    (1..100).find(|_| round() == [Pruned::All; 2]).unwrap()
}

fn pay(bench: &Bench, number: u16, outcome: fn(&Ticket) -> Outcome, seen: Option<Time>) -> Claim {
    bench.write(move |tx| {
        let ticket = claim(tx, number, 10)?.unwrap();
        settle(tx, &ticket, &outcome(&ticket))?;
        machine::deliver(tx, ticket.claim.id, seen, START)?;
        Ok(tx.claim(ticket.claim.id)?.unwrap())
    })
}

/// The parts of a payment that are still stored.
fn kept(bench: &Bench, claim: &Claim) -> Vec<&'static str> {
    let (id, tags) = (claim.id, tags_of(&account(), claim));
    bench.write(move |tx| {
        let row = CallFilter { id: Some(CallId(id.0)), ..CallFilter::default() };
        let mut is_filed = false;
        for (tag, _) in &tags {
            is_filed |= tx.filed(*tag, Time::EPOCH, 99)?.iter().any(|(_, own)| *own == id);
        }
        let parts = [
            ("request", tx.request(id)?.is_some()),
            ("answer", tx.answer(id, Slot::First)?.is_some()),
            ("payment", tx.claim(id)?.is_some()),
            ("tags", is_filed),
            ("row", !tx.calls(&row, Page { before: None, after: None, limit: 1 })?.is_empty()),
        ];
        Ok(parts.into_iter().filter_map(|(name, is_kept)| is_kept.then_some(name)).collect())
    })
}

fn an_answer_goes_when_no_rule_can_replay_it_and_its_payment_after_the_retention(bench: &Bench) {
    let claim = pay(bench, 1, success, Some(START));
    let last_moment = Span(machine::KEY_LIFETIME.0 - 1);
    prune(bench, last_moment);
    let repeat = bench.write(move |tx| {
        machine::admit(tx, &charge(1, 10), &Progress::default(), START + last_moment)
    });
    assert!(matches!(repeat, Step::Replay { .. }), "{repeat:?}");
    // It is kept until a whole hour.
    for age in [Span::hours(26), KEEP] {
        prune(bench, age);
        assert_eq!(kept(bench, &claim), ["payment", "tags", "row"]);
    }
    prune(bench, Span::days(401));
    assert_eq!(kept(bench, &claim), [""; 0]);
    // The ledger stays, since a cap can be for a lifetime.
    assert_eq!(bench.write(|tx| Ok((tx.verify(ACCOUNT)?, tx.total(&meter())?))), (vec![], 10));
}

fn nothing_unsettled_or_unseen_is_pruned(bench: &Bench) {
    let in_flight = bench.write(|tx| claim(tx, 1, 10)).unwrap().claim;
    let unknown = pay(bench, 2, |_| Outcome::Unknown("lost".into()), None);
    let unseen = pay(bench, 3, success, None);
    prune(bench, Span::days(4_000));
    for claim in [&in_flight, &unknown] {
        assert_eq!(kept(bench, claim), ["request", "payment", "tags", "row"]);
    }
    assert_eq!(kept(bench, &unseen), ["payment", "tags"]);

    let id = unseen.id;
    bench.write(move |tx| {
        machine::resolve(tx, id.into(), ReviewKind::Unseen, machine::Resolution::MarkSeen, START)
            .map(Result::unwrap)
    });
    prune(bench, Span::days(4_000));
    assert_eq!(kept(bench, &unseen), [""; 0]);
}

fn pruning_goes_in_small_batches(bench: &Bench) {
    let binding = Binding { request: digest(0), claim: None, at: START };
    bench.write(move |tx| (0..250).try_for_each(|name| tx.put_binding(digest(name), &binding)));
    let left = || {
        bench.write(|tx| Ok((0..250).flat_map(|name| tx.binding(digest(name)).unwrap()).count()))
    };
    assert_eq!((prune(bench, machine::UUID_KEY_LIFETIME), left()), (1, 250));
    assert_eq!((prune(bench, Span::days(31)), left()), (3, 0));
}

/// A key's verified totals, each with whether it is for a lifetime.
fn totals(bench: &Bench, key: KeyId) -> Vec<(bool, u64)> {
    assert_eq!(bench.write(|tx| tx.verify(ACCOUNT)), []);
    let totals = bench.write(move |tx| tx.totals_of(Holder::Key(key), Time::EPOCH));
    totals.into_iter().map(|(meter, total)| (meter.until == Time::NEVER, total)).collect()
}

fn past_totals_go_and_a_late_void_leaves_the_others_right(bench: &Bench) {
    pay(bench, 1, success, Some(START));
    let late = bench.write(|tx| claim(tx, 2, 30)).unwrap();
    prune(bench, KEEP);
    assert_eq!(totals(bench, KEY), [(true, 40), (false, 40)]);
    prune(bench, Span::days(432));
    assert_eq!(totals(bench, KEY), [(true, 40)]);
    bench.decide(move |tx| settle(tx, &late, &Outcome::NeverSent));
    assert_eq!(totals(bench, KEY), [(true, 10)]);
    // A longer retention does not bring them back, and neither does a repair.
    bench.write(|tx| tx.prune_shared(Span::days(4_000), START));
    assert_eq!(
        (bench.write(|tx| tx.repair(ACCOUNT)), totals(bench, KEY)),
        (vec![], vec![(true, 10)])
    );
}

fn an_ended_key_goes_and_its_spend_still_counts_for_its_ancestors(bench: &Bench) {
    let (child, grandchild, secret) =
        (KeyId(3), KeyId(4), Credential::hash("vault_key_of_a_child"));
    let expires_at = Some(START + Span::days(1));
    let [_, late] = bench.write(move |tx| {
        tx.put_key(&Key { id: child, parent: Some(KEY), expires_at, ..key() })?;
        tx.put_key(&Key { id: grandchild, parent: Some(child), ..key() })?;
        tx.add_credential(grandchild, secret, START)?;
        tx.key(grandchild).and_then(|key| tx.count(key.counter(Counted::Calls), START))?;
        Ok([1, 2].map(|number| {
            let call = Call { caller: Caller::Holder(secret), ..charge(number, 20) };
            machine::admit(tx, &call, &Progress::default(), START).unwrap()
        }))
    });
    let listed = || Vec::from_iter(bench.write(|tx| tx.keys()).iter().map(|key| key.id));
    prune(bench, Span::days(401));
    assert_eq!(listed(), [KEY, child, grandchild]);
    prune(bench, Span::days(402));
    assert_eq!((listed(), totals(bench, KEY)), (vec![KEY], vec![(true, 40)]));
    let left = bench.write(move |tx| {
        let counter = tx.key(grandchild)?.counter(Counted::Calls);
        Ok((tx.credential(secret)?, tx.count(counter, START)?))
    });
    assert_eq!(left, (None, 1));

    let Step::Send(late) = late else { panic!("{late:?}") };
    bench.decide(move |tx| settle(tx, &late, &Outcome::NeverSent));
    assert_eq!(
        [KEY, child, grandchild].map(|key| totals(bench, key)),
        [vec![(true, 20)], vec![], vec![]]
    );
}

fn approvals_and_closed_breakers_go_after_the_retention(bench: &Bench) {
    let pattern = Concern::about(&pay(bench, 1, success, Some(START)), ReviewKind::Held, "", START);
    let table = [
        (ReviewKind::Approval, None, None, false),
        (ReviewKind::Approval, Some("approved"), Some(START + Span::days(2)), true),
        (ReviewKind::Breaker, None, None, true),
        (ReviewKind::Breaker, Some("resumed"), None, false),
    ];
    for (number, (kind, resolution, granted_until, _)) in (0..).zip(table) {
        let latest = Concern { item: ItemId(number), kind, claim: None, ..pattern.clone() };
        let review =
            Review { latest, count: 1, resolution: resolution.map(Into::into), granted_until };
        bench.write(move |tx| tx.put_review(&review));
    }
    let kept = || {
        let find =
            |(number, (kind, _, _, _))| bench.write(move |tx| tx.review(ItemId(number), kind));
        Vec::from_iter((0..).zip(table).map(find).map(|found| found.is_some()))
    };
    prune(bench, KEEP);
    assert_eq!(kept(), [true; 4]);
    prune(bench, Span::days(401));
    assert_eq!(kept(), table.map(|(.., is_kept)| is_kept));
}
