//! MCP on the proxy's listener. The official client has its turn in `tests/test_agents.py`.

use http::Method;
use onceward_sandbox::FaultKind;
use serde_json::{Value, json};

use crate::support::*;

fn tool(world: &World, key: &str, name: &str, arguments: Value) -> Call {
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}});
    Call::new(Method::POST, &format!("{}/mcp", world.node.url), message.to_string())
        .header("content-type", "application/json")
        .header("accept", "application/json, text/event-stream")
        .bearer(key)
}

fn told(call: Call) -> Value {
    call.send().ok()["result"]["content"][0]["text"].as_str().unwrap().parse().unwrap()
}

fn charge(cents: u32, words: &str) -> Value {
    let params =
        json!({"amount": cents, "currency": "usd", "customer": "cus_ada", "description": words});
    json!({"path": "/v1/charges", "params": params})
}

#[test]
fn each_failure_says_whether_to_wait_ask_fix_or_stop() {
    let world = World::start();
    let mut policy = cap("100");
    policy["approval_above"] = json!([{"amount": "50", "currency": "usd"}]);
    let key = world.node.new_key("agent", policy);
    let write = |arguments| told(tool(&world, &key, "write", arguments));
    for (arguments, code, next) in [
        (charge(6_000, "Desk"), "approval_required", "ask"),
        (
            json!({"path": "/v1/payouts", "params": {"amount": 100, "currency": "usd"}}),
            "operation_not_allowed",
            "stop",
        ),
        (json!({"path": "/mcp"}), "operation_not_allowed", "stop"),
        (json!({"path": "/v1/charges/{}/capture"}), "malformed_request", "fix"),
        (json!({"path": "https://example.test/v1/charges"}), "malformed_request", "fix"),
        (
            json!({"path": "/v1/customers", "connected_account": "a\r\nb: c"}),
            "malformed_request",
            "fix",
        ),
        (json!({"path": "/v1/charges", "idempotency_key": "new"}), "malformed_request", "fix"),
    ] {
        let told = write(arguments);
        assert_eq!([&told["code"], &told["next"]], [code, next], "{told}");
    }
    assert_eq!(world.vendor.writes(), 0);

    world.vendor.fail_next(FaultKind::Decline);
    assert_eq!(write(charge(500, "Pen"))["next"], "ask");
    world.vendor.fail_next(FaultKind::LoseAnswer);
    assert_eq!(write(charge(700, "Ink"))["next"], "wait");
    assert_eq!(write(charge(700, "Ink"))["status"], 200);
    assert_eq!(world.vendor.moved(), [700]);
}

#[test]
fn an_answer_counts_as_seen_only_if_the_agent_stayed_for_it() {
    let world = World::start();
    let write = |cents, words| tool(&world, &world.key, "write", charge(cents, words));
    let (pending, stalled) = world.vendor.stall(|| write(500, "Pen").start());
    pending.hang_up();
    // A round trip, so that the hang-up has arrived.
    told(tool(&world, &world.key, "budget", json!({})));
    drop(stalled);
    let changed = told(write(500, "Pen, second try"));
    assert_eq!([&changed["code"], &changed["next"]], ["possible_duplicate", "ask"]);

    let other = World::start();
    let write = |cents, words| tool(&other, &other.key, "write", charge(cents, words));
    told(write(500, "Pen"));
    assert_eq!(told(write(500, "Pen, second try"))["verdict"], "forwarded");
}

#[test]
fn the_tools_show_what_the_key_and_its_parent_allow_now() {
    let world = World::start();
    let child = json!({"parent": "billing", "allow": ["charges.create", "customers.list"], "caps": [{"count": 3, "per": "lifetime"}]});
    let key = world.node.new_key("agent", child);
    let column = |name, arguments, list: &str, field: &str| -> Vec<Value> {
        told(tool(&world, &key, name, arguments))[list]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| row[field].clone())
            .collect()
    };
    assert_eq!(
        column("find_operations", json!({}), "operations", "name"),
        ["charges.create", "customers.list"]
    );
    assert_eq!(
        column("find_operations", json!({"query": "Payouts"}), "operations", "name"),
        [""; 0]
    );
    told(tool(&world, &key, "write", charge(500, "Pen")));
    assert_eq!(column("budget", json!({}), "caps", "left"), ["2", "95.00"]);

    let shipping =
        world.node.new_key("shipping", json!({"allow": ["POST /v1/things/*/ship"], "caps": []}));
    let found = told(tool(&world, &shipping, "find_operations", json!({})));
    assert_eq!(found["also_allowed"], json!(["POST /v1/things/*/ship"]));

    world.home.run("keys revoke billing");
    assert_eq!(told(tool(&world, &key, "budget", json!({})))["code"], "key_revoked");
    tool(&world, &key, "budget", json!({})).send().assert_error(401, "key_revoked");
    tool(&world, SECRET, "budget", json!({})).send().assert_error(401, "invalid_key");
}

#[test]
fn a_message_or_a_read_past_its_limit_is_refused() {
    let world = World::start();
    let huge = "a".repeat(1 << 20);
    tool(&world, &world.key, "write", charge(500, &huge))
        .send()
        .assert_error(413, "request_too_large");
    world.vendor.intercept(move |_| Some(http::Response::new(json!({"data": huge}).to_string())));
    assert_eq!(
        told(tool(&world, &world.key, "read", json!({"path": "/v1/customers"})))["next"],
        "fix"
    );
}
