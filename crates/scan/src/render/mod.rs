//! A report for a terminal, a spreadsheet or a browser.

mod chart;
mod html;
mod sheet;
mod text;

use onceward_core::{Currency, Decimal, Span, Time};

pub use self::{html::html, sheet::csv, text::text};
use crate::{
    Report,
    history::OddRows,
    report::{Duplicate, Sum, Totals},
};

/// `1234567.50` gives `1,234,567.50`.
fn grouped(number: impl ToString) -> String {
    let mut text = number.to_string();
    let whole = text.find('.').unwrap_or(text.len());
    (1..whole).rev().skip(2).step_by(3).for_each(|place| text.insert(place, ','));
    text
}

fn code(currency: &Currency) -> String {
    currency.as_str().to_ascii_uppercase()
}

fn money(amount: Decimal, currency: &Currency) -> String {
    format!("{} {}", grouped(amount), code(currency))
}

fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

fn to_the_second(time: Time) -> String {
    time.timestamp().strftime("%Y-%m-%d %H:%M:%S").to_string()
}

impl Sum {
    fn in_words(self) -> String {
        match self.count {
            0 => "-".to_owned(),
            count => format!("{} ({})", grouped(self.amount), grouped(count)),
        }
    }
}

impl Totals {
    /// In the order of their columns.
    fn sums(&self) -> [Sum; 4] {
        [self.owed, self.refunded, self.replayed, self.held]
    }
}

impl Duplicate<'_> {
    fn gap(&self) -> String {
        Span::seconds(self.seconds_later).roughly().replace(".0 ", " ")
    }
}

impl OddRows {
    /// At most so many, and then how many more there are.
    fn listed(&self, most: usize) -> Vec<String> {
        let more = self.count.saturating_sub(self.named.len().min(most));
        let more = (more > 0).then(|| format!("and {} more", grouped(more)));
        self.named.iter().take(most).cloned().chain(more).collect()
    }
}

impl Report<'_> {
    fn scope(&self) -> String {
        let day = |time: Time| time.timestamp().strftime("%-d %b %Y").to_string();
        let days = self.from.zip(self.to);
        let days = days.map(|(from, to)| format!(" from {} to {} (UTC)", day(from), day(to)));
        let failed = counted(self.failed, "failed attempt");
        let payments = counted(self.payments, "payment");
        let unjudged =
            [(self.never_attempted, "unattempted intent"), (self.odd_rows.count, "odd row")];
        let unjudged = unjudged.into_iter().filter(|(count, _)| *count > 0);
        let unjudged = unjudged.map(|(count, noun)| counted(count, noun));
        let unjudged = unjudged.reduce(|all, next| format!("{all} and {next}"));
        let unjudged = unjudged.map(|all| format!(" Left out {all}.")).unwrap_or_default();
        format!("Read {payments}{}, and {failed}.{unjudged}", days.unwrap_or_default())
    }

    fn headline(&self) -> String {
        let probable = self.probable_duplicates.len();
        let probable = (probable > 0).then(|| counted(probable, "probable duplicate"));
        let likely = match self.duplicates.len() {
            0 if self.payments == 0 => Some("No payments to scan".to_owned()),
            0 if self.refunded_duplicates.is_empty() => None,
            0 => Some("Every likely duplicate has been refunded".to_owned()),
            count => Some(format!("{} not yet refunded", counted(count, "likely duplicate"))),
        };
        match (likely, probable) {
            (Some(likely), Some(probable)) => format!("{likely}; {probable} to check"),
            (None, Some(probable)) => format!("{probable} to check"),
            (Some(likely), None) => likely,
            (None, None) => "No likely duplicates".to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn thousands_are_grouped() {
        let all = ["5", "999.00", "1000", "1234567.500"].map(super::grouped);
        assert_eq!(all, ["5", "999.00", "1,000", "1,234,567.500"]);
    }
}
