//! Duplicates over time, as stacked bars.

use std::collections::BTreeMap;

use jiff::{ToSpan, civil::Date};

use crate::{Report, report::Verdict, volume::day_of};

const MOST_LABELS: usize = 6;

pub(super) struct Chart {
    /// What one bar spans.
    pub step: &'static str,
    /// The count at the top of the scale. It is even, so that its half is a count too.
    pub top: usize,
    pub bars: Vec<Bar>,
}

pub(super) struct Bar {
    pub name: String,
    pub is_labelled: bool,
    pub replayed: usize,
    pub held: usize,
}

impl Chart {
    /// Nothing if there are no duplicates.
    pub(super) fn of(report: &Report<'_>) -> Option<Self> {
        let (from, to) = (day_of(report.from?), day_of(report.to?));
        let (step, length, start, format): (_, _, fn(Date) -> Date, _) =
            match (to - from).get_days() {
                ..=62 => ("day", 1.day(), |day| day, "%-d %b"),
                63..=1830 => ("month", 1.month(), Date::first_of_month, "%b %Y"),
                _ => ("year", 1.year(), Date::first_of_year, "%Y"),
            };
        let mut counts: BTreeMap<Date, (usize, usize)> = BTreeMap::new();
        for duplicate in report.likely_duplicates() {
            let (replayed, held) = counts.entry(start(day_of(duplicate.created))).or_default();
            match duplicate.verdict {
                Verdict::Replay => *replayed += 1,
                Verdict::Hold | Verdict::Review => *held += 1,
            }
        }
        let most = counts.values().map(|(replayed, held)| replayed + held).max()?;
        let days: Vec<Date> = start(from).series(length).take_while(|day| *day <= to).collect();
        let every = days.len().div_ceil(MOST_LABELS);
        let bars = days.iter().enumerate().map(|(place, day)| {
            let (replayed, held) = counts.get(day).copied().unwrap_or_default();
            let is_labelled = place % every == every / 2;
            Bar { name: day.strftime(format).to_string(), is_labelled, replayed, held }
        });
        let round = 2 * 10usize.pow(most.ilog10().saturating_sub(1));
        Some(Self { step, top: most.next_multiple_of(round), bars: bars.collect() })
    }
}
