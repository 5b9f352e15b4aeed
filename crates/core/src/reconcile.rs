//! Compares the list of payments with a vendor's own records.

use std::{collections::BTreeMap, ops::Range};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    access::Direction,
    books::{Initiator, Payment},
    records::PaymentState,
    values::{ClaimId, Currency, Money, Time, named_enum},
};

/// One payment, as its vendor has it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Record {
    pub at: Time,
    pub payer: Option<String>,
    pub direction: Direction,
    /// Zero if it failed or was cancelled.
    pub moved: Money,
    /// Following the account would have listed it.
    pub is_followed: bool,
}

/// By the id that the list would have as the payment's object.
pub type Records = BTreeMap<String, Record>;

/// How a listed payment shows in its vendor's records.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trace {
    ByObject,
    /// Another object moved its money, as a charge does an invoice's.
    ByPayerAndAmount,
    /// It is of a balance that those records do not cover.
    Nowhere,
}

named_enum!(pub Discrepancy {
    /// Both have it, and one of them on the other side of the period's start or end.
    OtherPeriod = "other_period",
    AmountDiffers = "amount_differs",
    NotAtVendor = "not_at_vendor",
    NotListed = "not_listed",
    ListedTwice = "listed_twice",
    OutcomeUnknown = "outcome_unknown",
});

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "BookDifference")]
pub struct Difference {
    pub cause: Discrepancy,
    pub is_explained: bool,
    pub object: Option<String>,
    pub payment: Option<ClaimId>,
    pub direction: Direction,
    pub listed: Option<Money>,
    pub listed_at: Option<Time>,
    pub vendor: Option<Money>,
    pub vendor_at: Option<Time>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Sum {
    pub count: u64,
    pub amount: Money,
}

/// The period's money in one currency and direction.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Line {
    pub direction: Direction,
    pub vendor: Sum,
    pub listed: Sum,
    /// Asked for through the proxy, and the same on both sides.
    pub matched: Sum,
    /// No call to the proxy asked for it. It is listed only while the account is followed.
    pub outside: Sum,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Comparison {
    pub lines: Vec<Line>,
    /// Those that are not explained come first.
    pub differences: Vec<Difference>,
}

/// Both sides may reach beyond the period, which is how a difference of timing is recognised.
pub struct Sides<'a> {
    pub period: Range<Time>,
    pub listed: &'a [(Payment, Trace)],
    pub records: &'a Records,
    /// From then on the list should also have what did not cross the proxy.
    pub followed_since: Option<Time>,
}

type Named<'a> = (&'a String, &'a Record);
type Likeness<'a> = (Direction, &'a Currency, u64, Option<&'a String>);

struct Comparing<'a> {
    sides: &'a Sides<'a>,
    lines: BTreeMap<(Currency, Direction), Line>,
    differences: Vec<Difference>,
}

impl Sum {
    pub fn zero(of: &Money) -> Self {
        Self { count: 0, amount: of.with_minor(0) }
    }

    pub fn add(&mut self, money: &Money) {
        self.count = self.count.saturating_add(1);
        self.amount.minor = self.amount.minor.saturating_add(money.minor);
    }
}

impl Comparison {
    pub fn unexplained(&self) -> usize {
        self.differences.iter().filter(|own| !own.is_explained).count()
    }
}

fn moved(payment: &Payment) -> Option<Money> {
    payment.moved().filter(|own| own.minor > 0)
}

fn has_moved(payment: &Payment) -> bool {
    payment.state.has_moved() && payment.amount.as_ref().is_none_or(|own| own.minor > 0)
}

pub fn compare(sides: &Sides<'_>) -> Comparison {
    let mut comparing = Comparing { sides, lines: BTreeMap::new(), differences: Vec::new() };
    let mut by_object: BTreeMap<&String, Vec<&Payment>> = BTreeMap::new();
    let mut alone = Vec::new();
    for (payment, trace) in sides.listed.iter().filter(|(_, trace)| *trace != Trace::Nowhere) {
        if let Some(money) = moved(payment).filter(|_| sides.period.contains(&payment.at)) {
            comparing.line(payment.direction, &money).listed.add(&money);
        }
        match payment.object.as_ref().filter(|own| sides.records.contains_key(*own)) {
            Some(object) => by_object.entry(object).or_default().push(payment),
            None => alone.push((payment, *trace)),
        }
    }
    let mut unlisted: BTreeMap<Likeness<'_>, Vec<Named<'_>>> = BTreeMap::new();
    for named @ (object, Record { at, payer, direction, moved, .. }) in sides.records {
        if moved.minor > 0 && sides.period.contains(at) {
            comparing.line(*direction, moved).vendor.add(moved);
        }
        match by_object.remove(object) {
            Some(mut payments) => {
                payments.sort_by_key(|own| !has_moved(own));
                payments.iter().take(1).for_each(|payment| comparing.pair(payment, named));
                for again in payments.iter().skip(1).filter(|own| has_moved(own)) {
                    comparing.differ(Discrepancy::ListedTwice, Some(again), Some(named));
                }
            }
            None if moved.minor == 0 => {}
            None => {
                let likeness = (*direction, &moved.currency, moved.minor, payer.as_ref());
                unlisted.entry(likeness).or_default().push(named);
            }
        }
    }
    for (payment, trace) in alone {
        let may_be_alike = trace == Trace::ByPayerAndAmount && has_moved(payment);
        match may_be_alike.then(|| take_alike(&mut unlisted, payment)).flatten() {
            Some(named) => comparing.pair(payment, named),
            None if payment.state == PaymentState::Unknown => {
                comparing.differ(Discrepancy::OutcomeUnknown, Some(payment), None);
            }
            None if has_moved(payment) => {
                comparing.differ(Discrepancy::NotAtVendor, Some(payment), None)
            }
            None => {}
        }
    }
    unlisted.into_values().flatten().for_each(|named| comparing.only_at_vendor(named));
    let Comparing { lines, mut differences, .. } = comparing;
    differences.sort_by_key(|own| (own.is_explained, own.listed_at.or(own.vendor_at)));
    Comparison { lines: lines.into_values().collect(), differences }
}

/// The nearest in time. A vendor's record of a refund names no payer.
fn take_alike<'a>(
    unlisted: &mut BTreeMap<Likeness<'a>, Vec<Named<'a>>>,
    payment: &'a Payment,
) -> Option<Named<'a>> {
    let Money { currency, minor, .. } = payment.amount.as_ref()?;
    [payment.payer.as_ref(), None].into_iter().find_map(|payer| {
        let alike = unlisted.get_mut(&(payment.direction, currency, *minor, payer))?;
        let gaps = alike.iter().map(|(_, record)| record.at.0.abs_diff(payment.at.0));
        let (nearest, _) = gaps.enumerate().min_by_key(|(_, gap)| *gap)?;
        Some(alike.swap_remove(nearest))
    })
}

impl Comparing<'_> {
    fn line(&mut self, direction: Direction, money: &Money) -> &mut Line {
        self.lines.entry((money.currency.clone(), direction)).or_insert_with(|| {
            let [vendor, listed, matched, outside] = [money; 4].map(Sum::zero);
            Line { direction, vendor, listed, matched, outside }
        })
    }

    fn pair(&mut self, payment: &Payment, named @ (_, record): Named<'_>) {
        let is_equal =
            (payment.direction, moved(payment).as_ref()) == (record.direction, Some(&record.moved));
        let period = &self.sides.period;
        if payment.state == PaymentState::Unknown {
            self.differ(Discrepancy::OutcomeUnknown, Some(payment), Some(named));
        } else if !is_equal {
            if has_moved(payment) || record.moved.minor > 0 {
                self.differ(Discrepancy::AmountDiffers, Some(payment), Some(named));
            }
        } else if period.contains(&payment.at) && period.contains(&record.at) {
            let line = self.line(record.direction, &record.moved);
            let is_own = payment.origin == Initiator::Proxy;
            if is_own { &mut line.matched } else { &mut line.outside }.add(&record.moved);
        } else {
            self.differ(Discrepancy::OtherPeriod, Some(payment), Some(named));
        }
    }

    fn only_at_vendor(&mut self, named @ (_, record): Named<'_>) {
        if record.is_followed && self.sides.followed_since.is_some_and(|since| record.at >= since) {
            self.differ(Discrepancy::NotListed, None, Some(named));
        } else if self.sides.period.contains(&record.at) {
            self.line(record.direction, &record.moved).outside.add(&record.moved);
        }
    }

    /// It concerns the period only if one side has it there.
    fn differ(&mut self, cause: Discrepancy, payment: Option<&Payment>, named: Option<Named<'_>>) {
        let record = named.map(|(_, record)| record);
        let (listed_at, vendor_at) = (payment.map(|own| own.at), record.map(|own| own.at));
        let direction = payment.map(|own| own.direction).or(record.map(|own| own.direction));
        let is_within = listed_at.iter().chain(&vendor_at).any(|at| self.sides.period.contains(at));
        self.differences.extend(direction.filter(|_| is_within).map(|direction| Difference {
            cause,
            is_explained: cause == Discrepancy::OtherPeriod,
            object: named.map(|(object, _)| object).or_else(|| payment?.object.as_ref()).cloned(),
            payment: payment.map(|own| own.id),
            direction,
            listed: payment.and_then(Payment::moved),
            listed_at,
            vendor: record.map(|own| own.moved.clone()),
            vendor_at,
        }));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::usd;

    /// Each side is `object day cents`, and a listed payment may add its state. The period is days
    /// 10 to 19, and the account has been followed since day 15.
    fn compared(listed: &str, recorded: &str) -> String {
        let words = |text: &str| -> Vec<Vec<String>> {
            text.split_terminator(',')
                .map(|one| one.split_whitespace().map(Into::into).collect())
                .collect()
        };
        let payment = |own: Vec<String>| {
            let payment = Payment {
                id: ClaimId(1),
                at: Time(own[1].parse().unwrap()),
                account_id: Default::default(),
                connected_account: None,
                origin: if own[0] == "out" { Initiator::Outside } else { Initiator::Proxy },
                key: None,
                run_id: None,
                operation: String::new(),
                payer: Some("cus".into()),
                object: Some(own[0].clone()),
                state: own.get(3).map_or(PaymentState::Paid, |state| state.parse().unwrap()),
                direction: Direction::In,
                amount: Some(usd(own[2].parse().unwrap())),
                part_of: None,
                request: ClaimId(1),
                is_stand_in: false,
            };
            (payment, if own[0] == "in" { Trace::ByPayerAndAmount } else { Trace::ByObject })
        };
        let record = |own: Vec<String>| {
            let (at, moved) = (Time(own[1].parse().unwrap()), usd(own[2].parse().unwrap()));
            (
                own[0].clone(),
                Record {
                    at,
                    payer: Some("cus".into()),
                    direction: Direction::In,
                    moved,
                    is_followed: true,
                },
            )
        };
        let Comparison { lines, differences } = compare(&Sides {
            period: Time(10)..Time(20),
            listed: &Vec::from_iter(words(listed).into_iter().map(payment)),
            records: &words(recorded).into_iter().map(record).collect(),
            followed_since: Some(Time(15)),
        });
        let sums =
            lines.iter().flat_map(|own| [&own.vendor, &own.listed, &own.matched, &own.outside]);
        let causes = differences.iter().map(|own| own.cause.to_string());
        Vec::from_iter(sums.map(|own| own.amount.minor.to_string()).chain(causes)).join(" ")
    }

    #[test]
    fn each_payment_is_matched_or_named_with_its_cause() {
        // The sums are the vendor's, the list's, what matched and what was outside.
        let table = [
            ("a 10 5, out 19 7", "a 11 5, out 19 7", "12 12 5 7"),
            ("", "a 14 5", "5 0 0 5"),
            ("", "a 15 5", "5 0 0 0 not_listed"),
            ("a 19 5", "a 20 5", "0 5 0 0 other_period"),
            ("a 9 5", "a 10 5", "5 0 0 0 other_period"),
            ("a 9 5, b 20 5", "a 9 6, c 20 5", ""),
            ("a 12 5", "a 12 6", "6 5 0 0 amount_differs"),
            ("a 12 5", "a 12 0", "0 5 0 0 amount_differs"),
            ("a 12 5 unpaid", "a 12 5", "5 0 0 0 amount_differs"),
            ("a 12 5 cancelled, b 12 5 failed", "a 12 0", ""),
            ("a 12 5", "b 12 5", "5 5 0 5 not_at_vendor"),
            ("a 12 5, a 13 5", "a 12 5", "5 10 5 0 listed_twice"),
            ("a 12 5 unknown", "", "outcome_unknown"),
            ("in 16 5", "a 16 5", "5 5 5 0"),
            ("in 16 5, a 16 5", "a 16 5", "5 10 5 0 not_at_vendor"),
        ];
        for (listed, recorded, expected) in table {
            assert_eq!(compared(listed, recorded), expected, "{listed} | {recorded}");
        }
    }
}
