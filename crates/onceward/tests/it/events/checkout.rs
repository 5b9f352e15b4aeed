//! Checkout Sessions, which a browser pays.

use serde_json::json;

use super::listening;
use crate::support::*;

const SESSIONS: &str = "/v1/checkout/sessions";

fn form_for(order: usize) -> String {
    let line = "line_items[0][price_data]";
    format!(
        "mode=payment&customer=cus_ada&client_reference_id=order-{order}&success_url=https://shop.invalid/\
         &line_items[0][quantity]=1&{line}[currency]=usd&{line}[unit_amount]=500&{line}[product_data][name]=Tea"
    )
}

fn session(world: &World, order: usize) -> Answer {
    world.post(SESSIONS, &form_for(order)).send()
}

fn pay_sessions<const N: usize>(world: &World, orders: [usize; N]) {
    world.home.run("keys update billing --add-allow checkout.sessions.create");
    for id in orders.map(|order| session(world, order).made("forwarded")) {
        world.vendor.sandbox.finish(&id, true).unwrap();
    }
}

#[test]
fn a_paid_order_gets_no_second_session_until_it_is_refunded() {
    let world = World::start();
    pay_sessions(&world, [1]);
    world.sync();
    assert_eq!(world.alerts(), 0);
    session(&world, 1).assert_error(403, "possible_duplicate");
    session(&world, 2).made("forwarded");
    let charge = &world.vendor.sandbox.journal().movements[0].id;
    world.elsewhere("/v1/refunds", &format!("charge={charge}"));
    world.sync();
    session(&world, 1).made("forwarded");
}

#[test]
fn two_paid_sessions_are_one_item_only_for_one_order_however_their_events_come() {
    let roads = [
        vec![],
        vec![json!({})],
        vec![json!({"newest_first": true, "twice": true})],
        vec![json!({"only": "charge"}), json!({})],
    ];
    std::thread::scope(|scope| {
        for deliveries in &roads {
            scope.spawn(move || {
                let world = listening();
                pay_sessions(&world, [1, 2, 3, 3]);
                deliveries.iter().for_each(|how| world.hear(how.clone()));
                if deliveries.is_empty() {
                    world.sync();
                }
                world.node.await_review("suspected");
                world.sync();
                let items = world.node.list("/reviews?with_resolved=true");
                assert_eq!((items.len(), world.alerts()), (1, 1), "{deliveries:?}: {items:#?}");
                let paid = world.vendor.sandbox.journal().movements;
                assert!(
                    paid[2..].iter().any(|own| json!(own.payment_intent) == items[0]["object"])
                );
                assert_has(
                    &world.home.run("review refund --every suspected --yes"),
                    "refunded as a duplicate",
                );
            });
        }
    });
}

#[test]
fn sessions_made_elsewhere_are_told_apart_by_their_orders() {
    for hears_charges_first in [false, true] {
        let world = listening();
        for order in [1, 2, 3, 3] {
            let id = world.elsewhere(SESSIONS, &form_for(order));
            world.vendor.sandbox.finish(&id, true).unwrap();
        }
        if hears_charges_first {
            world.hear(json!({"only": "charge"}));
        }
        world.sync();
        world.node.await_review("suspected");
        assert_eq!(world.node.list("/reviews?with_resolved=true").len(), 1);
    }
}
