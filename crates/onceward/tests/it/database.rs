//! A node and its PostgreSQL: lost commits, outages, TLS, and moving in from SQLite.

use onceward_sandbox::FaultKind;

use crate::support::*;

#[test]
#[ignore = "needs PostgreSQL installed"]
fn a_claim_whose_commit_is_in_doubt_is_not_sent_and_is_released() {
    let postgres = Postgres::start();
    let relay = Relay::to(&postgres);
    let world = World::at(relay.home.clone());
    for (number, how) in [AtCommit::LoseReply, AtCommit::LoseRequest].into_iter().enumerate() {
        let answer = relay.break_commit(how, || world.pay(number, 5_000).send());
        answer.assert_error(503, "store_unavailable");
        assert_eq!(world.vendor.writes(), number, "{how:?}");
        world.pay(number, 5_000).send().made("forwarded");
    }
    assert_eq!((world.vendor.moved(), world.node.spent()), (vec![5_000; 2], "100.00".into()));
    postgres.home().run("verify");
}

#[test]
#[ignore = "needs PostgreSQL installed"]
fn a_success_whose_commit_is_in_doubt_counts_once() {
    let postgres = Postgres::start();
    let relay = Relay::to(&postgres);
    let world = World::at(relay.home.clone());
    for (number, how) in [AtCommit::LoseReply, AtCommit::LoseRequest].into_iter().enumerate() {
        let (call, stalled) = world.vendor.stall(|| world.pay(number, 500).start());
        relay.break_commit(how, || drop(stalled));
        let id = call.answer().made("forwarded");
        assert_eq!(world.pay(number, 500).send().made("replayed"), id);
    }
    assert_eq!((world.vendor.writes(), world.node.spent()), (2, "10.00".into()));
    postgres.home().run("verify");
}

#[test]
#[ignore = "needs PostgreSQL installed"]
fn nothing_leaves_while_the_database_is_away_and_service_resumes_by_itself() {
    let postgres = Postgres::start();
    let world = World::at(postgres.home());
    let (in_flight, stalled) = world.vendor.stall(|| world.pay(1, 500).start());
    postgres.run("crash");
    drop(stalled);
    let before = world.vendor.received().len();
    let read = Call::get(&format!("{}/v1/charges", world.node.url)).bearer(&world.key);
    for answer in [in_flight.answer(), world.pay(2, 700).send(), read.send()] {
        answer.assert_error(503, "store_unavailable");
    }
    assert_eq!((world.vendor.received().len(), world.node.health()), (before, 503));

    postgres.run("start");
    until("health", || world.node.health() == 200);
    world.pay(1, 500).until_answered().made("replayed");
    world.pay(2, 700).until_answered().made("forwarded");
    assert_eq!((world.vendor.moved(), world.node.spent()), (vec![500, 700], "12.00".into()));
    assert!(!world.node.process.output().contains(postgres.password()));
}

#[test]
#[ignore = "needs PostgreSQL installed"]
fn the_databases_certificate_is_verified() {
    let certificate = Certificate::new();
    let postgres = Postgres::with_tls(&certificate);
    let url = format!("{}?sslmode=verify-full", postgres.url);
    let home = postgres.home().with("ONCEWARD_DATABASE_URL", &url);
    assert_has(&home.fail("serve"), "certificate");
    let [roots, _] = certificate.write_to(home.scratch());
    World::at(home.with("SSL_CERT_FILE", &roots)).pay(1, 500).send().made("forwarded");
}

#[test]
#[ignore = "needs PostgreSQL installed"]
fn a_node_does_not_start_without_the_tls_or_the_master_key_that_it_needs() {
    let postgres = Postgres::start();
    let world = World::at(postgres.home());
    let serve_with = |name, value: &str| postgres.home().with(name, value).fail("serve");
    let url = format!("{}?sslmode=verify-full", postgres.url);
    assert_has(&serve_with("ONCEWARD_DATABASE_URL", &url), "TLS");
    assert_has(&serve_with("ONCEWARD_MASTER_KEY", ""), "needs ONCEWARD_MASTER_KEY");
    assert_has(&serve_with("ONCEWARD_MASTER_KEY", &"0".repeat(64)), "does not open this store");
    world.pay(1, 500).send().made("forwarded");
}

#[test]
#[ignore = "needs PostgreSQL installed"]
fn verify_does_not_vouch_for_a_database_that_has_no_store() {
    let postgres = Postgres::start();
    assert_has(&postgres.home().fail("verify"), "no store");
}

#[test]
#[ignore = "needs PostgreSQL installed"]
fn a_sqlite_store_moves_to_postgres_whole() {
    let postgres = Postgres::start();
    let sqlite = Home::new().with("ONCEWARD_MASTER_KEY", Postgres::MASTER_KEY);
    let moving = sqlite.with("ONCEWARD_DATABASE_URL", &postgres.url);
    let mut world = World::at(sqlite.clone());
    for number in 1..=10 {
        world.pay(number, 210).send().made("forwarded");
    }
    // More rows than are copied at once.
    for _ in 0..200 {
        world.pay(0, 50_000).send().assert_error(403, "spend_cap_exceeded");
    }
    let paid = world.pay(0, 500).header("idempotency-key", "kept");
    let id = paid.send().made("forwarded");
    world.vendor.fail_next(FaultKind::LoseRequest);
    world.pay(999, 700).send().assert_error(504, "outcome_unknown");
    let lists = ["/accounts", "/keys", "/spend", "/calls?limit=1000", "/reviews"];
    let shown = |node: &Node| {
        let mut all = lists.map(|path| node.list(path));
        // A node that starts reads on in the account's events.
        all[0][0]["events"].take();
        all
    };
    let before = shown(&world.node);
    assert_has(&moving.fail("move-to-postgres"), "another Onceward process");

    world.node.shut_down();
    moving.run("move-to-postgres");
    assert_has(&sqlite.fail("serve"), "moved to PostgreSQL");
    world.node = postgres.home().serve();
    assert_eq!(shown(&world.node), before);
    assert_eq!(world.pay(0, 500).header("idempotency-key", "kept").send().made("replayed"), id);
    world.pay(999, 700).send().made("replayed");
    assert_eq!(world.node.list("/calls")[0]["cursor"], 214);
    assert_eq!((world.vendor.moved().len(), world.node.spent()), (12, "33.00".into()));
    moving.run("verify");

    let second = Home::new();
    second.serve().shut_down();
    let refusal = second.with("ONCEWARD_DATABASE_URL", &postgres.url).fail("move-to-postgres");
    assert_has(&refusal, "already has an Onceward store");
    assert_eq!(second.serve().health(), 200);
}

#[test]
#[ignore = "needs PostgreSQL installed"]
fn a_suggested_policy_is_made_and_held_to_on_the_shared_store() {
    let postgres = Postgres::start();
    let world = World::at(postgres.home());
    let key = world.node.new_key("app", serde_json::json!({"duplicates": {"mode": "observe"}}));
    world.node.charge(&key, &order(1, 1_000)).send().made("forwarded");
    let traffic = world.home.json("keys suggest app --since 1d --enforce");
    assert_eq!(traffic["suggestion"]["caps"][0]["amount"], "350.00");
    world.node.charge(&key, &order(2, 34_001)).send().assert_error(403, "spend_cap_exceeded");
    world.node.charge(&key, &order(3, 34_000)).send().made("forwarded");
    postgres.home().run("verify");
}

#[test]
#[ignore = "needs PostgreSQL installed"]
fn a_payment_waits_for_the_standby_whatever_the_databases_default() {
    let postgres = Postgres::start();
    postgres.ask("ALTER ROLE ALL SET synchronous_commit = local");
    let world = World::at(postgres.home());
    postgres.ask("ALTER TABLE ledger ADD how text DEFAULT current_setting('synchronous_commit')");
    world.pay(1, 500).send().made("forwarded");
    assert_eq!(postgres.ask("SELECT DISTINCT how FROM ledger"), "on");
}
