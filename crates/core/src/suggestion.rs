//! The caps that a key's traffic needs.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;

use crate::{
    access::{Cap, Counts, Direction, Limit, Per},
    calls::Price,
    records::Reservation,
    values::{Currency, Decimal, Span, Time},
};

const DAY: Span = Span::days(1);
/// No month is longer.
pub const MONTH_DAYS: i64 = 31;
/// A rare currency's next month may have one payment more.
const OF_THE_LARGEST: u64 = 2;
/// There is room to refund at least this part of what comes in.
const REFUNDS_ONE_IN: u64 = 10;

/// What a key has moved on each day, as a cap that counts what is paid would have it.
#[derive(Debug, Default)]
pub struct Volume {
    money: BTreeMap<(Currency, u8), BTreeMap<Direction, Series>>,
    count: Series,
}

#[derive(Debug, Default)]
struct Series {
    /// By days since 1970.
    days: BTreeMap<i64, u64>,
    /// Of one call, whether or not it was paid.
    largest: u64,
}

/// A month in which a key moved more than a cap allows.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Excess {
    pub cap: Cap,
    pub month: Time,
    pub total: Decimal,
}

fn day_of(at: Time) -> i64 {
    at.0.div_euclid(DAY.0)
}

impl Series {
    fn add(&mut self, amount: u64, at: Option<Time>) {
        self.largest = self.largest.max(amount);
        if let Some(at) = at {
            let day = self.days.entry(day_of(at)).or_default();
            *day = day.saturating_add(amount);
        }
    }

    /// Its busiest 31 days in a row. Fewer days than that are scaled up.
    fn month(&self, since: Time, days: i64) -> u64 {
        let from = |first: &i64| {
            let run = self.days.range(*first..first.saturating_add(MONTH_DAYS));
            run.fold(0, |sum: u64, (_, amount)| sum.saturating_add(*amount))
        };
        let busiest = self.days.range(day_of(since)..).map(|(day, _)| from(day)).max().unwrap_or(0);
        let seen = days.clamp(1, MONTH_DAYS).unsigned_abs();
        let scaled = busiest.saturating_mul(MONTH_DAYS.unsigned_abs()) / seen;
        scaled.max(self.largest.saturating_mul(OF_THE_LARGEST))
    }

    fn by_month(&self) -> BTreeMap<Time, u64> {
        let mut months = BTreeMap::<Time, u64>::new();
        for (day, amount) in &self.days {
            let period = Per::Month.period(Time(day.saturating_mul(DAY.0)), &TimeZone::UTC);
            let month = months.entry(period.map_or(Time::EPOCH, |(start, _)| start)).or_default();
            *month = month.saturating_add(*amount);
        }
        months
    }
}

/// A tenth more, and then up to two leading digits, as a person would write it.
fn with_room(amount: u64) -> u64 {
    let least = amount.saturating_add(amount.div_ceil(10)).min(i64::MAX.unsigned_abs() / 2);
    let step = 10_u64.pow(least.checked_ilog10().unwrap_or(0).saturating_sub(1));
    least.next_multiple_of(step)
}

impl Volume {
    /// Takes in the live reservations of one subject, which count as the largest of them.
    pub fn add(&mut self, live: &[Reservation]) {
        let minor = |own: &Reservation| match &own.cost.price {
            Price::Known(money) => money.minor,
            Price::Unknown(_) | Price::Unpriceable(_) => 0,
        };
        let paid_at = |own: &Reservation| own.counted_at(Counts::Paid);
        let Some(largest) = live.iter().max_by_key(|own| (paid_at(own).is_some(), minor(own)))
        else {
            return;
        };
        self.count.add(largest.cost.count.unwrap_or(0).into(), paid_at(largest));
        if let Price::Known(money) = &largest.cost.price {
            let own = largest.included.iter().map(minor).fold(money.minor, u64::saturating_sub);
            let ways = self.money.entry((money.currency.clone(), money.decimals)).or_default();
            ways.entry(largest.cost.direction).or_default().add(own, paid_at(largest));
        }
    }

    /// For the traffic since a time, which spans so many days. Traffic with no price gets a cap by count.
    pub fn caps(&self, since: Time, days: i64) -> Vec<Cap> {
        let collects = self.money.values().any(|ways| ways.contains_key(&Direction::In));
        let mut caps = Vec::new();
        for ((currency, decimals), ways) in &self.money {
            let [ins, outs] = [Direction::In, Direction::Out]
                .map(|way| ways.get(&way).map_or(0, |series| series.month(since, days)));
            // A currency with a cap one way alone would be refused the other way.
            let ins = collects.then_some((Direction::In, if ins > 0 { ins } else { outs }));
            let outs = (Direction::Out, outs.max(ins.map_or(0, |(_, ins)| ins / REFUNDS_ONE_IN)));
            for (way, month) in ins.into_iter().chain([outs]).filter(|(_, month)| *month > 0) {
                let size = Decimal::from_minor(with_room(month), *decimals);
                caps.push(Cap::monthly_paid(Limit::Money(size, currency.clone()), way));
            }
        }
        let count = u32::try_from(with_room(self.count.month(since, days))).unwrap_or(u32::MAX);
        if caps.is_empty() && count > 0 {
            caps.push(Cap { counts: Counts::Paid, ..Cap::new(Limit::Count(count), Per::Month) });
        }
        caps
    }

    /// For caps that [`Self::caps`] made.
    pub fn excesses(&self, caps: &[Cap]) -> Vec<Excess> {
        let measured = |cap: &Cap| match &cap.limit {
            Limit::Count(count) => Some((&self.count, u64::from(*count), 0)),
            Limit::Money(size, currency) => {
                let ((_, decimals), ways) =
                    self.money.iter().find(|((own, _), _)| own == currency)?;
                Some((ways.get(&cap.direction?)?, size.to_minor(*decimals)?, *decimals))
            }
        };
        let mut excesses = Vec::new();
        for (cap, (series, size, decimals)) in
            caps.iter().filter_map(|cap| Some((cap, measured(cap)?)))
        {
            let over = series.by_month().into_iter().filter(|(_, total)| *total > size);
            excesses.extend(over.map(|(month, total)| Excess {
                cap: cap.clone(),
                month,
                total: Decimal::from_minor(total, decimals),
            }));
        }
        excesses
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        ledger::live,
        testing::{START, World, check},
    };

    /// Each call is `wait request`.
    fn volume(calls: &str) -> Volume {
        let (mut world, mut volume) =
            (World::new(r#""duplicates": {"mode": "observe"}"#), Volume::default());
        for (wait, request) in calls.split(", ").filter_map(|call| call.split_once(' ')) {
            world.wait(wait);
            world.send(request, "");
        }
        world.tx.entries.values().for_each(|entries| volume.add(&live(entries)));
        volume
    }

    #[test]
    fn a_cap_is_the_busiest_month_and_a_tenth() {
        let table = "
            0s amount=1000                                                | 1  | 350.00 USD in, 35.00 USD out
            0s amount=1000, 9d amount=1000, 0s kind=refund&amount=900     | 10 | 69.00 USD in, 31.00 USD out
            0s amount=900, 20d amount=900, 9d amount=900, 40d amount=900  | 70 | 30.00 USD in, 3.00 USD out
            0s kind=draft, 0s kind=draft, 0s kind=draft                   | 1  | 22.00 USD in, 2.20 USD out
            0s kind=draft, 0s kind=confirm&on=#1                          | 1  | 350.00 USD in, 35.00 USD out
            0s kind=transfer&currency=eur                                 | 31 | 22.00 EUR out
            0s kind=message&price=none&count=7                            | 1  | a count of 240
            0s kind=read                                                  | 1  |";
        check(table, |[calls, days, _]| {
            let caps = volume(calls).caps(Time::EPOCH, days.parse().unwrap());
            let shown = caps.iter().map(|cap| cap.to_string().replace(" per month (as paid)", ""));
            shown.collect::<Vec<_>>().join(", ")
        });
    }

    #[test]
    fn a_month_from_before_the_period_can_be_over_the_cap() {
        let volume = volume("0s amount=900, 0s amount=900, 0s amount=900, 90d amount=900");
        assert_eq!(volume.excesses(&volume.caps(Time::EPOCH, 91)), []);
        let over = volume.excesses(&volume.caps(START + Span::days(50), 31));
        assert_eq!(Vec::from_iter(over.iter().map(|own| own.total.to_string())), ["27.00"]);
    }
}
