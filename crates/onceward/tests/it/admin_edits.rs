//! Edits that hit what was meant, and the record of them.

use http::Method;
use serde_json::{Value, json};

use crate::support::*;

fn edit(world: &World, change: Value) -> Answer {
    world.node.admin(Method::PATCH, "/keys/billing", &change)
}

fn key(node: &Node, name: &str) -> Value {
    node.admin(Method::GET, &format!("/keys/{name}"), &Value::Null).ok()
}

fn last_action(world: &World) -> Value {
    world.node.list("/actions").remove(0)
}

#[test]
fn a_stale_edit_is_refused_with_what_changed() {
    let world = World::start();
    let seen = key(&world.node, "billing");
    edit(&world, json!({"caps": cap("5")["caps"], "seen": seen})).ok();
    let stale = edit(&world, json!({"caps": cap("200")["caps"], "seen": seen}));
    let error = &stale.json["error"];
    assert_eq!((stale.status, &error["code"]), (409, &json!("stale")));
    assert_eq!(
        error["changes"],
        json!([{"field": "caps", "from": seen["caps"], "to": cap("5")["caps"]}])
    );
    assert_eq!(key(&world.node, "billing")["caps"], cap("5")["caps"]);
    assert_has(last_action(&world)["refusal"].as_str().unwrap(), "has changed since");
    assert_eq!(edit(&world, json!({"seen": {"capz": []}})).status, 400);

    let change = json!({"caps": cap("9")["caps"], "seen": {"caps": []}});
    let statuses =
        [(); 2].map(|()| world.node.admin(Method::PATCH, "/accounts/shop", &change).status);
    assert_eq!(statuses, [200, 409]);
}

#[test]
fn a_mistake_names_its_field() {
    let world = World::start();
    let second = |amount, currency| json!({"caps": [{"count": 1, "per": "day"}, {"amount": amount, "currency": currency, "per": "day"}]});
    for (change, field) in [
        (second("5,000", "usd"), "caps[1].amount"),
        (second("1.234", "usd"), "caps[1]"),
        (json!({"allow": ["charges.create", "nothing.such"]}), "allow[1]"),
        (json!({"scope": {"customers": ["a b"]}}), "scope.customers[0]"),
        (json!({"expires_in": "soon"}), "expires_in"),
    ] {
        let error = &edit(&world, change).json["error"];
        assert_eq!(error["field"], field, "{error}");
        assert!(
            !error.to_string().contains("deserialize") && !error.to_string().contains("column")
        );
    }
}

#[test]
fn the_record_has_old_and_new_values_plain_names_and_refusals() {
    let world = World::start();
    let rate = json!({"count": 5, "per": "1m"});
    world.node.new_key("café/1", json!({"caps": [], "expires_in": "1h", "rate_limit": rate}));
    let path = "/keys/caf%C3%A9%2F1";
    let expiry = key(&world.node, "caf%C3%A9%2F1")["expires_at"].clone();
    world.node.admin(Method::PATCH, path, &json!({"expires_in": null, "rate_limit": null})).ok();
    let changes = last_action(&world)["changes"].as_array().unwrap().clone();
    assert_eq!(changes.len(), 2);
    assert!(changes.contains(&json!({"field": "expires_at", "from": expiry, "to": null})));
    assert!(changes.contains(&json!({"field": "rate_limit", "from": rate, "to": null})));
    assert_has(&world.home.run("tokens actions"), "PATCH /keys/café/1");

    world
        .node
        .admin_post("/reviews", json!({"items": [7, 8], "action": {"action": "confirm"}}))
        .ok();
    assert_eq!(last_action(&world)["items"], json!({"asked": 2, "succeeded": 0, "failed": 2}));

    let token = world.home.run("tokens create auditor --read-only");
    for (name, subject) in [("billing", json!("billing")), ("own-words", Value::Null)] {
        let url = format!("{}/api/v1/keys/{name}/revoke", world.node.admin_url);
        assert_eq!(Call::new(Method::POST, &url, "").bearer(token.trim()).send().status, 403);
        let action = last_action(&world);
        assert_eq!(
            json!([action["who"], action["path"], action["status"], action["subject"]]),
            json!(["auditor", "/keys/-/revoke", 403, subject])
        );
    }
}

#[test]
fn a_revoked_parent_ends_its_children_wholly() {
    let world = World::start();
    world.home.run("keys create agent --parent billing --cap 5usd");
    world.home.run("keys revoke billing");
    for command in
        ["keys rotate agent", "keys update agent --no-cap", "keys create x --parent agent --no-cap"]
    {
        assert_has(&world.home.fail(command), "ended with `billing`");
    }
    assert_eq!(world.node.list("/spend"), [] as [Value; 0]);
    let file =
        "[keys.billing]\naccount = 'shop'\ncaps = []\n[keys.agent]\nparent = 'billing'\ncaps = []";
    std::fs::write(world.home.scratch().join("policy.toml"), file).unwrap();
    world.home.run("apply policy.toml --yes");
    assert_eq!(key(&world.node, "agent")["status"], "active");
}

fn a_plan_is_made_whole_or_not_at_all(world: &World) {
    world.pay(1, 500).send().made("forwarded");
    let daily = json!([{"amount": "6", "currency": "usd", "per": "lifetime", "direction": "in"}]);
    let plan = |last: &str| {
        json!({"steps": [
            {"change_account": {"account": "shop", "change": {"caps": cap("900")["caps"]}}},
            {"change_key": {"key": "billing", "change": {"caps": daily}}},
            {"create_key": {"name": "team", "account": "shop", "caps": []}},
            {"create_key": {"name": last, "parent": "team", "caps": []}},
        ]})
    };
    let state = || [world.node.list("/keys"), world.node.list("/accounts")];
    let before = state();
    for wrong in ["billing", "team", " spaced"] {
        assert_has(&world.node.admin_post("/apply", plan(wrong)).body, "nothing was changed");
        assert_eq!(state(), before);
    }
    let secrets = world.node.admin_post("/apply", plan("agent")).ok()["secrets"].clone();
    world.pay(2, 200).send().assert_error(403, "spend_cap_exceeded");
    world.node.charge(secrets["agent"].as_str().unwrap(), &order(3, 700)).send().made("forwarded");
    assert_eq!(world.node.list("/spend")[0]["spent"], "12.00");
}

#[test]
fn apply_is_all_or_nothing() {
    let world = World::start();
    a_plan_is_made_whole_or_not_at_all(&world);
    let url = format!("{}/api/v1/apply", world.node.admin_url);
    let large = format!("{}{{\"steps\": []}}", " ".repeat(3 << 20));
    Call::new(Method::POST, &url, large).bearer(ADMIN_TOKEN).send().ok();
}

#[test]
#[ignore = "needs PostgreSQL installed"]
fn apply_and_searches_work_on_postgres() {
    let postgres = Postgres::start();
    let world = World::at(postgres.home());
    a_plan_is_made_whole_or_not_at_all(&world);
    keys_are_found_with_their_stops(&world);
    world.pay(1, 500).send();
    assert_eq!(world.node.list("/reviews?search=CUS_ADA")[0]["request"]["counterparty"], "cus_ada");
}

fn keys_are_found_with_their_stops(world: &World) {
    for name in ["Job_1", "jobs1", "job_2"] {
        world.node.new_key(name, json!({"caps": []}));
    }
    let names =
        |query| Vec::from_iter(world.node.list(query).iter().map(|key| key["name"].clone()));
    assert_eq!(names("/keys?search=JOB_&newest_first=true"), ["job_2", "Job_1"]);
    world.home.run("keys rotate jobs1");
    assert_has(&world.home.run("keys show jobs1"), "old secret works until");
    world.home.run("stop --key jobs1");
    world.home.run("stop --account shop");
    assert_eq!(names("/keys?stopped=true"), ["jobs1"]);
    assert_has(&world.home.run("resume"), "Still stopped: account `shop`, key `jobs1`");
    assert_has(&world.home.run("resume --key jobs1"), "Still stopped: account `shop`.");
    world.home.run("resume --account shop");
}

#[test]
fn keys_are_searched_and_say_what_stops_them() {
    keys_are_found_with_their_stops(&World::start());
}
