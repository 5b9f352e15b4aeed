//! The list of payments, its totals, and their reconciliation with the vendor.

use std::collections::BTreeMap;

use http::Method;
use jiff::{Timestamp, ToSpan, tz::TimeZone};
use onceward_sandbox::Settings;
use rand::{Rng, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};

use crate::{stories::*, support::*};

const CURRENCIES: [&str; 3] = ["usd", "eur", "jpy"];

/// In minor units, by direction and currency.
type Totals = BTreeMap<(String, String), i64>;

/// A key with no cap, which no read prices.
fn shop(home: Home) -> World {
    let mut world = World::at(home);
    world.key = world.node.new_key("app", json!({"caps": [], "allow": ["*"]}));
    world
}

fn get(world: &World, path: &str) -> Value {
    world.node.admin(Method::GET, path, &Value::Null).ok()
}

fn sync(world: &World) {
    world.node.admin_post("/accounts/shop/sync", json!({})).ok();
}

fn add(totals: &mut Totals, direction: &str, currency: &str, minor: i64) {
    *totals.entry((direction.into(), currency.into())).or_default() += minor;
    totals.retain(|_, total| *total != 0);
}

/// A payout that was cancelled is no money in and none out.
fn journalled(world: &World) -> Totals {
    let (mut by_source, mut totals) = (BTreeMap::<_, i64>::new(), Totals::new());
    for change in world.vendor.sandbox.journal().balance_changes {
        *by_source.entry((change.source, change.currency)).or_default() += change.amount;
    }
    for ((_, currency), amount) in by_source {
        add(&mut totals, if amount < 0 { "out" } else { "in" }, &currency, amount.abs());
    }
    totals
}

fn summed(rows: &Value, direction: &str, money: &str) -> Totals {
    let mut totals = Totals::new();
    for row in rows.as_array().unwrap() {
        let (money, direction) = (row.pointer(money).unwrap(), row[direction].as_str().unwrap());
        let (currency, minor) =
            (money["currency"].as_str().unwrap(), money["minor"].as_i64().unwrap());
        add(&mut totals, direction, currency, minor);
    }
    totals
}

fn exported(csv: &str) -> Totals {
    let (header, rows) = csv.split_once('\n').unwrap();
    let mut totals = Totals::new();
    for row in rows.lines() {
        let cells = BTreeMap::from_iter(
            header.split(',').zip(row.strip_prefix('"').unwrap().split("\",\"")),
        );
        let minor = cells["moved"].replace('.', "").parse().unwrap_or_else(|_| panic!("{row}"));
        add(&mut totals, cells["direction"], cells["currency"], minor);
    }
    totals
}

/// `period` is a query's parameters.
fn assert_books_agree(world: &World, period: &str) {
    let flags = format!("--{}", period.replace('&', " --"));
    let journal = journalled(world);
    assert_eq!(journal.len(), 2 * CURRENCIES.len());
    let reconciled = &world.home.json(&format!("reconcile {flags}"))[0]["result"];
    assert_eq!(reconciled["differences"], json!([]));
    for side in ["/vendor/amount", "/listed/amount"] {
        assert_eq!(summed(&reconciled["lines"], "direction", side), journal, "{side}");
    }
    assert_eq!(exported(&world.home.run(&format!("payments --export {flags}"))), journal);
    // The Overview sums the report by day.
    for by in ["day", "key", "run", "counterparty"] {
        let report = world.home.json(&format!("report --by {by} {flags}"));
        assert_eq!(summed(&report["data"], "measure", "/amount"), journal, "{by}");
    }
}

fn about_now() -> String {
    let [since, until] = [-48, 48].map(|hours| Timestamp::now() + hours.hours());
    format!("since={since}&until={until}")
}

/// Each story comes once in each currency. The books are read between days, so later ones must
/// correct what earlier ones added.
fn mixed_traffic(world: &World, days: usize, start_day: impl Fn(usize)) {
    let mut random = StdRng::seed_from_u64(2026);
    let mut all = Vec::from_iter(
        (0..STORIES.len() * CURRENCIES.len()).map(|own| (random.random_range(0..days), own)),
    );
    all.sort_unstable();
    for of_a_day in all.chunk_by(|one, other| one.0 == other.0) {
        start_day(of_a_day[0].0);
        for (_, number) in of_a_day {
            let (currency, amount) =
                (CURRENCIES[number / STORIES.len()], random.random_range(500..90_000));
            STORIES[number % STORIES.len()](&Customer::new(world, currency, amount));
        }
        sync(world);
    }
}

#[test]
fn mixed_traffic_reconciles_to_the_cent() {
    let world = shop(Home::new());
    mixed_traffic(&world, 3, |_| ());
    assert_books_agree(&world, &about_now());
    let payers = world.node.list("/payments?direction=out&limit=1000");
    for refund in payers.iter().filter(|own| own["operation"] == "refunds.create") {
        assert!(refund["payer"].as_str().unwrap().starts_with("cus_"), "{refund}");
    }
    world.vendor.refuse_reads("/v1/balance_transactions", 403);
    assert_books_agree(&world, &about_now());
}

#[test]
#[ignore = "needs PostgreSQL installed"]
fn mixed_traffic_reconciles_to_the_cent_on_postgres() {
    let postgres = Postgres::start();
    let world = shop(postgres.home());
    mixed_traffic(&world, 3, |_| ());
    assert_books_agree(&world, &about_now());
}

#[test]
#[ignore = "needs libfaketime installed"]
fn a_calendar_month_reconciles_to_the_cent() {
    let today = TimeZone::UTC.to_datetime(Timestamp::now()).date();
    let first = today.last_of_month().tomorrow().unwrap();
    let clock = Clock::at(&Home::new(), 0);
    let world = shop(clock.home.with("ONCEWARD_LOG", "warn"));
    mixed_traffic(&world, 27, |day| {
        let ahead = (first - today).get_days() + i32::try_from(day).unwrap();
        let clock_offset_seconds = ahead * 24 * 3_600;
        world.vendor.sandbox.configure(Settings { clock_offset_seconds, ..Settings::default() });
        clock.set(ahead);
    });
    assert_books_agree(&world, &format!("month={}", first.strftime("%Y-%m")));
}

/// Each row as `operation state cents-moved`, sorted.
pub(crate) fn listed(world: &World) -> Vec<String> {
    let text = |row: &Value, name: &str| row[name].as_str().unwrap().to_owned();
    let rows = world.home.run("payments --export --json");
    let rows = rows.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let mut rows = Vec::from_iter(rows.map(|row| {
        let moved = row["moved"]["minor"].as_u64().unwrap_or(0);
        format!("{} {} {moved}", text(&row, "operation"), text(&row, "state"))
    }));
    rows.sort();
    rows
}

#[test]
fn without_events_the_list_has_what_the_proxys_own_calls_moved() {
    let world = shop(Home::new());
    world.vendor.refuse_reads("/v1/events", 403);
    world.node.admin_post("/accounts/shop/sync", json!({}));
    for story in [
        trial,
        partly_captured,
        credited_before_paying,
        credited_after_paying,
        all_in_the_dashboard,
    ] {
        story(&Customer::new(&world, "usd", 6_000));
    }
    Customer::new(&world, "usd", 6_000).authorisation();
    let expected = [
        "charges.create authorised 0",
        "credit_notes.create no_money 0",
        "credit_notes.create paid 200",
        "invoices.pay paid 5900",
        "invoices.pay paid 6000",
        "payment_intents.capture paid 400",
        "subscriptions.create no_money 0",
    ];
    assert_eq!(listed(&world), expected);
    let result = &get(&world, &format!("/reconciliation?account=shop&{}", about_now()))["result"];
    let cents =
        |side: &str| Vec::from_iter(summed(&result["lines"], "direction", side).into_values());
    assert_eq!(
        (cents("/matched/amount"), cents("/outside/amount")),
        (vec![12_300, 200], vec![6_000, 50])
    );
    assert_eq!(result["differences"], json!([]));
}

#[test]
fn a_difference_is_named_by_id_and_fails_the_command() {
    let world = shop(Home::new());
    let charge = world.pay(1, 500).send().made("forwarded");
    let command = format!("reconcile --{}", about_now().replace('&', " --"));
    assert_has(&world.home.run(&command), "The books agree.");
    world.vendor.intercept(|request| {
        let is_asked = request.uri().path() == "/v1/balance_transactions";
        is_asked.then(|| http::Response::new(r#"{"data": [], "has_more": false}"#.to_owned()))
    });
    let mut process = world.home.spawn(&command);
    assert_eq!(process.wait().code(), Some(3));
    for part in [&charge, "the vendor has no such payment", "1 difference is not explained."] {
        assert_has(&process.stdout(), part);
    }
    world.vendor.refuse_reads("/v1/", 403);
    assert_has(&world.home.fail(&command), "may read neither");
    assert_has(&world.home.fail("reconcile --month 10/2026"), "written as 2026-10");
    world.add_twilio();
    assert_has(&world.home.fail(&format!("{command} --account texts")), "name a Stripe one");
}

#[test]
fn a_recovered_payment_shows_as_paid_on_its_call_and_is_found_by_its_object() {
    let world = shop(Home::new());
    lost_answer(&Customer::new(&world, "usd", 700));
    sync(&world);
    let charge = world.vendor.sandbox.journal().movements[0].id.clone();
    let [calls, payments] =
        ["calls", "payments"].map(|list| world.node.list(&format!("/{list}?search={charge}")));
    assert_eq!((&calls[0]["status"], &calls[0]["paid_later"]), (&json!(504), &json!(true)));
    assert_eq!((payments.len(), &payments[0]["state"]), (1, &json!("paid")));
}

#[test]
fn a_stopped_duplicate_counts_once_and_not_after_an_operator_lets_it_through() {
    let world = shop(Home::new());
    let stopped = || {
        sync(&world);
        let rows = world.node.list("/reports/duplicates");
        Vec::from_iter(
            rows.iter().map(|row| format!("{} {}", row["count"], row["amount"]["minor"])),
        )
    };
    world.pay(1, 500).send().made("forwarded");
    world.pay(2, 70).send().made("forwarded");
    for _ in 0..3 {
        world.pay(1, 500).send().made("replayed");
        let again = world.node.charge(&world.key, &(order(2, 70) + "&description=again"));
        assert_eq!(again.send().verdict(), "held");
    }
    assert_eq!(stopped(), ["1 500", "1 70"]);
    world.home.run(&format!("review release {}", world.node.await_review("held")["cursor"]));
    assert_eq!(stopped(), ["1 500"]);
    let item = &world.node.await_review("replayed")["cursor"];
    for _ in 0..3 {
        world.home.run(&format!("review send {item} --yes"));
    }
    assert_eq!(stopped(), [""; 0]);
}
