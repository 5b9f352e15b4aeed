//! Every duplicate as a row of CSV.

use std::io::{self, Write};

use super::to_the_second;
use crate::Report;

const HEADER: [&str; 12] = [
    "id",
    "created_utc",
    "duplicate_of",
    "seconds_later",
    "payer",
    "amount",
    "owed",
    "currency",
    "refunded",
    "verdict",
    "reason",
    "description",
];

pub fn csv(report: &Report<'_>, mut out: impl Write) -> io::Result<()> {
    // Without this mark, Excel does not read the file as UTF-8.
    out.write_all("\u{feff}".as_bytes())?;
    let mut writer =
        csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(out);
    writer.write_record(HEADER)?;
    for (list, refunded) in [(&report.duplicates, "no"), (&report.refunded_duplicates, "yes")] {
        for own in list {
            writer.write_record([
                inert(own.id),
                to_the_second(own.created),
                inert(own.duplicate_of),
                own.seconds_later.to_string(),
                inert(own.payer),
                own.amount.to_string(),
                own.owed.to_string(),
                own.currency.to_string(),
                refunded.to_owned(),
                own.verdict.as_str().to_owned(),
                inert(&own.reason),
                inert(own.description),
            ])?;
        }
    }
    writer.flush()
}

/// Text that no spreadsheet runs as a formula, even one that splits cells at semicolons or tabs.
fn inert(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    let mut may_start_a_cell = true;
    for c in text.chars() {
        if may_start_a_cell && "=+-@＝＋－＠".contains(c) {
            safe.push('\'');
        }
        may_start_a_cell =
            ";\t\r\n".contains(c) || (may_start_a_cell && (c.is_whitespace() || c == '"'));
        safe.push(c);
    }
    safe
}
