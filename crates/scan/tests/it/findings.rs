use serde_json::json;

use crate::{SAMPLE, file, pairs, scan};

#[test]
fn planted_duplicates_are_found_and_lookalikes_are_not() {
    let report = scan(SAMPLE);
    let found = ["ch_22 ch_21 replay", "ch_20 ch_19 hold", "ch_18 ch_17 replay"];
    assert_eq!(pairs(&report["duplicates"]), found);
    assert_eq!(pairs(&report["refunded_duplicates"]), ["ch_16 ch_15 replay"]);
    assert_eq!(pairs(&report["probable_duplicates"]), ["ch_08 ch_07 replay"]);
    assert_eq!((&report["payments"], &report["failed"]), (&json!(17), &json!(1)));
}

#[test]
fn refunds_are_not_owed_and_duplicates_are_not_volume() {
    let report = scan(SAMPLE);
    let [usd, eur, jpy] = [0, 1, 2].map(|place| &report["currencies"][place]);
    assert_eq!(usd["owed"], json!({"count": 1, "amount": "1250.50"}));
    assert_eq!(usd["refunded"], json!({"count": 1, "amount": "40.00"}));
    assert_eq!(usd["replayed"], json!({"count": 2, "amount": "1290.50"}));
    assert_eq!(usd["expected_monthly"], "1290.50");
    assert_eq!(
        (&eur["owed"]["amount"], &eur["held"]["amount"]),
        (&json!("69.00"), &json!("89.00"))
    );
    assert_eq!(jpy["owed"]["amount"], "4500");
    assert_eq!(report["create_key"], "onceward keys create billing --mode observe");
    assert_eq!(
        report["add_caps"],
        "onceward keys update billing --expected-monthly 1290.50usd \
         --expected-monthly 89.00eur --expected-monthly 4500jpy"
    );
}

#[test]
fn a_short_history_is_scaled_to_a_month() {
    let report = scan(file(["2026-07-01 10:00:01,100,a", "2026-07-10 10:00:01,200,b"]));
    assert_eq!(report["currencies"][0]["suggested_cap"], "990.00");
}

#[test]
fn a_stopped_payment_stops_no_other() {
    let rows = ["10:00:00", "10:00:10", "10:00:20"].map(|time| format!("2026-07-01 {time},5,a"));
    assert_eq!(pairs(&scan(file(rows))["duplicates"]), ["ch_3 ch_1 hold", "ch_2 ch_1 replay"]);
}

#[test]
fn a_period_that_is_billed_again_months_later_is_held() {
    let rows = [
        "2026-03-01 10:00:01,5,2026-03",
        "2026-04-01 10:00:01,5,2026-04",
        "2026-07-01 10:00:01,5,2026-03",
    ];
    let report = scan(file(rows).replace("Description", "billing_period (metadata)"));
    assert_eq!(pairs(&report["duplicates"]), ["ch_3 ch_1 hold"]);
}

#[test]
fn two_first_invoices_are_one_subscription_created_twice() {
    let report = scan(SAMPLE.replace("Subscription update", "Subscription creation"));
    assert!(pairs(&report["duplicates"]).contains(&"ch_08 ch_07 replay".to_owned()));
}

#[test]
fn an_uncaptured_duplicate_is_not_owed() {
    let report = scan(SAMPLE.replace("jpy,true", "jpy,false"));
    assert_eq!(report["currencies"][2]["owed"], json!({"count": 1, "amount": "0"}));
}

#[test]
fn payments_without_a_payer_are_not_taken_for_one_payers() {
    let report = scan(file(["2026-07-01 10:00:01,5,a"; 2]).replace("cus_1", ""));
    assert_eq!(report["duplicates"], json!([]));
    assert!(report["limits"][0].as_str().unwrap().ends_with("mangled value: 2."));
}

#[test]
fn the_first_of_a_crowd_is_still_found() {
    for name in ["Order ", "Seat ", "Top-up 212555"] {
        let row = |second: u32, n: u32| format!("{},5,{name}{n:04}", 1_780_000_000 + second);
        let report = scan(file((0..2000).map(|n| row(n, n)).chain([row(2000, 0)])));
        assert_eq!(pairs(&report["duplicates"]), ["ch_2001 ch_1 hold"], "{name}");
    }
}
