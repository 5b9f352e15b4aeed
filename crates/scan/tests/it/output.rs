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
        "--expected-monthly 1290.50usd",
        "no idempotency keys",
    ];
    for part in parts {
        assert!(text.contains(part) && html.contains(part), "{part}");
    }
    assert!(html.contains("21 Jul: 1 replayed, 0 held"));
}

#[test]
fn probable_duplicates_stand_apart_and_are_not_owed() {
    let [text, csv, html] = rendered(SAMPLE);
    for page in [text, html] {
        let (likely, probable) = page.split_once("Probable duplicates").unwrap();
        assert!(likely.contains("1 probable duplicate to check") && !likely.contains("ch_08"));
        assert!(probable.contains("ch_08") && probable.contains("each has its own invoice"));
    }
    let last = csv.lines().last().unwrap();
    assert!(last.starts_with("\"ch_08\"") && last.ends_with("\"probable\""), "{last}");
    assert!(last.contains(",29.00,0.00,"), "{last}");
}

#[test]
fn odd_rows_are_counted_in_full_and_named_in_part() {
    let rows = ["2026-07-01 10:00:01,<b>,a"; 150].into_iter().chain(["2026-07-01 10:00:01,5,a"]);
    let [text, _, html] = rendered(&file(rows));
    assert!(
        text.contains("150 odd rows") && text.contains("line 21:") && text.contains("130 more")
    );
    assert!(
        html.contains("150 odd rows") && html.contains("line 101:") && html.contains("50 more")
    );
    assert!(!html.contains("<b>&"));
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
