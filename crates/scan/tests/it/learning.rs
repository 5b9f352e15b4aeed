//! Generated accounts, in which only what the history teaches can tell a duplicate.

use std::{collections::BTreeSet, fmt::Write};

use rand::{Rng, SeedableRng, rngs::StdRng};
use serde_json::Value;

use crate::scan;

const HOUR: u64 = 3_600;
const DAY: u64 = 24 * HOUR;

#[derive(Default)]
struct Account {
    rows: String,
    count: u32,
    planted: BTreeSet<String>,
}

impl Account {
    /// `rest` is the amount, the status, the description, the invoice and two metadata values.
    fn charge(&mut self, payer: u64, second: u64, rest: &str) -> String {
        self.count += 1;
        let (id, at) = (format!("ch_{}", self.count), 1_767_225_601 + payer * 977 + second);
        writeln!(self.rows, "{id},usd,cus_{payer},{at},{rest}").unwrap();
        id
    }

    fn plant(&mut self, payer: u64, second: u64, rest: &str) {
        let id = self.charge(payer, second, rest);
        self.planted.insert(id);
    }

    fn bill(&mut self, payers: std::ops::Range<u64>, (times, every): (u64, u64), rest: &str) {
        for payer in payers {
            (0..times).for_each(|n| _ = self.charge(payer, n * every, rest));
        }
    }

    fn scan(&self) -> Value {
        let header = "id,Currency,Customer ID,Created,Amount,Status,Description,Invoice ID,\
                      pedido (metadata),intento (metadata)";
        scan(format!("{header}\n{}", self.rows))
    }
}

fn ids(list: &Value) -> BTreeSet<String> {
    list.as_array().unwrap().iter().map(|own| own["id"].as_str().unwrap().to_owned()).collect()
}

fn assert_finds_only_what_was_planted(account: &Account) -> Value {
    let report = account.scan();
    assert_eq!(ids(&report["duplicates"]), account.planted);
    assert_eq!(ids(&report["probable_duplicates"]), BTreeSet::new());
    report
}

#[test]
fn next_day_doubles_are_found_in_monthly_billing_and_nowhere_else() {
    let (mut account, mut rng) = (Account::default(), StdRng::seed_from_u64(1));
    account.bill(0..600, (6, 30 * DAY), "29,Paid,Team plan");
    for payer in 0..501 {
        account.plant(payer, (payer % 6) * 30 * DAY + DAY, "29,Paid,Team plan");
    }
    // Some of the same customers pay the same amount for other things.
    account.bill(580..640, (30, DAY), "29,Paid,Parking day pass");
    account.bill(700..800, (20, 7 * DAY), "29,Paid,Vegetable box");
    for payer in 800..900 {
        let mut second = 0;
        for _ in 0..20 {
            second += rng.random_range(HOUR..9 * HOUR);
            account.charge(payer, second, "29,Paid,Wallet credits");
        }
    }
    let report = assert_finds_only_what_was_planted(&account);
    assert_eq!(report["currencies"][0]["owed"]["count"], 501);
    assert_eq!(report["at_usual_pace"], 1900);
    let reason = report["duplicates"][0]["reason"].as_str().unwrap();
    assert!(reason.contains("pays again after about 29 days"), "{reason}");
}

#[test]
fn among_top_ups_at_random_times_only_a_gap_that_stands_out_is_listed() {
    let (mut account, mut rng) = (Account::default(), StdRng::seed_from_u64(2));
    for payer in 0..150 {
        let mut second = 0;
        for n in 0..20 {
            // In each ten minutes there is the same small chance of a top-up.
            second += 600 * (1..).find(|_| rng.random_ratio(1, 400)).unwrap();
            account.charge(payer, second, "10,Paid,Wallet credits");
            if n == 7 && payer % 3 == 0 {
                account.plant(payer, second + 40, "10,Paid,Wallet credits");
            }
        }
    }
    assert_finds_only_what_was_planted(&account);
}

#[test]
fn declines_show_which_value_names_a_payment() {
    let account = |status: &str| {
        let (mut account, mut rng) = (Account::default(), StdRng::seed_from_u64(3));
        let mut rest = |status: &str, order: u64| {
            format!("15,{status},Tienda,,P{order},{:016x}", rng.random::<u64>())
        };
        for (payer, n) in (0..40).flat_map(|payer| (0..4).map(move |n| (payer, n))) {
            let (second, order) = (n * 3 * HOUR, 5000 + payer * 37 + n * 2003);
            if n == payer % 4 && !status.is_empty() {
                account.charge(payer, second, &rest(status, order));
            }
            account.charge(payer, second + 60, &rest("Paid", order));
            if n == 0 && payer % 8 == 0 {
                account.plant(payer, 40 * DAY, &rest("Paid", order));
            }
        }
        account
    };
    let report = assert_finds_only_what_was_planted(&account("Failed"));
    let reason = report["duplicates"][0]["reason"].as_str().unwrap();
    assert!(reason.contains("40 of 40 retries kept metadata[pedido]"), "{reason}");
    assert_eq!(ids(&account("").scan()["duplicates"]), BTreeSet::new());
}

#[test]
fn a_pace_that_only_duplicates_have_hides_none() {
    let mut account = Account::default();
    for payer in 0..100 {
        account.charge(payer, 0, "29,Paid,Team plan");
        account.plant(payer, 6 * HOUR, "29,Paid,Team plan");
    }
    assert_finds_only_what_was_planted(&account);
}

#[test]
fn a_payer_may_have_a_pace_of_their_own_or_two_subscriptions() {
    let mut account = Account::default();
    account.bill(0..60, (6, 30 * DAY), "29,Paid,Team plan");
    account.bill(60..61, (12, 7 * DAY), "29,Paid,Team plan");
    for n in 0..12 {
        account.charge(61, n / 2 * 30 * DAY + n % 2 * DAY, &format!("29,Paid,Team plan,in_{n}"));
    }
    assert_finds_only_what_was_planted(&account);
}

#[test]
fn an_early_payment_of_another_amount_or_invoice_is_only_probable() {
    let mut account = Account::default();
    account.bill(0..60, (6, 30 * DAY), "29,Paid,Team plan");
    account.charge(60, 0, "29,Paid,Team plan,in_1");
    account.plant(60, DAY, "29,Paid,Team plan,in_2");
    account.plant(1, DAY, "12,Paid,Team plan");
    account.plant(2, 18 * DAY + 150 * DAY, "29,Paid,Team plan");
    let report = account.scan();
    assert_eq!(ids(&report["probable_duplicates"]), account.planted);
    assert_eq!(report["currencies"][0]["owed"]["count"], 0);
}
