//! Puts a history through the rule.
//!
//! Every first answer counts as seen, so only a payment of the same payer and amount can cause a
//! replay or a hold. One that would have been stopped was never made, and causes neither.

use std::{cell::LazyCell, collections::BTreeMap};

use onceward_core::{
    Content, Windows,
    rule::{Comparison, Earlier, Profile, Ruling, compare, ruling},
};

use crate::{
    crowd::{Candidates, Crowd, Marks, profile},
    history::{Payment, Standing, field},
};

/// A payment that the proxy would not have sent.
pub(crate) struct Stopped<'a> {
    pub payment: &'a Payment,
    pub first: &'a Payment,
    pub ruling: Ruling,
    pub pair: Comparison,
}

/// `payments` are by group, and then by time.
pub(crate) fn backtest<'a>(payments: &'a [Payment], mut found: impl FnMut(Stopped<'a>)) {
    let windows = Windows::default();
    let mut dated = DatedNames::default();
    // Most payments have no equal within reach, and are never put to the rule.
    let groups = payments.chunk_by(|own, next| own.payer.is_some() && own.group() == next.group());
    for group in groups.filter(|group| group.len() > 1) {
        let reach = windows.reach(group.iter().any(|payment| dated.may_name_a_period(payment)));
        let runs = group.chunk_by(|own, next| next.at.since(own.at) < reach);
        for run in runs.filter(|run| run.len() > 1) {
            judge_each(run, &windows, &mut found);
        }
    }
}

fn judge_each<'a>(run: &'a [Payment], windows: &Windows, found: &mut impl FnMut(Stopped<'a>)) {
    let mut sent = Crowd::default();
    for (place, payment) in run.iter().enumerate() {
        let content = payment.content();
        let later = profile(&content, payment.at);
        let marks = Marks::new(payment, &content, &later);
        match strongest(run, payment, &later, &sent.candidates(&marks), windows) {
            Some(stopped) => found(stopped),
            None if payment.standing() == Standing::Refunded => {}
            None => sent.add(place, &marks),
        }
    }
}

fn strongest<'a>(
    run: &'a [Payment],
    payment: &'a Payment,
    later: &Profile<'_>,
    [alike, of_one_order]: &[Candidates<'_>; 2],
    windows: &Windows,
) -> Option<Stopped<'a>> {
    // No payment counts for more than an exact copy of its age would.
    let copy = LazyCell::new(|| compare(later, later, false));
    let mut best: Option<Stopped<'a>> = None;
    let searches = [(alike, windows.reach(true)), (of_one_order, windows.changed_same_order)];
    for (candidates, within) in searches {
        for list in candidates.lists() {
            for (place, first) in list.filter_map(|place| Some((place, run.get(place)?))) {
                let age = payment.at.since(first.at);
                let to_beat = best.as_ref().map_or(Ruling::Suspect, |best| best.ruling);
                if age >= within || ruling(&copy, Earlier::seen(age), windows) <= to_beat {
                    break;
                }
                if !candidates.admits(place) {
                    continue;
                }
                let pair = compare(&profile(&first.content(), first.at), later, false);
                let ruling = ruling(&pair, Earlier::seen(age), windows);
                if ruling > to_beat {
                    best = Some(Stopped { payment, first, ruling, pair });
                }
            }
        }
    }
    best
}

/// The rule's answers to whether it reads a date in a field of some name as a billing period.
#[derive(Default)]
struct DatedNames<'a>(BTreeMap<&'a str, bool>);

impl<'a> DatedNames<'a> {
    fn may_name_a_period(&mut self, payment: &'a Payment) -> bool {
        let ask = |name| {
            let content = Content { fields: vec![field(name, "2020-01")], ..payment.content() };
            let profile = profile(&content, payment.at);
            compare(&profile, &profile, false).one_period
        };
        payment.fields.iter().any(|(name, _)| *self.0.entry(name).or_insert_with(|| ask(name)))
    }
}

#[cfg(test)]
mod tests {
    use onceward_core::Time;
    use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};

    use super::*;
    use crate::{
        History,
        history::{Fields, Payer, Shown},
    };

    fn random_history(seed: u64) -> History {
        let mut rng = StdRng::seed_from_u64(seed);
        let mut history = History::default();
        let mut seconds = 1_780_000_000;
        for id in 0..40 {
            seconds += [0, 3, 100, 500, 40_000, 700_000].choose(&mut rng).unwrap();
            let (now, ahead) = (format!("At {seconds}"), format!("At {}", seconds + 86_400));
            let mut pick = |all: &[&str]| (*all.choose(&mut rng).unwrap()).to_owned();
            let texts =
                ["", "Order 1", "Order 2", "Order 1 retry 2", "At 2125551234", &now, &ahead];
            let (description, card) = (pick(&texts), pick(&["pm_1", "pm_1", "pm_2"]));
            let metadata = [
                ("order_id", pick(&["", "", "1", "2"])),
                ("period", pick(&["", "", "2026-05"])),
                ("invoice", pick(&["", "", "", "7", "8"])),
                ("job", pick(&["", "a", "b"])),
            ];
            let shown =
                Shown { description: &description, card: &card, invoice: "", transfer_group: "" };
            let payment = Payment {
                id: format!("ch_{id}").into(),
                at: Time(seconds * 1000),
                payer: Payer::of("cus_1", ""),
                unit: history.unit("usd").unwrap(),
                amount: 500,
                refunded: if rng.random_ratio(1, 10) { 500 } else { 0 },
                status: Standing::Taken,
                fields: Fields::new(
                    &shown,
                    metadata.iter().map(|(name, value)| (*name, value.as_str())),
                ),
            };
            history.payments.push(payment);
        }
        history.arranged()
    }

    fn by_asking_about_every_pair(payments: &[Payment]) -> Vec<(&str, Ruling)> {
        let (mut sent, mut stopped) = (Vec::<&Payment>::new(), Vec::new());
        for later in payments {
            let against = |first: &&Payment| {
                let (old, new) = (first.content(), later.content());
                let pair = compare(&profile(&old, first.at), &profile(&new, later.at), false);
                ruling(&pair, Earlier::seen(later.at.since(first.at)), &Windows::default())
            };
            match sent.iter().map(against).max().filter(|ruling| *ruling >= Ruling::Hold) {
                Some(ruling) => stopped.push((&*later.id, ruling)),
                None if later.refunded == 0 => sent.push(later),
                None => {}
            }
        }
        stopped
    }

    #[test]
    fn the_index_misses_nothing() {
        let mut total = 0;
        for seed in 0..20 {
            let history = random_history(seed);
            let mut found = Vec::new();
            backtest(&history.payments, |stopped| {
                found.push((&*stopped.payment.id, stopped.ruling))
            });
            assert_eq!(found, by_asking_about_every_pair(&history.payments), "seed {seed}");
            total += found.len();
        }
        assert!(total > 50, "{total}");
    }
}
