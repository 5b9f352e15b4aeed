//! Several nodes on one PostgreSQL.

use std::collections::BTreeSet;

use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

#[test]
#[ignore = "needs PostgreSQL installed"]
fn nodes_that_start_together_make_one_store_and_one_account() {
    let (postgres, vendor) = (Postgres::start(), Vendor::start());
    let start = |_| {
        let home = postgres.home().with("ONCEWARD_ADMIN_TOKEN", ADMIN_TOKEN);
        home.with("STRIPE_SECRET_KEY", SECRET)
            .spawn(&format!("serve --stripe-base-url {}", vendor.url))
    };
    let nodes = [(); 5].map(start).map(Node::when_ready);
    let key = nodes[0].admin_post("/keys", json!({"name": "k", "account": "stripe", "caps": []}));
    let key = key.ok()["secret"].as_str().unwrap().to_owned();
    for node in &nodes {
        assert_eq!(node.list("/accounts").len(), 1);
        node.charge(&key, &order(1, 500)).until_answered().ok();
    }
    assert_eq!(vendor.moved(), [500]);
}

#[test]
#[ignore = "needs PostgreSQL installed"]
fn twins_on_other_nodes_wait_for_one_answer() {
    let postgres = Postgres::start();
    let (world, others) = (World::at(postgres.home()), [(); 2].map(|()| postgres.home().serve()));
    let (first, stalled) = world.vendor.stall(|| world.pay(1, 500).start());
    let twin = |node: &Node| node.charge(&world.key, &order(1, 500)).start();
    let twins: Vec<_> = others.iter().cycle().take(10).map(twin).collect();
    for node in &others {
        node.charge(&world.key, &order(2, 700)).send().ok();
    }
    drop(stalled);
    let id = first.answer().made("forwarded");
    for twin in twins {
        assert_eq!(twin.answer().made("replayed"), id);
    }
    assert_eq!(world.vendor.moved(), [500, 700]);
}

#[test]
#[ignore = "needs PostgreSQL installed"]
fn a_race_across_nodes_pays_each_order_once_and_fills_the_cap_exactly() {
    let postgres = Postgres::start();
    let (world, others) = (World::at(postgres.home()), [(); 2].map(|()| postgres.home().serve()));
    let (nodes, key) = ([&world.node, &others[0], &others[1]], &world.key);
    let calls = (0..6).flat_map(|number| nodes.map(|node| node.charge(key, &order(number, 2_500))));
    let mut paid = BTreeSet::new();
    for answer in all_at_once(calls) {
        match answer.status {
            200 => _ = paid.insert(answer.json["id"].to_string()),
            _ => answer.assert_error(403, "spend_cap_exceeded"),
        }
    }
    assert_eq!((paid.len(), world.vendor.moved()), (4, vec![2_500; 4]));
    let journal = world.vendor.sandbox.journal();
    let orders = journal.movements.iter().map(|moved| moved.metadata.get("order_id"));
    assert_eq!(orders.collect::<BTreeSet<_>>().len(), 4);
    assert_eq!(others[0].spent(), "100.00");
    world.home.run("verify");
}

#[test]
#[ignore = "needs PostgreSQL installed"]
fn a_stop_or_revocation_holds_on_every_node_once_it_has_returned() {
    let postgres = Postgres::start();
    let (world, other) = (World::at(postgres.home()), postgres.home().serve());
    let targets = [json!({"key": "billing"}), json!({"account": "shop"}), json!({"all": true})];
    for (number, target) in targets.into_iter().enumerate() {
        other.admin_post("/stop", target.clone()).ok();
        world.pay(number, 500).send().assert_error(403, "stopped");
        other.admin_post("/resume", target).ok();
        world.pay(number, 500).send().made("forwarded");
    }
    other.admin_post("/keys/billing/revoke", json!({})).ok();
    world.pay(9, 500).send().assert_error(401, "key_revoked");
    assert_eq!(world.vendor.writes(), 3);
}

#[test]
#[ignore = "needs PostgreSQL installed"]
fn a_call_on_a_killed_node_is_taken_over() {
    let postgres = Postgres::start();
    let (world, mut doomed) = (World::at(postgres.home()), postgres.home().serve());
    let (call, _stalled) = world.vendor.stall(|| doomed.charge(&world.key, &order(1, 500)).start());
    doomed.process.kill();
    assert!(call.outcome().is_err());
    // One attempt is enough: it waits for a minute at most, and a dead node is noticed sooner.
    let id = world.pay(1, 500).send().made("replayed");
    assert_eq!(*world.vendor.sandbox.journal().movements[0].id, id);
    assert_eq!((world.vendor.moved(), world.node.spent()), (vec![500], "5.00".into()));
}

#[test]
#[ignore = "needs PostgreSQL installed"]
fn a_frozen_node_is_taken_over_and_overwrites_nothing_when_it_wakes() {
    let postgres = Postgres::start();
    let (world, frozen) = (World::at(postgres.home()), postgres.home().serve());
    // It wakes to a refusal, which would release the claim if it still spoke for the payment.
    world.vendor.fail_next(onceward_sandbox::FaultKind::RateLimited);
    let (call, stalled) = world.vendor.stall(|| frozen.charge(&world.key, &order(1, 500)).start());
    frozen.process.signal(Signal::STOP);
    let id = world.pay(1, 500).send().made("replayed");

    drop(stalled);
    frozen.process.signal(Signal::CONT);
    assert_eq!(call.answer().status, 429);
    assert_eq!(frozen.charge(&world.key, &order(1, 500)).send().made("replayed"), id);
    assert_eq!((world.vendor.moved(), frozen.spent()), (vec![500], "5.00".into()));
    world.home.run("verify");
}

#[test]
#[ignore = "needs PostgreSQL installed"]
fn a_node_that_freezes_inside_a_transaction_loses_its_lock() {
    let postgres = Postgres::start();
    let (world, relay) = (World::at(postgres.home()), Relay::to(&postgres));
    let frozen = relay.home.serve();
    let attempt = frozen.charge(&world.key, &order(1, 500));
    let call = relay.break_commit(AtCommit::GoSilent, || attempt.clone().start());
    frozen.process.signal(Signal::STOP);
    let id = world.pay(1, 500).until_answered().made("forwarded");

    frozen.process.signal(Signal::CONT);
    call.answer().assert_error(503, "store_unavailable");
    assert_eq!(attempt.until_answered().made("replayed"), id);
    assert_eq!((world.vendor.writes(), frozen.spent()), (1, "5.00".into()));
}
