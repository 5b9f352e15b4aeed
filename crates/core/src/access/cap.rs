//! Spend caps, and the calendar periods that they run over.

use std::fmt;

use jiff::{ToSpan, civil::Date, tz::TimeZone};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::values::{Currency, Decimal, Invalid, Span, Time, named_enum};

named_enum!(pub Per {
    Call = "call",
    Hour = "hour",
    Day = "day",
    /// From Monday.
    Week = "week",
    Month = "month",
    Lifetime = "lifetime",
});

named_enum!(pub Direction {
    /// Taken from a customer.
    In = "in",
    /// Leaves the account's balance.
    Out = "out",
});

named_enum!(
    #[derive(Default)]
    pub Counts {
        /// All that may yet be paid. What has no price is refused.
        #[default]
        Strict = "strict",
        /// What a customer pays in a browser counts once it is paid, and what has no price passes.
        Paid = "paid",
    }
);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Limit {
    Money(Decimal, Currency),
    Count(u32),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "WrittenCap", into = "WrittenCap")]
pub struct Cap {
    pub limit: Limit,
    pub per: Per,
    /// UTC if absent.
    pub time_zone: Option<TimeZone>,
    /// Both ways if absent.
    pub direction: Option<Direction>,
    /// Each customer, destination or recipient has this cap to itself.
    pub per_counterparty: bool,
    pub counts: Counts,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WrittenCap {
    #[serde(skip_serializing_if = "Option::is_none")]
    amount: Option<Decimal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    currency: Option<Currency>,
    #[serde(skip_serializing_if = "Option::is_none")]
    count: Option<u32>,
    per: Per,
    #[serde(skip_serializing_if = "Option::is_none")]
    time_zone: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    direction: Option<Direction>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    per_counterparty: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    counts: Option<Counts>,
}

impl Per {
    /// The start and end of the period that holds `at`. A single call has none.
    pub fn period(self, at: Time, zone: &TimeZone) -> Option<(Time, Time)> {
        let local = at.timestamp().to_zoned_datetime(zone.clone());
        let today = local.date();
        let (first_day, length) = match self {
            Self::Call => return None,
            Self::Lifetime => return Some((Time::EPOCH, Time::NEVER)),
            Self::Hour => {
                let into_hour = i64::from(local.minute()) * 60 + i64::from(local.second());
                let start = at - Span::seconds(into_hour) - Span(local.millisecond().into());
                return Some((start, start + Span::hours(1)));
            }
            Self::Day => (today, 1.day()),
            Self::Week => {
                let into_week = today.weekday().to_monday_zero_offset();
                (today.saturating_sub(i64::from(into_week).days()), 1.week())
            }
            Self::Month => (today.first_of_month(), 1.month()),
        };
        let midnight = |day: Date| {
            day.to_zoned_datetime(zone.clone())
                .map_or(Time::NEVER, |start| start.timestamp().into())
        };
        Some((midnight(first_day), midnight(first_day.saturating_add(length))))
    }
}

impl Cap {
    pub fn new(limit: Limit, per: Per) -> Self {
        let counts = Counts::Strict;
        Self { limit, per, time_zone: None, direction: None, per_counterparty: false, counts }
    }

    /// The kind of cap for a business's own volume.
    pub fn monthly_paid(limit: Limit, direction: Direction) -> Self {
        Self { direction: Some(direction), counts: Counts::Paid, ..Self::new(limit, Per::Month) }
    }

    pub fn is_strict(&self) -> bool {
        self.counts == Counts::Strict
    }

    pub fn covers(&self, direction: Direction) -> bool {
        self.direction.is_none_or(|own| own == direction)
    }

    pub fn period(&self, at: Time) -> Option<(Time, Time)> {
        self.per.period(at, self.time_zone.as_ref().unwrap_or(&TimeZone::UTC))
    }

    pub fn currency(&self) -> Option<&Currency> {
        match &self.limit {
            Limit::Money(_, currency) => Some(currency),
            Limit::Count(_) => None,
        }
    }

    /// This cap without its size. Caps with one measure share their running totals.
    pub fn measure(&self) -> Self {
        let limit = match &self.limit {
            Limit::Money(_, currency) => Limit::Money(Decimal::from_minor(0, 0), currency.clone()),
            Limit::Count(_) => Limit::Count(0),
        };
        Self { limit, ..self.clone() }
    }

    /// Whether these two lists keep the same running totals.
    pub fn measure_alike(one: &[Self], other: &[Self]) -> bool {
        one.iter().map(Self::measure).eq(other.iter().map(Self::measure))
    }

    /// These caps, after those of `old` that measure something else.
    pub fn laid_over(new: Vec<Self>, old: &[Self]) -> Vec<Self> {
        let is_kept = |old: &&Self| new.iter().all(|own| own.measure() != old.measure());
        [old.iter().filter(is_kept).cloned().collect(), new].concat()
    }

    pub fn zone_named(name: &str) -> Result<TimeZone, Invalid> {
        TimeZone::get(name)
            .map_err(|_| Invalid(format!("`{name}` is not a time zone such as Europe/Paris")))
    }
}

impl fmt::Display for Cap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.limit {
            Limit::Money(amount, currency) => {
                write!(f, "{amount} {}", currency.as_str().to_ascii_uppercase())?;
            }
            Limit::Count(count) => write!(f, "a count of {count}")?,
        }
        if let Some(direction) = self.direction {
            write!(f, " {direction}")?;
        }
        let each = if self.per_counterparty { " per counterparty" } else { "" };
        write!(f, "{each} per {}", self.per)?;
        let zone = self.time_zone.as_ref().and_then(TimeZone::iana_name);
        let notes: Vec<&str> =
            zone.into_iter().chain((!self.is_strict()).then_some("as paid")).collect();
        if notes.is_empty() { Ok(()) } else { write!(f, " ({})", notes.join(", ")) }
    }
}

impl TryFrom<WrittenCap> for Cap {
    type Error = Invalid;

    fn try_from(written: WrittenCap) -> Result<Self, Invalid> {
        let limit = match (written.amount, written.currency, written.count) {
            (Some(amount), Some(currency), None) => Limit::Money(amount, currency),
            (None, None, Some(count)) => Limit::Count(count),
            _ => return Err(Invalid("a cap has `amount` and `currency`, or `count` alone".into())),
        };
        let time_zone = written.time_zone.as_deref().map(Self::zone_named).transpose()?;
        let WrittenCap { per, direction, per_counterparty, .. } = written;
        let counts = written.counts.unwrap_or_default();
        Ok(Self { limit, per, time_zone, direction, per_counterparty, counts })
    }
}

impl From<Cap> for WrittenCap {
    fn from(cap: Cap) -> Self {
        let counts = (!cap.is_strict()).then_some(cap.counts);
        let (amount, currency, count) = match cap.limit {
            Limit::Money(amount, currency) => (Some(amount), Some(currency), None),
            Limit::Count(count) => (None, None, Some(count)),
        };
        let time_zone = cap.time_zone.as_ref().and_then(TimeZone::iana_name).map(str::to_owned);
        let Cap { per, direction, per_counterparty, .. } = cap;
        Self { amount, currency, count, per, time_zone, direction, per_counterparty, counts }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn periods_follow_the_calendar_of_their_zone() {
        let table = "
            hour  UTC              2026-10-07T09:41:07.5Z 2026-10-07T09:00Z 2026-10-07T10:00Z
            hour  Asia/Kolkata     2026-10-07T09:11Z      2026-10-07T08:30Z 2026-10-07T09:30Z
            day   UTC              2026-10-07T23:59:59Z   2026-10-07T00:00Z 2026-10-08T00:00Z
            day   America/New_York 2026-11-01T12:00Z      2026-11-01T04:00Z 2026-11-02T05:00Z
            day   America/Santiago 2026-09-06T12:00Z      2026-09-06T04:00Z 2026-09-07T03:00Z
            week  UTC              2026-10-11T12:00Z      2026-10-05T00:00Z 2026-10-12T00:00Z
            month Asia/Tokyo       2026-12-31T15:00Z      2026-12-31T15:00Z 2027-01-31T15:00Z";
        for row in table.trim().lines() {
            let cells: Vec<&str> = row.split_whitespace().collect();
            let time = |cell: usize| cells[cell].parse::<Time>().unwrap();
            let zone = Cap::zone_named(cells[1]).unwrap();
            let period = cells[0].parse::<Per>().unwrap().period(time(2), &zone);
            assert_eq!(period, Some((time(3), time(4))), "{row}");
        }
    }

    #[test]
    fn a_cap_reads_back_as_written() {
        let text = r#"{"amount":"110.00","currency":"usd","per":"day","time_zone":"Asia/Tokyo"}"#;
        let cap: Cap = serde_json::from_str(text).unwrap();
        assert_eq!(serde_json::to_string(&cap).unwrap(), text);
        assert_eq!(cap.to_string(), "110.00 USD per day (Asia/Tokyo)");
    }

    #[test]
    fn caps_that_differ_in_size_alone_have_one_measure() {
        let measure = |count, per| Cap::new(Limit::Count(count), per).measure();
        assert_eq!(measure(1, Per::Day), measure(2, Per::Day));
        assert_ne!(measure(1, Per::Day), measure(1, Per::Week));
        let caps = |count, per| [Cap::new(Limit::Count(count), per)];
        assert!(Cap::measure_alike(&caps(1, Per::Day), &caps(2, Per::Day)));
        assert!(!Cap::measure_alike(&caps(1, Per::Day), &[]));
    }

    #[test]
    fn a_cap_that_says_two_things_or_half_of_one_is_refused() {
        for text in [
            r#"{"amount":"1","per":"day"}"#,
            r#"{"amount":"1","currency":"usd","count":1,"per":"day"}"#,
            r#"{"count":1,"per":"year"}"#,
            r#"{"count":1,"per":"day","time_zone":"Mars/Olympus"}"#,
            r#"{"count":1,"per":"day","timezone":"UTC"}"#,
        ] {
            assert!(serde_json::from_str::<Cap>(text).is_err(), "{text}");
        }
    }
}
