//! What a scan found. Its JSON form is the output of `--json`.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use onceward_core::{Currency, Decimal, Span, Time, rule::Ruling};
use serde::Serialize;

use crate::{
    backtest::{Found, backtest},
    case::Confidence,
    history::{History, OddRows},
    limits,
    payment::{Payment, Standing, Unit},
    volume::Volume,
};

#[derive(Serialize)]
pub struct Report<'a> {
    /// The times of the first and last payment.
    pub(crate) from: Option<Time>,
    pub(crate) to: Option<Time>,
    pub(crate) payments: usize,
    pub(crate) failed: usize,
    pub(crate) never_attempted: usize,
    pub(crate) odd_rows: &'a OddRows,
    pub(crate) currencies: Vec<Totals>,
    /// Newest first.
    pub(crate) duplicates: Vec<Duplicate<'a>>,
    pub(crate) refunded_duplicates: Vec<Duplicate<'a>>,
    /// Worth a look, and in no total.
    pub(crate) probable_duplicates: Vec<Duplicate<'a>>,
    /// How many the proxy would hold, although their flow's payers often pay so soon.
    pub(crate) at_usual_pace: usize,
    pub(crate) create_key: &'static str,
    pub(crate) add_caps: Option<String>,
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
    /// It would be sent, and listed for review.
    Review,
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
    pub refunded: bool,
    pub verdict: Verdict,
    pub reason: Arc<str>,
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
        let payments = || history.payments.iter().filter(|own| own.succeeded());
        let mut tallies: BTreeMap<&Unit, Tally> = BTreeMap::new();
        for payment in payments() {
            let tally = tallies.entry(&payment.unit).or_default();
            tally.payments += 1;
            tally.volume.add(payment.at, payment.amount);
        }
        let (mut listed, mut at_usual_pace) = (Vec::new(), 0);
        backtest(history, |found| match found.outcome.confidence {
            Confidence::Ordinary => at_usual_pace += 1,
            Confidence::Probable | Confidence::Likely => listed.push(found),
        });
        // These are large, so they are made once the search has freed its memory, and never moved.
        let [mut duplicates, mut refunded_duplicates, mut probable_duplicates] =
            [(); 3].map(|()| Vec::with_capacity(listed.len()));
        let mut reasons = BTreeSet::new();
        for found in listed {
            let duplicate = Duplicate::of(&found, &mut reasons);
            if found.outcome.confidence == Confidence::Probable {
                probable_duplicates.push(duplicate);
                continue;
            }
            tallies
                .entry(&found.payment.unit)
                .or_default()
                .add_duplicate(found.payment, &duplicate);
            if duplicate.refunded { &mut refunded_duplicates } else { &mut duplicates }
                .push(duplicate);
        }
        for list in [&mut duplicates, &mut refunded_duplicates, &mut probable_duplicates] {
            list.sort_unstable_by(|own, other| {
                (other.created, other.id).cmp(&(own.created, own.id))
            });
        }

        let times = || payments().map(|payment| payment.at);
        let (from, to) = (times().min(), times().max());
        let totals = |(unit, tally): (&Unit, Tally)| Some(tally.totals(unit, from?, to?));
        let mut currencies: Vec<Totals> = tallies.into_iter().filter_map(totals).collect();
        currencies.sort_by_key(|totals| std::cmp::Reverse(totals.payments));
        let not_compared = payments().filter(|payment| payment.payer.is_none()).count();
        let mut limits = history.gaps.clone();
        limits.extend((not_compared > 0).then(|| limits::not_compared(not_compared)));
        limits.extend((at_usual_pace > 0).then(|| limits::ordinary(at_usual_pace)));
        limits.extend(limits::ALWAYS.map(str::to_owned));
        Self {
            from,
            to,
            payments: payments().count(),
            failed: history.payments.len() - payments().count(),
            never_attempted: history.never_attempted,
            odd_rows: &history.odd_rows,
            probable_duplicates,
            at_usual_pace,
            create_key: CREATE_KEY,
            add_caps: add_caps(&currencies),
            currencies,
            duplicates,
            refunded_duplicates,
            limits,
        }
    }

    pub(crate) fn likely_duplicates(&self) -> impl Iterator<Item = &Duplicate<'a>> {
        self.duplicates.iter().chain(&self.refunded_duplicates)
    }
}

/// An observing key enforces its caps too, so they are added later.
const CREATE_KEY: &str = "onceward keys create billing --mode observe";

fn add_caps(currencies: &[Totals]) -> Option<String> {
    let cap =
        |own: &Totals| format!(" --expected-monthly {}{}", own.expected_monthly, own.currency);
    let caps: String = currencies.iter().map(cap).collect();
    (!caps.is_empty()).then(|| format!("onceward keys update billing{caps}"))
}

impl Count {
    fn add(&mut self, minor: u64) {
        self.payments += 1;
        self.minor = self.minor.saturating_add(minor);
    }
}

impl Tally {
    fn add_duplicate(&mut self, payment: &Payment, duplicate: &Duplicate<'_>) {
        self.volume.take_out(payment.at, payment.amount);
        let is_replayed = duplicate.verdict == Verdict::Replay;
        if is_replayed { &mut self.replayed } else { &mut self.held }.add(payment.amount);
        if duplicate.refunded {
            self.refunded.add(payment.amount);
        } else {
            self.owed.add(payment.kept());
        }
    }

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
    /// One bug gives many duplicates the same reason, so each of `reasons` is kept once.
    fn of(found: &Found<'a>, reasons: &mut BTreeSet<Arc<str>>) -> Self {
        let Found { payment, first, outcome, .. } = *found;
        let (parts, standing) = (payment.parts(), payment.standing());
        let major = |minor| Decimal::from_minor(minor, payment.unit.decimals);
        let mut reason = found.case.reason(outcome);
        reason.extend((standing == Standing::Reserved).then(|| "not captured".to_owned()));
        let reason = reason.join("; ");
        let reason = reasons.get(reason.as_str()).cloned().unwrap_or_else(|| reason.into());
        reasons.insert(reason.clone());
        Self {
            id: parts.id,
            created: payment.at,
            duplicate_of: first.id(),
            seconds_later: payment.at.since(first.at).0 / Span::seconds(1).0,
            payer: parts.names.foremost(),
            amount: major(payment.amount),
            owed: major(if outcome.confidence == Confidence::Likely { payment.kept() } else { 0 }),
            currency: &payment.unit.currency,
            refunded: standing == Standing::Refunded,
            verdict: match outcome.ruling {
                Ruling::Replay => Verdict::Replay,
                Ruling::Hold => Verdict::Hold,
                Ruling::Suspect | Ruling::Forward => Verdict::Review,
            },
            reason,
            description: parts.description(),
        }
    }
}

impl Verdict {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Replay => "replay",
            Self::Hold => "hold",
            Self::Review => "review",
        }
    }
}
