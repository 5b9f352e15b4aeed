//! What the tests share: requests written as text, a vendor in memory, and a world for stories.

mod business;
mod request;
mod runner;
mod vendor;
mod world;

use proptest::test_runner::{Config, RngSeed};

pub(crate) use business::Business;
pub(crate) use request::{Written, usd};
pub(crate) use runner::Outage;
pub(crate) use vendor::{answer, success};
pub(crate) use world::{NODE, World, story};

use crate::{Span, Time};

/// 2026-10-07T09:41:07Z, a Wednesday.
pub(crate) const START: Time = Time(1_791_366_067_000);

pub(crate) const CAPPED: &str = r#""caps": [{"amount": "10", "currency": "usd", "per": "day"}]"#;

/// The rows of a table, each with its `N` cells. Cells that are left off are empty.
pub(crate) fn rows<const N: usize>(table: &str) -> impl Iterator<Item = (&str, [&str; N])> {
    let lines = table.lines().map(str::trim);
    lines.filter(|line| !line.is_empty() && !line.starts_with("//")).map(|line| {
        let mut cells = line.split('|').map(str::trim);
        let row = std::array::from_fn(|_| cells.next().unwrap_or_default());
        assert_eq!(cells.next(), None, "too many cells in {line}");
        (line, row)
    })
}

/// Checks the last cell of each row against the rest, and reports all rows that fail together.
#[track_caller]
pub(crate) fn check<const N: usize>(table: &str, mut outcome: impl FnMut([&str; N]) -> String) {
    let wrong = rows(table).filter_map(|(line, cells)| {
        let got = outcome(cells);
        (got != cells[N - 1]).then(|| format!("{line}   GOT {got}"))
    });
    let wrong: Vec<String> = wrong.collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

/// An empty cell is no time, and `2m-` is the last millisecond before two minutes.
pub(crate) fn span(text: &str) -> Span {
    match text.strip_suffix('-') {
        _ if text.is_empty() => Span::ZERO,
        Some(whole) => Span(span(whole).0 - 1),
        None => text.parse().unwrap(),
    }
}

pub(crate) fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 64,
        ..Config::default()
    }
}
