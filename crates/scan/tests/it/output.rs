use onceward_scan::{Report, export::Options, render};

use crate::{SAMPLE, file, read};

/// The table, the CSV and the page.
fn rendered(file: &str) -> [String; 3] {
    let history = read(file, Options::default()).unwrap();
    let report = Report::of(&history);
    let (mut csv, mut html) = (Vec::new(), Vec::new());
    render::csv(&report, &mut csv).unwrap();
    render::html(&report, &mut html).unwrap();
    [render::text(&report).into_bytes(), csv, html].map(|bytes| String::from_utf8(bytes).unwrap())
}

#[test]
fn the_table_and_the_page_give_totals_cap_and_limits() {
    let [text, _, html] = rendered(SAMPLE);
    let parts = [
        "3 likely duplicates",
        "1,250.50",
        "ch_16",
        "--cap 1419.55usd/month",
        "no idempotency keys",
    ];
    for part in parts {
        assert!(text.contains(part) && html.contains(part), "{part}");
    }
    assert!(html.contains("21 Jul: 1 replayed, 0 held"));
}

#[test]
fn users_text_stays_text() {
    let rows = ["2026-07-01 10:00:01,5,=1+1;@SUM(A1) <b id=x>"; 2];
    let [text, csv, html] = rendered(&file(rows).replace("cus_1", "-\u{1b}[2J<u>"));
    assert!(text.contains("[2J") && !text.contains('\u{1b}'));
    assert!(csv.contains("\"'=1+1;'@SUM(A1)") && csv.contains("\"'-"), "{csv}");
    assert!(html.contains("b id=x") && !html.contains("<b id") && !html.contains("<u>"));
}

#[test]
fn the_csv_has_every_duplicate_where_the_others_stop() {
    let [text, csv, html] = rendered(&file(["2026-07-01 10:00:01,5,a"; 601]));
    assert_eq!(csv.lines().count(), 601);
    assert!(text.contains("and 580 more") && html.contains("newest 500 of 600"));
}

#[test]
fn a_file_with_no_payments_is_not_called_clean() {
    let [text, _, html] = rendered(&file([""; 0]));
    assert!(text.starts_with("No payments to scan") && html.contains("No payments to scan"));
}
