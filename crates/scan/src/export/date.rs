//! Times as spreadsheets write them. They are in UTC unless they say otherwise.

use std::str::FromStr;

use jiff::{
    civil::{self, Date},
    fmt::strtime,
    tz::Offset,
};
use onceward_core::{Decimal, Invalid, Span, Time};

use super::habit::Readings;

/// A spreadsheet's number for 1 January 1970.
const EPOCH_SERIAL: i64 = 25_569;
/// Stripe has no payments outside these, so a date that is has been misread.
const YEARS: std::ops::Range<i16> = 2009..2100;

/// In the order of a date's readings.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

impl FromStr for DateOrder {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match text.to_ascii_lowercase().as_str() {
            "dmy" => Ok(Self::DayFirst),
            "mdy" => Ok(Self::MonthFirst),
            _ => Err(Invalid("write dmy or mdy".into())),
        }
    }
}

/// With the day first, and with the month first. A date without a time of day has neither.
pub(super) fn readings(text: &str) -> Readings<Time> {
    let Some((before, _)) = text.split_once(':') else { return [from_number(text); 2] };
    let date = before.trim_end_matches(|c: char| c.is_ascii_digit());
    let clock = text.strip_prefix(date).and_then(clock);
    dates(date.trim_end_matches('T')).map(|date| {
        let (date, (time, offset)) = date.filter(|date| YEARS.contains(&date.year())).zip(clock)?;
        offset.to_timestamp(date.to_datetime(time)).ok().map(Time::from)
    })
}

/// A Unix time, or a spreadsheet's count of days with a fraction.
fn from_number(text: &str) -> Option<Time> {
    let seconds = match text.split_once(['.', ',']) {
        None if text.len() == 10 => text.parse().ok()?,
        None if text.len() == 13 => text.parse::<i64>().ok()? / 1000,
        Some((days, fraction)) if days.len() == 5 => {
            let fraction: Decimal = format!("0.{fraction:.9}").parse().ok()?;
            let billionths = i64::try_from(fraction.to_minor(9)?).ok()?;
            let of_the_day = (billionths * 86_400 + 500_000_000) / 1_000_000_000;
            (days.parse::<i64>().ok()? - EPOCH_SERIAL) * 86_400 + of_the_day
        }
        _ => return None,
    };
    let time = Time::EPOCH + Span::seconds(seconds);
    YEARS.contains(&crate::volume::day_of(time).year()).then_some(time)
}

fn dates(text: &str) -> Readings<Date> {
    let (mut numbers, mut named_month) = (Vec::with_capacity(3), None);
    for word in text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        if word.starts_with(|c: char| c.is_ascii_digit()) {
            let digits = word.trim_end_matches(|c: char| c.is_ascii_alphabetic());
            numbers.push(digits.parse::<i16>().unwrap_or(-1));
        } else {
            let month = word.get(..3).and_then(|name| strtime::parse("%b", name).ok()?.month());
            named_month = named_month.or(month.map(i16::from));
        }
    }
    let date = |year: i16, month: i16, day: i16| {
        let year = if year < 100 { year + 2000 } else { year };
        Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()
    };
    match (numbers.as_slice(), named_month) {
        (&[year, month, day], None) if year > 31 => [date(year, month, day); 2],
        (&[day, month, year], None) if text.contains('.') => [date(year, month, day); 2],
        (&[one, two, year], None) => [date(year, two, one), date(year, one, two)],
        (&[year, day], Some(month)) if year > 31 => [date(year, month, day); 2],
        (&[day, year], Some(month)) => [date(year, month, day); 2],
        _ => [None; 2],
    }
}

/// Reads `18:37:41`, `6:37 PM` and `20:37:41.000+02:00`.
fn clock(text: &str) -> Option<(civil::Time, Offset)> {
    let end = text.find(|c: char| !c.is_ascii_digit() && !":.,".contains(c));
    let (digits, rest) = text.split_at(end.unwrap_or(text.len()));
    let mut parts = digits.split(['.', ',']).next()?.split(':').map(str::parse::<i8>);
    let (hour, minute) = (parts.next()?.ok()?, parts.next()?.ok()?);
    let second = parts.next().unwrap_or(Ok(0)).ok()?;
    let rest =
        rest.to_ascii_lowercase().replace(|c: char| c.is_whitespace() || ".:".contains(c), "");
    let (hour, zone) = match rest.split_at_checked(2) {
        Some(("am", zone)) if hour <= 12 => (hour % 12, zone),
        Some(("pm", zone)) if hour <= 12 => (hour % 12 + 12, zone),
        _ => (hour, rest.as_str()),
    };
    let offset = match zone.trim_start_matches("utc").trim_start_matches("gmt") {
        "" | "z" => Offset::UTC,
        offset => strtime::parse("%z", format!("{offset:0<5}")).ok()?.offset()?,
    };
    Some((civil::Time::new(hour, minute, second, 0).ok()?, offset))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_time_in_many_spellings() {
        let time = "2026-07-15T18:37:41Z".parse().ok();
        for text in [
            "2026-07-15 18:37:41",
            "2026-07-15T20:37:41.000+02:00",
            "2026/7/15 18:37:41 UTC",
            "15.07.26 18:37:41",
            "Wednesday, July 15th, 2026 at 6:37:41\u{202f}PM",
            "15-Jul-26 18:37:41",
            "1784140661",
            "46218.7761689815",
        ] {
            assert_eq!(readings(text), [time; 2], "{text}");
        }
        assert_eq!(readings("15/07/2026 18:37:41"), [time, None]);
        assert_eq!(readings("7/15/26 6:37:41 PM"), [None, time]);
    }

    #[test]
    fn midnight_is_twelve_in_the_morning() {
        assert_eq!(readings("2026-07-15 12:05 AM")[0], "2026-07-15T00:05:00Z".parse().ok());
    }

    #[test]
    fn what_does_not_fix_a_time_has_no_reading() {
        for text in ["", "2026-07-15", "46218", "37:41.0", "2026-02-30 10:00", "1.78414E+09"] {
            assert_eq!(readings(text), [None; 2], "{text}");
        }
    }
}
