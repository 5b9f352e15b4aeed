//! The report for a terminal.

use comfy_table::{Table, presets::NOTHING};

use super::{code, grouped, money, to_the_second};
use crate::{Report, report::Duplicate};

const MOST_ROWS: usize = 20;
const WIDTH: usize = 96;

pub fn text(report: &Report<'_>) -> String {
    let mut parts = vec![format!("{}.\n{}", report.headline(), report.scope())];
    let affected = report.currencies.iter().filter(|own| own.replayed.count + own.held.count > 0);
    let totals = affected.map(|own| {
        let [owed, refunded, replayed, held] = own.sums().map(|sum| sum.in_words());
        [code(&own.currency), owed, refunded, replayed, held]
    });
    let header = ["CURRENCY", "STILL OWED", "ALREADY REFUNDED", "WOULD REPLAY", "WOULD HOLD"];
    parts.extend(table(header, totals));
    parts.extend(listed("Likely duplicates, newest first", &report.duplicates));
    let probable = "Probable duplicates, which are less sure and in no total";
    parts.extend(listed(probable, &report.probable_duplicates));
    parts.extend(listed("Duplicates that were already refunded", &report.refunded_duplicates));
    let odd: String = report.odd_rows.listed(MOST_ROWS).iter().map(|row| bullet(row)).collect();
    parts.extend((!odd.is_empty()).then(|| format!("Odd rows, which were not judged{odd}")));

    let caps = report.currencies.iter().map(|own| {
        let cap = money(own.suggested_cap, &own.currency);
        [cap, grouped(own.expected_monthly), own.expected_from.clone()]
    });
    if let Some((caps, command)) =
        table(["CAP", "EXPECTED", "FROM"], caps).zip(report.add_caps.as_ref())
    {
        parts.push(format!("Suggested monthly cap (expected volume × 1.10)\n{caps}"));
        parts.push(format!(
            "Start in observe mode, which records duplicates and stops none:\n  {}\n\
             When you enforce, add the caps. A call that would pass one is refused:\n  {command}",
            report.create_key
        ));
    }
    let limits: String = report.limits.iter().map(|limit| bullet(limit)).collect();
    parts.push(format!("What this history cannot show{limits}"));
    parts.push("The scan only reads. It has refunded nothing.".to_owned());
    parts.join("\n\n")
}

fn listed(title: &str, duplicates: &[Duplicate<'_>]) -> Option<String> {
    let rows = duplicates.iter().take(MOST_ROWS).map(|own| {
        let refunded = if own.refunded { "; refunded" } else { "" };
        [
            to_the_second(own.created),
            own.id.to_owned(),
            money(own.amount, own.currency),
            own.payer.to_owned(),
            own.duplicate_of.to_owned(),
            own.gap(),
            format!("{}: {}{refunded}", own.verdict.as_str(), own.reason),
        ]
    });
    let rows = table(["TIME", "PAYMENT", "AMOUNT", "PAYER", "REPEATS", "AFTER", "VERDICT"], rows)?;
    Some(match duplicates.len().saturating_sub(MOST_ROWS) {
        0 => format!("{title}\n{rows}"),
        more => format!("{title}\n{rows}\nand {} more; --csv FILE lists all", grouped(more)),
    })
}

/// Nothing if there are no rows. No cell can steer the terminal.
fn table<const N: usize>(
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Option<String> {
    let plain = |cell: String| format!("{:.200}", cell.replace(char::is_control, " "));
    let mut table = Table::new();
    table.load_style(NOTHING).set_header(header).add_rows(rows.map(|row| row.map(plain)));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    (!table.is_empty()).then(|| table.trim_fmt())
}

fn bullet(sentences: &str) -> String {
    let (mut text, mut column) = ("\n-".to_owned(), 1);
    for word in sentences.split(|c: char| c == ' ' || c.is_control()) {
        if column + word.len() >= WIDTH {
            text.push_str("\n ");
            column = 1;
        }
        text.extend([" ", word]);
        column += word.len() + 1;
    }
    text
}
