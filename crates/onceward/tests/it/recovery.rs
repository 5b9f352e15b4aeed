//! Outcomes that were lost are found by reading, or left to an operator.

use onceward_sandbox::FaultKind;
use serde_json::{Value, json};

use crate::support::*;

/// Leaves a payment of five dollars unknown, and returns its review item.
fn lose(world: &World, call: Call, fault: FaultKind) -> Value {
    world.vendor.refuse_reads("/", 500);
    world.vendor.fail_next(fault);
    assert!(call.send().status >= 500);
    world.node.reviews("unknown").remove(0)
}

fn reads(world: &World, part: &str) -> usize {
    let received = world.vendor.received();
    let reads = received.iter().filter(|request| request.method() == "GET");
    reads.filter(|request| request.uri().to_string().contains(part)).count()
}

/// Returns once a search has run from its start to its end.
fn await_a_whole_search(world: &World) {
    let before = reads(world, "/v1/charges?");
    until("two searches", || reads(world, "/v1/charges?") >= before + 2);
}

fn first_object(world: &World) -> String {
    world.vendor.sandbox.journal().movements[0].id.to_string()
}

#[test]
fn a_lost_success_is_found_in_the_background_without_a_resend() {
    for fault in [FaultKind::LoseAnswer, FaultKind::ErrorAfterCommit] {
        let world = World::start();
        lose(&world, world.pay(1, 500), fault);
        world.vendor.behave();
        assert_eq!(world.node.await_review("unseen")["object"], first_object(&world));
        assert!(world.node.reviews("unknown").is_empty());
        assert_eq!(world.pay(1, 500).send().made("replayed"), first_object(&world));
        assert_eq!((world.vendor.writes(), world.node.spent()), (1, "5.00".into()));
    }
}

#[test]
fn a_lost_decline_is_found_and_gives_its_room_back() {
    let world = World::start();
    let form = format!("{}&source=tok_chargeDeclined", order(1, 500));
    lose(&world, world.post("/v1/charges", &form), FaultKind::LoseAnswer);
    assert_eq!(world.node.spent(), "5.00");
    world.vendor.behave();
    until("the room to come back", || world.node.spent() == "0.00");
    assert!(world.node.list("/reviews").is_empty());
}

#[test]
fn a_call_that_was_in_flight_at_a_crash_is_found_after_the_restart() {
    let mut world = World::start();
    let (_call, _stalled) = world.vendor.stall(|| world.pay(1, 500).start());
    world.crash_and_restart();
    assert_eq!(world.node.await_review("unseen")["object"], first_object(&world));
    assert_eq!((world.vendor.writes(), world.node.spent()), (1, "5.00".into()));
}

#[test]
fn a_request_that_never_arrived_stays_reserved_until_a_repeat_resends_it() {
    let world = World::start();
    lose(&world, world.pay(1, 500), FaultKind::LoseRequest);
    world.vendor.behave();
    await_a_whole_search(&world);
    assert_eq!((world.vendor.writes(), world.node.reviews("unknown").len()), (1, 1));
    world.pay(2, 9_501).send().assert_error(403, "spend_cap_exceeded");

    world.pay(1, 500).send().made("replayed");
    let sent = world.vendor.sandbox.journal().requests;
    assert_eq!(sent[0].idempotency_key, sent[1].idempotency_key);
    assert_eq!((world.vendor.moved(), world.node.spent()), (vec![500], "5.00".into()));
    assert!(world.node.reviews("unknown").is_empty());
}

#[test]
fn events_are_read_page_by_page() {
    let world = World::start();
    // With no reference, only its event can tie the charge to it.
    let call = world.post("/v1/charges", "amount=500&currency=usd&customer=cus_ada");
    lose(&world, call, FaultKind::LoseAnswer);
    let newer = world.vendor.directly("/v1/charges", "amount=500&currency=usd&customer=cus_ada");
    all_at_once(vec![newer; 150]);
    world.vendor.behave();
    assert_eq!(world.node.await_review("unseen")["object"], first_object(&world));
    assert!(reads(&world, "starting_after=evt_") > 0);
}

#[test]
fn lists_settle_a_payment_with_a_reference_when_events_are_unreadable() {
    let world = World::start();
    lose(&world, world.pay(1, 500), FaultKind::LoseAnswer);
    world.vendor.directly("/v1/charges", &order(2, 500)).send().ok();
    world.vendor.refuse_reads("/v1/events", 403);
    assert_eq!(world.node.await_review("unseen")["object"], first_object(&world));
    assert_eq!(world.vendor.writes(), 1);
}

#[test]
fn a_look_alike_with_no_reference_is_only_a_hint() {
    const FORM: &str = "amount=500&currency=usd&customer=cus_ada";
    let world = World::start();
    lose(&world, world.post("/v1/charges", FORM), FaultKind::LoseRequest);
    world.vendor.directly("/v1/charges", FORM).send().ok();
    world.vendor.refuse_reads("/v1/events", 403);
    let hint = || world.node.reviews("unknown")[0]["reason"].to_string();
    until("the hint", || hint().contains(&first_object(&world)));
}

#[test]
fn one_payment_is_never_settled_with_anothers_object() {
    let world = World::start();
    let declared = |intent| world.pay(1, 500).header("onceward-intent", intent);
    let id = declared("first").send().made("forwarded");
    let item = lose(&world, declared("second"), FaultKind::LoseRequest);
    world.vendor.refuse_reads("/v1/events", 403);
    await_a_whole_search(&world);
    let claim = format!("review happened {} --object {id}", item["cursor"]);
    assert_has(&world.home.fail(&claim), "another payment's");
    assert_eq!(world.node.reviews("unknown").len(), 1);

    assert_ne!(declared("second").send().made("replayed"), id);
    assert_eq!(world.vendor.moved(), [500, 500]);
}

#[test]
fn an_operator_can_say_that_a_payment_did_not_happen() {
    let world = World::start();
    let item = &lose(&world, world.pay(1, 500), FaultKind::LoseRequest)["cursor"];
    assert_has(&world.home.fail(&format!("review close {item}")), "still reserved");
    assert_has(&world.home.fail(&format!("review did-not-happen {item}")), "could not be asked");
    world.vendor.behave();
    world.home.run(&format!("review did-not-happen {item}"));
    let payment = world.node.list("/calls")[0]["payment"].as_str().unwrap().to_owned();
    let shown =
        world.node.admin(http::Method::GET, &format!("/payments/{payment}"), &Value::Null).ok();
    assert_eq!((&shown["outcome"], &shown["written_off"]), (&json!("failed"), &json!(true)));
    assert_eq!(world.node.spent(), "0.00");
    world.pay(1, 500).send().ok();
    assert_eq!((world.vendor.moved(), world.node.spent()), (vec![500], "5.00".into()));
}

#[test]
fn a_payment_that_the_vendor_shows_is_not_written_off() {
    let world = World::start();
    let item = &lose(&world, world.pay(1, 500), FaultKind::LoseAnswer)["cursor"];
    // As for an old unknown, which background work has stopped looking for.
    until("the searches to end", || {
        let stop = "UPDATE payments SET due_at = NULL WHERE due_at IS NOT NULL";
        world.home.sqlite().execute(stop, []).unwrap() == 0
    });
    world.vendor.behave();
    assert_has(&world.home.fail(&format!("review did-not-happen {item}")), "the vendor shows it");
    assert_eq!(world.node.await_review("unseen")["object"], first_object(&world));
    assert_eq!(world.pay(1, 500).send().made("replayed"), first_object(&world));
    assert_eq!((world.vendor.writes(), world.node.spent()), (1, "5.00".into()));
}

#[test]
fn an_operator_cannot_name_an_object_that_was_not_paid() {
    let world = World::start();
    let intent = world.post("/v1/payment_intents", &(order(1, 500) + "&confirm=true"));
    let item = &lose(&world, intent, FaultKind::LoseRequest)["cursor"];
    let unpaid = world.vendor.directly("/v1/payment_intents", &order(1, 500)).send().ok();
    world.vendor.refuse_reads("/v1/events", 500);
    let happened = format!("review happened {item} --object {}", unpaid["id"].as_str().unwrap());
    assert_has(&world.home.fail(&happened), "was not paid");
    assert_eq!((world.node.reviews("unknown").len(), world.node.spent()), (1, "5.00".into()));
}

#[test]
fn a_wrong_write_off_does_not_lead_to_a_second_charge() {
    let world = World::start();
    let pay = || world.post("/v1/charges", "amount=500&currency=usd&customer=cus_a");
    let item = &lose(&world, pay(), FaultKind::LoseAnswer)["cursor"];
    world.vendor.refuse_reads("/v1", 403);
    world.home.run(&format!("review did-not-happen {item}"));
    assert_eq!(pay().send().made("replayed"), first_object(&world));
    assert_eq!((world.vendor.moved(), world.node.spent()), (vec![500], "5.00".into()));
    world.node.await_review("reopened");
}

#[test]
fn an_operator_can_name_the_object_that_a_payment_made() {
    let world = World::start();
    let item = &lose(&world, world.pay(1, 500), FaultKind::LoseAnswer)["cursor"];
    let other = world.vendor.directly("/v1/charges", &order(2, 600)).send().ok();
    world.vendor.refuse_reads("/v1/events", 500);
    let happened = |object: &str| format!("review happened {item} --object {object}");
    assert_has(&world.home.fail(&happened(other["id"].as_str().unwrap())), "another amount");
    world.home.run(&happened(&first_object(&world)));
    assert_eq!(world.pay(1, 500).send().made("replayed"), first_object(&world));
    assert_eq!((world.vendor.writes(), world.node.spent()), (1, "5.00".into()));
}

#[test]
fn a_payment_that_an_operator_only_vouches_for_holds_its_repeats() {
    let world = World::start();
    let item = &lose(&world, world.pay(1, 500), FaultKind::LoseAnswer)["cursor"];
    world.home.run(&format!("review happened {item}"));
    world.pay(1, 500).send().assert_error(403, "possible_duplicate");
    assert_eq!((world.vendor.writes(), world.node.spent()), (1, "5.00".into()));
}

#[test]
fn an_unseen_success_holds_a_look_alike_until_an_operator_has_seen_it() {
    let world = World::start();
    let pay = |what| {
        world.post(
            "/v1/charges",
            &format!("amount=500&currency=usd&customer=cus_a&description={what}"),
        )
    };
    lose(&world, pay("tea"), FaultKind::LoseAnswer);
    world.vendor.behave();
    let item = &world.node.await_review("unseen")["cursor"];
    pay("coffee").send().assert_error(403, "possible_duplicate");
    world.node.admin_post(&format!("/reviews/{item}"), json!({"action": "close"})).ok();
    pay("cocoa").send().made("forwarded");
}

#[test]
fn an_intent_that_is_cancelled_outside_the_proxy_gives_its_room_back() {
    let world = World::start();
    let create = || world.post("/v1/payment_intents", "amount=10000&currency=usd").send();
    let id = create().made("forwarded");
    create().assert_error(403, "spend_cap_exceeded");
    world.vendor.directly(&format!("/v1/payment_intents/{id}/cancel"), "").send().ok();
    until("the room to come back", || {
        // In place of waiting a minute for the next look.
        let hurry = "UPDATE payments SET due_at = 0 WHERE due_at IS NOT NULL";
        world.home.sqlite().execute(hurry, []).unwrap();
        world.node.spent() == "0.00"
    });
    create().made("forwarded");
    world.home.run("verify");
}
