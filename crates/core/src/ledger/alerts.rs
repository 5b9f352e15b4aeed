//! When a person should hear how full a cap is.

use crate::{
    access::{Cap, Counts, Limit},
    calls::Price,
    records::{Alert, Meter, Reservation},
    storage::{Lineage, Tx, TxResult},
    values::{Span, Time},
};

/// A pace is taken over at least this part of a period, so that one good morning raises no alarm.
const PACE_OVER_ONE_IN: i64 = 4;

/// One cap, in the units of one reservation's price.
pub(super) struct Gauge<'a> {
    /// Such as "key `billing`".
    pub holder: &'a str,
    /// When the holder was made.
    pub born: Time,
    pub cap: &'a Cap,
    pub price: &'a Price,
    /// Absent for a cap per call.
    pub meter: Option<Meter>,
}

impl Gauge<'_> {
    /// It is zero if the cap cannot be expressed in the price's minor units.
    pub(super) fn size(&self) -> u64 {
        match (&self.cap.limit, self.price) {
            (Limit::Count(count), _) => (*count).into(),
            (Limit::Money(amount, _), Price::Known(money)) => {
                amount.to_minor(money.decimals).unwrap_or(0)
            }
            (Limit::Money(..), Price::Unknown(_) | Price::Unpriceable(_)) => 0,
        }
    }

    pub(super) fn show(&self, used: u64) -> String {
        match (&self.cap.limit, self.price) {
            (Limit::Money(..), Price::Known(money)) => money.with_minor(used).to_string(),
            _ => used.to_string(),
        }
    }

    /// The alert that a total calls for as it grows from `before` to `after`.
    pub(super) fn rising(&self, before: u64, after: u64, at: Time) -> Option<Alert> {
        let size = u128::from(self.size());
        let crosses = |percent: u128| {
            u128::from(before) * 100 < size * percent && u128::from(after) * 100 >= size * percent
        };
        // Such a cap is a tenth above a normal month, so every month passes 80% of it.
        let goes_by_pace = self.cap.counts == Counts::Paid
            && !self.cap.per_counterparty
            && self.meter.as_ref()?.until != Time::NEVER;
        match (crosses(100), goes_by_pace) {
            (true, _) => self.alert("has used all of", at),
            (false, true) => self.pace(after, at).filter(|_| before < after),
            (false, false) => crosses(80).then(|| self.alert("has passed 80% of", at))?,
        }
    }

    fn pace(&self, spent: u64, at: Time) -> Option<Alert> {
        let meter = self.meter.as_ref()?;
        let least = Span(meter.until.since(meter.from).0 / PACE_OVER_ONE_IN);
        let by_the_end = meter.at_this_pace(spent, self.born, at, least)?;
        (spent < self.size() && by_the_end >= self.size()).then_some(())?;
        let alert = self.alert("is on course to reach", at)?;
        let (spent, by_the_end) = (self.show(spent), self.show(by_the_end));
        let text = format!("{}: {spent} so far, and {by_the_end} at this pace", alert.text);
        Some(Alert { text, ..alert })
    }

    /// Its id comes from the level, the period and the cap's size, so that one alert goes out
    /// however many calls or counterparties reach that level.
    pub(super) fn alert(&self, level: &str, at: Time) -> Option<Alert> {
        let (meter, text) =
            (self.meter.as_ref()?, format!("The {} {level} its cap of {}", self.holder, self.cap));
        Some(Alert::about_cap(&[&meter.holder.to_string(), &meter.from.to_string()], text, at))
    }
}

/// Raises the alerts of the caps that have just counted this, though no call was checked for it.
pub(crate) fn alert_once_paid(tx: &mut dyn Tx, paid: &Reservation, now: Time) -> TxResult<()> {
    for (holder, title, born, caps) in Lineage::of(tx, paid.key)?.titled_holders() {
        for cap in caps.iter().filter(|cap| cap.counts == Counts::Paid) {
            for (meter, used) in paid.meters(holder, cap) {
                let (total, price) = (tx.total(&meter)?, &paid.cost.price);
                let gauge = Gauge { holder: &title, born, cap, price, meter: Some(meter) };
                let alert = gauge.rising(total.saturating_sub(used), total, now);
                alert.iter().try_for_each(|alert| tx.alert(alert))?;
            }
        }
    }
    Ok(())
}
