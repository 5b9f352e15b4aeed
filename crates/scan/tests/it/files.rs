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
    let message = refusal(&file);
    assert!(message.starts_with(r#"line 10: order_id (metadata) "4E+11""#), "{message}");
    assert!(message.contains("--skip-mangled"));
    let report = scan_with(&file, Options { skip_mangled: true, ..Options::default() });
    assert_eq!(report["duplicates"], scan(SAMPLE)["duplicates"]);
}

#[test]
fn a_bad_file_is_refused_with_its_cause() {
    let spaced = SAMPLE.replace("ch_21", "\nch_21").replace('\n', "\r\n");
    let table = [
        (String::new(), "there is no header"),
        (SAMPLE.replace("Status", "State"), "the header lacks `Status`"),
        (SAMPLE.replace("Captured", "amount"), "two columns mean \"amount\""),
        (spaced.replace("2026-07-21 09:15:02", "2026-07-21"), "line 4: Created date (UTC)"),
        (SAMPLE.replace("4500", "45.5"), "line 6: Amount \"45.5\""),
        (SAMPLE.replace("jpy", "yen"), "line 6: Currency \"yen\""),
        (SAMPLE.replace("Failed", "Odd"), "line 13: Status \"Odd\""),
        (SAMPLE.replace('"', ""), "line 2 has more cells"),
    ];
    for (file, start) in table {
        let message = refusal(file);
        assert!(message.starts_with(start), "{message}");
    }
}

#[test]
fn since_leaves_out_what_is_older() {
    let options = Options { since: "2026-07-10T00:00:00Z".parse().ok(), ..Options::default() };
    let report = scan_with(SAMPLE, options);
    assert_eq!((&report["payments"], &report["failed"]), (&json!(4), &json!(0)));
}
