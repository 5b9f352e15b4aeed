//! Scope, nested caps, approvals, rate limits and the breaker; `apply` and `explain`.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

fn key(world: &World, flags: &str) -> String {
    world.home.json(&format!("keys create {flags}"))["secret"].as_str().unwrap().to_owned()
}

fn act(world: &World, item: &Value, action: &str) -> Answer {
    world.node.admin_post(&format!("/reviews/{}", item["cursor"]), json!({"action": action}))
}

#[test]
fn a_key_for_each_run_is_not_a_budget_for_each_run() {
    let world = World::start();
    let runs =
        ["one", "two"].map(|name| key(&world, &format!("{name} --parent billing --cap 80usd")));
    world.node.charge(&runs[0], &order(1, 8_100)).send().assert_error(403, "spend_cap_exceeded");
    world.node.charge(&runs[0], &order(1, 7_000)).send().made("forwarded");
    let refused = world.node.charge(&runs[1], &order(2, 7_000)).send();
    refused.assert_error(403, "spend_cap_exceeded");
    assert_has(&refused.body, "key `billing`");

    assert_has(
        &world.home.fail("keys create wide --parent billing --no-cap --allow payouts.create"),
        "narrow",
    );
    assert_has(
        &world.home.fail("keys create lax --parent billing --no-cap --mode observe"),
        "as its parent does",
    );
    world.home.run("keys revoke billing");
    world.node.charge(&runs[1], &order(3, 100)).send().assert_error(401, "key_revoked");
    assert_eq!(world.vendor.moved(), [7_000]);
}

#[test]
fn an_accounts_cap_starts_from_what_its_keys_have_spent() {
    let world = World::start();
    let other = key(&world, "other --no-cap");
    world.pay(1, 6_000).send().made("forwarded");
    world.home.run("accounts set-caps shop --cap 90usd");
    world.node.charge(&other, &order(2, 3_001)).send().assert_error(403, "spend_cap_exceeded");
    world.node.charge(&other, &order(2, 3_000)).send().made("forwarded");
    world.home.run("verify");
}

#[test]
fn caps_go_by_direction_and_by_counterparty() {
    let world = World::start();
    let key = key(&world, "market --allow charges.create,transfers.create --cap 10usd/out/each");
    let transfer = |to: &str, cents: u32| {
        world
            .node
            .post(&key, "/v1/transfers", &format!("amount={cents}&currency=usd&destination={to}"))
            .fresh_key()
            .send()
    };
    world.node.charge(&key, &order(1, 50_000)).send().made("forwarded");
    transfer("acct_a", 700).made("forwarded");
    transfer("acct_a", 301).assert_error(403, "spend_cap_exceeded");
    transfer("acct_b", 1_000).made("forwarded");
}

#[test]
fn a_scope_that_is_added_later_holds_from_the_next_request() {
    let world = World::start();
    let charge = world.pay(1, 1_000).send().made("forwarded");
    world.home.run("keys update billing --scope customers=cus_bo");
    world.pay(1, 1_000).send().assert_error(403, "out_of_scope");
    let read = Call::get(&format!("{}/v1/charges/{charge}", world.node.url)).bearer(&world.key);
    read.clone().send().assert_error(403, "out_of_scope");
    world.home.run("keys update billing --scope customers=any");
    assert_eq!(read.send().ok()["id"], charge);
    assert_has(
        &world.home.fail("keys update billing --scope countries=US"),
        "cannot be limited by",
    );
}

#[test]
fn an_approved_request_passes_once_and_no_other_does() {
    let world = World::start();
    world.home.run("keys update billing --approval-above 20usd --trust-client-keys");
    world.pay(1, 2_000).send().made("forwarded");
    world.pay(2, 2_001).send().assert_error(403, "approval_required");
    act(&world, &world.node.await_review("approval"), "approve").ok();
    world.pay(3, 2_001).send().assert_error(403, "approval_required");
    world.pay(2, 2_001).send().made("forwarded");
    world.pay(2, 2_001).send().assert_error(403, "approval_required");
    assert_eq!(world.vendor.moved(), [2_000, 2_001]);
}

#[test]
fn a_released_hold_passes_once_and_a_swallowed_payment_is_sent_once() {
    let world = World::start();
    let attempt = |key: &str| {
        world.post("/v1/charges", &order(1, 1_000)).header("idempotency-key", key).send()
    };
    attempt("seat:1").made("forwarded");
    attempt("seat:2").assert_error(403, "possible_duplicate");
    act(&world, &world.node.await_review("held"), "release").ok();
    attempt("seat:2").made("forwarded");
    attempt("seat:3").assert_error(403, "possible_duplicate");

    world.pay(2, 2_000).send().made("forwarded");
    world.pay(2, 2_000).send().made("replayed");
    let swallowed = world.node.await_review("replayed");
    act(&world, &swallowed, "send").ok();
    assert_eq!(act(&world, &swallowed, "send").status, 409);
    assert_eq!(world.vendor.moved(), [1_000, 1_000, 2_000, 2_000]);
}

#[test]
fn a_rate_limit_refuses_and_a_breaker_stops() {
    let world = World::start();
    // Windows so long that no test can straddle two.
    world.home.run("keys update billing --rate-limit 1/30000d --breaker refusals=2,per=30000d");
    world.pay(1, 100).send().made("forwarded");
    (0..3).for_each(|_| world.pay(2, 100).send().assert_error(429, "rate_limited"));
    world.pay(2, 100).send().assert_error(403, "stopped");
    assert_has(
        world.node.await_review("breaker")["reason"].as_str().unwrap(),
        "more than 2 refusals",
    );
    world.home.run("keys update billing --rate-limit none");
    world.home.run("resume --key billing");
    world.pay(2, 100).send().made("forwarded");
}

#[test]
fn explain_says_what_would_happen_and_leaves_no_trace() {
    let world = World::start();
    let charge = world.pay(1, 6_000).send().made("forwarded");
    let explain =
        |form: &str| world.home.json(&format!("explain --key billing /v1/charges -d {form}"));
    assert_eq!(explain(&order(2, 4_000))["verdict"], "forwarded");
    assert_eq!(explain(&order(2, 4_001))["code"], "spend_cap_exceeded");
    let repeat = explain(&order(1, 6_000));
    assert_eq!(repeat["verdict"], "replayed");
    assert_has(repeat["reason"].as_str().unwrap(), &charge);
    assert_eq!((world.vendor.writes(), world.node.list("/calls").len()), (1, 1));
    assert_eq!((world.node.spent().as_str(), world.node.list("/reviews").len()), ("60.00", 0));
}

/// The example in the manual, for the tests' account.
fn documented_policy() -> String {
    let manual = include_str!("../../../../docs/keys.md");
    manual.split("```toml\n").nth(1).unwrap().split("```").next().unwrap().replace("stripe", "shop")
}

#[test]
fn apply_shows_the_difference_first_and_then_has_nothing_to_do() {
    let world = World::start();
    let file = world.home.scratch().join("policy.toml");
    fs::write(&file, format!("\u{feff}{}", documented_policy().replace('\n', "\r\n"))).unwrap();
    let apply = format!("apply {}", file.display());
    let shown = world.home.run(&format!("{apply} --dry-run"));
    for line in [
        "change account `shop`",
        "change key `billing`",
        "+ duplicates.per = \"month\"",
        "create key `support-agent`",
        "+ parent = \"billing\"",
    ] {
        assert_has(&shown, line);
    }
    assert_has(&world.home.fail(&apply), "--yes");
    assert_eq!(world.node.list("/keys").len(), 1);

    assert_has(&world.home.run(&format!("{apply} --yes")), "rk_test_Onceward");
    assert_has(&world.home.run(&apply), "already matches");
    world.pay(1, 500).send().assert_error(403, "operation_not_allowed");
    world.post("/v1/payment_intents", &order(1, 20_000)).send().made("forwarded");
}

#[test]
fn apply_names_the_line_of_a_mistake_and_changes_nothing() {
    let world = World::start();
    let file = world.home.scratch().join("policy.toml");
    for (right, wrong) in [
        ("\"customers.*\"", "\"custmers.*\""),
        ("\"500.00\"", "\"500.005\""),
        ("\"500.00\"", "500.00"),
        ("America/New_York", "New York"),
        ("rate_limit", "ratelimit"),
        ("allow = [\"refunds.create\"]", "allow = [\"payouts.create\"]"),
        ("parent = \"billing\"", "parent = \"support-agent\""),
        ("customers = [\"cus_1\"]", "countries = [\"US\"]"),
        ("account = \"shop\"", "account = \"shp\""),
        ("account = \"shop\"", "acount = \"shop\""),
    ] {
        let line = documented_policy().lines().position(|line| line.contains(right)).unwrap() + 1;
        fs::write(&file, documented_policy().replace(right, wrong)).unwrap();
        assert_has(
            &world.home.fail(&format!("apply --yes {}", file.display())),
            &format!("line {line}:"),
        );
    }
    assert_eq!(world.node.list("/accounts")[0]["caps"], json!([]));
    fs::write(&file, "# Not saved yet.\n").unwrap();
    assert_has(&world.home.fail(&format!("apply --yes {}", file.display())), "names no key");
}

#[test]
fn an_intent_that_changes_hands_counts_and_is_approved_anew() {
    let world = World::start();
    let draft = |customer: &str| {
        let form =
            format!("amount=3000&currency=usd&customer={customer}&payment_method=pm_card_visa");
        format!(
            "/v1/payment_intents/{}",
            world.post("/v1/payment_intents", &form).send().made("forwarded")
        )
    };
    world.home.run("keys update billing --cap 50usd/each");
    let [_, second] = ["cus_ada", "cus_bo"].map(draft);
    world.post(&second, "customer=cus_ada").send().assert_error(403, "spend_cap_exceeded");

    world.home.run("keys update billing --no-cap --approval-above 20usd");
    world.post(&second, "customer=cus_cy").send().assert_error(403, "approval_required");
    world.vendor.directly(&second, "customer=cus_cy").send().ok();
    world.post(&format!("{second}/confirm"), "").send().assert_error(403, "approval_required");
}
