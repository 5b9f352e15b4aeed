//! Caps, as flags.

use anyhow::{Context, Result, bail};
use clap::Args;
use onceward_core::{Cap, Counts, Currency, Decimal, Direction, Invalid, Limit, Per};
use onceward_vendors::Vendor;

#[derive(Args)]
pub(crate) struct CapFlags {
    /// A strict money cap, as 110usd/month: per call, hour, day, week, month or lifetime. Add /in or /out
    /// for one direction, /each for each counterparty, and /paid to count as --expected-monthly does. Repeatable
    #[arg(long, value_parser = money_cap, value_name = "CAP")]
    cap: Vec<Cap>,
    /// A cap on the number of payments, messages or recipients, as 100/day. Repeatable
    #[arg(long, value_parser = count_cap, value_name = "CAP")]
    count_cap: Vec<Cap>,
    /// A monthly cap of this × 1.10 in each direction, as 50000 (US dollars) or 50000eur. What a
    /// customer pays in a browser counts once it is paid. Repeatable
    #[arg(long, value_parser = expected_amount, value_name = "AMOUNT")]
    expected_monthly: Vec<(Decimal, Currency)>,
    /// Have no cap, on purpose
    #[arg(long, conflicts_with_all = ["cap", "count_cap", "expected_monthly"])]
    no_cap: bool,
    /// Where the caps' days and months begin [default: UTC]
    #[arg(long, value_name = "ZONE")]
    time_zone: Option<String>,
}

impl CapFlags {
    /// `None` if no cap flag was given, and an empty list for `--no-cap`.
    pub(crate) fn given(&self, vendor: &dyn Vendor) -> Result<Option<Vec<Cap>>> {
        let mut caps = [self.cap.as_slice(), &self.count_cap].concat();
        for (expected, currency) in &self.expected_monthly {
            let amount =
                vendor.decimals(currency).and_then(|decimals| expected.with_headroom(decimals));
            let amount = amount
                .with_context(|| format!("{} has no amount {expected}{currency}", vendor.name()))?;
            let cap = |way| Cap::monthly_paid(Limit::Money(amount, currency.clone()), way);
            caps.extend([Direction::In, Direction::Out].map(cap));
        }
        let time_zone = self.time_zone.as_deref().map(Cap::zone_named).transpose()?;
        if caps.is_empty() && time_zone.is_some() {
            bail!("--time-zone applies to the caps that are given with it");
        }
        let zoned = caps.into_iter().map(|cap| Cap { time_zone: time_zone.clone(), ..cap });
        Ok(Some(zoned.collect::<Vec<_>>()).filter(|caps| self.no_cap || !caps.is_empty()))
    }

    pub(crate) fn required(&self, vendor: &dyn Vendor) -> Result<Vec<Cap>> {
        self.given(vendor)?.context("give a cap: --cap 110usd/month, --expected-monthly 50000, --count-cap 100/day, or --no-cap")
    }
}

/// `110usd` or `110 USD`.
pub(super) fn money(text: &str) -> Result<(Decimal, Currency), Invalid> {
    match text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len())) {
        (number, "") => {
            Err(Invalid(format!("name the currency, as {}usd", number.parse::<Decimal>()?)))
        }
        (number, currency) => Ok((number.parse()?, currency.trim().parse()?)),
    }
}

fn expected_amount(text: &str) -> Result<(Decimal, Currency), Invalid> {
    if text.contains(char::is_alphabetic) { money(text) } else { money(&format!("{text}usd")) }
}

/// A cap that names no period is for the key's lifetime.
fn cap(text: &str, limit: impl FnOnce(&str) -> Result<Limit, Invalid>) -> Result<Cap, Invalid> {
    let mut parts = text.split('/').map(str::trim);
    let (mut cap, mut per) =
        (Cap::new(limit(parts.next().unwrap_or_default())?, Per::Lifetime), None);
    for part in parts {
        let is_repeated = match part.parse() {
            Ok(direction) => cap.direction.replace(direction).is_some(),
            Err(_) if part.eq_ignore_ascii_case("each") => {
                std::mem::replace(&mut cap.per_counterparty, true)
            }
            Err(_) if part.eq_ignore_ascii_case(Counts::Paid.as_str()) => {
                std::mem::replace(&mut cap.counts, Counts::Paid) == Counts::Paid
            }
            Err(_) => per
                .replace(
                    part.parse().map_err(|why| Invalid(format!("{why}, in, out, each, paid")))?,
                )
                .is_some(),
        };
        if is_repeated {
            return Err(Invalid(
                "a cap has one period and one direction; repeat the flag for another".into(),
            ));
        }
    }
    Ok(Cap { per: per.unwrap_or(cap.per), ..cap })
}

fn money_cap(text: &str) -> Result<Cap, Invalid> {
    cap(text, |size| money(size).map(|(amount, currency)| Limit::Money(amount, currency)))
}

fn count_cap(text: &str) -> Result<Cap, Invalid> {
    cap(text, |size| {
        size.parse()
            .map(Limit::Count)
            .map_err(|_| Invalid("write a whole number, as 100/day".into()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn caps_read_as_people_type_them() {
        for (text, cap) in [
            ("110usd/month", "110 USD per month"),
            ("110.50 EUR / Day", "110.50 EUR per day"),
            ("5usd/month/in/paid", "5 USD in per month (as paid)"),
            ("50usd", "50 USD per lifetime"),
            ("50usd/each/day/out", "50 USD out per counterparty per day"),
        ] {
            assert_eq!(money_cap(text).unwrap().to_string(), cap);
        }
        for bad in ["110/month", "1,000usd/day", "usd/day", "110usd/year", "50k", "1usd/day/week"] {
            assert!(money_cap(bad).is_err(), "{bad}");
        }
        assert_eq!(count_cap("100/day").unwrap().to_string(), "a count of 100 per day");
    }
}
