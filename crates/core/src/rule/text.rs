//! Splits a key or a value into words, UUIDs, clock readings and periods.

use std::sync::LazyLock;

use jiff::{
    Timestamp,
    civil::DateTime,
    fmt::{rfc2822, strtime},
    tz::TimeZone,
};
use regex::Regex;

use super::constant_regex;
use crate::{Span, Time};

/// How far a reading may be from its request's arrival and still be that request's own time.
const NEAR: Span = Span::minutes(5);
/// Readings are cut to seconds, and take a varying time to arrive.
const GAP_TOLERANCE: Span = Span::seconds(5);

static UUID: LazyLock<Regex> =
    LazyLock::new(|| constant_regex(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"));
static DATE_TIME: LazyLock<Regex> = LazyLock::new(|| {
    constant_regex(
        r"(?x)^(20[0-9]{2})[-/]?([01][0-9])[-/]?([0-3][0-9])[T\ _:-]?
          ([0-2][0-9])[:-]?([0-5][0-9])[:-]?([0-5][0-9])(?:[.,][0-9]{1,9}|[0-9]{3})?
          (?:Z|\ UTC|\ ?(\+[01][0-9]):?([0-5][0-9])|\ ?(-[01][0-9]):([0-5][0-9]))?",
    )
});
static EPOCH: LazyLock<Regex> =
    LazyLock::new(|| constant_regex(r"^([1-3][0-9]{9})(?:\.[0-9]{1,9}|(?:[0-9]{3}){1,3})?"));
/// Longest spelling first. A group that is not `year` says which part of the year is meant.
static PERIODS: LazyLock<[Regex; 7]> = LazyLock::new(|| {
    [
        r"^(?<year>20[0-9]{2})[-/_.](?<month>0[1-9]|1[0-2])[-/_.](?<day>[0-2][0-9]|3[01])",
        r"^(?<year>20[2-9][0-9])(?<month>0[1-9]|1[0-2])(?<day>[0-2][0-9]|3[01])?",
        r"^(?<year>20[0-9]{2})[-/_.](?<month>0[1-9]|1[0-2])",
        r"(?i)^(?:fy)?(?<year>20[0-9]{2})[-/_ ]?(?<part>q[1-4]|h[12]|w[0-5][0-9]|[a-z]{3,9})",
        r"(?i)^(?<part>q[1-4]|h[12]|[a-z]{3,9})[-/_ ]?(?<year>20[0-9]{2})",
        r"^(?<month>0?[1-9]|1[0-2])/(?<year>20[0-9]{2})",
        r"^(?<month>0[1-9]|1[0-2])-(?<year>20[2-9][0-9])",
    ]
    .map(constant_regex)
});
const MONTHS: &str =
    "january february march april may june july august september october november december";

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Token<'a> {
    pub text: &'a str,
    /// The punctuation or space before it.
    pub lead: &'a str,
    pub shape: Shape,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Shape {
    Word,
    Uuid,
    Clock(Clock),
    /// In one spelling: `2026-10`, `2026-10-01`, `2026-q4`.
    Period(String),
    /// `attempt`, `retry`, and the number that goes with it.
    Counter,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Clock {
    pub reads: Time,
    /// A bare number may as well be an id or a phone number.
    pub is_bare_number: bool,
}

impl Clock {
    pub(super) fn is_near(self, arrived_at: Time) -> bool {
        self.reads.since(arrived_at).max(arrived_at.since(self.reads)) <= NEAR
    }

    /// Whether both readings keep one distance from their requests, as `now + 14 days` does.
    pub(super) fn moved_with(self, arrived_at: Time, other: Self, other_arrived_at: Time) -> bool {
        let ahead = |clock: Self, at: Time| clock.reads.0.saturating_sub(at.0);
        let (own, others) = (ahead(self, arrived_at), ahead(other, other_arrived_at));
        let is_plausible = (-Span::days(2).0..Span::days(3 * 366).0).contains(&own);
        self.reads != other.reads
            && own.saturating_sub(others).saturating_abs() <= GAP_TOLERANCE.0
            && (is_plausible || !self.is_bare_number)
    }
}

pub(super) fn is_uuid(text: &str) -> bool {
    text.len() == 36 && UUID.is_match(text)
}

pub(super) fn tokens(text: &str) -> Vec<Token<'_>> {
    if let Some(clock) = spelled_out_clock(text) {
        return vec![Token { text, lead: "", shape: Shape::Clock(clock) }];
    }
    // UUIDs are found first, because `customer + uuid` has no separator.
    let mut found = Vec::new();
    let mut done = 0;
    for uuid in UUID.find_iter(text) {
        let lead = split(text.get(done..uuid.start()).unwrap_or_default(), &mut found);
        found.push(Token { text: uuid.as_str(), lead, shape: Shape::Uuid });
        done = uuid.end();
    }
    split(text.get(done..).unwrap_or_default(), &mut found);
    mark_counters(&mut found);
    found
}

/// Returns the separator that is left at the end.
fn split<'a>(mut rest: &'a str, found: &mut Vec<Token<'a>>) -> &'a str {
    let is_separator = |c: char| c.is_ascii() && !c.is_ascii_alphanumeric();
    let may_hold_dates = rest.bytes().filter(u8::is_ascii_digit).count() >= 4;
    while let Some(start) = rest.find(|c| !is_separator(c)) {
        let (lead, from_token) = rest.split_at(start);
        let word = (from_token.find(is_separator).unwrap_or(from_token.len()), Shape::Word);
        let dated = may_hold_dates.then(|| clock(from_token).or_else(|| period(from_token)));
        let (length, shape) = dated.flatten().unwrap_or(word);
        let (text, after) = from_token.split_at(length);
        found.push(Token { text, lead, shape });
        rest = after;
    }
    rest
}

fn whole_token<'a>(pattern: &Regex, text: &'a str) -> Option<regex::Captures<'a>> {
    let ends_a_word = |end: usize| !text.as_bytes().get(end).is_some_and(u8::is_ascii_alphanumeric);
    pattern.captures(text).filter(|found| ends_a_word(found.get_match().end()))
}

fn clock(text: &str) -> Option<(usize, Shape)> {
    if !text.starts_with(['1', '2', '3']) {
        return None;
    }
    if let Some(found) = whole_token(&EPOCH, text) {
        let reads = Time(Span::seconds(found.get(1)?.as_str().parse().ok()?).0);
        return Some((
            found.get_match().end(),
            Shape::Clock(Clock { reads, is_bare_number: true }),
        ));
    }
    let found = whole_token(&DATE_TIME, text)?;
    let part = |group: usize| found.get(group).map(|part| part.as_str());
    let digits: String = (1..=6).filter_map(part).collect();
    let zone = (part(7).or(part(9)).unwrap_or("+00"), part(8).or(part(10)).unwrap_or("00"));
    let reads = Timestamp::strptime("%Y%m%d%H%M%S%z", format!("{digits}{}{}", zone.0, zone.1));
    let clock = Clock { reads: reads.ok()?.into(), is_bare_number: false };
    Some((found.get_match().end(), Shape::Clock(clock)))
}

/// A whole value as HTTP, or Java's `Date`, prints a time. The latter is read as UTC.
fn spelled_out_clock(text: &str) -> Option<Clock> {
    if !(24..=34).contains(&text.len()) || text.bytes().filter(|byte| *byte == b':').count() != 2 {
        return None;
    }
    let java = || {
        let (start, year) = (text.get(..19)?, text.rsplit(' ').next()?);
        let civil = strtime::parse("%a %b %d %H:%M:%S %Y", format!("{start} {year}")).ok()?;
        civil.to_datetime().and_then(|at: DateTime| at.to_zoned_datetime(TimeZone::UTC)).ok()
    };
    let reads = rfc2822::parse(text).ok().or_else(java)?.timestamp().into();
    Some(Clock { reads, is_bare_number: false })
}

fn period(text: &str) -> Option<(usize, Shape)> {
    // Most tokens are ids, and need none of the patterns.
    let head = text.as_bytes().get(..text.len().min(12))?;
    head.windows(2).any(|pair| pair == b"20").then_some(())?;
    PERIODS.iter().find_map(|pattern| {
        let found = whole_token(pattern, text)?;
        let group = |name: &str| found.name(name).map(|part| part.as_str().to_ascii_lowercase());
        let part = match group("part") {
            Some(name) if name.bytes().all(|byte| byte.is_ascii_alphabetic()) => {
                format!("{:02}", MONTHS.split(' ').position(|month| month.starts_with(&name))? + 1)
            }
            Some(part) => part,
            None => format!("{:0>2}", group("month")?),
        };
        let day = group("day").map(|day| format!("-{day}")).unwrap_or_default();
        Some((found.get_match().end(), Shape::Period(format!("{}-{part}{day}", group("year")?))))
    })
}

pub(super) fn is_counter_word(word: &str) -> bool {
    let is = |name: &&str| name.eq_ignore_ascii_case(word);
    ["attempt", "attempts", "retry", "retries", "retried", "try", "tries"].iter().any(is)
}

/// Longer numbers are ids: `retry:1001` retries order 1001.
pub(super) fn is_small_number(text: &str) -> bool {
    (1..=2).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn mark_counters(tokens: &mut [Token<'_>]) {
    let mut awaits_number = false;
    for token in tokens.iter_mut() {
        let name = token.text.trim_end_matches(|c: char| c.is_ascii_digit());
        let number = token.text.strip_prefix(name).unwrap_or_default();
        let is_filler =
            ["no", "num", "number", "count"].iter().any(|w| w.eq_ignore_ascii_case(name));
        let starts = is_counter_word(name) && (number.is_empty() || is_small_number(number));
        let goes_on = awaits_number && (is_small_number(token.text) || is_filler);
        if starts || goes_on {
            token.shape = Shape::Counter;
        }
        awaits_number = (starts || goes_on) && number.is_empty();
    }
}

/// A request's tokens, with the time that its own clock readings are near.
#[derive(Clone, Copy)]
pub(super) struct Timed<'a> {
    pub tokens: &'a [Token<'a>],
    pub arrived_at: Time,
}

impl<'a> Timed<'a> {
    /// The tokens that are neither counters nor readings of the sender's clock.
    pub(super) fn without_noise(
        self,
        other: Self,
        bare_numbers_move: bool,
    ) -> impl Iterator<Item = &'a Token<'a>> {
        let is_noise = move |clock: Clock| {
            let explains = |token: &Token<'_>| match token.shape {
                // A reading that was taken once, for the first attempt, is far from a late retry.
                Shape::Clock(theirs) if theirs == clock => theirs.is_near(other.arrived_at),
                Shape::Clock(theirs) if bare_numbers_move || !clock.is_bare_number => {
                    clock.moved_with(self.arrived_at, theirs, other.arrived_at)
                }
                _ => false,
            };
            clock.is_near(self.arrived_at) || other.tokens.iter().any(explains)
        };
        self.tokens.iter().filter(move |token| match token.shape {
            Shape::Counter => false,
            Shape::Clock(clock) => !is_noise(clock),
            Shape::Word | Shape::Uuid | Shape::Period(_) => true,
        })
    }
}
