//! Amounts. Nothing here is a float.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::values::{Invalid, text_serde};

/// A currency's code, in lower case.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Currency(String);

/// A whole number of a vendor's smallest units. The vendor says how small those are.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Money {
    pub minor: u64,
    pub currency: Currency,
    pub decimals: u8,
}

/// An amount in major units, as a person writes it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Decimal {
    digits: u64,
    decimals: u8,
}

impl Currency {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Currency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl FromStr for Currency {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if (3..=4).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphabetic()) {
            Ok(Self(text.to_ascii_lowercase()))
        } else {
            Err(Invalid("a currency is a code such as usd or eur".into()))
        }
    }
}

impl Money {
    pub fn major(&self) -> Decimal {
        Decimal::from_minor(self.minor, self.decimals)
    }

    /// Adds an amount to the total in its own currency.
    pub fn add_to(totals: &mut Vec<Self>, amount: &Self) {
        let unit = (&amount.currency, amount.decimals);
        match totals.iter_mut().find(|own| (&own.currency, own.decimals) == unit) {
            Some(total) => total.minor = total.minor.saturating_add(amount.minor),
            None => totals.push(amount.clone()),
        }
    }

    /// Another amount of the same currency.
    pub fn with_minor(&self, minor: u64) -> Self {
        Self { minor, ..self.clone() }
    }
}

impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.major(), self.currency.0.to_ascii_uppercase())
    }
}

impl Decimal {
    const MOST_DECIMALS: u8 = 9;

    pub fn from_minor(minor: u64, decimals: u8) -> Self {
        Self { digits: minor, decimals }
    }

    /// The amount in units of `decimals` places, if that is a whole number that a store can hold.
    pub fn to_minor(self, decimals: u8) -> Option<u64> {
        let scaled = u128::from(self.digits).checked_mul(10u128.checked_pow(decimals.into())?)?;
        let divisor = 10u128.checked_pow(self.decimals.into())?;
        let minor = i64::try_from(scaled / divisor).ok().filter(|_| scaled % divisor == 0)?;
        u64::try_from(minor).ok()
    }

    /// This amount × 1.10, rounded down to `decimals` places: the cap for an expected volume.
    pub fn with_headroom(self, decimals: u8) -> Option<Self> {
        let minor = self.to_minor(decimals)?;
        Some(Self { digits: minor.checked_add(minor / 10)?, decimals })
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let places = usize::from(self.decimals);
        match 10u64.checked_pow(self.decimals.into()) {
            Some(unit) if places > 0 => {
                write!(f, "{}.{:0places$}", self.digits / unit, self.digits % unit)
            }
            _ => self.digits.fmt(f),
        }
    }
}

impl FromStr for Decimal {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let (whole, fraction) = text.trim().split_once('.').unwrap_or((text.trim(), ""));
        let joined = format!("{whole}{fraction}");
        let digits = joined.parse().ok().filter(|_| joined.bytes().all(|b| b.is_ascii_digit()));
        let decimals = u8::try_from(fraction.len()).ok().filter(|n| *n <= Self::MOST_DECIMALS);
        digits.zip(decimals).map(|(digits, decimals)| Self { digits, decimals }).ok_or_else(|| {
            Invalid(format!(
                "`{text}` is not an amount; write digits and at most one point, such as 1500.00"
            ))
        })
    }
}

text_serde!(Currency);
text_serde!(Decimal);

#[cfg(test)]
mod tests {
    use super::*;

    fn decimal(text: &str) -> Decimal {
        text.parse().unwrap()
    }

    #[test]
    fn amounts_scale_exactly_or_not_at_all() {
        let table = [
            ("110.00", 2, Some(11_000)),
            ("110", 2, Some(11_000)),
            ("1500.00", 0, Some(1_500)),
            ("0.005", 2, None),
            ("1.5", 3, Some(1_500)),
            ("9223372036854775807", 2, None),
        ];
        for (text, decimals, minor) in table {
            assert_eq!(decimal(text).to_minor(decimals), minor, "{text}");
        }
    }

    #[test]
    fn ambiguous_amounts_are_refused() {
        for bad in ["", ".", "1,000", "-5", "+5", "1e3", "1.2.3", "0.0000000001", "$5"] {
            assert!(bad.parse::<Decimal>().is_err(), "{bad}");
        }
    }

    #[test]
    fn headroom_is_a_tenth() {
        assert_eq!(decimal("50000").with_headroom(2).unwrap().to_string(), "55000.00");
        assert_eq!(decimal("1005").with_headroom(0).unwrap().to_string(), "1105");
    }

    #[test]
    fn money_prints_in_major_units() {
        let money = Money { minor: 1_905, currency: "USD".parse().unwrap(), decimals: 2 };
        assert_eq!(money.to_string(), "19.05 USD");
        for bad in ["us", "u$d", "dollar"] {
            assert!(bad.parse::<Currency>().is_err(), "{bad}");
        }
    }
}
