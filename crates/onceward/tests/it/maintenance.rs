//! Verifying, backing up, restoring and rotating the master key.

use std::{fs, thread};

use crate::support::*;

fn master_key(home: &Home) -> String {
    fs::read_to_string(home.data().join("master.key")).unwrap()
}

#[test]
fn verify_finds_a_total_that_was_changed_or_lost_and_can_repair_it() {
    let world = World::start();
    world.pay(1, 6_000).send().made("forwarded");
    assert_has(&world.home.run("verify"), "agrees");
    for damage in ["UPDATE totals SET total = 4321", "DELETE FROM totals"] {
        world.home.sqlite().execute(damage, []).unwrap();
        for _ in 0..2 {
            let report = world.home.fail("verify");
            assert_has(&report, "6000");
            assert_has(&report, "--repair");
        }
        world.home.run("verify --repair");
        world.home.run("verify");
        world.pay(2, 4_001).send().assert_error(403, "spend_cap_exceeded");
    }
    assert_has(&Home::new().fail("verify"), "no store");
}

#[test]
fn a_live_backup_restores_to_a_stopped_store_that_knows_what_came_before_it() {
    let world = World::start();
    let file = world.home.scratch().join("backup.db").display().to_string();
    let before = world.pay(0, 500).send().made("forwarded");
    thread::scope(|scope| {
        scope.spawn(|| all_at_once((1..20).map(|number| world.pay(number, 100))));
        world.home.run(&format!("backup {file}"));
    });
    world.pay(99, 700).send().made("forwarded");
    assert_has(&world.home.fail(&format!("backup {file}")), "exists");

    let (empty, restore) = (Home::new(), format!("restore {file}"));
    assert_has(&empty.fail(&restore), "ONCEWARD_MASTER_KEY");
    assert_has(&empty.with("ONCEWARD_MASTER_KEY", &"0".repeat(64)).fail(&restore), "does not open");
    let home = empty.with("ONCEWARD_MASTER_KEY", &master_key(&world.home));
    home.run(&restore);
    assert_has(&home.fail(&restore), "exists");
    home.run("verify");
    let node = home.serve();
    let pay = |number, cents| node.charge(&world.key, &order(number, cents)).send();
    pay(0, 500).assert_error(403, "stopped");
    home.run("resume");
    assert_eq!(pay(0, 500).made("replayed"), before);
    // Stripe's events show the payment, and its answer is gone.
    pay(99, 700).assert_error(403, "possible_duplicate");
}

#[test]
fn a_file_that_is_no_backup_is_not_restored() {
    let home = Home::new().with("ONCEWARD_MASTER_KEY", &"0".repeat(64));
    fs::write(home.scratch().join("empty"), "").unwrap();
    fs::write(home.scratch().join("text"), "not a database\n".repeat(100)).unwrap();
    for file in ["empty", "text", "missing"] {
        home.fail(&format!("restore {file}"));
        assert!(!home.data().join("onceward.db").exists(), "{file}");
    }
}

#[test]
fn the_master_key_in_the_folder_is_rotated_under_a_running_server() {
    let mut world = World::start();
    let (old, id) = (master_key(&world.home), world.pay(1, 500).send().made("forwarded"));
    world.home.run("rotate-master-key");
    assert_ne!(master_key(&world.home), old);
    let files = std::fs::read_dir(world.home.data()).unwrap().map(|own| own.unwrap().path());
    let mut former = files.filter(|own| own.to_string_lossy().contains("master.key.until-"));
    assert_eq!(std::fs::read_to_string(former.next().unwrap()).unwrap().trim(), old.trim());
    world.pay(2, 500).send().made("forwarded");
    assert_has(&world.home.with("ONCEWARD_MASTER_KEY", &old).fail("verify"), "does not open");
    world.crash_and_restart();
    assert_eq!(world.pay(1, 500).send().made("replayed"), id);
    world.pay(2, 500).send().made("replayed");
}

#[test]
fn a_master_key_from_the_environment_is_rotated_to_one_that_is_given() {
    let (old, new) = ("1".repeat(64), "2".repeat(64));
    let mut world = World::at(Home::new().with("ONCEWARD_MASTER_KEY", &old));
    let id = world.pay(1, 500).send().made("forwarded");
    assert_has(&world.home.fail("rotate-master-key"), "ONCEWARD_NEW_MASTER_KEY");
    world.home.with("ONCEWARD_NEW_MASTER_KEY", &new).run("rotate-master-key");
    assert_has(&world.home.fail("verify"), "does not open");
    world.home = world.home.with("ONCEWARD_MASTER_KEY", &new);
    world.crash_and_restart();
    assert_eq!(world.pay(1, 500).send().made("replayed"), id);
    assert!(!world.home.data().join("master.key").exists());
}
