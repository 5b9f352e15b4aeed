//! Puts each payer's payments through the rule, in their order.
//!
//! Every first answer counts as seen. A likely duplicate was never made, and so stops no other.

use std::rc::Rc;

use foldhash::HashMap;
use onceward_core::{Span, rule::Basis};

use crate::{
    History,
    case::{Case, Confidence, Outcome},
    hash,
    lessons::Lessons,
    outline::Outline,
    payment::{Payment, Standing},
};

/// A payment is compared with so many of its payer's latest, and with the last to share each mark.
const LATEST: usize = 6;
/// The rule is asked about so many pairs of a kind before its answers stand for the others.
const PRECEDENTS: u32 = 24;
const MOST_KINDS: usize = 30_000;
/// A kind of pair with more answers than this is too varied to go by.
const MOST_ANSWERS: usize = 6;
/// A payer who is early this often, and more often than not, has a pace of their own.
const OWN_PACE: usize = 4;
/// By then it is plain, and the rest of a huge payer need not be judged twice.
const SURELY_OWN_PACE: usize = 64;
/// A payer with this many pairs of invoices has two subscriptions.
const TWO_SUBSCRIPTIONS: usize = 3;

pub(crate) struct Found<'a> {
    pub payment: &'a Payment,
    pub first: &'a Payment,
    pub case: Rc<Case>,
    pub outcome: Outcome,
}

/// What the rule has said of one kind of pair.
#[derive(Default)]
struct Precedent {
    pairs: u32,
    answers: Vec<Rc<Case>>,
}

struct Backtest<'l> {
    lessons: &'l Lessons,
    reach: Span,
    precedents: HashMap<u64, Precedent>,
}

/// One payer's payments that would have been made.
#[derive(Default)]
struct Sent<'a> {
    all: Vec<(&'a Payment, Outline)>,
    /// The place of the last to have each mark. Half of a hash is enough, and half the memory.
    by_mark: HashMap<u32, u32>,
}

pub(crate) fn backtest<'a>(history: &'a History, mut report: impl FnMut(Found<'a>)) {
    let lessons = Lessons::of(history);
    let mut test = Backtest::new(&lessons);
    for attempts in history.by_payer().filter(|own| own.len() > 1) {
        let found = test.payer(attempts, false).or_else(|| test.payer(attempts, true));
        let mut found = found.unwrap_or_default();
        if found.iter().filter(|own| own.outcome.has_two_invoices).count() >= TWO_SUBSCRIPTIONS {
            found.retain(|own| !own.outcome.has_two_invoices);
        }
        found.into_iter().for_each(&mut report);
    }
}

impl<'l> Backtest<'l> {
    fn new(lessons: &'l Lessons) -> Self {
        Self { lessons, reach: lessons.reach(), precedents: HashMap::default() }
    }

    /// Nothing if the payer proves to have a pace of their own, and that was not yet known.
    fn payer<'a>(&mut self, attempts: &'a [Payment], has_own_pace: bool) -> Option<Vec<Found<'a>>> {
        let (mut sent, mut all, mut marks) = (Sent::default(), Vec::new(), Vec::new());
        let (mut paid, mut early) = (0, 0);
        let mut cards = attempts.iter().map(|own| own.parts().names.card);
        let has_one_card = cards.next().is_some_and(|first| cards.all(|own| own == first));
        for payment in attempts.iter().filter(|own| own.succeeded()) {
            let outline = Outline::of(payment, &self.lessons.vocabulary, &mut marks);
            // A payment with another card must not hide an older one with this card.
            if !has_one_card {
                let card = hash(payment.parts().names.card);
                marks = marks.iter().flat_map(|mark| [*mark, mark ^ card]).collect();
            }
            let mut best: Option<Found<'a>> = None;
            for (first, its_outline) in sent.candidates(payment, &marks, self.reach) {
                let to_beat = best.as_ref().map(|own| own.outcome.strength());
                let counts = |own: &Outcome| {
                    Some(own.strength()) > to_beat
                        && !(has_own_pace && own.basis == Some(Basis::Cadence))
                };
                let kind = its_outline.kind_of_pair(&outline);
                best = self.judge((first, payment), kind, counts).or(best);
            }
            let outcome = best.as_ref().map(|own| own.outcome);
            let confidence = outcome.map(|own| own.confidence);
            if confidence != Some(Confidence::Likely) && payment.standing() != Standing::Refunded {
                sent.add(payment, outline, &marks);
            }
            all.extend(best);
            paid += 1;
            early += usize::from(outcome.is_some_and(|own| own.basis == Some(Basis::Cadence)));
            if early >= SURELY_OWN_PACE && early * 2 > paid {
                return None;
            }
        }
        (early < OWN_PACE || early * 2 <= paid).then_some(all)
    }

    /// A precedent can acquit a pair. Only the rule's answer about the pair itself can list it.
    fn judge<'a>(
        &mut self,
        (first, payment): (&'a Payment, &'a Payment),
        kind: u64,
        counts: impl Fn(&Outcome) -> bool,
    ) -> Option<Found<'a>> {
        let (lessons, gap) = (self.lessons, payment.at.since(first.at));
        let found = |case: &Rc<Case>| {
            let outcome = case.outcome(gap, lessons).filter(&counts)?;
            Some(Found { payment, first, case: case.clone(), outcome })
        };
        let ask = || Rc::new(Case::of(first, payment, lessons));
        if self.precedents.len() >= MOST_KINDS && !self.precedents.contains_key(&kind) {
            return found(&ask());
        }
        let Precedent { pairs, answers } = self.precedents.entry(kind).or_default();
        *pairs = pairs.saturating_add(1);
        // Spot checks go on, ever more rarely, since the first pairs may all be one payer's.
        let is_checked = *pairs <= PRECEDENTS || pairs.isqrt().pow(2) == *pairs;
        if !is_checked && answers.len() <= MOST_ANSWERS {
            let worst =
                answers.iter().filter_map(found).max_by_key(|own| own.outcome.strength())?;
            if worst.outcome.confidence == Confidence::Ordinary {
                return Some(worst);
            }
        }
        let answer = ask();
        let known = answers.iter().find(|own| **own == answer).cloned();
        answers.extend((known.is_none() && answers.len() <= MOST_ANSWERS).then(|| answer.clone()));
        found(&known.unwrap_or(answer))
    }
}

impl<'a> Sent<'a> {
    fn add(&mut self, payment: &'a Payment, outline: Outline, marks: &[u64]) {
        let place = u32::try_from(self.all.len()).unwrap_or(u32::MAX);
        self.by_mark.extend(marks.iter().map(|mark| (half(*mark), place)));
        self.all.push((payment, outline));
    }

    /// Newest first.
    fn candidates(
        &self,
        later: &Payment,
        marks: &[u64],
        reach: Span,
    ) -> impl Iterator<Item = &(&'a Payment, Outline)> + use<'_, 'a> {
        let latest = self.all.iter().enumerate().rev().take(LATEST);
        let near = latest.take_while(|(_, (first, _))| later.at.since(first.at) < reach);
        let marked =
            marks.iter().filter_map(|mark| Some(*self.by_mark.get(&half(*mark))? as usize));
        let mut places: Vec<usize> = near.map(|(place, _)| place).chain(marked).collect();
        places.sort_unstable();
        places.dedup();
        places.into_iter().rev().filter_map(|place| self.all.get(place))
    }
}

fn half(hash: u64) -> u32 {
    u32::try_from(hash >> 32).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use std::{fmt::Write, io::Cursor};

    use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};

    use super::*;
    use crate::export;

    /// Each payer writes in one of the ways, so that there are many pairs of each kind.
    fn random_history(seed: u64) -> History {
        let mut rng = StdRng::seed_from_u64(seed);
        let mut file = "id,Created,Amount,Currency,Status,Customer ID,Card ID,Description,\
                        order_id (metadata),period (metadata)\n"
            .to_owned();
        for payer in 0..48 {
            let mut at = 1_780_000_000;
            for id in 0..12 {
                at += [0, 3, 100, 500, 40_000, 700_000].choose(&mut rng).unwrap();
                let (n, card) = (rng.random_range(1..9), rng.random_range(0..8) / 7);
                let details = match payer % 6 {
                    0 => format!("Order 100{n},,"),
                    1 => format!("Seat 100{n} at {at},,"),
                    2 => format!("Top-up 212555123{n},,"),
                    3 => format!("Order 1001 retry {n},,"),
                    4 => format!("Plan,,2026-0{n}"),
                    _ => format!(",{},", n - 1),
                };
                let status = ["Paid", "Paid", "Paid", "Paid", "Failed", "Refunded"];
                let status = status.choose(&mut rng).unwrap();
                let payment = format!("{at},5,usd,{status},cus_{payer},pm_{payer}_{card}");
                writeln!(file, "ch_{payer}_{id},{payment},{details}").unwrap();
            }
        }
        export::read(Cursor::new(file), export::Options::default()).unwrap()
    }

    fn by_asking_about_every_pair<'a>(attempts: &'a [Payment], lessons: &Lessons) -> Vec<&'a str> {
        let (mut sent, mut likely) = (Vec::<&Payment>::new(), Vec::new());
        for later in attempts.iter().filter(|own| own.succeeded()) {
            let mut outcomes = sent.iter().filter_map(|first| {
                Case::of(first, later, lessons).outcome(later.at.since(first.at), lessons)
            });
            if outcomes.any(|own| is_likely(own) && own.basis != Some(Basis::Cadence)) {
                likely.push(later.id());
            } else if later.standing() != Standing::Refunded {
                sent.push(later);
            }
        }
        likely
    }

    fn is_likely(outcome: Outcome) -> bool {
        outcome.confidence == Confidence::Likely
    }

    /// Each payer is taken to have a pace of their own, which no single pair could show.
    #[test]
    fn marks_and_precedents_miss_no_likely_duplicate() {
        for seed in 0..3 {
            let history = random_history(seed);
            let lessons = Lessons::of(&history);
            let (mut test, mut total) = (Backtest::new(&lessons), 0);
            for attempts in history.by_payer() {
                let found = test.payer(attempts, true).unwrap();
                let likely = found.iter().filter(|own| is_likely(own.outcome));
                let likely: Vec<_> = likely.map(|own| own.payment.id()).collect();
                assert_eq!(likely, by_asking_about_every_pair(attempts, &lessons), "seed {seed}");
                total += likely.len();
            }
            assert!(total > 50, "{total}");
        }
    }
}
