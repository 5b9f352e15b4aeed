//! Whatever keeps a SQLite store from being served gives a clear error and damages nothing.

use std::fs;

use crate::support::*;

/// Has `try_to_serve` meet a stopped store that holds one payment, which is then still there.
fn leaves_the_store_whole(try_to_serve: impl FnOnce(&Home)) {
    let mut world = World::start();
    let id = world.pay(1, 500).send().made("forwarded");
    world.node.shut_down();
    try_to_serve(&world.home);
    world.node = world.home.serve();
    assert_eq!(world.pay(1, 500).send().made("replayed"), id);
}

#[test]
fn a_second_process_is_refused_and_the_first_goes_on() {
    let world = World::start();
    assert_has(&world.home.fail("serve"), "another Onceward process");
    world.pay(1, 500).send().made("forwarded");
    assert_has(&world.home.run("keys list"), "billing");
}

#[test]
fn a_wrong_malformed_or_missing_master_key_is_refused() {
    leaves_the_store_whole(|home| {
        let serve_with = |key: &str| home.with("ONCEWARD_MASTER_KEY", key).fail("serve");
        assert_has(&serve_with(&"0".repeat(64)), "does not open this store");
        assert_has(&serve_with("hunter2"), "64 hex digits");
        let (file, aside) = (home.data().join("master.key"), home.scratch().join("aside"));
        fs::rename(&file, &aside).unwrap();
        assert_has(&home.fail("serve"), "needs its master key");
        assert!(!file.exists());
        fs::rename(aside, file).unwrap();
    });
}

#[test]
fn a_newer_schema_is_refused() {
    leaves_the_store_whole(|home| {
        let newer = "INSERT INTO refinery_schema_history
                     VALUES (999, 'later', '2040-01-01T00:00:00Z', '1')";
        home.sqlite().execute(newer, []).unwrap();
        for command in ["serve", "verify"] {
            assert_has(&home.fail(command), "newer Onceward");
        }
        home.sqlite()
            .execute("DELETE FROM refinery_schema_history WHERE version = 999", [])
            .unwrap();
    });
}

#[test]
fn a_full_disk_stops_payments_and_loses_none() {
    let home = Home::new();
    // A write past the limit on a file's size fails as it does on a full disk.
    let limit = "trap '' XFSZ && ulimit -f 4000";
    let node = home.serve_after(limit);
    let mut world = World::around(node, home, Vendor::start());
    let answers = (0..200).map(|number| world.pay(number, 50).send());
    let paid: Vec<String> =
        answers.take_while(|one| one.status == 200).map(|one| one.made("forwarded")).collect();
    assert!((1..100).contains(&paid.len()), "{} payments fitted", paid.len());

    // Small writes may still fit where a payment did not.
    assert_has(&world.node.why_unwell(), "disk is not full");
    let scrape = Call::get(&format!("{}/metrics", world.node.admin_url)).bearer(ADMIN_TOKEN);
    assert_has(&scrape.send().body, "onceward_store_up 0");
    let mut doctor = world.home.spawn_after(limit, "doctor");
    assert!(!doctor.wait().success());
    assert_has(&doctor.output(), "disk");
    until("no room at all", || world.pay(0, 50).bearer("vault_key_x").send().status == 503);
    let sent = world.vendor.writes();
    world.pay(999, 50).send().assert_error(503, "store_unavailable");
    assert_eq!(world.vendor.writes(), sent);
    until("the cause in the log", || world.node.process.output().contains("disk"));

    world.crash_and_restart();
    let check = world.home.sqlite().query_row("PRAGMA integrity_check", [], |row| row.get(0));
    assert_eq!(check, Ok("ok".to_owned()));
    for (number, id) in paid.iter().enumerate() {
        assert_eq!(&world.pay(number, 50).send().made("replayed"), id);
    }
    world.pay(paid.len(), 50).send().ok();
    assert_eq!(world.vendor.moved().len(), paid.len() + 1);
    world.home.run("verify");
}
