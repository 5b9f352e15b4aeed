//! Which running totals a reservation falls under.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;

use crate::{
    access::{Cap, Limit, Per},
    calls::Price,
    records::{Holder, Meter, Reservation, Totals},
    storage::{Lineage, Tx, TxResult},
    values::{Currency, Digest, Time},
};

/// Stands for every counterparty without an id. They share one total, or a guest would get a new
/// budget with each new card.
const ANYONE: Digest = Digest([0; 16]);

impl Meter {
    /// For all counterparties together. A cap per call needs no total.
    pub fn of_cap(holder: Holder, cap: &Cap, at: Time) -> Option<Self> {
        let ((from, until), currency) = (cap.period(at)?, cap.currency().cloned());
        Some(Self { holder, from, until, currency, direction: cap.direction, counterparty: None })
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
        })
    }
}

impl Reservation {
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
        let Some(whole) = whole.filter(|_| cap.covers(self.cost.direction)) else { return uses };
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
            let Some(meter) = Meter::of_cap(holder, cap, reservation.at) else { continue };
            for (counterparty, used) in reservation.uses(cap) {
                weights.insert(Meter { counterparty, ..meter.clone() }, used);
            }
        }
    }
    if let Price::Known(money) = &reservation.cost.price {
        let month = Meter::of_month(Holder::Key(reservation.key), &money.currency, reservation.at);
        weights.extend(month.map(|month| (month, money.minor)));
    }
    Ok(weights)
}
