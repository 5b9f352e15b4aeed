//! Clock readings, as programs print them.

use std::sync::LazyLock;

use jiff::Timestamp;
use regex::{Captures, Regex};

use super::{period::month_number, text::whole_token};
use crate::values::{Span, Time, constant_regex};

/// How far a reading may be from its request's arrival and still be that request's own time.
const NEAR: Span = Span::minutes(5);
/// Readings are cut to seconds, and take a varying time to arrive.
const GAP_TOLERANCE: Span = Span::seconds(5);

const YEAR: &str = "(?<year>20[0-9]{2})";
const TIME: &str = "(?<hour>[0-2]?[0-9]):(?<minute>[0-5][0-9])\
    (?::(?<second>[0-5][0-9])(?:[.,][0-9]{1,9})?)?(?:[ \u{202f}]?(?<half>[AaPp])[Mm])?";
/// What Java, JavaScript, Ruby and Go add. A bare `-1001` is more likely an id than an offset.
const ZONE: &str = concat!(
    r"(?:Z|(?: GMT| )?(?<offset>\+[01][0-9]:?[0-5][0-9]|-[01][0-9]:[0-5][0-9])",
    r"|(?: GMT| )(?<west>-[01][0-9][0-5][0-9]))?",
    r"(?: UTC| [A-Z]{2,3}T| \([A-Za-z ]+ Time\)|\[[A-Za-z_/]+\])?(?: m=\+[0-9]+\.[0-9]+)?",
);

static EPOCH: LazyLock<Regex> =
    LazyLock::new(|| constant_regex(r"^([1-3][0-9]{9})(?:\.[0-9]{1,9}|(?:[0-9]{3}){1,3})?"));
static YEAR_FIRST: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    let date = format!("^{YEAR}[-/_.]?(?<month>[01][0-9])[-/_.]?(?<day>[0-3][0-9])");
    let packed = "(?<hour>[0-2][0-9])[-_.]?(?<minute>[0-5][0-9])[-_.]?(?<second>[0-5][0-9])\
        (?:[-.,][0-9]{3}Z|[.,][0-9]{1,9}|(?:[0-9]{3}){1,2})?";
    [format!("{date}[T _:-]{TIME}{ZONE}"), format!("{date}[T _:-]?{packed}{ZONE}")]
        .map(|pattern| constant_regex(&pattern))
});
static SPELLED_OUT: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    let (month, day) = ("(?<month>[A-Z][a-z]{2,8})", "(?<day>[0-3]?[0-9])");
    let weekday = "(?:[A-Z][a-z]{2},? )?";
    [
        format!("^{weekday}{day} {month} {YEAR},? {TIME}{ZONE}"),
        format!("^{weekday}{month} {day},? {YEAR},? {TIME}{ZONE}"),
        format!("^{weekday}{month}  ?{day} {TIME}{ZONE} {YEAR}"),
        format!("^(?<month>[0-3]?[0-9])[/.]{day}[/.]{YEAR},? {TIME}{ZONE}"),
    ]
    .map(|pattern| constant_regex(&pattern))
});

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Clock {
    pub reads: Time,
    /// A bare number may as well be an id or a phone number.
    pub is_bare_number: bool,
}

impl Clock {
    /// The reading that `text` starts with, and its length. One without a zone is read as UTC.
    pub(super) fn at_start_of(text: &str) -> Option<(usize, Self)> {
        if text.starts_with(['1', '2', '3'])
            && matches!(text.bytes().take_while(u8::is_ascii_digit).count(), 10 | 13 | 16 | 19)
            && let Some(found) = whole_token(&EPOCH, text)
        {
            let reads = Time(Span::seconds(found.get(1)?.as_str().parse().ok()?).0);
            return Some((found.get_match().end(), Self { reads, is_bare_number: true }));
        }
        // Most tokens are ids, and need none of the patterns.
        let patterns: &[Regex] = match text.as_bytes() {
            [b'2', b'0', b'2'..=b'9', ..] => &*YEAR_FIRST,
            _ if text.contains(' ') && text.contains(':') => &*SPELLED_OUT,
            _ => &[],
        };
        let found = patterns.iter().find_map(|pattern| whole_token(pattern, text))?;
        Some((found.get_match().end(), Self { reads: time_of(&found)?, is_bare_number: false }))
    }

    pub(super) fn is_within(self, span: Span, of: Time) -> bool {
        self.reads.since(of).max(of.since(self.reads)) <= span
    }

    pub(super) fn is_near(self, arrived_at: Time) -> bool {
        self.is_within(NEAR, arrived_at)
    }

    /// Whether both readings keep one distance from their requests, as `now + 14 days` does.
    pub(super) fn moved_with(self, arrived_at: Time, other: Self, other_arrived_at: Time) -> bool {
        let ahead = |clock: Self, at: Time| clock.reads.0.saturating_sub(at.0);
        let (own, others) = (ahead(self, arrived_at), ahead(other, other_arrived_at));
        let is_plausible = (-Span::days(32).0..Span::days(3 * 366).0).contains(&own);
        self.reads != other.reads
            && own.saturating_sub(others).saturating_abs() <= GAP_TOLERANCE.0
            && (is_plausible || !self.is_bare_number)
    }
}

fn time_of(found: &Captures<'_>) -> Option<Time> {
    let part = |name: &str| found.name(name).map(|part| part.as_str());
    let number = |name: &str| part(name)?.parse::<usize>().ok();
    let (month, day) = (number("month").or_else(|| month_number(part("month")?))?, number("day")?);
    // Where day and month are mistaken for each other, two readings still move by their gap.
    let (month, day) = if month > 12 { (day, month) } else { (month, day) };
    let hour = match part("half") {
        Some("P" | "p") => number("hour")? % 12 + 12,
        Some(_) => number("hour")? % 12,
        None => number("hour")?,
    };
    let (year, minute, second) = (part("year")?, part("minute")?, part("second").unwrap_or("00"));
    let zone = part("offset").or(part("west")).unwrap_or("+0000").replace(':', "");
    let plain = format!("{year}-{month:02}-{day:02}T{hour:02}:{minute}:{second}{zone}");
    plain.parse::<Timestamp>().ok().map(Time::from)
}
