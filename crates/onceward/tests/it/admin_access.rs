//! Named tokens, browser sessions and the record of actions.

use http::Method;
use serde_json::{Value, json};

use crate::support::*;

struct Browser {
    cookie: String,
    csrf: String,
}

fn api(node: &Node, method: Method, path: &str, body: &Value) -> Call {
    Call::new(method, &format!("{}/api/v1{path}", node.admin_url), body.to_string())
        .header("content-type", "application/json")
}

fn get(node: &Node, path: &str) -> Call {
    Call::get(&format!("{}/api/v1{path}", node.admin_url))
}

fn stop_all(node: &Node) -> Call {
    api(node, Method::POST, "/stop", &json!({"all": true}))
}

fn sign_in(node: &Node, credentials: &Value) -> Call {
    api(node, Method::POST, "/sign-in", credentials)
}

fn refusal(call: Call) -> (u16, String) {
    let answer = call.send();
    (answer.status, answer.json["error"]["code"].as_str().unwrap_or_default().to_owned())
}

impl Browser {
    fn with(node: &Node, credentials: &Value) -> Self {
        let answer = sign_in(node, credentials).send();
        let cookie = answer.header("set-cookie").split(';').next().unwrap().to_owned();
        Self { cookie, csrf: answer.ok()["csrf_token"].as_str().unwrap().to_owned() }
    }

    fn own(&self, call: Call) -> Call {
        call.header("cookie", &format!("other=1; {}", self.cookie))
            .header("x-csrf-token", &self.csrf)
    }
}

#[test]
fn a_read_only_token_sees_everything_and_changes_nothing() {
    let world = World::start();
    let (node, token) = (&world.node, world.home.run("tokens create auditor --read-only"));
    let browser = Browser::with(node, &json!({"token": token}));
    let document = get(node, "/openapi.json").send().ok();
    let harmless = ["/sign-in", "/session", "/sign-in-links", "/explain"];
    for (path, methods) in
        document["paths"].as_object().unwrap().iter().filter(|(path, _)| *path != "/sign-in")
    {
        for method in methods.as_object().unwrap().keys() {
            let method: Method = method.to_uppercase().parse().unwrap();
            let call = api(node, method.clone(), &path.replace(['{', '}'], ""), &json!({}));
            assert_eq!(call.clone().send().status, 401, "{method} {path}");
            if method == Method::GET && !path.contains('{') {
                call.bearer(token.trim()).send().ok();
            } else if method != Method::GET && !harmless.contains(&path.as_str()) {
                assert_eq!(
                    refusal(call.clone().bearer(token.trim())),
                    (403, "read_only".into()),
                    "{path}"
                );
                assert_eq!(refusal(browser.own(call)), (403, "read_only".into()), "{path}");
            }
        }
    }
    Call::get(&format!("{}/metrics", node.admin_url)).bearer(token.trim()).send().ok();
}

#[test]
fn each_request_needs_the_secret_that_only_the_signed_in_page_has() {
    let world = World::start();
    let (node, credentials) = (&world.node, json!({"token": ADMIN_TOKEN}));
    let (browser, other) = (Browser::with(node, &credentials), Browser::with(node, &credentials));
    let forged = [
        stop_all(node).header("cookie", &browser.cookie),
        get(node, "/calls").header("cookie", &browser.cookie),
        browser.own(stop_all(node)).header("x-csrf-token", &other.csrf),
        browser.own(stop_all(node)).header("sec-fetch-site", "same-site"),
        browser.own(get(node, "/calls")).header("sec-fetch-site", "cross-site"),
        sign_in(node, &credentials).header("content-type", "text/plain"),
    ];
    for call in forged {
        assert_eq!(refusal(call), (403, "forged_request".into()));
    }
    assert_eq!(browser.own(get(node, "/session")).send().ok()["csrf_token"], Value::Null);
    world.pay(1, 500).send().made("forwarded");
    browser.own(stop_all(node)).send().ok();
    world.pay(2, 500).send().assert_error(403, "stopped");

    browser.own(api(node, Method::DELETE, "/session", &json!({}))).send().ok();
    assert_eq!(browser.own(get(node, "/calls")).send().status, 401);
    other.own(get(node, "/calls")).send().ok();
}

#[test]
fn the_cookie_and_the_pages_are_confined() {
    let node = &World::start().node;
    let over_tls =
        sign_in(node, &json!({"token": ADMIN_TOKEN})).header("origin", "https://localhost").send();
    assert_has(over_tls.header("set-cookie"), "; HttpOnly; SameSite=Strict; Secure");
    let page = Call::get(&format!("{}/", node.admin_url)).send();
    assert_has(page.header("content-security-policy"), "default-src 'none'; script-src 'self';");
    assert_has(page.header("content-security-policy"), "frame-ancestors 'none'");
    assert_eq!((page.status, page.header("cache-control")), (200, "no-store"));
}

#[test]
fn another_host_name_gets_the_api_by_token_and_nothing_else() {
    use std::io::{Read, Write};

    let home = Home::new().with("ONCEWARD_ADMIN_TOKEN", ADMIN_TOKEN);
    let node = Node::when_ready(home.spawn("serve --admin-host ops.test"));
    let Browser { cookie, csrf } = Browser::with(&node, &json!({"token": ADMIN_TOKEN}));
    let cookie = format!("cookie: {cookie}\r\nx-csrf-token: {csrf}");
    let bearer = format!("authorization: Bearer {ADMIN_TOKEN}");
    let table = [
        ("/", "accept: */*", "403"),
        ("/api/v1/keys", &cookie, "403"),
        ("/api/v1/keys", &bearer, "200"),
        ("/healthz", "accept: */*", "200"),
    ];
    for (path, header, under_other_name) in table {
        for (host, status) in [("other.test", under_other_name), ("ops.test:8443", "200")] {
            let mut stream =
                std::net::TcpStream::connect(node.admin_url.trim_start_matches("http://")).unwrap();
            write!(
                stream,
                "GET {path} HTTP/1.1\r\nhost: {host}\r\n{header}\r\nconnection: close\r\n\r\n"
            )
            .unwrap();
            let mut answer = String::new();
            stream.read_to_string(&mut answer).unwrap();
            assert!(answer.starts_with(&format!("HTTP/1.1 {status}")), "{host}{path}: {answer}");
        }
    }
}

#[test]
fn a_link_signs_in_once_and_is_no_session_itself() {
    let World { node, home, .. } = &World::start();
    let printed = home.run("dashboard");
    let code = printed.trim().strip_prefix(&format!("{}/#/sign-in/", node.admin_url)).unwrap();
    assert_eq!(
        get(node, "/keys").header("cookie", &format!("onceward_session={code}")).send().status,
        401
    );
    let browser = Browser::with(node, &json!({"link": code}));
    assert_eq!(sign_in(node, &json!({"link": code})).send().status, 401);

    let session = browser.cookie.split_once('=').unwrap().1;
    assert_eq!(sign_in(node, &json!({"link": session})).send().status, 401);
    let renewal = browser.own(api(node, Method::POST, "/sign-in-links", &json!({})));
    assert_eq!(refusal(renewal), (403, "token_required".into()));
}

#[test]
fn a_session_ends_in_time_or_when_the_servers_token_is_replaced() {
    let mut world = World::start();
    let browser = Browser::with(&world.node, &json!({"token": ADMIN_TOKEN}));
    let status = |node: &Node| browser.own(get(node, "/keys")).send().status;
    world.node.shut_down();
    world.node = Node::when_ready(
        world.home.with("ONCEWARD_ADMIN_TOKEN", "another-token-of-the-tests").spawn("serve"),
    );
    assert_eq!(status(&world.node), 401);
    world.crash_and_restart();
    assert_eq!(status(&world.node), 200);
    world
        .home
        .sqlite()
        .execute("UPDATE sign_ins SET expires_at = expires_at - 12 * 3600000", [])
        .unwrap();
    assert_eq!(status(&world.node), 401);
}

fn a_session_lasts_as_long_as_its_token(world: &World, other: &Node) {
    let made = world.node.admin_post("/tokens", json!({"name": "finance", "role": "admin"})).ok();
    let browser = Browser::with(&world.node, &json!({"token": made["secret"]}));
    browser.own(stop_all(other)).send().ok();
    let action = &world.node.list("/actions")[0];
    let recorded = [&action["who"], &action["path"], &action["status"], &action["details"]];
    assert_eq!(json!(recorded), json!(["finance", "/stop", 200, {"all": true}]));

    world.node.admin_post("/tokens/finance/revoke", Value::Null).ok();
    assert_eq!(browser.own(get(other, "/keys")).send().status, 401);
    assert_eq!(get(other, "/keys").bearer(made["secret"].as_str().unwrap()).send().status, 401);
    for name in ["finance", "admin"] {
        assert_eq!(
            world.node.admin_post("/tokens", json!({"name": name, "role": "admin"})).status,
            409
        );
    }
}

#[test]
fn revoking_a_token_ends_its_sessions() {
    let world = World::start();
    a_session_lasts_as_long_as_its_token(&world, &world.node);
}

#[test]
#[ignore = "needs PostgreSQL installed"]
fn a_session_works_and_ends_on_every_node() {
    let postgres = Postgres::start();
    a_session_lasts_as_long_as_its_token(&World::at(postgres.home()), &postgres.home().serve());
}

#[test]
fn no_secret_is_recorded_or_stored() {
    let mut world = World::start();
    let (node, token) = (&world.node, world.home.run("tokens create finance"));
    let browser = Browser::with(node, &json!({"token": token}));
    node.admin_post("/webhooks", json!({"name": "chat", "url": "http://127.0.0.1:9/hush-url"}))
        .ok();
    node.admin_post(
        "/accounts",
        json!({"name": "mail", "vendor": "hush-misplaced", "secret": "hush-own"}),
    );
    let recorded = world.home.run("tokens actions");
    for part in ["POST /accounts", "POST /sign-in", "\"name\":\"chat\""] {
        assert_has(&recorded, part);
    }
    world.node.shut_down();
    let files = std::fs::read_dir(world.home.data()).unwrap();
    let stored: Vec<u8> =
        files.flat_map(|file| std::fs::read(file.unwrap().path()).unwrap()).collect();
    for secret in [
        "hush-",
        "TheVendorsOwnSecret",
        token.trim(),
        browser.cookie.split_once('=').unwrap().1,
        &browser.csrf,
    ] {
        assert!(!holds(&stored, secret), "{secret}");
    }
}
