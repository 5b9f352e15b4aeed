//! The record of each call, and the review items.

use serde_json::{Value, json};

use crate::support::*;

fn row_of(world: &World, answer: &Answer) -> Value {
    let path = format!("/calls?id={}", answer.header("onceward-request-id"));
    eventually("the row's end", || {
        world.node.list(&path).pop().filter(|row| row["status"].is_u64())
    })
}

#[test]
fn every_call_has_one_row_with_its_verdict_and_a_reason() {
    let world = World::start();
    let read = Call::get(&format!("{}/v1/charges", world.node.url)).bearer(&world.key);
    let declined = format!("{}&source=tok_chargeDeclined", order(3, 500));
    let calls = [
        (world.pay(1, 500), "forwarded", 200),
        (world.pay(1, 500), "replayed", 200),
        (world.post("/v1/charges", &format!("{}&description=new", order(1, 500))), "held", 403),
        (world.pay(2, 10_000), "refused", 403),
        (world.post("/v1/charges", &declined), "forwarded", 402),
        (world.post("/v1/payouts", "amount=1&currency=usd"), "refused", 403),
        (world.post("/v1/no_such_thing", ""), "refused", 403),
        (world.pay(4, 500).bearer("vault_key_unknown"), "refused", 401),
        (read, "forwarded", 200),
    ];
    for (call, verdict, status) in calls.clone() {
        let answer = call.send();
        assert_eq!((answer.verdict(), answer.status), (verdict, status), "{answer:?}");
        let row = row_of(&world, &answer);
        assert_eq!((&row["verdict"], &row["status"]), (&json!(verdict), &json!(status)));
        assert_ne!(row["reason"], "");
    }
    assert_eq!(world.node.list("/calls").len(), calls.len());
}

#[test]
fn a_row_ties_the_call_to_the_vendors_object_and_request() {
    let world = World::start();
    let (first, retry) = (world.pay(1, 500).send(), world.pay(1, 500).send());
    let (id, row) = (first.json["id"].as_str().unwrap(), row_of(&world, &first));
    assert_eq!((&row["object"], &row["key_name"]), (&json!(id), &json!("billing")));
    assert_eq!(row["vendor_request_id"], first.header("request-id"));
    assert_eq!(row["operation"], "charges.create");
    assert_has(row_of(&world, &retry)["reason"].as_str().unwrap(), &format!("retry of {id}"));
    assert_eq!(world.node.list(&format!("/calls?object={id}")).len(), 2);
}

#[test]
fn holds_and_undeclared_replays_become_review_items_and_declared_ones_do_not() {
    let world = World::start();
    let same_key = world.pay(1, 500);
    let id = same_key.clone().send().made("forwarded");
    same_key.send().made("replayed");
    assert!(world.node.list("/reviews").is_empty());

    for _ in 0..2 {
        world.pay(1, 500).send().made("replayed");
    }
    let changed = world.post("/v1/charges", &format!("{}&description=new", order(1, 500))).send();
    changed.assert_error(403, "possible_duplicate");
    assert_has(&changed.body, &id);
    let (replayed, held) = (world.node.await_review("replayed"), world.node.await_review("held"));
    assert_eq!((&replayed["object"], &replayed["count"]), (&json!(id), &json!(2)));

    let close = format!("review close {}", held["cursor"]);
    world.home.run(&close);
    assert_has(&world.home.fail(&close), "already resolved");
    let open = world.node.list("/reviews");
    assert_eq!((open.len(), &open[0]["cursor"]), (1, &replayed["cursor"]));
}

#[test]
fn the_applications_key_and_the_vendors_are_both_searched_and_exported() {
    let world = World::start();
    let keyless = Call::form(&format!("{}/v1/charges", world.node.url), &order(2, 500));
    for key in ["job-1", "job-1:retry"] {
        world.pay(1, 500).header("idempotency-key", key).send().ok();
    }
    keyless.bearer(&world.key).send().made("forwarded");
    let sent = world.vendor.sandbox.journal().requests;
    let [own, made] = [0, 1].map(|place| sent[place].idempotency_key.as_deref().unwrap());
    assert_eq!((own, made.starts_with("onceward-")), ("job-1", true));

    let found = |key: &str| {
        let calls = world.home.json(&format!("log --search {key}"));
        let keys = |call: &Value| json!([call["idempotency_key"], call["upstream_key"]]);
        Value::from_iter(calls["data"].as_array().unwrap().iter().map(keys))
    };
    assert_eq!(found("job-1"), json!([["job-1", "job-1"], ["job-1:retry", "job-1"]]));
    assert_eq!(found("job-1:retry"), json!([["job-1:retry", "job-1"]]));
    assert_eq!(found(made), json!([[null, made]]));

    let csv = world.home.run("export");
    let last_cells: Vec<_> =
        csv.lines().map(|line| line.rsplit(',').next().unwrap().trim_matches('"')).collect();
    assert_eq!(last_cells, ["upstream_key", "job-1", "job-1", made]);
    assert_has(&csv, r#","job-1:retry","#);
}
