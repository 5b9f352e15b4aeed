//! What a search makes of the unknown outcomes that an outage leaves.

use onceward_sandbox::{Fault, FaultKind};
use serde_json::json;

use crate::support::*;

const CROWD: usize = 160;

fn intent(world: &World, number: usize, card: &str) -> Call {
    let form = format!(
        "amount=50&currency=usd&confirm=true&payment_method={card}&customer=cus_{number}\
         &metadata[order_id]=order-{number}"
    );
    world.post("/v1/payment_intents", &form).fresh_key()
}

#[test]
fn a_crowd_of_lost_answers_is_settled_with_a_few_reads() {
    let world = World::start();
    let pay = |number| intent(&world, number, "pm_card_visa");
    let times = CROWD.try_into().unwrap();
    world.vendor.refuse_reads("/", 500);
    world.vendor.sandbox.inject([Fault { times, ..Fault::new(FaultKind::LoseAnswer) }]);
    for first in (0..CROWD).step_by(20) {
        let started = Vec::from_iter((first..first + 20).map(|number| pay(number).start()));
        assert!(started.into_iter().all(|own| own.answer().status >= 500));
    }
    let before = world.vendor.received().len();
    world.vendor.behave();
    // In place of waiting until each is due again.
    let hurry = "UPDATE payments SET due_at = 0 WHERE due_at IS NOT NULL";
    world.home.sqlite().execute(hurry, []).unwrap();
    until("all to be settled", || world.node.reviews("unknown").is_empty());
    let reads = world.vendor.received().len() - before;
    assert!(reads <= CROWD / 6, "{reads} reads");

    // No answer was stored, so a repeat has its own read.
    let repeat = pay(7).send();
    assert_eq!(repeat.verdict(), "replayed");
    let paid = repeat.ok();
    assert_eq!((&paid["customer"], &paid["status"]), (&json!("cus_7"), &json!("succeeded")));
    assert_eq!((world.vendor.writes(), world.node.spent()), (CROWD, "80.00".into()));
}

#[test]
fn a_lost_decline_that_its_customer_then_pays_is_not_charged_again() {
    let world = World::start();
    world.vendor.refuse_reads("/", 500);
    world.vendor.fail_next(FaultKind::LoseAnswer);
    assert!(intent(&world, 1, "pm_card_chargeDeclined").send().status >= 500);
    world.vendor.behave();
    until("the decline to be found", || world.node.reviews("unknown").is_empty());
    assert_eq!(world.node.spent(), "0.00");

    let list = format!("{}/v1/payment_intents", world.vendor.sandbox.url());
    let id = Call::get(&list).bearer(SECRET).send().ok()["data"][0]["id"].clone();
    let confirm = format!("/v1/payment_intents/{}/confirm", id.as_str().unwrap());
    world.vendor.directly(&confirm, "payment_method=pm_card_visa").send().ok();
    intent(&world, 1, "pm_card_visa").send();
    assert_eq!(world.vendor.moved(), [50]);
}
