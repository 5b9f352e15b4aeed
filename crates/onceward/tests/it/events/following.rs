//! Reading an account's events and its past.

use std::collections::BTreeSet;

use onceward_sandbox::Settings;
use serde_json::json;

use super::DEBIT;
use crate::support::*;

fn monthly(number: usize) -> String {
    order(number, 500) + "&metadata[period]=2026-10"
}

#[test]
fn a_new_accounts_last_35_days_are_known_and_raise_nothing() {
    let (home, vendor) = (Home::new(), Vendor::start());
    for (days, orders) in [(36, 0..1), (34, 1..2), (3, 2..122), (3, 2..3), (0, 122..123)] {
        let clock_offset_seconds = -days * 86_400;
        vendor.sandbox.configure(Settings { clock_offset_seconds, ..Settings::default() });
        orders.for_each(|own| _ = vendor.directly("/v1/charges", &monthly(own)).send().ok());
    }
    let world = World::around(home.serve(), home, vendor);
    assert_eq!(world.sync()["events"]["imported"], 123);
    assert_eq!(world.alerts(), 0);
    for known in [1, 3, 121, 122] {
        world.post("/v1/charges", &monthly(known)).send().assert_error(403, "possible_duplicate");
    }
    world.post("/v1/charges", &monthly(0)).send().made("forwarded");
    assert_has(&world.home.run("accounts list"), " ago");
    assert_has(&world.home.run("doctor"), "Reads so far");
    let metrics =
        Call::get(&format!("{}/metrics", world.node.admin_url)).bearer(ADMIN_TOKEN).send();
    for name in ["own_reads_total", "event_lag_seconds"] {
        assert_has(&metrics.body, &format!("onceward_{name}{{account="));
    }
}

#[test]
fn a_secret_that_may_not_read_events_loses_only_that() {
    let (home, vendor) = (Home::new(), Vendor::start());
    vendor.refuse_reads("/v1/events", 403);
    let world = World::around(home.serve(), home, vendor);
    assert_has(&world.home.run("doctor"), "rak_event_read");
    assert_has(&world.home.fail("accounts sync"), "Events: Read");
    world.pay(1, 500).send().made("forwarded");
    world.pay(1, 500).send().made("replayed");
    world.vendor.behave();
    assert_has(&world.home.run("accounts sync"), "up to date");
}

#[test]
fn an_event_that_is_listed_late_is_found_by_the_next_pass() {
    let world = World::start();
    let ahead = |event_delay_seconds, clock_offset_seconds| {
        let settings =
            Settings { event_delay_seconds, clock_offset_seconds, ..Settings::default() };
        world.vendor.sandbox.configure(settings);
    };
    ahead(60, 0);
    let charge = world.elsewhere("/v1/charges", &order(1, 500));
    world.elsewhere("/v1/refunds", &format!("charge={charge}"));
    // An event's time has whole seconds, so only the overlap can reach it after this.
    let later = onceward_host::now() + onceward_core::Span::seconds(1);
    until("the next second", || onceward_host::now() > later);
    world.sync();
    assert_eq!(world.alerts(), 0);
    ahead(60, 61);
    world.sync();
    world.sync();
    assert_eq!(world.alerts(), 1);
}

#[test]
fn what_becomes_of_a_payment_elsewhere_reaches_the_cap_and_the_rule() {
    let world = World::start();
    let intent = |number, how: &str| {
        world.post("/v1/payment_intents", &format!("{}&{how}", order(number, 2_000)))
    };
    let held_card = "payment_method=pm_card_visa&confirm=true&capture_method=manual";
    let debit = intent(1, DEBIT).send().made("forwarded");
    let authorised = intent(2, held_card).send().made("forwarded");
    let charge = world.pay(3, 2_000).send().made("forwarded");
    let other_debit =
        world.elsewhere("/v1/payment_intents", &format!("{}&{DEBIT}", order(4, 2_000)));
    assert_eq!(world.node.spent(), "60.00");

    for debit in [debit, other_debit] {
        world.vendor.sandbox.finish(&debit, false).unwrap();
    }
    world.elsewhere(&format!("/v1/payment_intents/{authorised}/cancel"), "");
    world.elsewhere("/v1/refunds", &format!("charge={charge}"));
    world.sync();
    until("the room to come back", || world.node.spent() == "20.00");
    for number in 1..=4 {
        world.pay(number, 2_000).send().made("forwarded");
    }
    world.home.run("verify");
}

#[test]
fn invoices_of_one_customer_and_amount_are_no_duplicates() {
    let world = World::start();
    for _ in 0..2 {
        let invoice = world.elsewhere("/v1/invoices", "customer=cus_ada");
        world.elsewhere(
            "/v1/invoiceitems",
            &format!("customer=cus_ada&amount=500&currency=usd&invoice={invoice}"),
        );
        world.elsewhere(&format!("/v1/invoices/{invoice}/pay"), "");
    }
    world.sync();
    assert_eq!((world.vendor.moved(), world.alerts()), (vec![500, 500], 0));
}

#[test]
fn every_command_bears_a_payment_that_has_no_key_and_no_call() {
    let world = World::start();
    for _ in 0..2 {
        world.elsewhere("/v1/charges", &order(1, 500));
    }
    world.sync();
    world.pay(1, 500).send().assert_error(403, "possible_duplicate");
    let [suspected, held] = ["suspected", "held"].map(|kind| world.node.await_review(kind));
    world.home.run(&format!("review confirm {}", held["cursor"]));
    // There is no first answer to give.
    world.pay(1, 500).send().assert_error(403, "possible_duplicate");
    world.home.run(&format!("review confirm {} --remember --yes", suspected["cursor"]));
    let payment = format!("/payments/{}", suspected["payment"].as_str().unwrap());
    world.node.admin(http::Method::GET, &payment, &json!(null)).ok();
    let form = order(1, 500).replace('&', " -d ");
    assert_has(&world.home.run(&format!("explain --key billing /v1/charges -d {form}")), "held");
    for command in [
        "review --all",
        "flows",
        "log",
        "export",
        "report",
        "report --duplicates",
        "verify",
        "doctor",
    ] {
        world.home.run(command);
    }
    let left = world.home.unsealed(|tx| {
        let (account, day) = (tx.account_ids()?[0], onceward_core::Span::days(1));
        tx.prune_account(account, day, onceward_host::now() + day + day)
    });
    assert_eq!(left, onceward_store::Pruned::All);
    let count = "SELECT count(*) FROM payments";
    assert_eq!(world.home.sqlite().query_row(count, [], |row| row.get(0)), Ok(0));
    assert_eq!(world.vendor.moved(), [500, 500]);
}

#[test]
#[ignore = "needs PostgreSQL installed"]
fn nodes_share_an_import_and_read_each_page_once() {
    let (postgres, vendor) = (Postgres::start(), Vendor::start());
    let past = Settings { clock_offset_seconds: -3 * 86_400, ..Settings::default() };
    vendor.sandbox.configure(past);
    (0..250).for_each(|own| _ = vendor.directly("/v1/charges", &monthly(own)).send().ok());
    vendor.sandbox.configure(Settings::default());
    vendor.refuse_reads("/v1/events", 403);
    let (home, _other) = (postgres.home(), postgres.home().serve());
    let world = World::around(home.serve(), home, vendor);
    // Both nodes now find the account due, and each page takes long enough for both to look.
    world.vendor.sandbox.configure(Settings { latency_ms: 600, ..Settings::default() });
    world.vendor.behave();
    let before = world.vendor.received().len();
    world.node.admin_post("/accounts/shop/secret", json!({"secret": SECRET})).ok();
    until("the import", || {
        let events = &world.node.list("/accounts")[0]["events"];
        events["imported"] == 250 && events["is_importing"] == false
    });
    let reads = world.vendor.received().split_off(before);
    let pages = Vec::from_iter(
        reads.iter().map(|own| own.uri().to_string()).filter(|own| own.contains("limit=100")),
    );
    assert_eq!((pages.len(), BTreeSet::from_iter(&pages).len()), (7, 7), "{pages:#?}");
}

#[test]
fn a_quiet_accounts_events_are_read_before_its_next_payment_is_judged() {
    let world = World::start();
    world.sync();
    world.elsewhere("/v1/charges", &order(1, 500));
    world.home.unsealed(|tx| {
        let (account, mut following) = tx.all_following()?.remove(0);
        following.read_until =
            following.read_until.map(|own| own - onceward_core::Span::minutes(9));
        tx.put_following(account, &following)
    });
    world.pay(1, 500).send().assert_error(403, "possible_duplicate");
}

#[test]
fn a_sync_that_goes_on_from_an_earlier_one_waits_for_nothing_newer() {
    let world = World::start();
    let first = world.sync();
    let path = format!("/accounts/shop/sync?until={}", first["until"].as_str().unwrap());
    let again = world.node.admin_post(&path, json!({})).ok();
    assert_eq!(again, first);
    assert_ne!(world.sync()["events"]["reads"], first["events"]["reads"]);
}
