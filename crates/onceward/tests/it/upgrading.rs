//! Restarts under load, and stores from earlier versions.

use std::{
    fs,
    sync::{
        Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    thread,
};

use rustix::process::Signal;

use crate::{flows::flows_after, support::*};

/// The callers never retry. The test is their balancer: it moves them on once `/healthz` fails.
#[test]
#[ignore = "needs PostgreSQL installed"]
fn a_rolling_restart_of_two_nodes_under_load_loses_no_call() {
    let postgres = Postgres::start();
    let start = || postgres.home().with("ONCEWARD_DRAIN_DELAY", "5s");
    let World { node, vendor, home: _home, .. } = World::at(start());
    let key = node.new_key("uncapped", serde_json::json!({"caps": []}));
    let mut nodes = [node, start().serve()];
    let in_service = Mutex::new(nodes.each_ref().map(|node| node.url.clone()));
    let (orders, is_over) = (AtomicUsize::new(0), AtomicBool::new(false));
    let call = || {
        while !is_over.load(SeqCst) {
            let number = orders.fetch_add(1, SeqCst);
            let url = format!("{}/v1/charges", in_service.lock().unwrap()[number % 2]);
            Call::form(&url, &order(number, 500)).bearer(&key).fresh_key().send().made("forwarded");
        }
    };
    thread::scope(|scope| {
        let callers = [(); 4].map(|()| scope.spawn(call));
        let more_calls = || {
            let enough = orders.load(SeqCst) + 20;
            until("more calls", || {
                orders.load(SeqCst) > enough || callers.iter().any(|one| one.is_finished())
            });
        };
        for place in 0..2 {
            more_calls();
            nodes[place].process.signal(Signal::TERM);
            until("readiness to fail", || nodes[place].health() == 503);
            in_service.lock().unwrap()[place] = nodes[1 - place].url.clone();
            assert!(nodes[place].process.wait().success());
            nodes[place] = start().serve();
            in_service.lock().unwrap()[place] = nodes[place].url.clone();
        }
        more_calls();
        is_over.store(true, SeqCst);
    });
    assert_eq!(vendor.moved().len(), orders.into_inner());
    assert_eq!((nodes[0].reviews("unknown").len(), nodes[0].reviews("unseen").len()), (0, 0));
}

/// Its rows only grow older, and must not be pruned from under the test.
pub(crate) fn for_a_fixture(home: &Home) -> Home {
    home.with("ONCEWARD_MASTER_KEY", &"01".repeat(32)).with("ONCEWARD_RETENTION", "36500d")
}

/// One store of each released format, for SQLite and for PostgreSQL, with its scoped key.
const FIXTURES: [(&[u8], &str, &str); 2] = [
    (
        include_bytes!("../fixtures/schema-1.db"),
        include_str!("../fixtures/schema-1.sql"),
        include_str!("../fixtures/schema-1.key"),
    ),
    (
        include_bytes!("../fixtures/schema-2.db"),
        include_str!("../fixtures/schema-2.sql"),
        include_str!("../fixtures/schema-2.key"),
    ),
];

#[test]
fn a_store_of_each_schema_opens_whole() {
    for (version, (store, _, key)) in (1..).zip(FIXTURES) {
        let home = for_a_fixture(&Home::new());
        let backup = home.scratch().join("backup.db");
        fs::write(&backup, store).unwrap();
        home.run(&format!("restore {}", backup.display()));
        assert_is_whole(&home, version, key.trim());
    }
}

#[test]
#[ignore = "needs PostgreSQL installed"]
fn a_postgres_store_of_each_schema_opens_whole() {
    for (version, (_, dump, key)) in (1..).zip(FIXTURES) {
        let postgres = Postgres::start();
        postgres.ask(dump);
        let stored = postgres.ask("SELECT max(version) FROM refinery_schema_history");
        assert_eq!(stored, version.to_string());
        assert_is_whole(&for_a_fixture(&postgres.home()), version, key.trim());
    }
}

/// `scripts/make-fixture` says what is in it.
fn assert_is_whole(home: &Home, version: u8, key: &str) {
    home.run("verify");
    let node = home.serve();
    home.run("resume");

    let verdicts: Vec<_> =
        node.list("/calls").iter().rev().map(|call| call["verdict"].clone()).collect();
    assert_eq!(verdicts, ["forwarded", "replayed", "held", "refused", "forwarded", "forwarded"]);
    assert_eq!(["replayed", "held", "unknown"].map(|kind| node.reviews(kind).len()), [1, 1, 1]);
    assert_eq!(
        (node.spent().as_str(), node.list("/keys").len(), node.list("/webhooks").len()),
        ("60.00", 2, 1)
    );

    // Nothing has been sent since the upgrade, so all of this is learned from the history.
    let flow = flows_after(&node, 2, 2).remove(0);
    assert_eq!((&flow["duplicates"], &flow["example"]["key_name"]), (&2.into(), &"billing".into()));
    assert_eq!(flow["answer"]["asks_nothing"] == true, version > 1);

    assert_eq!(home.run("payments --export").lines().skip(1).count(), 3);

    // The stored answer, the indexes and the totals all still decide. Nothing here is sent.
    let first = node
        .charge(key, "amount=1000&currency=usd&customer=cus_ada")
        .header("onceward-intent", "seat-1");
    assert!(first.send().made("replayed").starts_with("ch_"));
    node.charge(key, "amount=4001&currency=usd&customer=cus_new")
        .send()
        .assert_error(403, "spend_cap_exceeded");
}

/// The first thing that such a node asks for each call, and for each round of its reports.
#[test]
#[ignore = "needs PostgreSQL installed"]
fn a_node_of_schema_1_can_neither_pay_nor_add_up_beside_a_newer_one() {
    let postgres = Postgres::start();
    postgres.ask(include_str!("../fixtures/schema-1.sql"));
    let reads = [
        "SELECT key_id, retires_at FROM credentials WHERE hash = 'a'",
        "SELECT subject FROM tallied WHERE due_at <= 0",
    ];
    let work = || {
        let attempt = |sql| {
            format!(
                "CREATE FUNCTION pg_temp.works() RETURNS bool LANGUAGE plpgsql AS $$
                     BEGIN EXECUTE $sql${sql}$sql$; RETURN true;
                     EXCEPTION WHEN undefined_column THEN RETURN false; END $$;
                     SELECT pg_temp.works()"
            )
        };
        reads.map(|sql| postgres.ask(&attempt(sql)).ends_with('t'))
    };
    assert_eq!(work(), [true; 2]);
    for_a_fixture(&postgres.home()).run("verify");
    assert_eq!(work(), [false; 2]);
}
