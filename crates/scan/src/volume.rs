//! The monthly volume to expect in a currency, and the cap that follows from it.

use std::collections::BTreeMap;

use jiff::{ToSpan, civil::Date, tz::Offset};
use onceward_core::{Decimal, Span, Time};

const MONTHS: usize = 12;

pub(crate) fn day_of(time: Time) -> Date {
    Offset::UTC.to_datetime(time.timestamp()).date()
}

/// What would have been charged through the proxy, by the month's first day.
#[derive(Default)]
pub(crate) struct Volume(BTreeMap<Date, u64>);

impl Volume {
    pub(crate) fn add(&mut self, at: Time, minor: u64) {
        let month = self.0.entry(day_of(at).first_of_month()).or_default();
        *month = month.saturating_add(minor);
    }

    pub(crate) fn take_out(&mut self, at: Time, minor: u64) {
        let month = self.0.entry(day_of(at).first_of_month()).or_default();
        *month = month.saturating_sub(minor);
    }

    /// With the grounds for it. The busiest month counts, since a cap that is hit refuses sales.
    pub(crate) fn expected(&self, from: Time, to: Time, decimals: u8) -> (Decimal, String) {
        let (first, last) = (day_of(from), day_of(to));
        let busiest = self.0.iter().rev().take(MONTHS).max_by_key(|(_, minor)| **minor);
        let (month, most) = busiest.map_or((last, 0), |(month, minor)| (*month, *minor));
        let first_whole = first.saturating_sub(1.day()).last_of_month().saturating_add(1.day());
        let days = (to.since(from).0 / Span::days(1).0).unsigned_abs() + 1;
        let total = self.0.values().fold(0, |sum: u64, minor| sum.saturating_add(*minor));
        let scaled = total.saturating_mul(30) / days;
        let (minor, grounds) = if first_whole.last_of_month() > last && scaled > most {
            (scaled, format!("a {days}-day history, scaled to 30 days"))
        } else {
            (most, format!("the busiest month, {}", month.strftime("%B %Y")))
        };
        (Decimal::from_minor(minor, decimals), grounds)
    }
}
