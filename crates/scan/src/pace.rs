//! How a flow's gaps are spread. The proxy holds an early payment and asks a person. A scan has
//! nobody to ask, but it has hindsight: it sees whether such a gap stands out from the others.

use std::collections::BTreeMap;

use onceward_core::{FlowId, Span, Time};

/// With fewer payers who keep coming back, a pace may be one runaway job's.
const MANY_PAYERS: usize = 8;
/// Gaps stand out if there are this many times more of them than chance would give.
const STANDS_OUT: i64 = 4;

#[derive(Default)]
pub(crate) struct Gathered(BTreeMap<FlowId, Pace>);

#[derive(Default)]
pub(crate) struct Pace {
    /// Between one payer's successive payments, shortest first.
    gaps: Vec<Span>,
    payers: usize,
    /// Those with three payments or more. Two may be one and its duplicate.
    regulars: usize,
}

impl Gathered {
    /// One payer's payments, oldest first.
    pub(crate) fn add(&mut self, payments: impl Iterator<Item = (FlowId, Time)>) {
        let mut latest: BTreeMap<FlowId, (Time, usize)> = BTreeMap::new();
        for (flow, at) in payments {
            let (pace, (before, count)) =
                (self.0.entry(flow).or_default(), latest.entry(flow).or_insert((at, 0)));
            pace.gaps.extend((*count > 0).then(|| at.since(*before)));
            (*before, *count) = (at, *count + 1);
            pace.payers += usize::from(*count == 1);
            pace.regulars += usize::from(*count == 3);
        }
    }

    pub(crate) fn paces(mut self) -> BTreeMap<FlowId, Pace> {
        self.0.values_mut().for_each(|pace| pace.gaps.sort_unstable());
        self.0
    }
}

impl Pace {
    /// Whether its payers keep paying. If not, its cadence may be that of its duplicates.
    pub(crate) fn is_a_habit(&self) -> bool {
        self.regulars >= MANY_PAYERS && self.regulars * 4 >= self.payers
    }

    /// Whether real payments of this flow come so soon after one another.
    pub(crate) fn is_usual(&self, gap: Span, cadence: Span) -> bool {
        let of_cadence = |quarters: i64| Span(cadence.0 / 4 * quarters);
        let median = self.gaps.get(self.gaps.len() / 2).copied().unwrap_or(cadence);
        let is_on_a_schedule = median <= of_cadence(6);
        if is_on_a_schedule {
            return gap >= of_cadence(3);
        }
        // Where people pay when they like, a short gap is as likely as one near the cadence.
        let (near, usual) = (self.around(gap).max(1), self.around(cadence));
        gap >= of_cadence(2)
            || near.saturating_mul(cadence.0) < (STANDS_OUT * usual).saturating_mul(gap.0)
    }

    /// How many gaps are from half of this one up to the whole.
    fn around(&self, gap: Span) -> i64 {
        let up_to = |limit: Span| self.gaps.partition_point(|own| *own <= limit);
        i64::try_from(up_to(gap) - up_to(Span(gap.0 / 2))).unwrap_or_default()
    }
}
