//! An application with a past, for flows to learn from.
//!
//! Its request is written as for [`Written`](super::Written), with these blanks too:
//!
//! | Blank | Is |
//! |---|---|
//! | `<payer>`, `<name>` | The same for one payer. A name has one to three words |
//! | `<serial>`, `<code>`, `<guid>`, `<note>` | The same for one payment. A note is free text |
//! | `<declined>` | How often this payment was declined |
//! | `<row>`, `<nonce>` | New on each attempt |
//! | `<run>` | The same for all payers on one day |
//! | `&?name=…` | A parameter that half of the payments have |

use fastrand::Rng;

use super::{World, span};
use crate::{Mode, Span, Time};

const WORDS: &[&str] = &[
    "red", "mug", "for", "gift", "two", "blue", "wrap", "please", "leave", "door", "thanks", "mum",
    "urgent", "Ada", "van", "Berg", "Li", "Omar", "Sousa", "King", "Novak", "de", "Ito", "Khan",
];

#[derive(Clone, Copy)]
pub(crate) struct Business<'a> {
    pub request: &'a str,
    /// The gaps after which a payer really owes again, and those after which the bug pays again.
    pub again: &'a str,
    pub repeats: &'a str,
    /// In percent of the payments.
    pub declines: u8,
    pub bugs: u8,
    pub payers: u64,
    pub payments_each: u64,
}

impl<'a> Business<'a> {
    pub(crate) fn new(request: &'a str, again: &'a str, repeats: &'a str) -> Self {
        Self { request, again, repeats, declines: 15, bugs: 3, payers: 40, payments_each: 3 }
    }

    /// Each of the three numbers decides its own blanks.
    pub(crate) fn attempt(
        &self,
        payer: u64,
        payment: u64,
        (attempt, declined): (u64, u8),
        at: Time,
    ) -> String {
        let code = |seed: u64| format!("K{:07X}", Rng::with_seed(seed).u32(..1 << 28));
        let text = |seed: u64, most: usize| {
            let mut dice = Rng::with_seed(seed);
            Vec::from_iter((0..dice.usize(1..=most)).map(|_| WORDS[dice.usize(..WORDS.len())]))
                .join(" ")
        };
        let blanks = [
            ("<payer>", code(!payer)),
            ("<name>", text(!payer, 3)),
            ("<serial>", (4_000 + payment).to_string()),
            ("<code>", code(payment)),
            ("<guid>", format!("{payment:08x}-7c2d-4e5f-8a1b-3c4d5e6f7a8b")),
            ("<note>", text(payment, 6)),
            ("<declined>", declined.to_string()),
            ("<row>", (80_000 + attempt).to_string()),
            ("<nonce>", code(attempt << 32)),
            ("<run>", code((at.0 / Span::days(1).0).unsigned_abs() << 40)),
        ];
        let mut dice = Rng::with_seed(payment);
        let all = format!("customer=cus_<payer>&{}", self.request);
        let given = all.split('&').filter(|own| !own.starts_with('?') || dice.bool());
        let request = Vec::from_iter(given.map(|own| own.trim_start_matches('?'))).join("&");
        blanks.iter().fold(request, |text, (blank, value)| text.replace(blank, value))
    }

    /// Every attempt of every payer, each with its time and its fault.
    pub(crate) fn past(&self, from: Time, seed: u64) -> Vec<(Time, String, &'static str)> {
        let (mut dice, mut calls) = (Rng::with_seed(seed), Vec::new());
        let first = seed * 10_000;
        for payer in 0..self.payers {
            let mut at = from + Span::hours(7 * dice.i64(0..8));
            for payment in
                (0..self.payments_each).map(|own| first + payer * self.payments_each + own)
            {
                let (luck, has_bug) = (dice.u8(..100), dice.u8(..100) < self.bugs);
                let mut pick =
                    |gaps: &str| dice.choice(Vec::from_iter(gaps.split_whitespace())).map(span);
                let mut steps = match luck {
                    _ if luck < self.declines => vec![("decline", Span::seconds(40))],
                    97.. => vec![("hang up", Span::seconds(5))],
                    _ => Vec::new(),
                };
                steps.extend(pick(self.repeats).filter(|_| has_bug).map(|gap| ("", gap)));
                steps.push(("", pick(self.again).unwrap()));
                let mut declined = 0;
                for (fault, wait) in steps {
                    let attempt = (first + calls.len() as u64, declined);
                    calls.push((at, self.attempt(payer, payment, attempt, at), fault));
                    (at, declined) = (at + wait, declined + u8::from(fault == "decline"));
                }
            }
        }
        calls
    }
}

impl World {
    /// Observes the businesses side by side, and then enforces.
    pub(crate) fn observe(&mut self, businesses: &[Business<'_>]) {
        self.key(1).policy.duplicates.mode = Mode::Observe;
        let seeds = self.calls as u64 + 1..;
        let mut calls = Vec::from_iter(
            businesses.iter().zip(seeds).flat_map(|(own, seed)| own.past(self.now, seed)),
        );
        calls.sort_by_key(|(at, ..)| *at);
        for (at, request, fault) in calls {
            self.now = at;
            self.send_and_learn(&request, fault);
        }
        self.key(1).policy.duplicates.mode = Mode::Enforce;
    }

    /// A new payer pays, and after `gap` comes that payment again or another. Gives its outcome's
    /// first word.
    pub(crate) fn probe(
        &mut self,
        business: &Business<'_>,
        fault: &str,
        gap: &str,
        is_owed: bool,
    ) -> String {
        let number = 900_000_000 + 2 * self.calls as u64;
        self.send(&business.attempt(number, number, (number, 0), self.now), fault);
        self.wait(gap);
        let later =
            business.attempt(number, number + u64::from(is_owed), (number + 1, 0), self.now);
        self.send(&later, "").split(' ').next().unwrap().to_owned()
    }

    /// What goes wrong for new payers, such as `doubled 3d, blocked 5h`.
    pub(crate) fn mistakes(&mut self, business: &Business<'_>) -> String {
        let mut wrong = Vec::new();
        for (gaps, is_owed) in [(business.repeats, false), (business.again, true)] {
            for gap in gaps.split_whitespace() {
                wrong.extend(match (self.probe(business, "", gap, is_owed).as_str(), is_owed) {
                    ("new", true) | ("held" | "same", false) => None,
                    ("held", true) => Some(format!("blocked {gap}")),
                    ("same", true) => Some(format!("swallowed {gap}")),
                    (other, true) => Some(format!("{other} {gap}")),
                    (_, false) => Some(format!("doubled {gap}")),
                });
            }
        }
        wrong.join(", ")
    }
}
