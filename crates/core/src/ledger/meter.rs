//! Which running totals a reservation falls under.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;

use super::{Cost, Price, Reservation};
use crate::{Cap, Currency, KeyId, Limit, Per, Time, Tx, TxResult};

/// What one total measures. A cap's size is no part of it, so resizing a cap keeps its total.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Meter {
    pub key: KeyId,
    pub from: Time,
    pub until: Time,
    /// Absent for a count.
    pub currency: Option<Currency>,
}

pub type Totals = BTreeMap<Meter, u64>;

impl Meter {
    /// A cap per call needs no total.
    pub fn of_cap(key: KeyId, cap: &Cap, at: Time) -> Option<Self> {
        let (from, until) = cap.period(at)?;
        Some(Self { key, from, until, currency: cap.currency().cloned() })
    }

    /// Kept for every key, capped or not, so that its spend can be shown.
    pub fn of_month(key: KeyId, currency: &Currency, at: Time) -> Option<Self> {
        let (from, until) = Per::Month.period(at, &TimeZone::UTC)?;
        Some(Self { key, from, until, currency: Some(currency.clone()) })
    }
}

impl Cost {
    /// How much of this cap it uses, if the cap is about it at all.
    pub(super) fn under(&self, cap: &Cap) -> Option<u64> {
        match (&cap.limit, &self.price) {
            (Limit::Count(_), _) => Some(self.count.into()),
            (Limit::Money(_, currency), Price::Known(money)) => {
                (money.currency == *currency).then_some(money.minor)
            }
            (Limit::Money(..), Price::Unknown(_)) => None,
        }
    }
}

/// What the live reservations of one subject add to each meter, under the keys' present caps.
pub fn weigh(tx: &mut dyn Tx, live: &[Reservation]) -> TxResult<Totals> {
    let mut weights = Totals::new();
    for Reservation { key, at, cost, .. } in live {
        let holder = tx.key(*key)?;
        let capped = holder.policy.caps.iter().map(|cap| (cost.under(cap), cap));
        let capped = capped.filter_map(|(used, cap)| Some((used?, Meter::of_cap(*key, cap, *at)?)));
        let monthly = match &cost.price {
            Price::Known(money) => {
                Some(money.minor).zip(Meter::of_month(*key, &money.currency, *at))
            }
            Price::Unknown(_) => None,
        };
        for (used, meter) in capped.chain(monthly) {
            let weight = weights.entry(meter).or_default();
            *weight = used.max(*weight);
        }
    }
    Ok(weights)
}
