//! Refunding a duplicate from its review item.

use onceward_sandbox::FaultKind;
use serde_json::json;

use crate::support::*;

/// One order is paid through the proxy, which fills the cap, and again elsewhere. Returns both ids.
fn paid_twice() -> (World, String, String) {
    let world = World::start();
    let first = world.pay(1, 10_000).send().made("forwarded");
    let second = world.elsewhere("/v1/charges", &order(1, 10_000));
    world.sync();
    let (item, both) = (world.node.await_review("suspected"), [first, second]);
    // Within one second, either may count as the later.
    let [first, second] =
        if item["object"] == both[1] { both } else { [1, 0].map(|at| both[at].clone()) };
    (world, first, second)
}

fn refund(world: &World) -> Answer {
    world.node.admin_post("/reviews/1", json!({"action": "refund"}))
}

#[test]
fn a_duplicate_is_refunded_once_after_a_confirmation_whatever_the_cap() {
    let (world, _, second) = paid_twice();
    assert_has(&world.home.fail("review refund 1"), "give --yes");
    world.home.run("stop --account shop");
    assert_has(
        &world.home.fail("review refund 1 --yes"),
        "no money moved. Account `shop` is stopped",
    );
    world.home.run("resume --account shop");
    assert_eq!(world.vendor.moved().len(), 2);

    let alerts = world.alerts();
    let answers = std::thread::scope(|scope| {
        [(); 3].map(|()| scope.spawn(|| refund(&world))).map(|own| own.join().unwrap().status)
    });
    assert!(answers.contains(&200), "{answers:?}");
    let journal = world.vendor.sandbox.journal();
    assert_eq!(journal.movements.len(), 3);
    assert_eq!(journal.movements[2].reverses.as_deref(), Some(second.as_str()));
    assert_has(&json!(journal.requests.last()).to_string(), r#""reason":"duplicate""#);
    assert_has(&world.home.run("log"), "refunds.create");
    world.sync();
    assert!(world.node.reviews("suspected").is_empty());
    assert_eq!(world.alerts(), alerts);
    world.home.run("verify");
}

#[test]
fn a_lost_answer_is_called_unknown_and_asking_again_refunds_nothing_more() {
    let (world, ..) = paid_twice();
    world.vendor.fail_next(FaultKind::LoseAnswer);
    assert_has(&refund(&world).body, "may or may not have been made");
    assert_has(&world.home.run("review refund 1 --yes"), "refunded before");
    assert_eq!(world.vendor.moved().len(), 3);
}

#[test]
fn the_only_payment_that_still_stands_is_not_refunded() {
    let (world, first, _) = paid_twice();
    world.elsewhere("/v1/refunds", &format!("charge={first}"));
    assert_has(&refund(&world).body, "would have paid nothing");
    assert_eq!(world.vendor.moved().len(), 3);
}
