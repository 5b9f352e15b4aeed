//! Which running totals a reservation falls under.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;

use crate::{
    access::{Cap, Counts, Limit, Per},
    calls::Price,
    records::{Holder, Meter, Paid, Reservation, Totals},
    storage::{Lineage, Tx, TxResult},
    values::{Currency, Digest, Span, Time},
};

/// Stands for every counterparty without an id. They share one total, or a guest would get a new
/// budget with each new card.
const ANYONE: Digest = Digest([0; 16]);

impl Meter {
    /// For all counterparties together. A cap per call needs no total.
    pub fn of_cap(holder: Holder, cap: &Cap, at: Time) -> Option<Self> {
        let ((from, until), currency) = (cap.period(at)?, cap.currency().cloned());
        let Cap { direction, counts, .. } = *cap;
        Some(Self { holder, from, until, currency, direction, counterparty: None, counts })
    }

    /// Kept for every key, capped or not, so that its spend can be shown.
    pub fn of_month(holder: Holder, currency: &Currency, at: Time) -> Option<Self> {
        let (from, until) = Per::Month.period(at, &TimeZone::UTC)?;
        Some(Self {
            holder,
            from,
            until,
            currency: Some(currency.clone()),
            direction: None,
            counterparty: None,
            counts: Counts::Strict,
        })
    }

    /// What `spent` comes to by the period's end, at the pace since its start or since its holder
    /// was `born`. The pace is taken over no less than `least`.
    pub fn at_this_pace(&self, spent: u64, born: Time, now: Time, least: Span) -> Option<u64> {
        let length = |span: Span| u128::from(span.0.max(0).unsigned_abs());
        let (seen, left) = (now.since(born.max(self.from)).max(least), self.until.since(now));
        let more = (u128::from(spent) * length(left)).checked_div(length(seen))?;
        spent.checked_add(more.try_into().ok()?)
    }
}

impl Reservation {
    /// The time whose period counts it, unless that is still to come.
    pub fn counted_at(&self, counts: Counts) -> Option<Time> {
        match (counts, self.paid) {
            (Counts::Strict, _) | (Counts::Paid, Paid::Sent) => Some(self.at),
            (Counts::Paid, Paid::At(at)) => Some(at),
            (Counts::Paid, Paid::NotYet) => None,
        }
    }

    /// What it adds to each running total of a cap.
    pub(super) fn meters(&self, holder: Holder, cap: &Cap) -> Vec<(Meter, u64)> {
        let meter = self.counted_at(cap.counts).and_then(|at| Meter::of_cap(holder, cap, at));
        let of_party =
            |(counterparty, used)| Some((Meter { counterparty, ..meter.clone()? }, used));
        self.uses(cap).into_iter().filter_map(of_party).collect()
    }

    /// How much it uses of a cap, for each counterparty if the cap is about each.
    pub(super) fn uses(&self, cap: &Cap) -> BTreeMap<Option<Digest>, u64> {
        let whole = match (&cap.limit, &self.cost.price) {
            (Limit::Count(_), _) => self.cost.count.map(u64::from),
            (Limit::Money(_, currency), Price::Known(money)) => {
                (money.currency == *currency).then_some(money.minor)
            }
            (Limit::Money(..), Price::Unknown(_) | Price::Unpriceable(_)) => None,
        };
        let mut uses = BTreeMap::new();
        let is_counted = cap.covers(self.cost.direction) && self.counted_at(cap.counts).is_some();
        let Some(whole) = whole.filter(|_| is_counted) else { return uses };
        if !cap.per_counterparty || self.counterparties.is_empty() {
            uses.insert(cap.per_counterparty.then_some(ANYONE), whole);
            return uses;
        }
        for counterparty in &self.counterparties {
            let used = uses.entry(Some(*counterparty)).or_default();
            *used = if cap.currency().is_some() { whole } else { *used + 1 };
        }
        uses
    }
}

/// What the live reservations of one subject add to each meter, under the present caps.
pub fn weigh(tx: &mut dyn Tx, live: &[Reservation]) -> TxResult<Totals> {
    weigh_supposing(tx, live, None)
}

/// As [`weigh`], with one holder's caps taken to be these.
pub fn weigh_supposing(
    tx: &mut dyn Tx,
    live: &[Reservation],
    supposed: Option<(Holder, &[Cap])>,
) -> TxResult<Totals> {
    let mut weights = Totals::new();
    for reservation in live {
        let mut own = weigh_one(tx, reservation, supposed)?;
        for part in &reservation.included {
            for (meter, counted) in weigh_one(tx, part, supposed)? {
                own.entry(meter).and_modify(|weight| *weight = weight.saturating_sub(counted));
            }
        }
        for (meter, used) in own {
            let weight = weights.entry(meter).or_default();
            *weight = used.max(*weight);
        }
    }
    Ok(weights)
}

fn weigh_one(
    tx: &mut dyn Tx,
    reservation: &Reservation,
    supposed: Option<(Holder, &[Cap])>,
) -> TxResult<Totals> {
    let mut weights = Totals::new();
    for (holder, _, caps) in Lineage::of(tx, reservation.key)?.holders() {
        for cap in supposed.filter(|(own, _)| *own == holder).map_or(caps, |(_, caps)| caps) {
            weights.extend(reservation.meters(holder, cap));
        }
    }
    if let Price::Known(money) = &reservation.cost.price {
        let month = Meter::of_month(Holder::Key(reservation.key), &money.currency, reservation.at);
        weights.extend(month.map(|month| (month, money.minor)));
    }
    Ok(weights)
}
