//! Reports, search, export, paging and the OpenAPI document.

use http::Method;
use onceward_sandbox::FaultKind;
use serde_json::{Value, json};

use crate::support::*;

const INTENTS: &str = "/v1/payment_intents";

/// Each row as `group measure count cents`.
fn report(node: &Node, path: &str) -> Vec<String> {
    let current = || {
        Some(node.admin(Method::GET, &format!("/reports/{path}"), &Value::Null).ok())
            .filter(|report| report["is_current"] == true)
    };
    let row = |row: &Value| {
        let group = row["key_name"].as_str().or(row["group"].as_str()).unwrap_or("-");
        format!(
            "{group} {} {} {}",
            row["measure"].as_str().unwrap(),
            row["count"],
            row["amount"]["minor"]
        )
    };
    eventually("a current report", current)["data"].as_array().unwrap().iter().map(row).collect()
}

fn intent(customer: &str, cents: u32, rest: &str) -> String {
    format!("amount={cents}&currency=usd&customer={customer}&payment_method=pm_card_visa{rest}")
}

/// Reports are read between the steps, so each step has to correct what an earlier one added.
fn spend_is_what_moved(world: &World, other: &Node) {
    let spend = || report(other, "spend?by=counterparty");
    let made = |path: &str, form: &str| {
        world.post(path, form).header("x-agent-run-id", "run-7").send().made("forwarded")
    };
    world.pay(1, 500).send().made("forwarded");
    world.pay(1, 500).send().made("replayed");
    world.pay(2, 99_000).send().assert_error(403, "spend_cap_exceeded");
    world.vendor.fail_next(FaultKind::Decline);
    assert_eq!(world.pay(3, 600).send().status, 402);
    made(INTENTS, &intent("cus_idle", 300, ""));
    let later = made(INTENTS, &intent("cus_later", 700, ""));
    let partial = made(INTENTS, &intent("cus_part", 900, "&confirm=true&capture_method=manual"));
    assert_eq!(spend(), ["cus_ada in 1 500"]);

    made(&format!("{INTENTS}/{later}/confirm"), "");
    made(&format!("{INTENTS}/{partial}/capture"), "amount_to_capture=400");
    assert_eq!(spend(), ["cus_later in 1 700", "cus_ada in 1 500", "cus_part in 1 400"]);
    world.post(&format!("{INTENTS}/{later}/confirm"), "").send().made("replayed");

    world.vendor.fail_next(FaultKind::LoseAnswer);
    assert_eq!(world.pay(4, 50).send().status, 504);
    until("the lost payment to be found", || spend().contains(&"cus_ada in 2 550".to_owned()));
    assert_eq!(report(&world.node, "spend?by=key"), ["billing in 4 1650"]);
    assert_eq!(report(&world.node, "spend?by=run"), ["run-7 in 2 1100", "- in 2 550"]);
    assert_eq!(report(&world.node, "duplicates"), ["billing replayed 2 1200"]);
    let days = world.home.json("report --by day");
    let cents =
        days["data"].as_array().unwrap().iter().map(|day| day["amount"]["minor"].as_i64().unwrap());
    assert_eq!(cents.sum::<i64>(), 1650);
    assert!(report(other, "spend?until=2020-01-01T00:00Z").is_empty());
}

#[test]
fn a_report_counts_only_what_moved_and_each_intent_once() {
    let world = World::start();
    spend_is_what_moved(&world, &world.node);
}

#[test]
#[ignore = "needs PostgreSQL installed"]
fn nodes_that_roll_up_together_count_each_payment_once() {
    let postgres = Postgres::start();
    let (world, other) = (World::at(postgres.home()), postgres.home().serve());
    spend_is_what_moved(&world, &other);
    all_at_once((100..140).map(|number| other.charge(&world.key, &order(number, 50))));
    std::thread::scope(|scope| {
        for url in [&world.node.admin_url, &other.admin_url].repeat(4) {
            scope.spawn(move || {
                Call::get(&format!("{url}/api/v1/reports/spend")).bearer(ADMIN_TOKEN).send().ok()
            });
        }
    });
    assert_eq!(report(&other, "spend"), ["billing in 44 3650"]);
    assert_eq!(other.list("/calls?search=cus_later&key=billing&verdict=replayed").len(), 1);
}

#[test]
fn an_invoice_item_is_not_yet_money_that_moved() {
    let World { node, .. } = &World::start();
    let key = node.new_key("invoicing", json!({"caps": [], "allow": ["invoice_items.create"]}));
    let form = "customer=cus_ada&amount=500&currency=usd";
    node.post(&key, "/v1/invoiceitems", form).send().made("forwarded");
    assert!(report(node, "spend").is_empty());
}

#[test]
fn a_call_that_is_under_way_is_counted_when_it_ends() {
    let world = World::start();
    let (slow, stalled) = world.vendor.stall(|| world.pay(1, 500).start());
    world.pay(2, 700).send().ok();
    assert_eq!(report(&world.node, "spend"), ["billing in 1 700"]);
    drop(stalled);
    slow.answer().ok();
    assert_eq!(report(&world.node, "spend"), ["billing in 2 1200"]);
}

#[test]
fn observe_mode_reports_what_enforcing_would_have_changed() {
    let world = World::start();
    let key = world.node.new_key("trial", json!({"caps": [], "duplicates": {"mode": "observe"}}));
    for form in [order(1, 500), order(1, 500), order(2, 70), order(2, 70) + "&description=again"] {
        world.node.charge(&key, &form).send().made("forwarded");
    }
    assert_eq!(
        report(&world.node, "duplicates"),
        ["trial would_be_replayed 1 500", "trial would_be_held 1 70"]
    );
    assert_eq!(report(&world.node, "spend"), ["trial in 4 1140"]);
    assert_eq!(world.node.list("/calls?would_be=held").len(), 1);
    let suspected = world.node.list("/reviews?kind=suspected");
    assert_eq!(Vec::from_iter(suspected.iter().map(|item| item["object"].is_string())), [true; 2]);
    assert_has(&world.home.run("report --duplicates"), "would be replayed");
}

#[test]
fn a_duplicate_that_the_vendor_refused_was_not_paid_twice() {
    let world = World::start();
    let key = world.node.new_key("trial", json!({"caps": [], "duplicates": {"mode": "observe"}}));
    let pay = || world.node.charge(&key, &order(1, 500)).send();
    pay().made("forwarded");
    world.vendor.fail_next(FaultKind::Decline);
    assert_eq!(pay().status, 402);
    pay().made("forwarded");
    assert_eq!(world.node.list("/calls?would_be=replayed").len(), 2);
    assert_eq!(report(&world.node, "duplicates"), ["trial would_be_replayed 1 500"]);
}

#[test]
fn a_search_finds_a_payments_attempts_and_any_whole_id() {
    let world = World::start();
    let first = world.pay(1, 500).header("x-agent-run-id", "run-7").send();
    let call = first.header("onceward-request-id").to_owned();
    let (payment, object) = (call.replace("call_", "pay_"), first.made("forwarded"));
    world.pay(1, 500).send().made("replayed");
    world.post("/v1/charges", "amount=900&currency=usd&customer=cus_bo").send().ok();
    let table = [
        (&*payment, 2),
        (&call, 1),
        (&object, 2),
        ("%20cus_ada", 2),
        ("run-7", 1),
        ("cus_", 0),
        ("%00", 0),
    ];
    for (text, count) in table {
        assert_eq!(
            world.node.list(&format!("/calls?search={text}&key=billing")).len(),
            count,
            "{text}"
        );
    }
    let shown = world.node.admin(Method::GET, &format!("/payments/{payment}"), &Value::Null).ok();
    assert_eq!((&shown["outcome"], &shown["object"]), (&json!("succeeded"), &json!(object)));
}

#[test]
fn an_export_is_whole_and_holds_no_formula() {
    let world = World::start();
    let key = world.node.new_key("=SUM(A1), \"é\"", json!({"caps": []}));
    world.node.charge(&key, &order(1, 1_905)).header("x-agent-run-id", "@run").send().ok();
    let copy = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1999)
                INSERT INTO calls (id, key_id, verdict, record, status, run_id)
                SELECT unhex(printf('7f%030x', i)), key_id, verdict, record, status, run_id FROM calls, n";
    world.home.sqlite().execute(copy, []).unwrap();

    let csv = world.home.run("export");
    let lines: Vec<&str> = csv.lines().collect();
    assert_eq!(
        (lines.len(), lines[0].split(',').count()),
        (2_001, lines[1].split("\",\"").count())
    );
    for cell in [r#","'=SUM(A1), ""é""","#, r#","19.05","usd","#, r#","'@run","#] {
        assert_has(lines[1], cell);
    }
    let cursor =
        |line: &str| serde_json::from_str::<Value>(line).unwrap()["cursor"].as_i64().unwrap();
    assert!(world.home.run("export --json").lines().map(cursor).eq(1..=2_000));
    assert_eq!(world.home.run("export --key billing").lines().count(), 1);
    assert_has(&world.home.fail("export --key nobody"), "there is no key");
}

#[test]
fn every_list_in_the_openapi_document_can_be_paged() {
    let world = World::start();
    let (node, vendor) = (&world.node, &world.vendor);
    for number in 1..=3 {
        let name = format!("n{number}");
        let account = json!({"name": name, "vendor": "stripe", "secret": format!("sk_test_{name}"), "base_url": vendor.url});
        node.admin_post("/accounts", account).ok();
        node.admin_post("/tokens", json!({"name": name, "role": "admin"})).ok();
        node.admin_post("/webhooks", json!({"name": name, "url": vendor.url})).ok();
        let key = node.new_key(&name, cap("50"));
        for payer in ["a", "a", "b", "b"] {
            let form =
                format!("amount=500&currency=usd&customer=cus_{name}{payer}&metadata[{name}]=x");
            node.charge(&key, &form).header("x-agent-run-id", &name).send().ok();
        }
    }
    crate::flows::flows_after(node, 3, 6);
    report(node, "spend");
    let document = node.admin(Method::GET, "/openapi.json", &Value::Null).ok();
    let mut lists = 0;
    for (path, methods) in document["paths"].as_object().unwrap() {
        let schema =
            methods["get"]["responses"]["200"]["content"]["application/json"]["schema"]["$ref"]
                .as_str();
        let fields = schema
            .map(|name| &document.pointer(name.trim_start_matches('#')).unwrap()["properties"]);
        if fields.is_some_and(|fields| fields["data"].is_object()) {
            lists += 1;
            let (mut count, mut cursor) = (0, String::new());
            let whole = node.list(path);
            while count < whole.len() {
                let page =
                    node.admin(Method::GET, &format!("{path}?limit=2{cursor}"), &Value::Null).ok();
                let name =
                    |row: &Value| json!([row["id"], row["cursor"], row["name"], row["key_name"]]);
                assert!(
                    page["data"]
                        .as_array()
                        .unwrap()
                        .iter()
                        .map(name)
                        .eq(whole[count..].iter().take(2).map(name)),
                    "{path}"
                );
                (count, cursor) = (count + 2, format!("&cursor={}", page["next_cursor"]));
                assert_eq!(page["has_more"], count < whole.len(), "{path}");
            }
            assert!(count > 2, "{path} had one page");
        }
    }
    assert_eq!(lists, 13);
    for (path, item) in document["paths"].as_object().unwrap() {
        assert_eq!(item["parameters"][0]["name"].as_str(), path.split(['{', '}']).nth(1));
        for operation in item.as_object().unwrap().values().filter(|own| own.is_object()) {
            let statuses = Vec::from_iter(operation["responses"].as_object().unwrap().keys());
            assert!(statuses == ["200", "default"] || statuses == ["201", "default"], "{path}");
        }
    }
    for reference in document.to_string().split("\"$ref\":\"#").skip(1) {
        assert!(document.pointer(reference.split('"').next().unwrap()).is_some(), "{reference}");
    }
}
