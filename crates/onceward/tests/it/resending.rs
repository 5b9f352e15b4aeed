//! What a resend reserves, and which answer a key keeps getting.

use onceward_sandbox::FaultKind;

use crate::support::*;

const INTENT: &str = "amount=1000&currency=usd&customer=cus_ada&payment_method=pm_card_visa";

/// The retry must move nothing.
fn raised_after_a_lost_confirm(world: &World, cents: u32) {
    let intent = world.post("/v1/payment_intents", INTENT).send().made("forwarded");
    let path = format!("/v1/payment_intents/{intent}");
    let confirm = world.post(&format!("{path}/confirm"), "").header("idempotency-key", "order-1");
    world.vendor.fail_next(FaultKind::LoseRequest);
    confirm.clone().send().assert_error(504, "outcome_unknown");
    world.vendor.directly(&path, &format!("amount={cents}")).send().ok();
    confirm.send().assert_error(504, "outcome_unknown");
    assert_eq!(world.vendor.moved(), [0; 0]);
}

#[test]
fn a_confirm_is_not_resent_once_its_intent_has_outgrown_the_cap() {
    raised_after_a_lost_confirm(&World::start(), 50_000);
}

#[test]
fn a_resend_that_the_vendor_does_not_act_on_takes_no_room() {
    let world = World::start();
    let other = world.node.new_key("other", cap("100"));
    world.vendor.fail_next(FaultKind::LoseRequest);
    world.pay(1, 6_000).send().assert_error(504, "outcome_unknown");
    world.vendor.fail_next(FaultKind::RateLimited);
    world.node.charge(&other, &order(1, 6_000)).send().assert_error(504, "outcome_unknown");
    world.node.charge(&other, &order(2, 10_000)).send().made("forwarded");
    assert_eq!(world.node.spent(), "60.00");
}

#[test]
fn a_key_that_was_told_of_a_success_is_not_then_told_to_authenticate() {
    let world = World::start();
    let pay = |key: &str| {
        let attempt = world.post("/v1/payment_intents", &format!("{INTENT}&confirm=true"));
        attempt.header("idempotency-key", key).send().ok()
    };
    world.vendor.fail_next(FaultKind::NeedsAction);
    let intent = pay("order-1")["id"].as_str().unwrap().to_owned();
    world.post(&format!("/v1/payment_intents/{intent}/confirm"), "").send().made("forwarded");
    // This has the first payment's object read again before it next decides anything.
    world
        .post(&format!("/v1/payment_intents/{intent}"), "metadata[note]=")
        .send()
        .made("forwarded");
    let statuses =
        ["order-1:retry", "order-1:retry", "order-1"].map(|key| pay(key)["status"].clone());
    assert_eq!(statuses, ["succeeded", "succeeded", "requires_action"]);
}

#[test]
fn a_confirm_is_not_resent_unapproved_once_its_intent_needs_approval() {
    let world = World::start();
    world.home.run("keys update billing --approval-above 20usd");
    raised_after_a_lost_confirm(&world, 5_000);
    world.node.await_review("approval");
}

#[test]
fn a_storm_of_retries_in_an_outage_adds_nothing_to_the_ledger_and_is_seldom_resent() {
    const RETRIES: usize = 200;
    let world = World::start();
    world.vendor.intercept(|_| http::Response::builder().status(503).body("{}".into()).ok());
    for _ in 0..=RETRIES {
        assert!(world.pay(1, 500).send().status >= 500);
    }
    let count = "SELECT count(*) FROM ledger";
    let entries: i64 = world.home.sqlite().query_row(count, [], |row| row.get(0)).unwrap();
    assert_eq!((entries, world.node.spent()), (1, "5.00".into()));
    assert!(world.vendor.writes() < RETRIES / 8, "{} sends", world.vendor.writes());

    world.vendor.behave();
    world.pay(1, 500).until_answered().made("replayed");
    assert_eq!((world.vendor.moved(), world.node.spent()), (vec![500], "5.00".into()));
}
