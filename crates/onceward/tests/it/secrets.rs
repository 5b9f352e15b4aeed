//! Secrets and card numbers stay in.

use std::{fs, os::unix::fs::PermissionsExt};

use http::Response;
use onceward_core::Tx;
use onceward_sandbox::FaultKind;
use serde_json::json;

use crate::support::*;

const CARD: &str = "4242424242424242";

fn by_card(number: usize) -> String {
    format!(
        "amount=500&currency=usd&source[object]=card&source[number]={CARD}&source[cvc]=123\
         &source[exp_month]=12&source[exp_year]=2040&metadata[order_id]=order-{number}"
    )
}

fn files(home: &Home) -> Vec<fs::DirEntry> {
    fs::read_dir(home.data()).unwrap().map(Result::unwrap).collect()
}

/// Each road that a request can take, with each secret where a mistake could put it.
fn careless_calls(world: &World) -> Vec<Answer> {
    let pay = |form: &str| world.post("/v1/charges", form);
    let mut answers = vec![pay(&by_card(1)).send(), pay(&by_card(1)).send()];
    answers.push(pay(&format!("{}&description={CARD}", by_card(1))).send());
    world.vendor.fail_next(FaultKind::LoseRequest);
    answers.push(pay(&by_card(2)).send());
    for (number, text) in [CARD, SECRET, &world.key].into_iter().enumerate() {
        pay(&by_card(3 + number)).header("idempotency-key", text).send();
        pay(&format!("amount=500&currency=usd&source={text}")).send();
        pay(&format!("amount={text}&currency=usd")).send();
        pay(&by_card(9)).bearer(&format!("{text}0")).send();
        world.post(&format!("/v1/charges/{text}/capture"), "").send();
        world.post(&format!("/v1/{text}?key={text}"), "").send();
    }
    answers
}

#[test]
fn no_secret_or_card_number_reaches_an_answer_a_log_a_list_or_a_file() {
    let mut world = World::start();
    let answers = careless_calls(&world);
    assert_eq!(answers.iter().map(|one| one.status).collect::<Vec<_>>(), [200, 200, 403, 504]);
    let mut places = vec![("answers".to_owned(), format!("{answers:?}").into_bytes())];
    for command in ["log --json", "review --all --json", "accounts list --json", "keys list --json"]
    {
        places.push((command.to_owned(), world.home.run(command).into()));
    }
    world.node.process.kill();
    world.node.process.wait();
    places.push(("the server's log".to_owned(), world.node.process.output().into()));
    for file in files(&world.home) {
        places.push((format!("{file:?}"), fs::read(file.path()).unwrap()));
    }
    assert!(places.iter().any(|(name, bytes)| name.contains(".db") && holds(bytes, "billing")));
    for (place, bytes) in &places {
        for secret in [CARD, SECRET, &world.key, ADMIN_TOKEN] {
            assert!(!holds(bytes, secret), "{secret} is in {place}");
        }
    }
}

#[test]
fn a_security_code_is_not_stored_even_sealed_and_a_repeat_brings_its_own() {
    let mut world = World::start();
    let form = by_card(1).replace("=123&", "=7391&");
    world.vendor.fail_next(FaultKind::LoseRequest);
    world.post("/v1/charges", &form).send().assert_error(504, "outcome_unknown");
    let id = world.node.await_review("unknown")["payment"].as_str().unwrap().parse().unwrap();
    world.node.process.kill();
    for file in files(&world.home) {
        assert!(!holds(&fs::read(file.path()).unwrap(), "=7391"), "{file:?}");
    }
    let (request, claim) = world.home.unsealed(move |tx| Ok((tx.request(id)?, tx.claim(id)?)));
    let stored = format!("{:?} {claim:?}", request.unwrap().body);
    assert_has(&stored, "source[exp_year]=2040");
    assert!(!stored.contains("=7391") && !stored.contains(r#""7391""#), "{stored}");

    world.node = world.home.serve();
    world.post("/v1/charges", &form).send().made("replayed");
    let sent = world.vendor.received().into_iter().filter(|request| request.method() == "POST");
    assert_eq!(sent.map(|request| request.into_body()).collect::<Vec<_>>(), [form.as_str(); 2]);
    assert_eq!((world.vendor.moved(), world.node.reviews("unknown").len()), (vec![500], 0));
}

#[test]
fn an_answer_that_quotes_the_secret_is_masked() {
    let world = World::start();
    world.vendor.intercept(|request| {
        let quoted = request.headers()["authorization"].to_str().unwrap();
        let head = Response::builder().status(401).header("www-authenticate", quoted);
        Some(head.body(format!(r#"{{"error":{{"message":"{quoted} is wrong"}}}}"#)).unwrap())
    });
    let read = Call::get(&format!("{}/v1/charges", world.node.url)).bearer(&world.key);
    for answer in [world.pay(1, 500).send(), read.send()] {
        assert_has(&answer.body, "is wrong");
        assert!(!format!("{answer:?}").contains(SECRET));
    }
}

#[test]
fn a_page_that_quotes_the_headers_shows_no_vendors_secret_in_any_spelling() {
    let world = World::start();
    let (token, sid) = ("0123456789abcdef0123456789abcdef", "ACfedcba9876543210fedcba9876543210");
    let twilio = json!({"vendor": "twilio", "secret": token, "account_sid": sid});
    let mut keys = vec![(world.key.clone(), "/v1/charges".to_owned())];
    for (name, mut account, path, operation) in [
        ("texts", twilio, format!("/2010-04-01/Accounts/{sid}/Messages.json"), "messages.list"),
        (
            "mail",
            json!({"vendor": "resend", "secret": "re_test_mail"}),
            "/domains".into(),
            "domains.list",
        ),
    ] {
        (account["name"], account["base_url"]) = (json!(name), json!(world.vendor.url));
        world.node.admin_post("/accounts", account).ok();
        let policy = json!({"name": name, "account": name, "allow": [operation], "caps": []});
        let key = world.node.admin_post("/keys", policy).ok();
        keys.push((key["secret"].as_str().unwrap().to_owned(), path));
    }
    world.vendor.intercept(|request| {
        let sent = request.headers()["authorization"].to_str().unwrap();
        let sent = sent.split_once(' ').unwrap().1.trim_end_matches('=');
        let spelled = |escape: fn(u8) -> String| sent.bytes().map(escape).collect::<String>();
        let page = [
            sent.to_owned(),
            spelled(|byte| format!("%{byte:02X}")),
            spelled(|byte| format!("\\u{byte:04x}")),
            spelled(|byte| format!("&#{byte};")),
        ];
        let head = Response::builder().status(502).header("x-seen", page.join(" "));
        Some(head.body(page.join(" ")).unwrap())
    });
    for (key, path) in keys {
        let answer = Call::get(&format!("{}{path}", world.node.url)).bearer(&key).send();
        let masks = "[secret] [secret] [secret] [secret]";
        assert_eq!((answer.body.as_str(), answer.header("x-seen")), (masks, masks), "{path}");
    }
}

#[test]
fn only_their_owner_can_read_the_files_whatever_the_umask() {
    let home = Home::new();
    let world = World::around(home.serve_after("umask 0"), home, Vendor::start());
    world.pay(1, 500).send().made("forwarded");
    world.home.run("backup data/copy.db");
    let mode = |metadata: fs::Metadata| metadata.permissions().mode() & 0o777;
    assert_eq!(mode(fs::metadata(world.home.data()).unwrap()), 0o700);
    let all = files(&world.home);
    assert!(all.iter().any(|file| file.file_name() == "onceward.db-wal"));
    for file in all {
        assert_eq!(mode(file.metadata().unwrap()), 0o600, "{file:?}");
    }
}
