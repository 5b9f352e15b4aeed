//! Nothing is silent: audit rows, reasons, review items, alerts and observe mode.

use crate::{
    CallId, ClaimId, Code, Completion, KeyId, ReviewKind, Verdict,
    machine::{self, Outcome, Step},
    testing::{World, check, story, usd},
};

const OBSERVE: &str = r#""duplicates": {"mode": "observe"}"#;

#[test]
fn each_verdict_gives_its_reason() {
    let table = "
        key=a:{uuid}    |         | 1200ms | key=a:{uuid}    | retry of #1 1.2 s later; your Idempotency-Key changed between attempts in its UUID part
        [a]=1&[try]=1   |         |        | [try]=2&key=    | retry of #1 0.0 s later; an attempt had no Idempotency-Key; metadata[try] differs only in noise; metadata[a] was left out
        key=a           |         | 5h     | key=a           | same Idempotency-Key as #1, 5.0 h later
        [order]=1&key=  |         | 2d     | [order]=1       | possible duplicate of #1, sent 2.0 days earlier; both name one order; an attempt had no Idempotency-Key
        key=2026-10:a   |         | 9d     | key=2026-10:b   | possible duplicate of #1, sent 9.0 days earlier; both name one period; the two Idempotency-Keys disagree
        card=a&[try]=1  | hang up | 30s    | card=b          | possible duplicate of #1, sent 30.0 s earlier; the first one's success never reached the application; card differs
        key=            | hang up |        | key=            | retry of #1 0.0 s later; an attempt had no Idempotency-Key
        [run]=a         |         |        | [run]=b&as=2    | possible duplicate of #1, sent 0.0 s earlier; the label metadata[run] differs; it came from another scoped key or from outside the proxy, with other parameters
        [order]=1       |         |        | [order]=2       | a new payment
        key=            |         |        | amount=5        | resembles #1, sent 0.0 s earlier; the amount, payer or operation differs
        key=            |         |        | customer=b      | a new payment
        key=            |         |        | kind=capture    | not matched by content
        key=            |         |        | kind=read       | a read";
    check(table, |[first, fault, wait, later, _]| {
        let mut world = World::new("");
        world.send(first, fault);
        world.wait(wait);
        world.send(later, "");
        world.row(2).reason.clone()
    });
}

#[test]
fn every_call_that_ends_has_a_row() {
    let mut world = story(
        "",
        "| key=pay:4242424242424242 | | new
         |                          | | same #1
         | key=b&as=2               | | held #1
         | as=9                     | | invalid_key",
    );
    let summary = |call| {
        let row = world.row(call);
        (row.verdict, row.key, row.claim, row.completion.status, row.completion.code)
    };
    let (first, held) = (Some(ClaimId(1)), Some(Code::PossibleDuplicate));
    assert_eq!(summary(1), (Verdict::Forwarded, Some(KeyId(1)), first, Some(200), None));
    assert_eq!(summary(2), (Verdict::Replayed, Some(KeyId(1)), first, Some(200), None));
    assert_eq!(summary(3), (Verdict::Held, Some(KeyId(2)), first, Some(403), held));
    assert_eq!(summary(4), (Verdict::Refused, None, None, Some(401), Some(Code::InvalidKey)));
    let row = world.row(1);
    assert_eq!(row.idempotency_key.as_deref(), Some("pay:[card]"));
    assert_eq!((&row.amount, row.counterparty.as_deref()), (&Some(usd(1000)), Some("cus_A")));
    assert_eq!(world.row(2).completion.object.as_deref(), Some("#1"));
    let likeness = world.row(3).likeness.as_ref().unwrap();
    assert_eq!(likeness.differences, ["the two Idempotency-Keys disagree"]);
    assert_eq!(world.review(ReviewKind::Held).latest.key, KeyId(2));
}

#[test]
fn a_row_is_completed_with_what_the_vendor_said() {
    let mut world = story("", "| kind=read | | passed");
    assert_eq!(world.row(1).completion.status, Some(200));
    let ticket = world.begin("");
    world.play("| | | waits for #2");
    assert!(!world.tx.audit.contains_key(&CallId(3)));
    let completion = Completion { status: Some(502), ..Completion::default() };
    machine::settle(&mut world.tx, &ticket, &Outcome::NeverSent, &completion, world.now).unwrap();
    assert_eq!(world.row(2).completion, completion);
}

#[test]
fn a_hold_names_the_first_object_and_the_way_through() {
    let mut world = story("", "| key=a | | new");
    let call = world.call("key=b");
    let Step::Refuse(refusal) = world.admit(&call) else { panic!("not held") };
    assert_eq!(refusal.details, [("duplicate_of", "#1".to_owned())]);
    assert!(refusal.message.contains("use #1") && refusal.message.contains("Onceward-Intent"));
}

#[test]
fn a_review_item_alerts_once_each_time_that_it_opens() {
    let mut world = story("", "| | | new \n 1h | | | held #1 \n 1h | | | held #1");
    assert_eq!((world.review(ReviewKind::Held).count, world.tx.alerts.len()), (2, 1));
    let alert = world.tx.alerts.values().next().unwrap();
    assert!(alert.text.starts_with("Review (held, 10.00 USD): possible duplicate of #1"));
    world.review(ReviewKind::Held).resolution = Some("dismissed".into());
    world.play("1h | | | held #1");
    assert_eq!(world.tx.alerts.len(), 2);
}

#[test]
fn observe_mode_forwards_under_the_applications_key_and_records_its_verdicts() {
    let world = story(
        OBSERVE,
        "   | key=a        | | new
            | key=a        | | same #1
            | key=a-retry  | | listed
         1h | key=b        | | listed
            | key=c&card=c | | listed",
    );
    let would_be = [1, 3, 4, 5].map(|call| world.row(call).would_be);
    assert_eq!(would_be, [None, Some(Verdict::Replayed), Some(Verdict::Held), None]);
    assert_eq!(world.vendor.received, ["a", "a-retry", "b", "c"]);
    assert_eq!(world.vendor.reads, 0);
}

#[test]
fn observe_mode_does_not_wait_and_keeps_a_key_no_longer_than_the_vendor() {
    let mut world = World::new(OBSERVE);
    world.begin("");
    world.play("| | decline | decline \n | card=b | decline | decline");
    assert_eq!([2, 3].map(|call| world.row(call).would_be), [Some(Verdict::Replayed), None]);
    let mut world = story(OBSERVE, "| sdk_key=a | | new");
    world.wait("24h");
    assert_ne!(world.begin("sdk_key=a").claim.id, ClaimId(1));
}
