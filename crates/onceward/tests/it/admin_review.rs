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

#[test]
fn a_failed_send_says_whether_the_customer_was_charged() {
    for (cents, fault, said) in [
        (6_000, None, "the customer was not charged, since Onceward did not send it"),
        (500, Some(FaultKind::Decline), "the customer was not charged, since the vendor declined"),
        (500, Some(FaultKind::LoseRequest), "nobody knows yet whether the customer was charged"),
    ] {
        let world = World::start();
        world.pay(1, cents).send().made("forwarded");
        world.pay(1, cents).send().made("replayed");
        fault.into_iter().for_each(|kind| world.vendor.fail_next(kind));
        assert_has(&world.home.fail("review send 1 --yes"), said);
        assert_eq!(world.vendor.moved().len(), 1);
    }
}

#[test]
fn two_who_saw_the_same_item_send_one_of_its_requests() {
    let world = World::start();
    for verdict in ["forwarded", "replayed", "replayed"] {
        world.pay(1, 500).send().made(verdict);
    }
    let send = || world.node.admin_post("/reviews/1", json!({"action": "send", "count": 2})).status;
    assert_eq!(([send(), send()], world.vendor.moved().len()), ([200, 409], 2));
}

#[test]
fn a_decision_is_undone_until_the_application_has_acted_on_it() {
    let world = World::start();
    world.pay(1, 500).send().made("forwarded");
    let held = || changed(&world, 1).send().assert_error(403, "possible_duplicate");
    held();
    for (action, verdict, why) in [
        ("confirm", "replayed", "the first payment's answer"),
        ("release", "forwarded", "let through"),
    ] {
        world.home.run(&format!("review {action} 1"));
        assert_has(&world.home.run("review undo 1"), "open again");
        held();
        world.home.run(&format!("review {action} 1"));
        changed(&world, 1).send().made(verdict);
        assert_has(&world.home.fail("review undo 1"), why);
        if action == "confirm" {
            held();
        }
    }

    world.pay(2, 700).send().made("forwarded");
    world.pay(2, 700).send().made("replayed");
    let item = &world.node.await_review("replayed")["cursor"];
    for action in ["confirm", "undo", "send --yes"] {
        world.home.run(&format!("review {action} {item}"));
    }
    assert_has(&world.home.fail(&format!("review undo {item}")), "moved no money");
    assert_eq!(world.vendor.moved(), [500, 500, 700, 700]);
}

#[test]
fn a_run_is_one_batch_and_acting_on_it_leaves_the_rest() {
    let world = World::start();
    for number in 1..=3 {
        world.pay(number, 500).send().made("forwarded");
        let run = if number < 3 { "nightly" } else { "by-hand" };
        changed(&world, number).header("x-agent-run-id", run).send();
    }
    // A batch goes by its flow.
    crate::flows::flows_after(&world.node, 3, 0);
    let batches = world.node.list("/reviews/batches");
    assert_eq!(
        json!([batches.len(), batches[0]["count"], batches[0]["totals"][0]["minor"]]),
        json!([1, 2, 1_000])
    );
    let found = |query: &str| world.node.list(&format!("/reviews?{query}")).len();
    let batch = batches[0]["id"].as_str().unwrap();
    assert_eq!(
        [found(&format!("batch={batch}")), found(&format!("except_batches={batch}"))],
        [2, 1]
    );
    assert_eq!(
        [found("search=ORDER-2"), found("search=nobody"), found("run=nightly&limit=1")],
        [1, 0, 1]
    );
    for part in ["cus_ada", "by-hand", "order-3", "(not stored)", "release 3  Moves 5.00 USD"] {
        assert_has(&world.home.run("review show 3"), part);
    }
    assert_has(
        &world.home.fail("review confirm --every held --run nightly"),
        "Items: 2. Total: 10.00 USD",
    );
    world.home.run("review confirm --every held --run nightly --yes");
    assert_eq!(world.node.await_review("held")["request"]["run_id"], "by-hand");
}
