//! Reads the payments export of Stripe's Dashboard, also as a spreadsheet saves it.

mod amount;
mod columns;
mod date;
mod habit;
mod row;
mod rows;

use std::io::{self, Cursor, Read, Seek};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use csv::{ReaderBuilder, StringRecord, Terminator};
use encoding_rs_io::DecodeReaderBytesBuilder;
use onceward_core::{Invalid, Time};

pub use self::{amount::DecimalMark, date::DateOrder};
use self::{columns::Columns, rows::Rows};
use crate::History;

/// The header must end within this many bytes of the start.
const HEAD_BYTES: u64 = 1 << 18;
const SEPARATORS: [u8; 4] = *b",;\t|";

#[derive(Debug, Clone, Copy, Default)]
pub struct Options {
    pub since: Option<Time>,
    pub decimal_mark: Option<DecimalMark>,
    pub date_order: Option<DateOrder>,
}

pub fn read(file: impl Read + Seek, options: Options) -> Result<History, Invalid> {
    let unreadable = |error: io::Error| Invalid(error.to_string());
    let mut text = decoded(file).map_err(unreadable)?;
    let head = chunk(&mut text).map_err(unreadable)?;
    let line_end = if head.contains(&b'\n') { b'\n' } else { b'\r' };
    let (separator, titles, columns) = find_header(&head, line_end)?;

    let mut reader = dialect(separator, line_end).from_reader(Cursor::new(head).chain(text));
    let mut rows = Rows::new(columns, options);
    let mut record = StringRecord::new();
    while reader.read_record(&mut record).map_err(|error| Invalid(error.to_string()))? {
        let (end, number) = (reader.position().line(), reader.position().record());
        // A record's own position lies before any blank lines that precede it.
        let breaks = record.as_slice().matches('\n').count() as u64;
        let start = record.position().map_or(0, csv::Position::line);
        let line = end.saturating_sub(breaks + 1).max(start).max(number);
        if number <= titles {
            continue;
        }
        match (breaks > 0).then(|| swallowed(&record, separator, &rows)).flatten() {
            Some(all) => (line..).zip(&all).try_for_each(|(line, own)| rows.add(own, line))?,
            None => rows.add(&record, line)?,
        }
    }
    rows.finish()
}

/// A quote that is never closed makes one cell of the rows below it. Gives each line of such a record.
fn swallowed(record: &StringRecord, separator: u8, rows: &Rows) -> Option<Vec<StringRecord>> {
    let separator = char::from(separator);
    let text = record.iter().collect::<Vec<_>>().join(&separator.to_string());
    let lines: Vec<StringRecord> =
        text.lines().map(|line| line.split(separator).collect()).collect();
    lines.iter().skip(1).any(|line| rows.looks_like_a_payment(line)).then_some(lines)
}

fn chunk(from: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    from.take(HEAD_BYTES).read_to_end(&mut bytes).map(|_| bytes)
}

/// The file is too large to hold, so the detector reads as far as its first text that is not ASCII.
fn decoded(mut file: impl Read + Seek) -> io::Result<impl Read> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    loop {
        let bytes = chunk(&mut file)?;
        if detector.feed(&bytes, bytes.is_empty()) || bytes.is_empty() {
            break;
        }
    }
    file.rewind()?;
    let encoding = detector.guess(None, Utf8Detection::Allow);
    Ok(DecodeReaderBytesBuilder::new().encoding(Some(encoding)).bom_override(true).build(file))
}

fn dialect(separator: u8, line_end: u8) -> ReaderBuilder {
    let mut builder = ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(separator);
    builder.terminator(Terminator::Any(line_end));
    builder
}

/// The separator, the header's number among the records, and its columns.
fn find_header(head: &[u8], line_end: u8) -> Result<(u8, u64, Columns), Invalid> {
    let candidates = SEPARATORS.into_iter().flat_map(|separator| {
        let records = dialect(separator, line_end).from_reader(head).into_records().take(100);
        (1..)
            .zip(records.map_while(Result::ok))
            .map(move |(n, row)| (separator, n, Columns::of(&row)))
    });
    match candidates.min_by_key(|(_, _, columns)| columns.missing().len()) {
        Some(header) if header.2.missing().is_empty() => header.2.check().map(|()| header),
        Some((_, _, columns)) if columns.missing().len() <= 3 => Err(Invalid(format!(
            "the header lacks {}; export the payments again with all columns",
            columns.missing().join(" and ")
        ))),
        _ => Err(Invalid(
            "there is no header with id, Created date (UTC), Amount and Currency; export Payments \
             from Stripe's Dashboard, and if you use a spreadsheet, save it as CSV (UTF-8)"
                .into(),
        )),
    }
}
