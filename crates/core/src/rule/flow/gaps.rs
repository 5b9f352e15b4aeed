//! How long it was from one payment to the next, as a histogram.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::values::Span;

/// Counts by seconds, rounded down as people would: 8 s, 65 min, 6 h, 30 days.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Gaps(BTreeMap<i64, u32>);

fn rounded(gap: Span) -> i64 {
    // A daily job that starts a moment earlier than yesterday is still daily.
    let seconds = gap.min(Span::days(400)).0 / 990;
    let units = [(2 * 86_400, 86_400), (2 * 3_600, 3_600), (120, 60)];
    let unit = units.iter().find(|(from, _)| seconds >= *from).map_or(1, |(_, unit)| *unit);
    let step = match seconds / unit {
        ..32 => unit,
        32..100 => unit * 5,
        _ => unit * 20,
    };
    seconds - seconds % step
}

impl Gaps {
    pub(super) fn add(&mut self, gap: Span) {
        let count = self.0.entry(rounded(gap)).or_default();
        *count = count.saturating_add(1);
    }

    pub(super) fn halve(&mut self) {
        self.0.values_mut().for_each(|count| *count /= 2);
        self.0.retain(|_, count| *count > 0);
    }

    pub(super) fn count(&self) -> u64 {
        self.0.values().copied().map(u64::from).sum()
    }

    /// Those from `from` up to, and without, `until`.
    pub(super) fn within(&self, from: Span, until: Span) -> Self {
        let is_within = |seconds: i64| (from..until).contains(&Span::seconds(seconds));
        Self(
            self.0
                .iter()
                .map(|(gap, count)| (*gap, *count))
                .filter(|(gap, _)| is_within(*gap))
                .collect(),
        )
    }

    /// The gap that `percent` of them are shorter than.
    pub(super) fn quantile(&self, percent: u64) -> Option<Span> {
        let (wanted, mut seen) = (self.count() * percent / 100, 0);
        let mut counted = self.0.iter().filter(|(_, count)| {
            seen += u64::from(**count);
            seen > wanted
        });
        counted.next().map(|(seconds, _)| Span::seconds(*seconds))
    }
}
