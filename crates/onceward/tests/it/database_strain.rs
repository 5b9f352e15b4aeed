//! A node whose PostgreSQL is far away, hangs, waits for a standby or is behind a pooler.

use std::{
    fs,
    net::{TcpListener, TcpStream},
    os::unix::fs::PermissionsExt,
    process::Command,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use crate::support::*;

/// A payment that has nothing to do with any other.
fn of_customer(world: &World, number: usize) -> Call {
    world.node.charge(&world.key, &order(number, 50).replace("cus_ada", &format!("cus_{number}")))
}

fn uncapped(home: Home) -> World {
    let world = World::at(home);
    World { key: world.node.new_key("large", cap("1000000")), ..world }
}

/// A heartbeat or a statement's first use can only add to a count, so the least of several is taken.
#[test]
#[ignore = "needs PostgreSQL installed"]
fn a_lone_payment_takes_six_round_trips_and_one_of_64_takes_under_half_of_one() {
    let postgres = Postgres::start();
    let network = Network::to(&postgres);
    let world = uncapped(network.home.clone());
    network.set_round_trip(2);
    let lone = |call: Call| {
        let (trips, commits) = (network.round_trips_for_payments(), network.commits_for_payments());
        call.send().made("forwarded");
        until("its delivery", || network.commits_for_payments() >= commits + 3);
        network.round_trips_for_payments() - trips
    };
    let new = (0..12).map(|number| lone(of_customer(&world, number))).min().unwrap();
    let returning = (0..12).map(|number| {
        let form = order(100 + number, 70).replace("cus_ada", &format!("cus_{number}"));
        lone(world.node.charge(&world.key, &form))
    });
    let returning = returning.min().unwrap();
    assert!(new <= 6 && returning <= 6, "{new} for a new customer, {returning} for a known one");

    network.set_round_trip(20);
    let crowd = |round: usize| {
        let before = network.round_trips_for_payments();
        let calls = (0..64).map(|number| of_customer(&world, round * 1_000 + number));
        all_at_once(calls).into_iter().for_each(|answer| _ = answer.made("forwarded"));
        until("their deliveries", || postgres.ask(UNDELIVERED) == "0");
        network.round_trips_for_payments() - before
    };
    let trips = (1..=6).map(crowd).min().unwrap();
    println!("round trips: {new} and {returning} alone, and {trips} for 64");
    assert!(trips * 10 <= 64 * 4, "{trips} round trips for 64 payments");
    postgres.home().run("verify");
}

const UNDELIVERED: &str = "SELECT count(*) FROM claims WHERE party IS NOT NULL";

#[test]
#[ignore = "needs PostgreSQL installed"]
fn a_host_that_hangs_is_passed_over_for_the_next() {
    let postgres = Postgres::start();
    let network = Network::to(&postgres);
    let world = World::at(postgres.home_by(&format!("{},{}", network.address, postgres.address())));
    world.pay(1, 500).send().made("forwarded");
    assert!(network.commits_for_payments() > 0);
    network.hang();
    world.pay(2, 500).until_answered().made("forwarded");
    assert_eq!((world.node.spent().as_str(), world.vendor.writes()), ("10.00", 2));
}

/// The bounds are several times what it takes, and a fraction of any time-out that could stand in.
#[test]
#[ignore = "needs PostgreSQL installed"]
fn a_connection_that_dies_silently_costs_seconds_and_a_slow_read_is_left_to_finish() {
    let postgres = Postgres::start();
    let network = Network::to(&postgres);
    let world = World::at(network.home.clone());
    world.pay(1, 500).send().made("forwarded");
    until("its delivery", || postgres.ask(UNDELIVERED) == "0");
    network.silence_connections();
    let began = Instant::now();
    world.pay(2, 500).send().made("forwarded");
    assert!(began.elapsed() < Duration::from_secs(9), "{:?}", began.elapsed());

    world.node.admin_post("/tokens", json!({"name": "a", "role": "admin"})).ok();
    postgres.ask(
        "ALTER TABLE tokens RENAME TO slow; CREATE VIEW tokens AS
         SELECT * FROM slow WHERE (SELECT pg_sleep(7)) IS NOT NULL",
    );
    let list = || world.node.admin(http::Method::GET, "/tokens", &Value::Null);
    assert_eq!(list().ok()["data"][0]["name"], json!("a"));

    std::thread::scope(|scope| {
        let (read, began) = (scope.spawn(list), Instant::now());
        let asleep = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
        until("the read to start", || postgres.ask(asleep) == "1");
        network.silence_connections();
        assert_eq!(read.join().unwrap().status, 503);
        assert!(began.elapsed() < Duration::from_secs(40));
    });
    assert_eq!(world.node.spent(), "10.00");
}

#[test]
#[ignore = "needs PostgreSQL installed"]
fn while_its_standby_is_down_a_node_holds_six_connections() {
    let postgres = Postgres::start();
    let world = World::at(postgres.home());
    let set_standbys = |names: &str| {
        postgres.ask(&format!("ALTER SYSTEM SET synchronous_standby_names = '{names}'"));
        postgres.ask("SELECT pg_reload_conf()");
    };
    set_standbys("absent");
    until("the node to notice", || world.node.health() == 503);
    // One that is younger may be about to end the one that it replaces.
    let held = "SELECT count(*) FROM pg_stat_activity
                WHERE application_name = 'onceward' AND backend_start < now() - interval '2 s'";
    for number in 0..3 {
        world.pay(number, 500).send().assert_error(503, "store_unavailable");
        let count: usize = postgres.ask(held).parse().unwrap();
        assert!((1..=6).contains(&count), "{count} connections");
    }
    assert_eq!(world.vendor.writes(), 0);

    set_standbys("");
    until("health", || world.node.health() == 200);
    world.pay(0, 500).until_answered().ok();
    until("the withdrawals", || world.node.spent() == "5.00");
    postgres.home().run("verify");
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer installed"]
fn a_node_serves_through_a_pooler_in_session_mode_and_refuses_transaction_mode() {
    let postgres = Postgres::start();
    let (_pooler, home) = pooler(&postgres, "transaction");
    assert_has(&home.fail("serve"), "pooler in transaction mode");
    assert_eq!(postgres.ask("SELECT to_regclass('settings')"), "");
    let (_pooler, home) = pooler(&postgres, "session");
    World::at(home).pay(1, 500).send().made("forwarded");
}

fn pooler(postgres: &Postgres, mode: &str) -> (Process, Home) {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let (home, target) = (postgres.home_by(&address.to_string()), postgres.address());
    let settings = format!(
        "[databases]\npostgres = host={} user=onceward password={}\n[pgbouncer]\n\
         listen_addr = 127.0.0.1\nlisten_port = {}\nunix_socket_dir =\nauth_type = any\n\
         pool_mode = {mode}\n",
        target.replace(':', " port="),
        postgres.password(),
        address.port(),
    );
    let file = home.scratch().join("pgbouncer.ini");
    fs::write(&file, settings).unwrap();
    let mut command = Command::new("/usr/sbin/pgbouncer");
    // It refuses to run as root.
    if rustix::process::getuid().is_root() {
        fs::set_permissions(home.scratch(), fs::Permissions::from_mode(0o755)).unwrap();
        command.args(["--user", "postgres"]);
    }
    let process = Process::start(command.arg(file));
    until("the pooler to start", || TcpStream::connect(address).is_ok());
    (process, home)
}
