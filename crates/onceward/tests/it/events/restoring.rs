//! A store that has forgotten its latest payments.

use crate::support::*;

#[test]
fn a_restored_store_knows_the_payments_since_its_backup_before_it_serves() {
    let mut world = World::start();
    world.home.run("backup old.db");
    world.pay(1, 500).send().made("forwarded");
    world.node.shut_down();
    let master = std::fs::read_to_string(world.home.data().join("master.key")).unwrap();
    let home = Home::new().with("ONCEWARD_MASTER_KEY", master.trim());
    home.run(&format!("restore {}", world.home.scratch().join("old.db").display()));
    world.node = home.serve();
    home.run("resume --all");
    world.pay(1, 500).send().assert_error(403, "possible_duplicate");
}

#[test]
#[ignore = "needs PostgreSQL installed"]
fn so_does_a_database_that_was_restored_with_its_own_tools() {
    let postgres = Postgres::start();
    let mut world = World::at(postgres.home());
    let dump = world.home.scratch().join("dump.sql").display().to_string();
    let run = |tool: &str, flags: &[&str]| {
        let output = std::process::Command::new(tool)
            .args(flags)
            .args(["-f", &dump, "-d", &postgres.url])
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
    };
    run("pg_dump", &["--clean"]);
    world.pay(1, 500).send().made("forwarded");
    world.node.shut_down();
    run("psql", &["-X", "-v", "ON_ERROR_STOP=1"]);
    world.node = world.home.serve();
    world.pay(1, 500).send().assert_error(403, "possible_duplicate");
}

#[test]
fn a_vendor_that_does_not_answer_keeps_no_node_from_starting() {
    let mut world = World::start();
    let silent = onceward_sandbox::Settings { latency_ms: 1_000_000, ..Default::default() };
    world.vendor.sandbox.configure(silent);
    world.crash_and_restart();
    until("the warning", || world.node.process.output().contains("events are not all read"));
    assert_eq!(world.node.health(), 200);
}
