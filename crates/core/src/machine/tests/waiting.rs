//! Twins, and claims whose node has gone.

use crate::{
    AccountId, ClaimId, Delivery, ReviewKind, Span, Standing, State,
    machine::{self, Conclusion, Outcome, Step},
    testing::{CAPPED, NODE, World, answer, story, success},
};

fn paid(object: &str) -> Outcome {
    Outcome::Succeeded(success(object, Standing::Done))
}

fn chores(world: &mut World) -> Vec<&'static str> {
    let chores = machine::attend(&mut world.tx, AccountId(1), world.now).unwrap();
    chores.unknown.iter().map(|_| "search").chain(chores.open.iter().map(|_| "refresh")).collect()
}

#[test]
fn whatever_is_not_distinct_waits_for_the_first_answer() {
    let mut world = World::new("");
    let first = world.begin("key=a&[cart]=1");
    world.play(
        "| key=a&[cart]=1 | | waits for #1
         |                | | waits for #1
         | card=b         | | waits for #1
         | amount=5       | | waits for #1
         | [cart]=2       | decline | decline",
    );
    world.settle(&first, &paid("#1"));
    // Whether these are held depends on whether the answer arrives.
    world.play("| card=b | | waits for #1 \n | key=b | | held #1");
    machine::deliver(&mut world.tx, ClaimId(1), Some(world.now), world.now).unwrap();
    world.play("| | | same #1 \n | card=b | | listed");
}

#[test]
fn later_arrivals_do_not_starve_a_request_that_is_not_their_twin() {
    let mut world = World::new("");
    let [other, twin] = ["amount=5", ""].map(|request| world.call(request));
    world.wait("1s");
    world.begin("");
    let retry = world.call("amount=7");
    world.wait("1s");
    assert_eq!(world.drive(&other, ""), "waits for #3");
    world.wait("10s");
    assert_eq!(world.drive(&twin, ""), "waits for #3");
    assert_eq!(world.drive(&retry, ""), "waits for #3");
    assert_eq!(world.drive(&other, ""), "listed");
}

#[test]
fn a_payment_is_taken_over_once_its_node_is_dead_or_has_taken_too_long() {
    let mut world = World::new("");
    world.begin("");
    world.play("2m | | | waits for #1 \n 1ms | | | same #3");

    let mut world = World::new("");
    let first = world.begin("key=a");
    world.tx.dead_nodes.insert(NODE);
    world.play("| key=a | | same #2");
    assert_eq!(world.vendor.received, [first.claim.upstream_key]);
}

#[test]
fn a_crash_before_delivery_leaves_a_payment_unseen() {
    for is_dead in [false, true] {
        let mut world = World::new("");
        let first = world.begin("");
        world.settle(&first, &paid("#1"));
        world.play("5s | card=b | | waits for #1");
        match is_dead {
            true => _ = world.tx.dead_nodes.insert(NODE),
            false => world.wait("1ms"),
        }
        world.play("| card=b | | held #1");
        assert_eq!(world.open_reviews(), "held 1, unseen 1");
    }
}

#[test]
fn a_sender_that_was_taken_over_cannot_fail_the_payment_or_overwrite_its_result() {
    let mut world = World::new("");
    let frozen = world.begin("");
    world.wait("3m");
    let resend = world.begin("");
    world.play("2m | | | waits for #1");
    let declined = Outcome::Failed { answer: answer("no", Standing::Done), saved: true };
    for late in [Outcome::NeverSent, declined.clone(), Outcome::Unknown("late".into())] {
        world.settle(&frozen, &late);
        assert_eq!(world.claim(1), resend.claim);
    }
    world.settle(&resend, &paid("#2"));
    let settled = (world.claim(1), world.tx.answers.clone());
    world.wait("1s");
    world.settle(&frozen, &paid("other"));
    world.settle(&resend, &declined);
    assert_eq!((world.claim(1), world.tx.answers), settled);
}

#[test]
fn a_success_after_a_write_off_counts_and_is_listed() {
    let mut world = World::new(CAPPED);
    let frozen = world.begin("");
    world.wait("3m");
    assert_eq!(chores(&mut world), ["search"]);
    let unknown = world.claim(1);
    assert!(
        machine::conclude(&mut world.tx, &unknown, &Conclusion::DidNotHappen, world.now).unwrap()
    );
    world.settle(&frozen, &paid("#1"));
    assert_eq!(world.review(ReviewKind::Reopened).latest.claim, Some(ClaimId(1)));
    world.play("| customer=b&amount=1 | | spend_cap_exceeded");
}

#[test]
fn background_work_looks_ever_less_often_and_never_resends() {
    let mut world = story("", "| | lose request | unknown");
    let mut waits = Vec::new();
    while let Some(due_at) = world.claim(1).due_at {
        world.now = due_at - Span(1);
        assert!(chores(&mut world).is_empty());
        waits.push(due_at.since(world.claim(1).sent_at));
        world.now = due_at;
        assert_eq!(chores(&mut world), ["search"]);
    }
    assert_eq!(waits[..4], [2, 4, 6, 9].map(Span::seconds));
    assert!((Span::days(32)..Span::days(33)).contains(waits.last().unwrap()));
    assert_eq!(world.claim(1).sends, 1);
}

#[test]
fn only_an_open_object_under_a_cap_is_watched() {
    let table = [
        (CAPPED, "kind=draft", true),
        (CAPPED, "kind=intent", false),
        (CAPPED, "kind=cancel&on=a", false),
        ("", "kind=draft", false),
    ];
    for (policy, request, is_watched) in table {
        let mut world = story(policy, &format!("| {request} | | new"));
        assert_eq!(world.claim(1).due_at, is_watched.then(|| world.now + Span::minutes(1)));
        world.wait("1m");
        assert_eq!(chores(&mut world) == ["refresh"], is_watched, "{request}");
    }
}

#[test]
fn an_intent_that_a_capped_key_resent_is_watched() {
    let mut world = World::new("");
    world.add_key(2, None, CAPPED);
    world.play("| kind=intent | down | unknown \n | kind=intent&as=2 | authorised | same #2");
    world.wait("1m");
    assert_eq!(chores(&mut world), ["refresh"]);
}

#[test]
fn background_work_notices_an_answer_that_was_never_delivered() {
    let mut world = World::new("");
    let first = world.begin("");
    world.wait("3s");
    assert!(chores(&mut world).is_empty());
    world.settle(&first, &paid("#1"));
    world.wait("6s");
    assert!(chores(&mut world).is_empty());
    assert!(matches!(world.claim(1).state, State::Executed { delivery: Delivery::Unseen, .. }));
    let retry = world.call("");
    assert!(matches!(world.admit(&retry), Step::Replay { awaits_delivery: true, .. }));
}
