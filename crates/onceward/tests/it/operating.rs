//! Alerts, metrics, logs, `doctor`, and the admin listener's guard.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::{Value, json};

use crate::support::*;

/// A receiver that answers every request with this status.
fn receiver(status: u16) -> Vendor {
    let receiver = Vendor::start();
    answer_with(&receiver, status);
    receiver
}

fn answer_with(receiver: &Vendor, status: u16) {
    receiver.intercept(move |_| {
        Some(http::Response::builder().status(status).body("".into()).unwrap())
    });
}

fn add_webhook(world: &World, receiver: &Vendor, flags: &str) -> Value {
    let url = format!("{}/hook/T0PSECRET", receiver.url);
    world.home.with("ONCEWARD_WEBHOOK_URL", &url).json(&format!("alerts add {flags}"))
}

#[test]
fn a_storm_reaches_a_webhook_that_was_down_and_across_a_crash() {
    let (mut world, receiver) = (World::start(), receiver(500));
    assert_has(add_webhook(&world, &receiver, "ops")["signing_secret"].as_str().unwrap(), "whsec_");
    let attempt = |number: u32, seat: u32| {
        world
            .post("/v1/charges", &format!("amount=900&currency=usd&customer=cus_{number}"))
            .header("idempotency-key", &format!("{number}:{seat}"))
    };
    (0..10).for_each(|number| _ = attempt(number, 1).send().ok());
    let repeats: Vec<_> = (0..30).map(|number| attempt(number % 10, 2 + number).start()).collect();
    repeats.into_iter().for_each(|repeat| repeat.answer().assert_error(403, "possible_duplicate"));
    until("a failed attempt", || world.node.list("/webhooks")[0]["last_error"].is_string());
    world.crash_and_restart();
    answer_with(&receiver, 204);

    // On a slow machine the storm may pause for long enough to be two messages.
    until("every alert", || {
        let mut messages: Vec<_> = receiver
            .received()
            .iter()
            .map(|one| (one.headers()["webhook-id"].clone(), one.body().clone()))
            .collect();
        messages.sort();
        messages.dedup();
        let count = |kind: &str| -> u64 {
            messages
                .iter()
                .filter_map(|(_, body)| {
                    serde_json::from_slice::<Value>(body).unwrap()["data"]["counts"][kind].as_u64()
                })
                .sum()
        };
        assert!(messages.len() < 5, "{messages:?}");
        (count("cap"), count("held")) == (1, 10) && world.node.list("/webhooks")[0]["waiting"] == 0
    });
    assert!(receiver.received().iter().all(|one| one.headers().contains_key("webhook-signature")));
    assert!(
        receiver
            .received()
            .iter()
            .any(|one| holds(one.body(), "has passed 80% of its cap of 100 USD"))
    );
}

#[test]
fn a_test_message_says_whether_it_arrived_and_the_url_stays_secret() {
    let (world, receiver) = (World::start(), receiver(200));
    add_webhook(&world, &receiver, "finance --slack");
    world.home.run("alerts test finance");
    assert!(holds(receiver.received()[0].body(), r#""text":"Onceward: 1 test"#));
    answer_with(&receiver, 404);
    assert_has(&world.home.fail("alerts test finance"), "404");
    assert!(!world.home.run("alerts list").contains("T0PSECRET"));
    for file in fs::read_dir(world.home.data()).unwrap() {
        assert!(!holds(&fs::read(file.unwrap().path()).unwrap(), "T0PSECRET"));
    }
    world.home.run("alerts remove finance");
    let in_the_clear = json!({"name": "far", "url": "http://hooks.example/x"});
    assert_eq!(world.node.admin_post("/webhooks", in_the_clear).status, 400);
}

#[test]
fn metrics_need_a_token_and_name_no_key_customer_or_path() {
    let world = World::start();
    world.pay(1, 8_000).send().made("forwarded");
    world.pay(1, 8_000).send().made("replayed");
    world.pay(2, 8_000).send().assert_error(403, "spend_cap_exceeded");
    let scrape = Call::get(&format!("{}/metrics", world.node.admin_url));
    assert_eq!(scrape.clone().send().status, 401);
    let metrics = scrape.bearer(ADMIN_TOKEN).send().body;
    for line in [
        r#"onceward_calls_total{vendor="stripe",verdict="replayed",code=""} 1"#,
        r#"onceward_calls_total{vendor="stripe",verdict="refused",code="spend_cap_exceeded"} 1"#,
        r#"onceward_reviews_open{kind="replayed"} 1"#,
        "onceward_fullest_cap_ratio 0.8",
        "onceward_store_up 1",
    ] {
        assert_has(&metrics, line);
    }
    assert!(["billing", "cus_", "/v1"].iter().all(|word| !metrics.contains(word)), "{metrics}");
}

#[test]
fn structured_logs_are_one_object_a_line() {
    let home = Home::new().with("ONCEWARD_LOG_FORMAT", "json").with("ONCEWARD_LOG_LEVEL", "debug");
    let server = home.spawn("serve");
    let lines = || {
        server
            .output()
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap())
            .collect::<Vec<_>>()
    };
    let ready = eventually("the ready line", || {
        lines().into_iter().find(|line| line["message"] == "ready")
    });
    let answer = Call::get(&format!("{}/v1/charges", ready["proxy"].as_str().unwrap())).send();
    let logged = eventually("the call's line", || {
        lines().into_iter().find(|line| line["message"] == "answered")
    });
    assert_eq!(
        (&logged["call"], &logged["status"]),
        (&json!(answer.header("onceward-request-id")), &json!(401))
    );
}

#[test]
fn doctor_finds_an_open_file_a_rejected_secret_and_a_wrong_clock() {
    let world = World::start();
    assert_has(&world.home.run("doctor"), "its secret works");
    fs::set_permissions(world.home.data().join("onceward.db"), fs::Permissions::from_mode(0o644))
        .unwrap();
    world.vendor.intercept(|_| {
        Some(
            http::Response::builder()
                .status(401)
                .header("date", "Mon, 01 Jan 2024 00:00:00 GMT")
                .body("{}".into())
                .unwrap(),
        )
    });
    let mut doctor = world.home.spawn("doctor --json");
    assert!(!doctor.wait().success());
    let findings: Vec<Value> = serde_json::from_str(&doctor.stdout()).unwrap();
    let problems: Vec<&Value> = findings
        .iter()
        .filter(|one| one["grade"] == "problem")
        .map(|one| &one["subject"])
        .collect();
    assert_eq!(problems, ["permissions", "account shop", "clock"]);
}

#[test]
fn doctor_warns_while_all_traffic_is_stopped() {
    let world = World::start();
    assert!(!world.home.run("doctor").contains("warning"));
    world.home.run("stop");
    assert_has(&world.home.run("doctor"), "onceward resume");
}

#[test]
fn the_admin_listener_does_not_leave_loopback_in_the_clear() {
    let home = Home::new().with("ONCEWARD_ADMIN_LISTEN", "0.0.0.0:0");
    assert_has(&home.fail("serve"), "--admin-behind-tls-proxy");
}

#[test]
fn an_admin_listener_that_others_can_reach_refuses_a_short_token() {
    let home = Home::new().with("ONCEWARD_ADMIN_BEHIND_TLS_PROXY", "true");
    assert_has(&home.with("ONCEWARD_ADMIN_TOKEN", "changeme").fail("serve"), "16 characters");
}

#[test]
fn a_node_that_is_leaving_is_alive_is_not_ready_and_still_serves() {
    let world = World::at(Home::new().with("ONCEWARD_DRAIN_DELAY", "1h"));
    world.node.process.signal(rustix::process::Signal::TERM);
    until("readiness to fail", || world.node.health() == 503);
    assert_eq!(Call::get(&format!("{}/livez", world.node.admin_url)).send().status, 200);
    let answer = world.pay(1, 1_000).send();
    assert_eq!((answer.status, answer.header("connection")), (200, "close"));
}
