//! A hold outlasts the application's next tries, and an operator's word is for one request.

use crate::{
    Code, ReviewKind, Span,
    machine::{Resolution, Step},
    testing::{World, story, usd},
};

fn held() -> World {
    story("", "| | | new \n 11m | | | held #1")
}

#[test]
fn repeats_of_a_held_request_stay_held_for_six_days_from_the_first_payment() {
    held().play("1d | | | held #1 \n 1d | [run]=b | | held #1 \n | description=Gift | | new");
    held().play("143h | | | held #1 \n 49m | | | new");
    story(
        "",
        "| kind=refund | | new \n 5m | kind=refund | | held #1 \n 1d | kind=refund | | held #1",
    );
    story(
        "",
        "   | [order]=1&card=a | | new
         1m | [order]=1&card=b | | held #1
         1d | [order]=1&card=b | | held #1",
    );
}

#[test]
fn a_hold_is_remembered_in_a_crowd_and_across_payers() {
    let mut world =
        story("", "| [order]=1&card=a | hang up | new \n | [order]=1&customer=b | | held #1");
    for order in 2..20 {
        world.send(&format!("[order]={order}&customer=b"), "");
    }
    world.play("2d | [order]=1&customer=b | | held #1");
}

#[test]
fn a_release_ends_the_hold() {
    let mut world = held();
    world.grant(ReviewKind::Held);
    world.play("2d | | | new");
}

#[test]
fn after_a_confirmation_the_next_attempt_within_26_hours_gets_the_first_answer() {
    for (wait, outcome) in [("26h-", "same #1"), ("26h", "held #1")] {
        let mut world = held();
        world.resolve(ReviewKind::Held, Resolution::Confirm).unwrap();
        world.play(&format!("{wait} | | | {outcome} \n 1h | | | held #1"));
        assert_eq!(world.open_reviews(), "held 1");
    }
}

#[test]
fn a_confirmation_never_swallows_another_payment() {
    let confirm = |world: &mut World| world.resolve(ReviewKind::Held, Resolution::Confirm).unwrap();
    let mut daily = story("", "| | | new \n 1d | | | new \n 11m | | | held #2");
    confirm(&mut daily);
    daily.play("1d | | | held #2");

    let mut weekly = held();
    weekly.now = weekly.now + Span::days(6);
    confirm(&mut weekly);
    weekly.play("1d | | | new");

    let mut dearer = story("", "| intent=a | | new \n | intent=a&amount=5 | | held #1");
    confirm(&mut dearer);
    dearer.play("| intent=a&amount=5 | | held #1");
}

#[test]
fn a_release_and_its_item_belong_to_the_held_request() {
    let mut world = story("", "| intent=a | | new \n | intent=a&amount=500&[at]={ms} | | held #1");
    assert_eq!(world.review(ReviewKind::Held).latest.amount, Some(usd(500)));
    world.grant(ReviewKind::Held);
    world.play(
        "1m | intent=a&amount=90000                | | held #1
            | intent=a&amount=500&customer=b       | | held #1
            | intent=a&amount=500&[at]={ms}&plan=b | | held #1
            | intent=a&amount=500&[at]={ms}        | | new",
    );
    assert_eq!(world.open_reviews(), "held 1, held 1, held 1");
}

#[test]
fn a_release_that_could_not_work_is_not_offered() {
    let key = "key=5d0c7a52-3f1e-4b8a-9c47-2e6f81b0d9a3";
    let mut world =
        story("", &format!("| {key} | lose request | unknown \n 2d | {key} | | held #1"));
    assert!(!world.review(ReviewKind::Held).latest.can_be_released);
    assert!(world.resolve(ReviewKind::Held, Resolution::Release).is_err());
}

#[test]
fn equal_transfers_and_invoice_items_are_replayed_only_while_unseen() {
    for kind in ["transfer", "invoice_item", "balance_transaction"] {
        story("", &format!("| kind={kind} | | new \n | kind={kind} | | held #1"));
        story("", &format!("| kind={kind} | lose answer | unknown \n | kind={kind} | | same #1"));
    }
}

#[test]
fn a_payment_from_the_future_is_held_against_and_never_replayed_or_resent() {
    for (fault, outcome) in [("", "new"), ("lose request", "unknown")] {
        let mut world = story("", &format!("401d | | {fault} | {outcome}"));
        world.now = world.now - Span::days(400);
        world.play("| | | held #1");
        assert_eq!(world.vendor.received.len(), 1);
    }
}

#[test]
fn a_scoped_key_does_not_learn_of_another_customers_payment() {
    let mut world = World::new("");
    world.add_key(2, None, r#""scope": {"customers": ["b"]}"#);
    world.play("| intent=a | | new \n | intent=b&customer=b | | new");
    for (request, named) in [("intent=a", false), ("intent=b", true)] {
        let call = world.call(&format!("{request}&customer=b&amount=5&as=2"));
        let Step::Refuse(refusal) = world.admit(&call) else { panic!("not held") };
        assert_eq!(refusal.code, Code::PossibleDuplicate);
        assert_eq!((refusal.message.contains('#'), refusal.details.len()), (named, named.into()));
    }
}
