//! The report as one page, which loads nothing and runs nothing.

use std::io::{self, Write};

use askama::Template;

use super::{chart::Chart, code, counted, grouped, money, to_the_second};
use crate::{
    Report,
    report::{Duplicate, Totals, Verdict},
};

const MOST_ROWS: usize = 500;

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    report: &'a Report<'a>,
    chart: Option<Chart>,
    most_rows: usize,
    replayed: usize,
    held: usize,
    owing: Vec<&'a Totals>,
    /// Each with its title, and whether it is the list of probable ones.
    lists: Vec<(&'static str, bool, &'a Vec<Duplicate<'a>>)>,
}

pub fn html(report: &Report<'_>, mut out: impl Write) -> io::Result<()> {
    let count = |verdict| report.likely_duplicates().filter(|own| own.verdict == verdict).count();
    let lists = [
        ("Likely duplicates", false, &report.duplicates),
        ("Probable duplicates", true, &report.probable_duplicates),
        ("Already refunded", false, &report.refunded_duplicates),
    ];
    let page = Page {
        report,
        chart: Chart::of(report),
        most_rows: MOST_ROWS,
        replayed: count(Verdict::Replay),
        held: count(Verdict::Hold),
        owing: report.currencies.iter().filter(|own| own.owed.count > 0).collect(),
        lists: lists.into_iter().filter(|(.., list)| !list.is_empty()).collect(),
    };
    page.write_into(&mut out)?;
    out.flush()
}
