//! A key's policy, as flags.

use anyhow::{Context, Result, bail};
use clap::Args;
use onceward_core::{Cap, Currency, Decimal, Duplicates, Invalid, Limit, Mode, Pattern, Per, Span};
use onceward_vendors::Vendor;
use serde_json::json;

#[derive(Args)]
pub(crate) struct PolicyFlags {
    /// Operations, as charges.create or refunds.* [default: charges, payment intents and customers]
    #[arg(long, value_delimiter = ',', value_name = "OPERATION")]
    pub allow: Option<Vec<Pattern>>,
    /// A money cap, as 110usd/month, per call, hour, day, week, month or lifetime. Repeatable
    #[arg(long, value_parser = money_cap, value_name = "CAP")]
    cap: Vec<Cap>,
    /// A cap on the number of payments, as 100/day. Repeatable
    #[arg(long, value_parser = count_cap, value_name = "CAP")]
    count_cap: Vec<Cap>,
    /// A monthly cap of this × 1.10, as 50000 (US dollars) or 50000eur
    #[arg(long, value_parser = expected_amount, value_name = "AMOUNT")]
    expected_monthly: Vec<(Decimal, Currency)>,
    /// Have no cap, on purpose
    #[arg(long, conflicts_with_all = ["cap", "count_cap", "expected_monthly"])]
    no_cap: bool,
    /// Where the caps' days and months begin [default: UTC]
    #[arg(long, value_name = "ZONE")]
    time_zone: Option<String>,
    /// End the key after this long, as 1h or 90d
    #[arg(long, alias = "expires-in", value_name = "TIME")]
    pub expires: Option<Span>,
    /// `observe` forwards every duplicate, and records what `enforce` would have done
    #[arg(long)]
    mode: Option<Mode>,
    /// Parameters that together name one payment, as customer,metadata[plan_id]
    #[arg(long, value_delimiter = ',', value_name = "FIELD")]
    identity: Option<Vec<String>>,
    /// The identity names one payment in each hour, day, week or month
    #[arg(long, value_name = "PERIOD")]
    per: Option<Per>,
    /// Take different idempotency keys to mean different payments
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    trust_client_keys: Option<bool>,
    /// Change a window of the duplicate rule, as replay=5m. Repeatable
    #[arg(long, value_name = "NAME=TIME")]
    window: Vec<String>,
}

impl PolicyFlags {
    /// Nothing if no flag speaks of caps.
    pub(crate) fn caps(&self, vendor: &dyn Vendor) -> Result<Option<Vec<Cap>>> {
        let mut caps = [self.cap.as_slice(), &self.count_cap].concat();
        for (expected, currency) in &self.expected_monthly {
            let amount =
                vendor.decimals(currency).and_then(|decimals| expected.with_headroom(decimals));
            let amount = amount
                .with_context(|| format!("{expected}{currency} is not an amount of a currency"))?;
            caps.push(Cap::new(Limit::Money(amount, currency.clone()), Per::Month));
        }
        let time_zone = self.time_zone.as_deref().map(Cap::zone_named).transpose()?;
        if caps.is_empty() && time_zone.is_some() {
            bail!("--time-zone applies to the caps that are given with it");
        }
        let zoned = caps.into_iter().map(|cap| Cap { time_zone: time_zone.clone(), ..cap });
        Ok(Some(zoned.collect::<Vec<_>>()).filter(|caps| self.no_cap || !caps.is_empty()))
    }

    /// `old`, with what the flags change.
    pub(crate) fn duplicates(&self, old: Duplicates) -> Result<Duplicates> {
        let mut windows: serde_json::Map<_, _> = serde_json::from_value(json!(old.windows))?;
        for window in &self.window {
            let (name, length) = window.split_once('=').context("write a window as replay=5m")?;
            windows.insert(name.replace('-', "_"), json!(length));
        }
        let named = self
            .identity
            .clone()
            .map(|all| all.into_iter().filter(|name| !name.is_empty()).collect());
        Ok(Duplicates {
            mode: self.mode.unwrap_or(old.mode),
            per: self.per.or(old.per.filter(|_| named.is_none())),
            identity: named.unwrap_or(old.identity),
            trust_client_keys: self.trust_client_keys.unwrap_or(old.trust_client_keys),
            windows: serde_json::from_value(windows.into()).context("a --window is wrong")?,
        })
    }
}

/// `110usd`, `110 USD`, or with no currency `110`.
fn amount(text: &str) -> Result<(Decimal, Option<Currency>), Invalid> {
    let (number, currency) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    Ok((number.parse()?, (!currency.is_empty()).then(|| currency.trim().parse()).transpose()?))
}

fn expected_amount(text: &str) -> Result<(Decimal, Currency), Invalid> {
    let (number, currency) = amount(text)?;
    Ok((number, currency.map_or_else(|| "usd".parse(), Ok)?))
}

/// A cap that names no period is for the key's lifetime.
fn cap(text: &str, limit: impl FnOnce(&str) -> Result<Limit, Invalid>) -> Result<Cap, Invalid> {
    let (size, per) = text.split_once('/').unwrap_or((text, "lifetime"));
    Ok(Cap::new(limit(size.trim())?, per.parse()?))
}

fn money_cap(text: &str) -> Result<Cap, Invalid> {
    cap(text, |size| match amount(size)? {
        (number, Some(currency)) => Ok(Limit::Money(number, currency)),
        (number, None) => Err(Invalid(format!("name the currency, as {number}usd/month"))),
    })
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
            ("50usd", "50 USD per lifetime"),
        ] {
            assert_eq!(money_cap(text).unwrap().to_string(), cap);
        }
        for bad in ["110/month", "1,000usd/day", "usd/day", "110usd/year", "50k"] {
            assert!(money_cap(bad).is_err(), "{bad}");
        }
        assert_eq!(count_cap("100/day").unwrap().to_string(), "a count of 100 per day");
    }
}
