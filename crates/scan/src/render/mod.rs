//! A report for a terminal, a spreadsheet or a browser.

mod chart;
mod html;
mod sheet;
mod text;

use onceward_core::{Currency, Decimal, Span, Time};

pub use self::{html::html, sheet::csv, text::text};
use crate::{
    Report,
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

impl Report<'_> {
    fn scope(&self) -> String {
        let day = |time: Time| time.timestamp().strftime("%-d %b %Y").to_string();
        let days = self.from.zip(self.to);
        let days = days.map(|(from, to)| format!(" from {} to {} (UTC)", day(from), day(to)));
        let failed = counted(self.failed, "failed attempt");
        let payments = counted(self.payments, "payment");
        format!("Read {payments}{}, and left out {failed}.", days.unwrap_or_default())
    }

    fn headline(&self) -> String {
        match self.duplicates.len() {
            0 if self.payments == 0 => "No payments to scan".to_owned(),
            0 if self.refunded_duplicates.is_empty() => "No likely duplicates".to_owned(),
            0 => "Every likely duplicate has been refunded".to_owned(),
            count => format!("{} not yet refunded", counted(count, "likely duplicate")),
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
