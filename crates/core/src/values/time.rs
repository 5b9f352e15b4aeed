//! Wall-clock instants and lengths of time. Arithmetic saturates, since clocks jump.

use std::{
    fmt,
    ops::{Add, Sub},
    str::FromStr,
    time::Duration,
};

use jiff::{SpanRelativeTo, Timestamp};

use crate::values::{Invalid, text_serde};

/// Milliseconds since the Unix epoch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub i64);

/// A length of time in milliseconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(pub i64);

impl Time {
    pub const EPOCH: Self = Self(0);
    /// The start of the year 9999.
    pub const NEVER: Self = Self(253_370_764_800_000);

    pub fn timestamp(self) -> Timestamp {
        Timestamp::from_millisecond(self.clamp(Self::EPOCH, Self::NEVER).0).unwrap_or_default()
    }

    /// Whether a time that should be past is too far ahead for two nodes' clocks to explain.
    pub fn is_clearly_after(self, now: Self) -> bool {
        self.since(now) > Span::seconds(5)
    }

    /// Zero if the clock has gone back. [`Time::is_clearly_after`] shows whether it has.
    pub fn since(self, earlier: Self) -> Span {
        Span(self.0.saturating_sub(earlier.0).max(0))
    }
}

impl From<Timestamp> for Time {
    fn from(timestamp: Timestamp) -> Self {
        Self(timestamp.as_millisecond())
    }
}

impl Add<Span> for Time {
    type Output = Self;

    fn add(self, span: Span) -> Self {
        Self(self.0.saturating_add(span.0))
    }
}

impl Sub<Span> for Time {
    type Output = Self;

    fn sub(self, span: Span) -> Self {
        Self(self.0.saturating_sub(span.0))
    }
}

impl Sub for Span {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl From<Span> for Duration {
    fn from(span: Span) -> Self {
        Self::from_millis(span.0.max(0).unsigned_abs())
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.timestamp().fmt(f)
    }
}

impl FromStr for Time {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let unreadable =
            |_| Invalid(format!("`{text}` is not a time such as 2026-10-01T09:30:00Z"));
        text.parse::<Timestamp>().map(Self::from).map_err(unreadable)
    }
}

impl Span {
    pub const ZERO: Self = Self(0);
    const UNITS: [(Self, &str); 4] = [
        (Self::days(1), "d"),
        (Self::hours(1), "h"),
        (Self::minutes(1), "m"),
        (Self::seconds(1), "s"),
    ];

    pub const fn seconds(count: i64) -> Self {
        Self(count.saturating_mul(1000))
    }

    pub const fn minutes(count: i64) -> Self {
        Self::seconds(count.saturating_mul(60))
    }

    pub const fn hours(count: i64) -> Self {
        Self::minutes(count.saturating_mul(60))
    }

    pub const fn days(count: i64) -> Self {
        Self::hours(count.saturating_mul(24))
    }

    /// For a question to a person: `8 seconds`, `30 days`.
    pub fn in_words(self) -> String {
        let units = Self::UNITS.iter().zip(["days", "hours", "minutes", "seconds"]);
        let mut counts = units.map(|((unit, _), name)| (self.0 / unit.0, name));
        let counted = counts.find(|(count, _)| *count >= 2);
        counted.map_or("a second".to_owned(), |(count, name)| format!("{count} {name}"))
    }

    /// For a sentence: `1.2 s`, `3.0 h`.
    pub fn roughly(self) -> String {
        let (unit, name) = match self {
            _ if self < Self::minutes(2) => (Self::seconds(1), "s"),
            _ if self < Self::hours(2) => (Self::minutes(1), "min"),
            _ if self < Self::days(2) => (Self::hours(1), "h"),
            _ => (Self::days(1), "days"),
        };
        let tenths = self.0 / (unit.0 / 10);
        format!("{}.{} {name}", tenths / 10, tenths % 10)
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Self::UNITS.iter().find(|(unit, _)| self.0 % unit.0 == 0) {
            _ if *self == Self::ZERO => f.write_str("0s"),
            Some((unit, name)) => write!(f, "{}{name}", self.0 / unit.0),
            None => write!(f, "{}ms", self.0),
        }
    }
}

impl FromStr for Span {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let parsed = text.trim().parse::<jiff::Span>().ok();
        parsed
            .and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok())
            .and_then(|length| i64::try_from(length.as_millis()).ok())
            .filter(|millis| (0..=Self::days(36_500).0).contains(millis))
            .map(Self)
            .ok_or_else(|| {
                Invalid(format!("`{text}` is not a length of time such as 90s, 15m, 1h or 30d"))
            })
    }
}

text_serde!(number Time);
text_serde!(Span);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_read_back_as_they_print() {
        for (text, millis) in
            [("90s", 90_000), ("2m", 120_000), ("20h", 72_000_000), ("5ms", 5), ("0s", 0)]
        {
            assert_eq!(text.parse(), Ok(Span(millis)));
            assert_eq!(Span(millis).to_string(), text);
        }
        assert_eq!("1 week".parse(), Ok(Span::days(7)));
        for bad in ["", "10", "-1h", "1mo", "99999999d"] {
            assert!(bad.parse::<Span>().is_err(), "{bad}");
        }
    }

    #[test]
    fn spans_round_down_for_sentences() {
        let table = [
            (Span(1_299), "1.2 s"),
            (Span::minutes(2), "2.0 min"),
            (Span::hours(2), "2.0 h"),
            (Span::hours(48), "2.0 days"),
        ];
        for (span, text) in table {
            assert_eq!(span.roughly(), text);
        }
    }

    #[test]
    fn a_clock_that_went_back_gives_no_age() {
        assert_eq!(Time(5).since(Time(9)), Span::ZERO);
    }
}
