use serde_json::Value;

use crate::{pairs, scan};

/// Each row gives its seconds, customer, card, fingerprint, address and description.
fn sales<R: AsRef<str>>(rows: impl IntoIterator<Item = (u32, R)>) -> Value {
    let row = |(id, (second, row)): (u32, (u32, R))| {
        format!("ch_{id},64.00,usd,Paid,{},{}\n", 1_780_000_001 + second, row.as_ref())
    };
    let rows: String = (1..).zip(rows).map(row).collect();
    scan(format!(
        "id,Amount,Currency,Status,Created,Customer ID,Card ID,Card Fingerprint,Customer Email,\
         Description\n{rows}"
    ))
}

#[test]
fn a_payer_is_known_by_any_of_their_names() {
    let table = [
        (",pm_1,Xt5E,,Mug", ",pm_2,Xt5E,,Mug", (1, 0)),
        (",pm_1,,g@example.com,Mug", ",pm_2,,G@Example.com,Mug", (1, 0)),
        ("cus_1,pm_1,,g@example.com,Mug", "cus_2,pm_2,,g@example.com,Mug", (1, 0)),
        (",pm_1,Xt5E,,Mug", "cus_2,pm_2,Xt5E,,Mug", (1, 0)),
        (",pm_1,Xt5E,,Order 1001", ",pm_2,Ab7Q,,Order 1001", (1, 0)),
        ("cus_1,pm_1,,,Mug", "cus_1,pm_2,,,Mug", (0, 1)),
        (",pm_1,Xt5E,,Order 1001", ",pm_2,Xt5E,,Order 1002", (0, 0)),
        (",pm_1,Xt5E,n/a,Mug", ",pm_2,Ab7Q,n/a,Mug", (0, 0)),
        ("cus_1,pm_1,,,Order 1001", "cus_2,pm_2,,,Order 1001", (0, 0)),
    ];
    for (first, later, expected) in table {
        let report = sales([(0, first), (420, later)]);
        let count = |list: &str| pairs(&report[list]).len();
        assert_eq!((count("duplicates"), count("probable_duplicates")), expected, "{later}");
    }
}

#[test]
fn a_name_that_everybody_has_joins_nobody() {
    let at_the_till = |n| format!(",pm_{n},fp{n},shop@example.com,Mug");
    let with_a_test_card = |n| format!("cus_{n},pm_{n},Xt5E,u{n}@example.com,Mug");
    for row in [at_the_till, with_a_test_card] {
        let report = sales((0..30).map(|n| (n * 20, row(n))).chain([(585, row(29))]));
        assert_eq!(pairs(&report["duplicates"]), ["ch_31 ch_30 replay"]);
        assert_eq!(pairs(&report["probable_duplicates"]), [""; 0]);
        assert!(report["limits"][0].as_str().unwrap().contains("too many payers share"));
    }
}
