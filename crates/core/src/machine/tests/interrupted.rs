//! Calls whose store fails, whose wait does not end, or whose caller goes.

use crate::{
    Span, StoreError,
    testing::{CAPPED, Outage, START, World, check, span},
};

/// A retry shows what was left: `new` needs the room back, and `same` needs the stored answer.
#[test]
fn a_failed_commit_sends_nothing_unrecorded_and_loses_no_payment() {
    let table = "
        Admit   | passing    | 1ms | store_unavailable; 0 sent; ; then new
        Admit   | overloaded | 1ms | rate_limited; 0 sent; ; then new
        Admit   | in doubt   | 1ms | store_unavailable; 0 sent; ; then new
        Settle  | passing    | 4s  | new; 1 sent; ; then same #1
        Settle  | in doubt   | 4s  | new; 1 sent; ; then same #1
        Settle  | passing    | 9s  | store_unavailable; 1 sent; unseen 1; then same #1
        Settle  | in doubt   | 9s  | store_unavailable; 1 sent; unseen 1; then same #1
        Settle  | lasting    | 1d  | store_unavailable; 1 sent; ; then waits for #1
        Deliver | passing    | 9s  | new; 1 sent; ; then same #1
        Deliver | in doubt   | 9s  | new; 1 sent; ; then same #1
        Deliver | lasting    | 1d  | new; 1 sent; ; then same #1";
    check(table, |[work, failure, until, _]| {
        let error = match failure {
            "overloaded" => StoreError::Overloaded,
            "lasting" => StoreError::Lasting(String::new()),
            _ => StoreError::Passing(String::new()),
        };
        let (mut world, commits) = (World::new(CAPPED), failure == "in doubt");
        world.outage = Some(Outage { work: work.into(), error, commits, until: span(until) });
        let told = world.send("key=a", "");
        let (sent, listed) = (world.vendor.received.len(), world.open_reviews());
        world.outage = None;
        let retry = world.send("key=a", "");
        world.assert_totals_equal_a_recount();
        format!("{told}; {sent} sent; {listed}; then {retry}")
    });
}

fn outage_of(work: &str, until: &str) -> Option<Outage> {
    let error = StoreError::Passing(String::new());
    Some(Outage { work: work.into(), error, commits: false, until: span(until) })
}

#[test]
fn a_plain_write_is_answered_though_its_record_has_to_wait() {
    let mut world = World::new("");
    world.outage = outage_of("Finish", "9s");
    world.play("| kind=update&on=pi_1 | | passed");
    assert_eq!(world.row(1).completion.status, Some(200));
}

#[test]
fn a_read_that_cannot_be_stored_decides_nothing() {
    for (first, work, again) in [
        ("| key=a | awaiting_customer | new", "Update", "key=b"),
        ("| key=a | lose answer | unknown", "Conclude", "card=b"),
    ] {
        let mut world = World::new("");
        world.play(first);
        world.outage = outage_of(work, "1ms");
        assert_eq!(world.send(again, ""), "store_unavailable", "{work}");
        assert_eq!(world.vendor.received.len(), 1, "{work}");
    }
}

#[test]
fn a_wait_ends_after_a_minute_or_with_its_caller_and_sends_nothing() {
    let mut world = World::new("");
    world.begin("key=a");
    world.play("| key=a | crowded | rate_limited \n | key=a | leaves | caller_gone");
    assert!(world.now.since(START) < Span::seconds(1));
    world.play("| key=a | stays | outcome_unknown");
    assert!((Span::seconds(60)..Span::seconds(61)).contains(&world.now.since(START)));
    assert_eq!((world.vendor.received.len(), world.tx.claims.len()), (0, 1));
    assert_eq!([2, 3, 4].map(|call| world.row(call).completion.status), [429, 499, 504].map(Some));
}
