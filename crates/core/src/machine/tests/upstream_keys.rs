//! The vendor's own protection: which key it sees, and what its answers from memory mean.

use crate::{
    Verdict,
    testing::{CAPPED, World, story},
};

#[test]
fn a_first_send_goes_under_the_applications_key_unless_there_is_none() {
    let world = story(
        "",
        "| key=a            | invalid | invalid
         | key=a            |         | new
         | kind=draft&key=b |         | new
         | key=&customer=b  |         | new
         | key=&customer=c  |         | new",
    );
    let [own @ .., made, made_too] = world.vendor.received.as_slice() else { panic!() };
    assert_eq!(own, ["a", "a", "b"]);
    assert!(made.starts_with("onceward-") && made_too.starts_with("onceward-") && made != made_too);
    assert_eq!(world.row(4).upstream_key.as_ref(), Some(made));
}

#[test]
fn a_key_under_which_the_vendor_saved_an_error_is_not_used_again() {
    let mut world = story("", "| key=a | lose request | unknown");
    world.vendor.failed.insert("a".into());
    world.play("| key=a | lose request | unknown");
    let keys = &world.vendor.received;
    assert!(keys[..2] == ["a", "a"] && keys[2].starts_with("onceward-"), "{keys:?}");
}

#[test]
fn a_first_send_that_the_vendor_answers_from_memory_is_a_replay_and_costs_nothing() {
    let mut world = World::new(CAPPED);
    world.vendor.pay_directly("a", "direct", world.now);
    world.play(
        "   | key=a      | | same direct
            | customer=b | | new
         1h | key=b      | | held #1",
    );
    assert!(world.row(1).reason.starts_with("the vendor had seen"));
    assert_eq!(world.row(1).verdict, Verdict::Replayed);
}

#[test]
fn one_account_has_one_history_however_it_is_addressed() {
    story(
        "",
        "   | account=x&key=a           | | new
            | account=x&spelled=y       | | same #1
         1h | account=x&spelled=y&key=a | | same #1",
    );
    // Schema 1 filed a claim under its namespace as that was spelled.
    story(
        "",
        "| account=y&key=a | | new \n | account=x&spelled=y | | same #1 \n 1h | account=x&spelled=y&key=a | | same #1",
    );
}

#[test]
fn a_payment_whose_caller_has_hung_up_is_not_sent_and_takes_no_room() {
    let mut world = story(CAPPED, "| key=a | leaves | caller_gone");
    assert!(world.vendor.received.is_empty());
    world.play("| key=a | | new");

    let world = story("", "| | lose request | unknown \n | | leaves | caller_gone");
    assert_eq!((world.vendor.received.len(), world.open_reviews()), (1, "unknown 1".into()));
}

#[test]
fn resends_are_spaced_and_add_nothing_to_the_ledger() {
    let mut world = story(CAPPED, "| | down | unknown");
    for _ in 0..3_000 {
        world.play("10ms | | down | outcome_unknown");
    }
    assert!((5..15).contains(&world.vendor.received.len()), "{}", world.vendor.received.len());
    assert_eq!(world.tx.entries.values().flatten().count(), 1);
    world.play("30s | | | same #3002");
}

#[test]
fn faltered_attempts_do_not_slow_the_next() {
    let mut world = World::new("");
    let mut reads_of_one = || {
        let before = world.tx.claims_read;
        assert_eq!(world.send("", "invalid"), "invalid");
        world.tx.claims_read - before
    };
    let reads: Vec<usize> = (0..100).map(|_| reads_of_one()).collect();
    assert_eq!(reads.first(), reads.last());
}

#[test]
fn a_slow_first_send_that_its_own_resend_overtook_still_counts() {
    let mut world = World::new(CAPPED);
    let slow = world.begin("key=a");
    world.wait("10m");
    let resend = world.begin("key=a");
    let [paid, replayed] = [&resend, &slow].map(|ticket| world.vendor.send(ticket, "#1", ""));
    world.settle(&slow, &replayed);
    world.settle(&resend, &paid);
    world.play("| customer=b | | spend_cap_exceeded");
}
