//! `remember`, beside a review action.

use http::Method;
use serde_json::{Value, json};

use crate::{
    flows::{flows_after, holding_key, repeat, seat},
    support::*,
};

fn remember(node: &Node, item: &Value, action: &str) -> Answer {
    let body = json!({"action": action, "remember": true});
    node.admin_post(&format!("/reviews/{}", item["cursor"]), body)
}

fn held_in_bulk(world: &World, payers: usize) -> String {
    let key = holding_key(world);
    (0..payers).for_each(|payer| assert_eq!(repeat(&world.node, &key, &seat(payer)), "held"));
    key
}

fn settles_its_own_flow(world: &World) {
    let (node, key) = (&world.node, held_in_bulk(world, 120));
    let item = node.reviews("held").remove(0);
    let other = "amount=900&currency=usd&customer=cus_x&metadata[a]=x&metadata[b]=y";
    assert_eq!(repeat(node, &key, other), "held");
    flows_after(node, 121, 121);

    let command = format!("review release {} --remember", item["cursor"]);
    assert_has(&world.home.fail(&command), "This also settles 119 other open items");
    assert!(node.list("/flows").iter().all(|flow| flow["answer"].is_null()));
    assert_has(
        &world.home.run(&format!("{command} --yes")),
        "This also settled 119 other open items",
    );
    let open = node.reviews("held");
    assert_eq!((open.len(), &open[0]["amount"]["minor"]), (1, &json!(900)));
    assert_eq!(world.vendor.moved().len(), 121);
    node.charge(&key, &seat(0)).send().made("forwarded");
    assert_eq!(repeat(node, &key, &seat(500)), "forwarded");
    assert_eq!(node.charge(&key, other).send().verdict(), "held");
}

#[test]
fn a_release_settles_the_holds_of_its_own_flow_after_saying_how_many() {
    settles_its_own_flow(&World::start());
}

#[test]
#[ignore = "needs PostgreSQL installed"]
fn a_release_settles_the_holds_of_its_own_flow_in_a_shared_store() {
    let postgres = Postgres::start();
    settles_its_own_flow(&World::at(postgres.home()));
}

#[test]
fn an_item_that_an_answer_settled_still_takes_a_persons_word() {
    let world = World::start();
    let (node, key) = (&world.node, held_in_bulk(&world, 3));
    let items = node.reviews("held");
    assert_eq!(remember(node, &items[0], "release").ok()["remembered"]["settled"], 2);
    let overruled = remember(node, &items[2], "confirm").ok();
    assert_eq!(
        (&overruled["resolution"], &overruled["granted_until"]),
        (&json!("confirmed as a duplicate"), &Value::Null)
    );
    assert!(overruled["remembered"]["answer"]["same_within"].is_string());
    let plain =
        node.admin_post(&format!("/reviews/{}", items[1]["cursor"]), json!({"action": "confirm"}));
    assert_has(&plain.body, "already resolved: the next attempt may pass, by the answer to item 3");
    assert_eq!(repeat(node, &key, &seat(9)), "replayed");
}

#[test]
fn a_send_moves_one_payment_and_names_the_requests_that_are_left() {
    let world = World::start();
    let (node, key) = (&world.node, &world.key);
    (0..3).for_each(|payer| assert_eq!(repeat(node, key, &seat(payer)), "replayed"));
    node.charge(key, &seat(2)).send().made("replayed");
    let item = node.reviews("replayed").remove(0);
    let left = "3 requests in 3 items. Send each yourself, as with `onceward review send 1 2 3`";
    assert_has(&world.home.fail("review send 3 --remember"), left);
    let sent = remember(node, &item, "send").ok();
    assert_has(&sent["remembered"]["summary"].to_string(), left);
    assert_eq!((world.vendor.moved().len(), node.reviews("replayed").len()), (4, 3));

    world.home.run("review confirm 1");
    let resolved = remember(node, &json!({"cursor": 1}), "send").ok();
    assert_has(&resolved["remembered"]["summary"].to_string(), "Nothing was sent");
    assert_eq!(world.vendor.moved().len(), 4);
}

#[test]
fn an_action_that_fails_leaves_no_answer() {
    let world = World::start();
    let form = seat(1).replace("500", "6000");
    assert_eq!(repeat(&world.node, &world.key, &form), "replayed");
    let item = world.node.await_review("replayed");
    assert_has(&remember(&world.node, &item, "send").body, "the customer was not charged");
    assert_has(&remember(&world.node, &item, "release").body, "cannot be done");
    assert_eq!(flows_after(&world.node, 1, 1)[0]["answer"], Value::Null);
    assert_eq!(world.node.reviews("replayed").len(), 1);
}

#[test]
fn an_answer_that_cannot_be_stored_leaves_its_item_open() {
    let world = World::start();
    held_in_bulk(&world, 1);
    flows_after(&world.node, 1, 1);
    let refuse = "CREATE TRIGGER no BEFORE UPDATE ON flows BEGIN SELECT RAISE(ABORT, 'no'); END";
    world.home.sqlite().execute(refuse, []).unwrap();
    assert_eq!(remember(&world.node, &world.node.await_review("held"), "release").status, 503);
    assert_eq!(world.node.reviews("held").len(), 1);
}

#[test]
fn an_unknown_field_beside_any_action_is_refused() {
    let World { node, .. } = &World::start();
    let document = node.admin(Method::GET, "/openapi.json", &Value::Null).ok();
    let variants = document["components"]["schemas"]["ReviewAction"]["oneOf"].as_array().unwrap();
    assert!(variants.len() >= 9);
    for variant in variants {
        let action = json!({"action": variant["properties"]["action"]["const"], "remembr": true});
        let bulk = json!({"items": [1], "action": action});
        for refused in [node.admin_post("/reviews/1", action), node.admin_post("/reviews", bulk)] {
            assert_has(&refused.body, "unknown field `remembr`");
        }
    }
}
