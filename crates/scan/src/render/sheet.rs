//! Every duplicate as a row of CSV.

use onceward_core::as_cell;
use std::io::{self, Write};

use super::to_the_second;
use crate::Report;

const HEADER: [&str; 13] = [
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
    "confidence",
];

pub fn csv(report: &Report<'_>, mut out: impl Write) -> io::Result<()> {
    // Without this mark, Excel does not read the file as UTF-8.
    out.write_all("\u{feff}".as_bytes())?;
    let mut writer =
        csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(out);
    writer.write_record(HEADER)?;
    let lists = [
        (&report.duplicates, "likely"),
        (&report.refunded_duplicates, "likely"),
        (&report.probable_duplicates, "probable"),
    ];
    for (list, confidence) in lists {
        for own in list {
            writer.write_record([
                as_cell(own.id),
                to_the_second(own.created),
                as_cell(own.duplicate_of),
                own.seconds_later.to_string(),
                as_cell(own.payer),
                own.amount.to_string(),
                own.owed.to_string(),
                own.currency.to_string(),
                if own.refunded { "yes" } else { "no" }.to_owned(),
                own.verdict.as_str().to_owned(),
                as_cell(&own.reason),
                as_cell(own.description),
                confidence.to_owned(),
            ])?;
        }
    }
    writer.flush()
}
