//! Outcomes that nobody knows: resending, searching and concluding.

use crate::{
    Claim, ClaimId, Digest, LargeBody, ReviewKind, Span, Standing, State,
    machine::{self, Command, Conclusion, Input, Machine, Moment, Success, TICKET_LIFETIME},
    testing::{World, story, success},
};

const CAPPED: &str = r#""caps": [{"amount": "10", "currency": "usd", "per": "hour"}]"#;

fn conclude(world: &mut World, unknown: &Claim, conclusion: &Conclusion) -> bool {
    machine::conclude(&mut world.tx, unknown, conclusion, world.now).unwrap()
}

#[test]
fn a_repeat_resends_the_stored_request_under_the_stored_key() {
    for (fault, object) in [("lose answer", "#1"), ("lose request", "#2")] {
        let mut world = story("", &format!("| [a]=1 | {fault} | unknown"));
        assert_eq!(world.open_reviews(), "unknown 1");
        let stored = world.tx.requests[&ClaimId(1)].clone();
        world.wait("20h-");
        let resend = world.begin("");
        assert_eq!((&resend.request, resend.call().0), (&stored, 2));
        let outcome = world.vendor.send(&resend, "#2", "");
        world.settle(&resend, &outcome);
        world.play(&format!("| | | same {object}"));
        assert_eq!(world.vendor.received[0], world.vendor.received[1]);
        assert_eq!((world.vendor.objects.len(), world.open_reviews()), (1, "replayed 1".into()));
        assert!(!world.tx.requests.contains_key(&ClaimId(1)));
    }
}

#[test]
fn where_a_resend_cannot_tell_the_object_is_looked_up() {
    story("", "| | 500 | unknown \n | | 500 | same #1");
}

#[test]
fn finding_nothing_does_not_prove_failure() {
    let mut world = story(
        CAPPED,
        "| key=a      | lose request | unknown
         |            | lose request | outcome_unknown
         | key=a      | unreachable  | outcome_unknown
         | card=b     |              | held #1
         | customer=b |              | spend_cap_exceeded",
    );
    assert!(world.row(4).reason.contains("the outcome of the first is unknown"));
    world.play("20h | key=a | | outcome_unknown \n | | | held #1 \n 124h | | | new");
    assert_eq!(world.vendor.received.len(), 4);
}

#[test]
fn a_request_that_would_be_held_searches_and_never_resends() {
    let world = story("", "| | lose answer | unknown \n | card=b | | held #1");
    assert_eq!((world.vendor.received.len(), world.open_reviews()), (1, "held 1, unseen 1".into()));
}

#[test]
fn a_resend_that_is_declined_answers_the_repeat_and_frees_the_claim() {
    let world = story(
        CAPPED,
        "|       | lose request | unknown
         | key=a | decline      | same decline
         | key=a |              | same decline
         |       |              | new",
    );
    assert_eq!(world.open_reviews(), "");
}

#[test]
fn a_resent_confirm_that_needs_the_customer_is_not_confirmed_again() {
    story(
        "",
        "| kind=confirm&on=a | lose request      | unknown
         | kind=confirm&on=a | awaiting_customer | same a awaiting_customer",
    );
}

#[test]
fn a_resend_counts_in_its_own_period_unless_it_moved_nothing() {
    let table = [
        ("lose request", "", "same #2", "spend_cap_exceeded"),
        ("lose answer", "", "same #1", "new"),
        ("lose request", "unreachable", "outcome_unknown", "new"),
    ];
    for (first, second, repeat, next) in table {
        let mut world = story(CAPPED, &format!("| | {first} | unknown"));
        world.play(&format!("1h | | {second} | {repeat} \n | customer=b | | {next}"));
        let first_hour = world.tx.totals.iter().min_by_key(|(meter, _)| meter.until);
        assert_eq!(first_hour.map(|(_, total)| *total), Some(1000));
    }
    story(CAPPED, "| | lose request | unknown \n 1h | customer=b | | new \n | | | outcome_unknown");
}

#[test]
fn nothing_is_resent_to_a_vendor_without_idempotency() {
    let mut world = World::new("");
    world.account().vendor_idempotency = false;
    world.play(
        "|                     | lose request | unknown
         |                     |              | outcome_unknown
         | kind=message&text=a | lose request | unknown
         | kind=message&text=a |              | held #3",
    );
    assert_eq!(world.vendor.received.len(), 2);
    world.grant(ReviewKind::Held);
    world.play("| kind=message&text=a | | new");
    story("", "| kind=message | down | unknown \n | kind=message | down | outcome_unknown");
}

#[test]
fn a_large_body_is_resent_only_by_a_call_that_has_the_same() {
    let mut world = World::new("");
    for (byte, fault, outcome) in
        [(1, "lose request", "unknown"), (2, "", "outcome_unknown"), (1, "", "same #3")]
    {
        let mut call = world.call("");
        call.description.request.large_body =
            Some(LargeBody { digest: Digest([byte; 16]), length: 9 });
        assert_eq!(world.drive(&call, fault), outcome);
    }
    assert!(world.tx.requests.is_empty());
}

#[test]
fn an_operator_settles_it_either_way() {
    let mut world = story(CAPPED, "| key=a | lose request | unknown");
    let unknown = world.claim(1);
    assert!(!conclude(&mut world, &unknown, &Conclusion::Hint("see #9".into())));
    assert_eq!(world.review(ReviewKind::Unknown).latest.reason, "see #9");
    assert!(conclude(&mut world, &unknown, &Conclusion::DidNotHappen));
    assert!(!conclude(&mut world, &unknown, &Conclusion::DidNotHappen));
    world.play("| key=a | | new");

    let mut world = story("", "| | lose request | unknown");
    let vouched = Success { answer: None, object: None, ..success("", Standing::Done) };
    let unknown = world.claim(1);
    assert!(conclude(&mut world, &unknown, &Conclusion::Happened(vouched)));
    world.play("1m | | | held #1");
    world.grant(ReviewKind::Held);
    world.play("| | | new");
}

#[test]
fn a_search_that_began_before_a_resend_concludes_nothing() {
    let mut world = story("", "| | lose request | unknown");
    let before = world.claim(1);
    world.play("| | lose request | outcome_unknown");
    assert!(!conclude(&mut world, &before, &Conclusion::DidNotHappen));
    assert_eq!(world.claim(1).state, State::Unknown);
}

#[test]
fn a_payment_is_never_settled_with_anothers_object() {
    let mut world = story(
        "",
        "| intent=1          |              | new
         | intent=2          | lose request | unknown
         | intent=3          | lose request | unknown
         | kind=capture&on=a | lose request | unknown",
    );
    let found = |object| success(object, Standing::Done);
    let table = [
        (2, Conclusion::Happened(found("#1")), false),
        (2, Conclusion::Likely(found("x")), false),
        (4, Conclusion::Happened(found("b")), false),
        (4, Conclusion::Likely(found("a")), false),
        (2, Conclusion::Happened(found("a")), true),
        (4, Conclusion::Happened(found("a")), true),
        (3, Conclusion::Likely(found("a")), false),
        (3, Conclusion::Likely(found("x")), true),
    ];
    for (call, conclusion, settles) in table {
        let unknown = world.claim(call);
        assert_eq!(conclude(&mut world, &unknown, &conclusion), settles, "{call} {conclusion:?}");
    }
    assert_eq!(world.open_reviews(), "unseen 2, unseen 3, unseen 4");
}

#[test]
fn past_the_vendors_memory_a_uuid_key_of_an_unknown_payment_is_held() {
    let key = "key=5d0c7a52-3f1e-4b8a-9c47-2e6f81b0d9a3";
    story("", &format!("| {key} | lose request | unknown \n 24h | {key} | | held #1"));
    story("", &format!("| {key} | lose answer | unknown \n 24h | {key} | | same #1"));
}

#[test]
fn a_node_that_froze_after_admission_sends_nothing() {
    for (frozen_for, is_sent) in [(TICKET_LIFETIME, true), (Span(TICKET_LIFETIME.0 + 1), false)] {
        let mut world = World::new("");
        let (now, uptime) = (world.now, Span::ZERO);
        let mut machine = Machine::for_call(world.call("key=a"), Default::default());
        let Command::Commit(work) = machine.handle(Input::Start, Moment { now, uptime }) else {
            panic!("it was not admitted first")
        };
        let admitted = Input::Committed(Ok(work.run(&mut world.tx, now).unwrap()));
        let next = machine.handle(admitted, Moment { now: now + frozen_for, uptime });
        assert_eq!(matches!(next, Command::Send(_)), is_sent);
    }
}

#[test]
fn only_a_first_answer_shows_that_its_object_is_new() {
    let mut world = story("", "| key=a | | new");
    world.vendor.pay_directly("b", "direct", world.now);
    world.send("customer=cus_B&key=b", "");
    assert_eq!([1, 2].map(|call| world.claim(call).has_made_object), [true, false]);
}
