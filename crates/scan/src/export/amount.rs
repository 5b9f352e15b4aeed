//! Amounts as spreadsheets write them.

use std::str::FromStr;

use onceward_core::{Decimal, Invalid};

use super::habit::Readings;
use crate::payment::Unit;

/// Stripe's largest amounts have 12 digits.
const MOST_MINOR: u64 = 999_999_999_999;

/// In the order of an amount's readings.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DecimalMark {
    Point,
    Comma,
}

impl FromStr for DecimalMark {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match text.to_ascii_lowercase().as_str() {
            "point" | "." => Ok(Self::Point),
            "comma" | "," => Ok(Self::Comma),
            _ => Err(Invalid("write point or comma".into())),
        }
    }
}

/// In minor units, with a decimal point and with a decimal comma.
pub(super) fn readings(text: &str, unit: &Unit) -> Readings<u64> {
    let is_sign = |c: char| c.is_whitespace() || "$€£¥₹₩₪₺₫฿".contains(c);
    let is_code = |word: &str| word.eq_ignore_ascii_case(unit.currency.as_str());
    let text = text.split_at_checked(3).filter(|(code, _)| is_code(code)).map_or(text, |own| own.1);
    let end = text.split_at_checked(text.len().saturating_sub(3));
    let number = end.filter(|(_, code)| is_code(code)).map_or(text, |own| own.0);
    let number = number.trim_matches(is_sign);
    let (number, power) =
        number.split_once(['E', 'e']).map_or((number, None), |(n, p)| (n, Some(p)));
    [('.', ','), (',', '.')]
        .map(|(mark, other)| {
            let (whole, fraction) = number.split_once(mark).unwrap_or((number, ""));
            if let Some(power) = power {
                return scientific((whole, fraction), power.parse().ok()?, unit);
            }
            let groups = whole.split(|c: char| c == other || c.is_whitespace() || "'’".contains(c));
            if !are_thousands(groups.clone()) {
                return None;
            }
            let plain: String = groups.chain([".", fraction]).collect();
            plain.parse::<Decimal>().ok()?.to_minor(unit.decimals)
        })
        .map(|minor| minor.filter(|minor| *minor <= MOST_MINOR))
}

/// Nothing for `1.25E+03`, which may have been rounded by whole units.
fn scientific((whole, fraction): (&str, &str), power: i8, unit: &Unit) -> Option<u64> {
    let places = i16::try_from(fraction.len()).ok()?.checked_sub(power.into())?;
    let is_whole = places >= 0 || fraction.ends_with('0');
    let digits = [whole, fraction].concat();
    (is_whole && digits.bytes().all(|byte| byte.is_ascii_digit())).then_some(())?;
    let zeros = "0".repeat(usize::try_from(-places).unwrap_or_default());
    let places = u8::try_from(places.max(0)).ok()?;
    Decimal::from_minor((digits + &zeros).parse().ok()?, places).to_minor(unit.decimals)
}

/// Indian lakhs have groups of two before the last.
fn are_thousands<'a>(mut groups: impl DoubleEndedIterator<Item = &'a str>) -> bool {
    let (Some(first), Some(last)) = (groups.next(), groups.next_back()) else { return true };
    (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && last.len() == 3
        && groups.all(|group| (2..=3).contains(&group.len()))
}

/// As `1.23457E+17`: a spreadsheet took a long id for a number, and kept its first digits.
pub(super) fn is_mangled(text: &str) -> bool {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
    let Some((number, power)) = text.rsplit_once('+') else { return false };
    let mantissa = number.strip_suffix(['E', 'e']);
    is_digits(power) && mantissa.is_some_and(|own| own.splitn(2, ['.', ',']).all(is_digits))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::History;

    #[test]
    fn an_amount_has_the_readings_that_its_currency_allows() {
        let table = [
            ("19.99", "usd", [Some(1999), None]),
            ("277,77", "eur", [None, Some(27_777)]),
            ("12", "usd", [Some(1200), Some(1200)]),
            ("$1,234.50", "usd", [Some(123_450), None]),
            ("1\u{202f}234,5 €", "eur", [None, Some(123_450)]),
            ("CHF 1'234.50", "chf", [Some(123_450), None]),
            ("1,23,456.00", "inr", [Some(12_345_600), None]),
            ("1,200", "usd", [Some(120_000), Some(120)]),
            ("1,500", "jpy", [Some(1500), None]),
            ("1.500", "kwd", [Some(1500), Some(1_500_000)]),
            ("500", "isk", [Some(50_000), Some(50_000)]),
            ("-5.00", "usd", [None, None]),
            ("1.25050E+03", "usd", [Some(125_050), None]),
            ("1,2505e3", "eur", [None, Some(125_050)]),
            ("5.00000E-01", "usd", [Some(50), None]),
            ("0.00E+00", "usd", [Some(0), None]),
            ("1.20000E+06", "jpy", [Some(1_200_000), None]),
            ("1.25E+03", "usd", [None, None]),
            ("1.2345E+00", "usd", [None, None]),
            ("1.0E+99", "usd", [None, None]),
            ("1.2E+11", "usd", [None, None]),
            ("5 EUR", "usd", [None, None]),
            ("", "usd", [None, None]),
        ];
        for (text, currency, expected) in table {
            let unit = History::default().unit(currency).unwrap();
            assert_eq!(readings(text, &unit), expected, "{text}");
        }
    }

    #[test]
    fn only_scientific_notation_is_mangled() {
        assert!(["1.23457E+17", "1,2e+11", "4E+15"].into_iter().all(is_mangled));
        assert!(!["12e45", "+4912", "SIZE+2", "1001"].into_iter().any(is_mangled));
    }
}
