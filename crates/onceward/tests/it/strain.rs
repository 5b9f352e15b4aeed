//! Floods, and callers that never finish or never read.

use std::{
    io::{Read, Write},
    net::TcpStream,
    process::Command,
    time::Duration,
};

use http::{Method, Response};
use serde_json::{Value, json};

use crate::support::*;

const ROOM: usize = 128 << 20;

/// Sends a request's head, and as much of its body as there is.
fn open(world: &World, line: &str, key: &str, stated: usize, body: &[u8]) -> TcpStream {
    let mut caller = TcpStream::connect(world.node.url.trim_start_matches("http://")).unwrap();
    caller.set_read_timeout(Some(Duration::from_secs(25))).unwrap();
    let head = format!(
        "{line} HTTP/1.1\r\nhost: proxy\r\nauthorization: Bearer {key}\r\n\
         content-type: application/x-www-form-urlencoded\r\ncontent-length: {stated}\r\n\r\n"
    );
    caller.write_all(&[head.as_bytes(), body].concat()).unwrap();
    caller
}

fn status(caller: &mut TcpStream) -> String {
    let mut start = [0; "HTTP/1.1 200".len()];
    caller.read_exact(&mut start).unwrap();
    String::from_utf8_lossy(&start).replace("HTTP/1.1 ", "")
}

fn metric(node: &Node, name: &str) -> f64 {
    let text = Call::get(&format!("{}/metrics", node.admin_url)).bearer(ADMIN_TOKEN).send().body;
    let value = text.lines().find_map(|line| line.strip_prefix(&format!("onceward_{name} ")));
    value.unwrap().parse().unwrap()
}

#[test]
fn a_key_that_has_just_been_revoked_is_refused_before_its_body_is_read() {
    let world = World::start();
    world.pay(1, 500).send().made("forwarded");
    world.home.run("keys revoke billing");
    for _ in 0..20 {
        assert_eq!(
            status(&mut open(&world, "POST /v1/customers", &world.key, 1 << 20, b"a=")),
            "401"
        );
    }
}

#[test]
fn when_bodies_fill_the_room_small_calls_pass_and_a_payments_answer_is_kept() {
    let world = World::start();
    let unfinished = || open(&world, "POST /v1/customers", &world.key, 1 << 20, b"name=");
    let callers: Vec<_> = (0..ROOM >> 20).map(|_| unfinished()).collect();
    let large = world.post("/v1/customers", &format!("description={}", "x".repeat(20_000)));
    until("the room to fill", || metric(&world.node, "body_bytes") >= ROOM as f64);
    assert_eq!(status(&mut unfinished()), "429");
    large.clone().send().assert_error(429, "rate_limited");
    world.pay(1, 500).send().made("forwarded");

    let charge =
        json!({"id": "ch_1", "object": "charge", "status": "succeeded", "x": "x".repeat(200_000)});
    let answer = charge.to_string();
    world.vendor.intercept(move |_| Some(Response::new(answer.clone())));
    let read = Call::get(&format!("{}/v1/charges/ch_1", world.node.url)).bearer(&world.key);
    read.clone().send().assert_error(429, "rate_limited");
    assert_eq!(world.pay(2, 700).send().ok(), charge);
    assert_eq!(world.pay(2, 700).http2().send().made("replayed"), "ch_1");

    drop(callers);
    until("the room to empty", || metric(&world.node, "body_bytes") == 0.0);
    assert_eq!((large.send().status, read.send().ok()), (200, charge));
}

#[test]
fn callers_that_do_not_read_are_bounded_and_then_lose_their_answers() {
    let world = World::start();
    let answer = "x".repeat(24 << 20);
    world.vendor.intercept(move |request| {
        (request.uri() == "/v1/charges?limit=100").then(|| Response::new(answer.clone()))
    });
    let mut callers = Vec::new();
    until("a refusal", || {
        let mut caller = open(&world, "GET /v1/charges?limit=100", &world.key, 0, b"");
        let is_refused = status(&mut caller) == "429";
        callers.push(caller);
        assert!(callers.len() < 30, "every answer is being held");
        is_refused
    });
    world.pay(1, 500).send().made("forwarded");
    let read = Call::get(&format!("{}/v1/charges?limit=100", world.node.url)).bearer(&world.key);
    let whole = eventually("room", || Some(read.clone().send()).filter(|own| own.status == 200));
    assert_eq!(whole.body.len(), 24 << 20);
}

#[test]
fn a_flood_with_no_valid_key_leaves_a_few_short_rows_and_its_count() {
    const EACH: usize = 60;
    let mut world = World::start();
    let expired = world.node.new_key("brief", json!({"caps": [], "expires_in": "1s"}));
    until("expiry", || world.home.json("keys show brief")["status"] == "expired");
    world.home.run("keys revoke billing");
    let path = format!("/v1/{}", "x".repeat(20_000));
    for number in 0..EACH {
        let made_up = format!("vault_key_{number}");
        for (key, code) in
            [(&made_up, "invalid_key"), (&world.key, "key_revoked"), (&expired, "key_expired")]
        {
            world
                .node
                .post(key, &path, "")
                .header("x-agent-run-id", &path)
                .send()
                .assert_error(401, code);
        }
    }
    world.node.shut_down();
    world.node = world.home.serve();

    let rows = world.node.list("/calls?limit=1000");
    assert!(rows.len() < 3 * EACH / 2, "{} rows", rows.len());
    assert!(rows.iter().all(|row| row.to_string().len() < 2_000));
    let calls = |row: &Value| row["reason"].as_str()?.split_once(" more calls")?.0.parse().ok();
    for (code, key) in
        [("invalid_key", None), ("key_revoked", Some("billing")), ("key_expired", Some("brief"))]
    {
        let own = rows.iter().filter(|row| row["code"] == code && row["key_name"] == json!(key));
        assert_eq!(own.map(|row| calls(row).unwrap_or(1)).sum::<usize>(), EACH, "{code}");
    }
}

#[test]
fn the_limit_on_connections_holds_for_the_streams_of_one_connection() {
    let world = World::at(Home::new().with("ONCEWARD_MAX_CONNECTIONS", "3"));
    let connection = Http2::to(&world.node.url);
    let busy =
        [1, 2, 3].map(|number| world.vendor.stall(|| connection.start(world.pay(number, 500))));
    connection.start(world.pay(4, 500)).answer().assert_error(429, "rate_limited");
    assert_eq!((world.vendor.writes(), metric(&world.node, "calls_under_way")), (3, 3.0));
    for (call, stalled) in busy {
        drop(stalled);
        call.answer().made("forwarded");
    }
    until("room", || connection.start(world.pay(4, 500)).answer().status == 200);
}

#[test]
fn a_write_that_cannot_be_resent_gets_a_connection_of_its_own() {
    let world = World::start();
    let sid = world.add_twilio();
    let key =
        world.node.admin_post("/keys", json!({"name": "sms", "account": "texts", "caps": []})).ok();
    let before = world.vendor.connections();
    for number in 0..3 {
        let path = format!("/2010-04-01/Accounts/{sid}/Messages.json");
        let form = format!("To=%2B14155552671&From=%2B15005550006&Body={number}");
        world.node.post(key["secret"].as_str().unwrap(), &path, &form).send().ok();
    }
    assert_eq!(world.vendor.connections() - before, 3);
}

#[test]
fn pages_of_keys_and_of_spend_add_up_to_the_whole_list() {
    let world = World::start();
    let two_caps = json!({"caps": [{"count": 9, "per": "lifetime"}, {"count": 5, "per": "lifetime", "per_counterparty": true}]});
    world.node.admin(Method::PATCH, "/accounts/shop", &two_caps).ok();
    for number in 0..7 {
        let mut policy = if number % 3 == 0 { json!({"caps": []}) } else { two_caps.clone() };
        policy["parent"] = json!((number == 6).then_some("key-1"));
        let key = world.node.new_key(&format!("key-{number}"), policy);
        if number < 3 {
            world.node.charge(&key, &order(number, 500)).send().made("forwarded");
        }
    }
    world.home.run("keys revoke key-4");
    let telling = |row: &Value| {
        ["name", "parent", "status", "key_name", "cap", "spent"].map(|name| row[name].clone())
    };
    for (list, length) in [("/keys", 8), ("/spend", 12)] {
        let whole = Vec::from_iter(world.node.list(list).iter().map(telling));
        assert_eq!(whole.len(), length, "{whole:?}");
        for limit in [1, 3] {
            let (mut paged, mut cursor) = (Vec::new(), json!(0));
            while !cursor.is_null() {
                let path = format!("{list}?limit={limit}&cursor={cursor}");
                let page = world.node.admin(Method::GET, &path, &Value::Null).ok();
                paged.extend(page["data"].as_array().unwrap().iter().map(telling));
                cursor = page["next_cursor"].clone();
            }
            assert_eq!(paged, whole, "{list} by {limit}");
        }
    }
    assert_eq!(metric(&world.node, "fullest_cap_ratio"), 0.6);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn metrics_and_lists_make_no_query_for_each_key() {
    const KEYS: usize = 100;
    let postgres = Postgres::start();
    let mut world = World::at(postgres.home());
    for number in 0..KEYS {
        world.node.new_key(&format!("key-{number}"), cap("10"));
    }
    world.pay(1, 2_500).send().made("forwarded");
    let sql = |query: &str| -> usize {
        let output = Command::new("psql").args(["-XAtc", query, &postgres.url]).output().unwrap();
        String::from_utf8(output.stdout).unwrap().trim().parse().unwrap()
    };
    // A backend has published its counts by the time that it has gone.
    let scans_after = |node: &mut Node| {
        node.shut_down();
        until("its backends to end", || {
            sql("SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend'") == 1
        });
        sql(
            "SELECT sum(seq_scan + idx_scan) FROM pg_stat_user_tables WHERE relname IN ('totals', 'scoped_keys')",
        )
    };
    let before = scans_after(&mut world.node);
    world.node = world.home.serve();
    assert_eq!(metric(&world.node, "fullest_cap_ratio"), 0.25);
    assert_eq!(["/keys", "/spend"].map(|list| world.node.list(list).len()), [KEYS + 1; 2]);
    let scans = scans_after(&mut world.node) - before;
    assert!((3..KEYS / 2).contains(&scans), "{scans} scans");
}
