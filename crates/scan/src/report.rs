//! What a scan found. Its JSON form is the output of `--json`.

use std::{borrow::Cow, collections::BTreeMap};

use onceward_core::{
    Currency, Decimal, Span, Time,
    rule::{Difference, Ruling},
};
use serde::Serialize;

use crate::{
    backtest::{Stopped, backtest},
    history::{History, Payer, Standing, Unit},
    limits,
    volume::Volume,
};

#[derive(Serialize)]
pub struct Report<'a> {
    /// The times of the first and last payment.
    pub(crate) from: Option<Time>,
    pub(crate) to: Option<Time>,
    pub(crate) payments: usize,
    pub(crate) failed: usize,
    pub(crate) currencies: Vec<Totals>,
    /// Newest first.
    pub(crate) duplicates: Vec<Duplicate<'a>>,
    pub(crate) refunded_duplicates: Vec<Duplicate<'a>>,
    pub(crate) create_key: Option<String>,
    pub(crate) limits: Vec<String>,
}

#[derive(Serialize)]
pub(crate) struct Totals {
    pub currency: Currency,
    pub payments: usize,
    /// Duplicates that have not been refunded in full, and what is left of them.
    pub owed: Sum,
    pub refunded: Sum,
    /// These two are at the amounts first charged, refunded since or not.
    pub replayed: Sum,
    pub held: Sum,
    pub expected_monthly: Decimal,
    pub expected_from: String,
    pub suggested_cap: Decimal,
}

#[derive(Clone, Copy, Serialize)]
pub(crate) struct Sum {
    pub count: usize,
    pub amount: Decimal,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Verdict {
    Replay,
    Hold,
}

#[derive(Serialize)]
pub(crate) struct Duplicate<'a> {
    pub id: &'a str,
    pub created: Time,
    pub duplicate_of: &'a str,
    pub seconds_later: i64,
    pub payer: &'a str,
    pub amount: Decimal,
    pub owed: Decimal,
    pub currency: &'a Currency,
    pub verdict: Verdict,
    pub reason: Cow<'static, str>,
    pub description: &'a str,
}

#[derive(Default)]
struct Tally {
    payments: usize,
    volume: Volume,
    owed: Count,
    refunded: Count,
    replayed: Count,
    held: Count,
}

#[derive(Default, Clone, Copy)]
struct Count {
    payments: usize,
    minor: u64,
}

impl<'a> Report<'a> {
    pub fn of(history: &'a History) -> Self {
        let payments = &history.payments;
        let mut tallies: BTreeMap<&Unit, Tally> = BTreeMap::new();
        for payment in payments {
            let tally = tallies.entry(&payment.unit).or_default();
            tally.payments += 1;
            tally.volume.add(payment.at, payment.amount);
        }
        let (mut duplicates, mut refunded_duplicates) = (Vec::new(), Vec::new());
        backtest(payments, |stopped| {
            let (payment, duplicate) = (stopped.payment, Duplicate::of(&stopped));
            let tally = tallies.entry(&payment.unit).or_default();
            tally.volume.take_out(payment.at, payment.amount);
            match duplicate.verdict {
                Verdict::Replay => tally.replayed.add(payment.amount),
                Verdict::Hold => tally.held.add(payment.amount),
            }
            if payment.standing() == Standing::Refunded {
                tally.refunded.add(payment.amount);
                refunded_duplicates.push(duplicate);
            } else {
                tally.owed.add(payment.kept());
                duplicates.push(duplicate);
            }
        });
        for list in [&mut duplicates, &mut refunded_duplicates] {
            list.sort_unstable_by(|own, other| {
                (other.created, other.id).cmp(&(own.created, own.id))
            });
        }

        let times = || payments.iter().map(|payment| payment.at);
        let (from, to) = (times().min(), times().max());
        let totals = |(unit, tally): (&Unit, Tally)| Some(tally.totals(unit, from?, to?));
        let mut currencies: Vec<Totals> = tallies.into_iter().filter_map(totals).collect();
        currencies.sort_by_key(|totals| std::cmp::Reverse(totals.payments));
        let not_compared = payments.iter().filter(|payment| payment.payer.is_none()).count();
        let mut limits = history.gaps.clone();
        limits.extend((not_compared > 0).then(|| limits::not_compared(not_compared)));
        limits.extend(limits::ALWAYS.map(str::to_owned));
        Self {
            from,
            to,
            payments: payments.len(),
            failed: history.failed,
            create_key: create_key(&currencies),
            currencies,
            duplicates,
            refunded_duplicates,
            limits,
        }
    }

    pub(crate) fn all_duplicates(&self) -> impl Iterator<Item = &Duplicate<'a>> {
        self.duplicates.iter().chain(&self.refunded_duplicates)
    }
}

fn create_key(currencies: &[Totals]) -> Option<String> {
    let cap = |own: &Totals| format!(" --cap {}{}/month", own.suggested_cap, own.currency);
    let caps: String = currencies.iter().map(cap).collect();
    (!caps.is_empty()).then(|| format!("onceward keys create billing --mode observe{caps}"))
}

impl Count {
    fn add(&mut self, minor: u64) {
        self.payments += 1;
        self.minor = self.minor.saturating_add(minor);
    }
}

impl Tally {
    fn totals(self, unit: &Unit, from: Time, to: Time) -> Totals {
        let sum = |own: Count| Sum { count: own.payments, amount: unit.money(own.minor).major() };
        let (expected, expected_from) = self.volume.expected(from, to, unit.decimals);
        Totals {
            currency: unit.currency.clone(),
            payments: self.payments,
            owed: sum(self.owed),
            refunded: sum(self.refunded),
            replayed: sum(self.replayed),
            held: sum(self.held),
            expected_monthly: expected,
            expected_from,
            suggested_cap: expected.with_headroom(unit.decimals).unwrap_or(expected),
        }
    }
}

impl<'a> Duplicate<'a> {
    fn of(stopped: &Stopped<'a>) -> Self {
        let Stopped { payment, first, .. } = *stopped;
        let major = |minor| Decimal::from_minor(minor, payment.unit.decimals);
        Self {
            id: &payment.id,
            created: payment.at,
            duplicate_of: &first.id,
            seconds_later: payment.at.since(first.at).0 / Span::seconds(1).0,
            payer: payment.payer.as_ref().map_or("", Payer::name),
            amount: major(payment.amount),
            owed: major(payment.kept()),
            currency: &payment.unit.currency,
            verdict: if stopped.ruling == Ruling::Replay { Verdict::Replay } else { Verdict::Hold },
            reason: reason(stopped),
            description: payment.fields.description(),
        }
    }
}

fn reason(Stopped { payment, pair, .. }: &Stopped<'_>) -> Cow<'static, str> {
    let grounds = [
        (pair.differences.is_empty(), "nothing differs"),
        (pair.one_order, "both name one order"),
        (pair.one_period, "both name one period"),
        (payment.standing() == Standing::Reserved, "not captured"),
    ];
    let grounds = grounds.into_iter().filter(|(is_so, _)| *is_so).map(|(_, text)| text.into());
    let decisive = pair.differences.iter().filter(|own| own.relation() == pair.relation);
    let all = grounds.chain(decisive.map(Difference::in_words).map(Cow::Owned));
    all.reduce(|all, next| format!("{all}; {next}").into()).unwrap_or_default()
}

impl Verdict {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Replay => "replay",
            Self::Hold => "hold",
        }
    }
}
