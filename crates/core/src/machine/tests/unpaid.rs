//! What was not paid when it was last seen, and can be paid outside the proxy at any moment.

use crate::{
    AccountId, Span, Standing,
    machine::{Command, Input, Machine, Moment},
    testing::{CAPPED, World, story},
};

const UUID: &str = "key=5d0c7a52-3f1e-4b8a-9c47-2e6f81b0d9a3";

fn after(fault: &str, policy: &str) -> World {
    let mut world = World::new(policy);
    world.send("kind=intent&[order]=1", fault);
    world
}

fn outside(world: &mut World, standing: Standing) {
    world.vendor.objects.insert("#1".into(), standing);
}

/// One round of background work, an hour later.
fn recover(world: &mut World) {
    world.wait("1h");
    let (mut machine, mut input) =
        (Machine::for_recovery(AccountId(1), world.flows.clone()), Input::Start);
    loop {
        input = match machine.handle(input, Moment { now: world.now, uptime: Span::ZERO }) {
            Command::Commit(work) => {
                Input::Committed(Ok(work.run(&mut world.tx, world.now).unwrap()))
            }
            Command::Refresh(_, claim, _) => Input::Refreshed(world.vendor.read(&claim)),
            Command::End => return,
            other => panic!("background work only reads: {other:?}"),
        };
    }
}

#[test]
fn a_stored_unpaid_is_read_however_fresh_and_never_decides() {
    for fault in ["awaiting_customer", "idle", "declined", "authentication"] {
        let mut world = after(fault, "");
        outside(&mut world, Standing::Done);
        world.play(
            "| kind=intent&[order]=1&card=b | down | vendor_unreadable
             | kind=intent&[order]=1&card=b |      | held #1",
        );
        let mut world = after(fault, "");
        world.play("| kind=intent&[order]=1&card=b | | new");
        assert_eq!(world.vendor.reads, 1, "{fault}");
        let mut world = after(fault, "");
        world.vendor.objects.clear();
        world.play("| kind=intent&[order]=1&card=b | | held #1");
    }
}

#[test]
fn many_declines_do_not_block_the_attempt_that_works() {
    let mut world = World::new("");
    (0..20).for_each(|_| world.play("1m | kind=intent | declined | declined"));
    world.play("| kind=intent | | new");
}

#[test]
fn a_declined_intent_gives_its_room_back_and_counts_once_it_is_paid() {
    let mut world = after("declined", CAPPED);
    world.play("| customer=b | decline | decline");
    recover(&mut world);
    world.play("| customer=b | decline | decline");
    outside(&mut world, Standing::Done);
    recover(&mut world);
    world.play("| customer=b | | spend_cap_exceeded");
    after("authentication", CAPPED).play("| customer=b | | spend_cap_exceeded");
}

#[test]
fn a_declined_intent_that_is_confirmed_through_the_proxy_counts_once() {
    let mut world = after("declined", &CAPPED.replace("10", "20"));
    world.play("| kind=confirm&on=#1 | | new");
    recover(&mut world);
    world.play("| customer=b | | new \n | customer=c | | spend_cap_exceeded");
}

#[test]
fn a_decline_is_replayed_to_its_key_and_a_resend_of_one_is_not_tried_again() {
    story(
        "",
        "| kind=intent&key=a | declined | declined \n | kind=intent&key=a | | same #1 declined",
    );
    story(
        "",
        "| kind=intent | lose request | unknown \n | kind=intent | declined | same #2 declined",
    );
}

#[test]
fn once_a_declined_intent_is_paid_each_key_keeps_the_answer_that_it_was_given() {
    let mut world = story(
        "",
        "| kind=intent&key= | lose request | unknown
         | kind=intent&sdk_key=a | declined | same #2 declined",
    );
    world.vendor.objects.insert("#2".into(), Standing::Done);
    for _ in 0..2 {
        world.play(
            "| kind=intent&sdk_key=b | | same #2
             | kind=intent&sdk_key=a | | same #2 declined",
        );
    }
}

#[test]
fn a_debit_that_fails_gives_its_room_back_and_its_key_tells_of_it() {
    let debit = format!("kind=intent&{UUID}");
    let mut world = story(CAPPED, &format!("| {debit} | processing | new"));
    world.play("1m | kind=intent | | held #1 \n | customer=b | | spend_cap_exceeded");
    outside(&mut world, Standing::Idle);
    world.play(&format!(
        "1m | {debit} | | same #1 idle \n | customer=b | | new \n 4d | {debit} | | new"
    ));

    let mut world = story("", &format!("| {debit} | processing | new"));
    outside(&mut world, Standing::Idle);
    world.play(&format!("4d | {debit} | | new"));
}
