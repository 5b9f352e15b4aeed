//! The figures of a run.

use std::{fmt, time::Duration};

use onceward_sandbox::Journal;

use crate::{
    database::Loss,
    finding::{Finding, Kind},
    judge::{self, History},
    nemesis::Strike,
    orders::Client,
};

const EXAMPLES: usize = 3;
const KINDS: [(Kind, &str); 8] = [
    (Kind::Double, "double charges"),
    (Kind::Swallowed, "payments swallowed"),
    (Kind::Overshoot, "caps overshot"),
    (Kind::Undershoot, "caps that refused with room left"),
    (Kind::LostAcknowledgement, "acknowledgements lost or changed"),
    (Kind::Unaccounted, "keys with money neither settled nor flagged"),
    (Kind::Drift, "stores that fail `verify`"),
    (Kind::TooThin, "aims of the run not met"),
];

pub(crate) struct Report {
    pub findings: Vec<Finding>,
    seed: u64,
    figures: Vec<(&'static str, usize)>,
}

impl Report {
    pub(crate) fn new(seed: u64) -> Self {
        Self { findings: Vec::new(), seed, figures: Vec::new() }
    }

    pub(crate) fn has_passed(&self) -> bool {
        self.findings.is_empty()
    }

    fn add(&mut self, name: &'static str, count: usize) {
        match self.figures.iter_mut().find(|(own, _)| *own == name) {
            Some((_, total)) => *total += count,
            None => self.figures.push((name, count)),
        }
    }

    fn require(&mut self, is_met: bool, shortfall: &str) {
        let finding = Finding { kind: Kind::TooThin, detail: shortfall.to_owned() };
        self.findings.extend((!is_met).then_some(finding));
    }

    /// Adds one fleet's figures.
    pub(crate) fn count(&mut self, histories: &[History], plan: &[Strike], flagged: usize) {
        let orders = |test: fn(&History) -> bool| histories.iter().filter(|own| test(own)).count();
        let strikes = |test: fn(&Strike) -> bool| plan.iter().filter(|own| test(own)).count();
        let told = histories.iter().flat_map(|own| &own.acknowledgements);
        let keys = judge::by_key(histories);
        let full =
            keys.iter().filter(|(key, own)| judge::moved_cents(own) == key.cap_cents()).count();
        for (name, count) in [
            ("orders", histories.len()),
            ("attempts, each with a fresh key", histories.iter().map(|own| own.attempts).sum()),
            (
                "acknowledgements asked for again",
                told.clone().filter(|own| own.key.is_some()).count(),
            ),
            ("retries held", told.filter(|own| own.key.is_none()).count()),
            ("orders refused by a cap", orders(|own| own.was_over_cap)),
            ("caps filled to the cent", full),
            (
                "orders dropped after one attempt",
                orders(|own| own.was_given_up() && own.order.client == Client::TriesOnce),
            ),
            (
                "orders given up after retrying",
                orders(|own| own.was_given_up() && own.order.client != Client::TriesOnce),
            ),
            ("payments left flagged as unknown", flagged),
            ("kills", strikes(|own| matches!(own, Strike::Kill(_)))),
            ("freezes", strikes(|own| matches!(own, Strike::Freeze(_)))),
            ("database crashes", strikes(|own| matches!(own, Strike::CrashDatabase))),
            (
                "standbys promoted for a killed primary",
                strikes(|own| matches!(own, Strike::FailOver(Loss::Killed))),
            ),
            (
                "standbys promoted for a frozen primary",
                strikes(|own| matches!(own, Strike::FailOver(Loss::Frozen))),
            ),
        ] {
            self.add(name, count);
        }
        self.require(full > 0, "a fleet filled no cap to the cent");
    }

    pub(crate) fn finish(mut self, journal: &Journal, wanted: u32, took: Duration) -> Self {
        let faults = journal.requests.iter().filter(|request| request.fault.is_some()).count();
        let payments = journal.movements.len();
        self.add("vendor faults on writes", faults);
        self.add("payments made", payments);
        self.add("seconds", usize::try_from(took.as_secs()).unwrap_or(usize::MAX));
        self.require(payments >= wanted as usize, "fewer payments were made than were asked for");
        self
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, count) in &self.figures {
            writeln!(f, "{count:>8}  {name}")?;
        }
        writeln!(f)?;
        for (kind, name) in KINDS {
            let found = self.findings.iter().filter(|finding| finding.kind == kind);
            writeln!(f, "{:>8}  {name}", found.clone().count())?;
            found.take(EXAMPLES).try_for_each(|one| writeln!(f, "            {}", one.detail))?;
        }
        write!(f, "\nSeed {} {}.", self.seed, if self.has_passed() { "passed" } else { "FAILED" })
    }
}
