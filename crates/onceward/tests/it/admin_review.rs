//! What `onceward review` does about holds, replays and approvals.

use onceward_sandbox::FaultKind;
use serde_json::json;

use crate::support::*;

fn changed(world: &World, number: usize) -> Call {
    world.node.charge(&world.key, &(order(number, 500) + "&description=again"))
}

#[test]
fn a_swallowed_payment_is_sent_once_after_a_confirmation() {
    let world = World::start();
    world.pay(1, 500).send().made("forwarded");
    world.pay(1, 500).send().made("replayed");
    let item = &world.node.await_review("replayed")["cursor"];
    assert_has(&world.home.fail(&format!("review send {item}")), "give --yes");
    assert_eq!(world.vendor.moved(), [500]);

    let path = format!("{}/api/v1/reviews/{item}", world.node.admin_url);
    let send = || {
        Call::new(http::Method::POST, &path, r#"{"action": "send"}"#).bearer(ADMIN_TOKEN).start()
    };
    assert!([send(), send(), send()].map(|sent| sent.answer().status).contains(&200));
    assert_has(&world.home.fail(&format!("review send {item} --yes")), "already resolved");
    assert_eq!((world.vendor.moved(), world.node.spent()), (vec![500, 500], "10.00".into()));
}

#[test]
fn a_swallowed_payment_is_not_sent_past_the_cap() {
    let world = World::start();
    world.pay(1, 6_000).send().made("forwarded");
    world.pay(1, 6_000).send().made("replayed");
    assert_has(&world.home.fail("review send --every replayed --yes"), "1 of 1 items failed");
    assert_eq!((world.vendor.moved(), world.node.reviews("replayed").len()), (vec![6_000], 1));
}

#[test]
fn a_batch_that_ran_twice_is_dealt_with_at_once() {
    let world = World::start();
    for number in 1..=4 {
        world.pay(number, 500).send().made("forwarded");
        changed(&world, number).send().assert_error(403, "possible_duplicate");
    }
    let newest = &world.node.reviews("held")[0]["cursor"];
    assert_has(&world.home.fail(&format!("review release {newest} 999")), "1 of 2 items failed");
    world.node.new_key("other", json!({"caps": []}));
    assert_has(&world.home.run("review confirm --every held --key other --yes"), "No such item");
    assert_has(&world.home.fail("review confirm --every held"), "give --yes");
    let confirmed = world.home.run("review confirm --every held --key billing --yes");
    assert_eq!(confirmed.matches("confirmed as a duplicate").count(), 3);

    changed(&world, 4).send().made("forwarded");
    changed(&world, 3).send().made("replayed");
    assert_eq!(world.vendor.moved().len(), 5);
}

#[test]
fn a_request_passes_when_approved_and_not_when_denied() {
    let world = World::start();
    let key = world.node.new_key(
        "large",
        json!({"caps": [], "approval_above": [{"amount": "1", "currency": "usd"}]}),
    );
    let pay = || world.node.charge(&key, &order(1, 500)).send();
    for action in ["deny", "approve"] {
        pay().assert_error(403, "approval_required");
        let item = &world.node.await_review("approval")["cursor"];
        assert_has(&world.home.fail(&format!("review confirm {item}")), "cannot be done");
        world.home.run(&format!("review {action} {item}"));
    }
    pay().made("forwarded");
}

#[test]
fn a_hold_that_cannot_be_released_is_marked() {
    let world = World::start();
    let pay = || world.pay(1, 500).header("idempotency-key", "order-1").send();
    world.vendor.fail_next(FaultKind::LoseRequest);
    pay().assert_error(504, "outcome_unknown");
    world.home.run(&format!("review happened {}", world.node.await_review("unknown")["cursor"]));
    pay().assert_error(403, "possible_duplicate");
    assert_has(&world.home.run("review list"), "[cannot be released");
    let item = &world.node.await_review("held")["cursor"];
    assert_has(&world.home.fail(&format!("review release {item}")), "a new Idempotency-Key");

    world.home.run(&format!("review close {item}"));
    world.pay(1, 500).send().assert_error(403, "possible_duplicate");
    assert!(!world.home.run("review list").contains("cannot be released"));
    world.home.run(&format!("review release {}", world.node.await_review("held")["cursor"]));
    world.pay(1, 500).send().made("forwarded");
}

#[test]
fn a_release_frees_only_the_request_that_was_held() {
    let world = World::start();
    let pay = |cents: u32, customer: &str| {
        let form =
            format!("amount={cents}&currency=usd&customer={customer}&metadata[order_id]=1001");
        world.post("/v1/charges", &form).send()
    };
    world.vendor.fail_next(FaultKind::LoseRequest);
    pay(500, "cus_ada").assert_error(504, "outcome_unknown");
    pay(1_200, "cus_ada").assert_error(403, "possible_duplicate");
    let item = world.node.await_review("held");
    world.home.run(&format!("review release {}", item["cursor"]));
    pay(7_000, "cus_bo").assert_error(403, "possible_duplicate");
    pay(1_200, "cus_ada").made("forwarded");
    assert_eq!((world.vendor.moved(), &item["amount"]["minor"]), (vec![1_200], &json!(1_200)));
}

#[test]
fn four_seats_in_a_loop_can_all_be_paid() {
    let world = World::start();
    for verdict in ["forwarded", "replayed", "replayed", "replayed"] {
        world.pay(1, 500).send().made(verdict);
    }
    let item = &world.node.await_review("replayed")["cursor"];
    for said in ["stays open", "stays open", "is resolved"] {
        assert_has(&world.home.run(&format!("review send {item} --yes")), said);
    }
    assert_eq!(world.vendor.moved(), [500; 4]);
}
