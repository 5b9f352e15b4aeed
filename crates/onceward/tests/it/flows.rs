//! What `onceward flows` shows, and answers that are given by hand or in a policy.

use std::fs;

use http::Method;
use onceward_sandbox::FaultKind;
use serde_json::{Value, json};

use crate::support::*;

/// The account's flows, once they have taken in so many payments and duplicates.
#[track_caller]
pub(crate) fn flows_after(node: &Node, payments: u64, duplicates: u64) -> Vec<Value> {
    eventually("the flows to learn", || {
        let flows = node.list("/flows");
        let sum = |name: &str| flows.iter().map(|flow| flow[name].as_u64().unwrap()).sum::<u64>();
        (sum("payments") >= payments && sum("duplicates") >= duplicates).then_some(flows)
    })
}

/// A key whose equal payments are held at once, with no wait for a replay's window to end.
pub(crate) fn holding_key(world: &World) -> String {
    let windows = json!({"replay_bare": "0s"});
    world.node.new_key("seats", json!({"caps": [], "duplicates": {"windows": windows}}))
}

/// Nothing in it names a payment.
pub(crate) fn seat(payer: usize) -> String {
    format!("amount=500&currency=usd&customer=cus_{payer}&description=Team+seat")
}

/// The verdict on a new payer's second equal payment.
#[track_caller]
pub(crate) fn repeat(node: &Node, key: &str, form: &str) -> String {
    let first = node.charge(key, form).send();
    let payment = first.header("onceward-request-id").replace("call_", "/payments/pay_");
    first.made("forwarded");
    until("the answer's delivery", || {
        node.admin(Method::GET, &payment, &Value::Null).ok()["seen_at"].is_string()
    });
    node.charge(key, form).send().verdict().to_owned()
}

/// With the key, and the id of a flow that asks whether its equal payments are separate.
fn asking(world: &World) -> (String, String) {
    let key = holding_key(world);
    (0..10).for_each(|payer| assert_eq!(repeat(&world.node, &key, &seat(payer)), "held"));
    let flows = flows_after(&world.node, 10, 10);
    assert_has(flows[0]["question"]["text"].as_str().unwrap(), "Are these separate payments?");
    (key, flows[0]["id"].as_str().unwrap().to_owned())
}

#[test]
fn a_flow_shows_what_names_its_payments_and_explain_rests_on_it() {
    let world = World::start();
    let form = |payer: usize, code: usize| {
        format!(
            "amount=100&currency=usd&customer=cus_{payer}&metadata[pedido]=P{}&description=Loja+4242424242424242",
            7_919 * code + 104_729
        )
    };
    for code in 0..24 {
        let pay = || world.post("/v1/charges", &form(code / 2, code));
        world.vendor.fail_next(FaultKind::Decline);
        assert_eq!(pay().send().status, 402);
        // Whatever the rule makes of it before it has learned, it passes.
        pay().header("onceward-intent", &code.to_string()).send().made("forwarded");
    }
    let flow = flows_after(&world.node, 24, 0).remove(0);
    assert_eq!(
        (&flow["name"], &flow["certainty"], &flow["references"][0]["place"]["field"]),
        (&json!("Charges that say “loja”"), &json!("sure"), &json!("metadata[pedido]"))
    );
    assert_eq!(flow["example"]["fields"]["description"], "Loja [card]");
    assert_has(&world.home.run("flows"), "named by metadata[pedido]");
    let id = flow["id"].as_str().unwrap();
    assert_has(&world.home.run(&format!("flows show {id}")), "retries kept metadata[pedido].");

    let explain = |form: String| format!("explain /v1/charges --key billing -d {form}");
    let explained = world.home.json(&explain(form(11, 23).replace("amount=100", "amount=101")));
    assert_eq!((&explained["verdict"], &explained["flow"]["id"]), (&json!("held"), &flow["id"]));
    assert_has(explained["evidence"].as_str().unwrap(), "retries kept metadata[pedido]");
    assert_has(&world.home.run(&explain(form(99, 99))), "Charges that say “loja”");
}

#[test]
fn a_question_is_answered_and_the_answer_is_changed_and_undone_on_record() {
    let world = World::start();
    let (key, id) = asking(&world);
    assert_has(&world.home.run("flows --asking"), &format!("onceward flows answer {id} separate"));
    assert_has(&world.home.fail(&format!("flows answer {id} yes")), "is not a choice");
    assert_has(&world.home.run(&format!("flows answer {id} same")), "gets the first answer");
    assert_eq!(repeat(&world.node, &key, &seat(20)), "replayed");
    assert_has(&world.home.run("flows --asking"), "No flow has a question");

    let set = format!("flows set {id} --separate-after 0s");
    assert_has(&world.home.fail(&set), "both one payment and two");
    assert_has(&world.home.run(&format!("{set} --same-within none")), "however close together");
    assert_eq!(repeat(&world.node, &key, &seat(21)), "forwarded");

    assert_has(&world.home.run(&format!("flows undo {id}")), "no answer");
    assert_eq!(repeat(&world.node, &key, &seat(22)), "held");
    let actions = world.node.list("/actions?limit=2");
    assert_eq!(
        (&actions[0]["method"], &actions[1]["path"], &actions[1]["details"]["separate_after"]),
        (&json!("DELETE"), &json!(format!("/flows/{id}/answer")), &json!("0s"))
    );
    for (body, complaint) in [(json!({}), "says nothing"), (json!({"same": "1h"}), "unknown field")]
    {
        let refused = world.node.admin(Method::PUT, &format!("/flows/{id}/answer"), &body);
        assert_has(&refused.body, complaint);
    }
    assert_has(&world.home.fail("flows show flow_1"), "`onceward flows list` shows them");
}

#[test]
fn an_answer_moves_to_a_policy_file_and_outlasts_other_changes_to_its_key() {
    let world = World::start();
    let (key, id) = asking(&world);
    let flow = world.home.json(&format!("flows answer {id} separate"));
    let head =
        "[keys.seats]\naccount = \"shop\"\ncaps = []\nduplicates.windows.replay_bare = \"0s\"\n";
    let apply = |entries: &str| {
        fs::write(world.home.scratch().join("policy.toml"), format!("{head}{entries}")).unwrap();
        "apply policy.toml --yes"
    };
    let path = format!("/flows/{id}/answer?seen=%7B%22answer%22:null%7D");
    let stale = world.node.admin(http::Method::PUT, &path, &json!({"same_within": "1h"}));
    assert_eq!(stale.json["error"]["code"], "stale");
    let entry = flow["policy_toml"].as_str().unwrap();
    world.home.run(apply(entry));
    assert_has(&world.home.run(apply(entry)), "already matches");
    let flow = world.home.json(&format!("flows undo {id}"));
    assert_eq!((&flow["certainty"], &flow["question"]), (&json!("answered"), &Value::Null));
    let item = &world.node.reviews("held")[0]["cursor"];
    assert_has(&world.home.fail(&format!("review confirm {item} --remember")), "policy of `seats`");

    let patch = |duplicates: Value| {
        let change = json!({"duplicates": duplicates});
        world.node.admin(Method::PATCH, "/keys/seats", &change).ok()["duplicates"]["flows"].take()
    };
    assert_eq!(patch(json!({"mode": "enforce"}))[0]["words"], json!(["seat", "team"]));
    assert_has(&world.home.run("keys update seats --window hold=19h"), "charge, seat, team");
    assert_eq!(repeat(&world.node, &key, &seat(20)), "forwarded");
    assert_eq!(patch(json!({"flows": []})), json!([]));

    let with = |rest: &str| format!("{entry}[[keys.seats.duplicates.flows]]\n{rest}");
    for (wrong, complaint) in [
        ("kind = 'charges'\nanswer = {}", "line 10: `charges` is not a kind of flow"),
        ("kind = 'message'\nanswer = {}", "not a kind of flow"),
        ("kind = 'charge'\nwords = ['Team seat']\nanswer = {}", "not one word"),
        (
            "kind = 'charge'\nanswer = {same_within = '2h', separate_after = '1h'}",
            "line 10: a repeat",
        ),
        ("kind = 'charge'\nanswer = {even_if_changed = true}", "widens `same_within`"),
    ] {
        assert_has(&world.home.fail(apply(&with(wrong))), complaint);
    }
    let contrary = entry.replace("separate_after", "same_within");
    assert_has(&world.home.fail(apply(&format!("{entry}{contrary}"))), "different answers");
}

/// Five seconds are promised. A node looks twice in each, so only a broken one takes longer.
#[test]
#[ignore = "needs PostgreSQL installed"]
fn an_answer_holds_on_another_node_within_five_seconds() {
    let postgres = Postgres::start();
    let (world, other) = (World::at(postgres.home()), postgres.home().serve());
    let (key, id) = asking(&world);
    assert_eq!(repeat(&other, &key, &seat(20)), "held");
    world
        .node
        .admin(Method::PUT, &format!("/flows/{id}/answer"), &json!({"separate_after": "0s"}))
        .ok();
    // The other node is not asked about flows, since that would make it load them.
    std::thread::sleep(std::time::Duration::from_secs(5));
    assert_eq!(repeat(&other, &key, &seat(21)), "forwarded");
}
