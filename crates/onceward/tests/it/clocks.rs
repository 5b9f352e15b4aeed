//! A node whose clock is wrong.

use std::{thread::sleep, time::Duration};

use http::Response;
use jiff::{SignedDuration, Timestamp, fmt::rfc2822::DateTimePrinter};

use crate::support::*;

const PAST_THE_RETENTION: i32 = 401;

fn attempt(world: &World) -> Call {
    world.pay(1, 500).header("idempotency-key", "first")
}

fn read(world: &World) -> Answer {
    Call::get(&format!("{}/v1/charges", world.node.url)).bearer(&world.key).send()
}

/// Pruning starts at once, and takes a moment on a store this small.
fn give_it_time_to_prune() {
    sleep(Duration::from_secs(3));
}

#[test]
#[ignore = "needs libfaketime installed"]
fn on_sqlite_a_leap_erases_nothing_until_the_vendor_confirms_it() {
    let mut world = World::start();
    let id = attempt(&world).send().made("forwarded");
    let rows = |world: &World| {
        ["payments", "bodies", "bindings", "fresh_tags", "calls WHERE payment IS NOT NULL"].map(
            |table| {
                let count = format!("SELECT count(*) FROM {table}");
                world.home.sqlite().query_row(&count, [], |row| row.get::<_, i64>(0)).unwrap()
            },
        )
    };
    until("its tags to be filed", || !rows(&world).contains(&0));
    let before = rows(&world);
    world.node.shut_down();

    let clock = Clock::at(&world.home, PAST_THE_RETENTION);
    world.node = clock.home.serve();
    give_it_time_to_prune();
    read(&world).ok();
    give_it_time_to_prune();
    assert_eq!((rows(&world), world.node.health()), (before, 200));
    clock.set(0);
    assert_eq!(attempt(&world).send().made("replayed"), id);

    clock.set(PAST_THE_RETENTION + 40);
    let later = Timestamp::now() + SignedDuration::from_hours(24 * 441);
    let date = DateTimePrinter::new().timestamp_to_rfc9110_string(&later).unwrap();
    world
        .vendor
        .intercept(move |_| Response::builder().header("date", &date).body("{}".into()).ok());
    until("pruning", || read(&world).status == 200 && rows(&world) == [0; 5]);
    world.home.run("verify");
}

#[test]
#[ignore = "needs PostgreSQL and libfaketime installed"]
fn on_postgres_a_node_neither_serves_nor_prunes_until_its_clock_agrees() {
    let postgres = Postgres::start();
    let mut world = World::at(postgres.home());
    let id = attempt(&world).send().made("forwarded");
    let clock = Clock::at(&postgres.home(), PAST_THE_RETENTION);
    world.node = clock.home.serve();
    give_it_time_to_prune();
    for days_ahead in [PAST_THE_RETENTION, -1] {
        clock.set(days_ahead);
        for answer in [attempt(&world).send(), world.pay(2, 700).send(), read(&world)] {
            answer.assert_error(503, "store_unavailable");
        }
        assert_has(&world.node.why_unwell(), "away from the database's");
        clock.set(0);
        assert_eq!(
            (attempt(&world).send().made("replayed"), world.node.health()),
            (id.clone(), 200)
        );
    }
    assert_has(&world.node.process.output(), "days away from the database's");
    assert_eq!(world.vendor.moved(), [500]);

    // An operator can still stop traffic through it.
    clock.set(1);
    clock.home.run("stop --all");
}
