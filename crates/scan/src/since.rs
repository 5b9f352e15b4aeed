//! Where a scan starts.

use std::str::FromStr;

use jiff::civil::Date;
use onceward_core::{Invalid, Span, Time};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Since {
    At(Time),
    Ago(Span),
}

impl Since {
    pub fn time(self, now: Time) -> Time {
        match self {
            Self::At(time) => time,
            Self::Ago(span) => now - span,
        }
        .max(Time::EPOCH)
    }
}

impl FromStr for Since {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let day = || {
            let date = Date::strptime("%Y-%m-%d", text).ok()?;
            format!("{date}T00:00:00Z").parse().ok()
        };
        let at = text.parse().ok().or_else(day).map(Self::At);
        at.or_else(|| text.parse().ok().map(Self::Ago))
            .ok_or_else(|| Invalid("write a date, as 2026-01-31, or a length, as 90d".into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_start_is_a_date_a_time_or_a_length() {
        let now = "2026-03-11T08:00:00Z".parse().unwrap();
        for (text, time) in [
            ("2026-01-31", "2026-01-31T00:00:00Z"),
            ("2026-01-31T10:00:00+01:00", "2026-01-31T09:00:00Z"),
            ("10d", "2026-03-01T08:00:00Z"),
        ] {
            assert_eq!(text.parse::<Since>().unwrap().time(now).to_string(), time);
        }
        assert!("01/02/2026".parse::<Since>().is_err());
    }
}
