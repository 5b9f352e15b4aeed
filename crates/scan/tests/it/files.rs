use onceward_scan::{
    Report,
    export::{DateOrder, DecimalMark, Options},
};
use serde_json::{Value, json};

use crate::{SAMPLE, file, pairs, read, scan};

/// The sample, with each row changed and then saved with this separator.
fn saved(separator: u8, change: impl Fn(&mut Vec<String>)) -> String {
    let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
    for record in
        csv::ReaderBuilder::new().has_headers(false).from_reader(SAMPLE.as_bytes()).records()
    {
        let mut cells = record.unwrap().iter().map(str::to_owned).collect();
        change(&mut cells);
        writer.write_record(cells).unwrap();
    }
    String::from_utf8(writer.into_inner().unwrap()).unwrap()
}

fn dated(format: &str) -> String {
    saved(b',', |cells| {
        if let Ok(time) = cells[1].parse::<jiff::civil::DateTime>() {
            cells[1] = time.strftime(format).to_string();
        }
    })
}

fn refusal(file: impl AsRef<[u8]>) -> String {
    read(file, Options::default()).unwrap_err()
}

fn scan_with(file: &str, options: Options) -> Value {
    json!(Report::of(&read(file, options).unwrap()))
}

#[test]
fn a_saved_file_reads_as_the_clean_one() {
    let (header, rows) = SAMPLE.split_once('\n').unwrap();
    let german = saved(b';', |cells| {
        for amount in &mut cells[2..4] {
            *amount = amount.replace('.', ",").replace("1250", "1.250");
        }
    });
    let upside_down: Vec<&str> = [header].into_iter().chain(rows.lines().rev()).collect();
    let texts = [
        format!("\u{feff}{SAMPLE}"),
        SAMPLE.replace('\n', "\r\n"),
        SAMPLE.replace('\n', "\r"),
        format!("sep=;\nPayments, July\n;;;\n\n{german};;;\nTotal;;1,00\n"),
        format!("{}\n{rows}", header.to_uppercase().replace("ORDER_ID", "order_id")),
        format!("{SAMPLE}{}", saved(b',', |cells| cells.reverse())),
        SAMPLE.replace(" (metadata)", "\u{a0}（Metadata）"),
        SAMPLE.replace("1250.50", "1.25050E+03"),
        upside_down.join("\n"),
        saved(b'\t', |cells| cells.reverse()),
        dated("%d/%m/%Y %H:%M:%S"),
        dated("%-m/%-d/%y %-I:%M:%S %p"),
    ];
    let utf16 = format!("\u{feff}{SAMPLE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let windows = |text: &str| encoding_rs::WINDOWS_1252.encode(text).0.into_owned();
    let late_accents = format!("{header}\n{}{rows}", "\n".repeat(300_000));
    let others = [utf16, windows(SAMPLE), windows(&late_accents)];
    let clean = scan(SAMPLE);
    for (place, file) in texts.map(String::into_bytes).into_iter().chain(others).enumerate() {
        assert_eq!(scan(file), clean, "variant {place}");
    }
}

#[test]
fn dropped_seconds_give_the_same_pairs_and_a_warning() {
    let report = scan(dated("%d.%m.%Y %H:%M"));
    for list in ["duplicates", "refunded_duplicates"] {
        assert_eq!(pairs(&report[list]), pairs(&scan(SAMPLE)[list]));
    }
    assert!(report["limits"][0].as_str().unwrap().contains("no seconds"));
}

#[test]
fn an_ambiguous_date_needs_its_option() {
    let file = file(["03/04/2026 10:00:01,5,a"]);
    let message = refusal(&file);
    assert!(
        message.starts_with(r#"line 2: Created date (UTC) "03/04/2026 10:00:01""#),
        "{message}"
    );
    assert!(message.contains("--date-order"), "{message}");
    for (order, day) in [(DateOrder::DayFirst, "04-03"), (DateOrder::MonthFirst, "03-04")] {
        let report = scan_with(&file, Options { date_order: Some(order), ..Options::default() });
        assert_eq!(report["from"], format!("2026-{day}T10:00:01Z"));
    }
}

#[test]
fn an_ambiguous_amount_needs_another_row_or_its_option() {
    let mut rows = vec!["2026-07-01 10:00:01,\"1,200\",a"; 2];
    let message = refusal(file(&rows));
    assert!(message.starts_with(r#"line 2: Amount "1,200""#) && message.contains("--decimal-mark"));
    let options = Options { decimal_mark: Some(DecimalMark::Point), ..Options::default() };
    assert_eq!(scan_with(&file(&rows), options)["duplicates"][0]["amount"], "1200.00");
    rows.push("2026-07-01 10:00:01,\"7,25\",b");
    assert_eq!(scan(file(&rows))["duplicates"][0]["amount"], "1.20");
}

#[test]
fn mangled_orders_never_become_duplicates() {
    let file = SAMPLE.replace("400000000003", "4E+11").replace("400000000004", "4E+11");
    let report = scan(file);
    let named = report["odd_rows"]["named"][0].as_str().unwrap();
    assert!(named.starts_with(r#"line 10: order_id (metadata) "4E+11""#), "{named}");
    assert_eq!(report["odd_rows"]["count"], 2);
    for list in ["duplicates", "probable_duplicates", "currencies"] {
        assert_eq!(report[list], scan(SAMPLE)[list]);
    }
}

#[test]
fn a_bad_file_is_refused_with_its_cause() {
    let table = [
        (String::new(), "there is no header"),
        (SAMPLE.replace("Status", "State"), "the header lacks `Status`"),
        (SAMPLE.replace("Captured", "amount"), "two columns mean \"amount\""),
        (dated("%Y-%m-%d"), "line 2: Created date (UTC)"),
    ];
    for (file, start) in table {
        let message = refusal(file);
        assert!(message.starts_with(start), "{message}");
    }
}

#[test]
fn an_odd_row_is_counted_and_named_and_changes_nothing_else() {
    let sound = "ch_99,2026-07-05 10:00:00,7.00,0.00,usd,true,Hat,Paid,pm_z,cus_z,,,";
    let table = [
        (" 10:00:00", "", "line 3: Created date (UTC)"),
        ("2026-07-05", "05/07/2026", "line 3: Created date (UTC) \"05/07/2026 10:00:00\" may"),
        ("7.00", "7.0055", "line 3: Amount \"7.0055\""),
        ("7.00", "1.25E+03", "line 3: Amount \"1.25E+03\""),
        ("0.00", "some", "line 3: Amount Refunded"),
        ("usd", "dollars", "line 3: Currency \"dollars\""),
        ("Paid", "Odd", "line 3: Status \"Odd\""),
        ("ch_99", "", "line 3: id \"\""),
        (",,,", ",,,,red", "line 3 has more cells"),
        (",0.00,usd,true,Hat,Paid,pm_z,cus_z,,,", "", "line 3: Status"),
    ];
    let (header, rows) = SAMPLE.split_once('\n').unwrap();
    for (old, new, start) in table {
        let file = format!("{header}\n\n{}\n{rows}", sound.replace(old, new));
        let mut report = scan(file.replace('\n', "\r\n"));
        let odd = report["odd_rows"].take();
        assert!(odd["named"][0].as_str().unwrap().starts_with(start), "{odd}");
        assert_eq!(odd["count"], 1);
        report["odd_rows"] = json!({"count": 0, "named": []});
        assert_eq!(report, scan(SAMPLE), "{start}");
    }
}

#[test]
fn a_quote_that_is_never_closed_swallows_no_rows() {
    let report = scan(SAMPLE.replacen("Crème", "\"Crème", 1));
    assert_eq!(report, scan(SAMPLE));
    let two_lines = scan(SAMPLE.replace("table, oak", "table,\noak"));
    assert_eq!(pairs(&two_lines["duplicates"]), pairs(&report["duplicates"]));
}

#[test]
fn an_intent_that_was_never_attempted_is_no_faltered_attempt() {
    let table = [
        ("", "requires_confirmation", 0),
        ("", "requires_payment_method", 0),
        ("pi_1", "Canceled", 0),
        ("", "Failed", 1),
        ("ch_99", "requires_payment_method", 1),
    ];
    for (id, status, failed) in table {
        let row = format!("{id},cus_2,usd,{status},2026-07-01 11:00:00,5,a\n");
        let report = scan(file(["2026-07-01 10:00:01,5,a"]) + &row);
        let counts = json!([report["payments"], report["failed"], report["never_attempted"]]);
        assert_eq!(counts, json!([1, failed, 1 - failed]), "{id} {status}");
    }
}

#[test]
fn since_leaves_out_what_is_older() {
    let options = Options { since: "2026-07-10T00:00:00Z".parse().ok(), ..Options::default() };
    let report = scan_with(SAMPLE, options);
    assert_eq!((&report["payments"], &report["failed"]), (&json!(4), &json!(0)));
}
