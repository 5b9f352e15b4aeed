//! A Checkout Session counts at the most that its customer could pay, until it ends.

use std::collections::BTreeSet;

use onceward_core::{Direction, Movement, Price};

use super::{
    Pricing, cost_at,
    decimal::{decimal, rounded},
    lines::{Line, PRICES, within},
    unread, unreadable,
};
use crate::stripe::{
    currency::money,
    objects::number,
    reads::{Locator, Prices, Stop},
};

/// The last belongs to old API versions.
const LINES: &[&str] = &["line_items", "optional_items", "subscription_data[items]"];
/// Stripe's default for `adjustable_quantity[maximum]`.
const MOST_BY_DEFAULT: u64 = 99;
/// Above the highest standard rate of VAT, which is 27.
const AUTOMATIC_TAX_PERCENT: u64 = 30;

impl Pricing<'_> {
    pub(super) async fn checkout(&self) -> Result<Movement, Stop> {
        if self.params.text("mode")? == Some("setup") {
            return Err(self.plain_write());
        }
        let price = if !self.counts_ahead() {
            unread()
        } else if self.params.flag("after_expiration[recovery][enabled]")? == Some(true) {
            Price::Unknown("its recovery link would make sessions that no cap sees".into())
        } else {
            self.most_payable().await?
        };
        let amount = if let Price::Known(amount) = &price { Some(amount.clone()) } else { None };
        Ok(Movement {
            cost: cost_at(price, Direction::In),
            offer: super::offer(amount, crate::stripe::content::Fields::of_session(self.params)),
            pays_by_another: true,
            waits_for_payer: true,
            ..Movement::default()
        })
    }

    async fn most_payable(&self) -> Result<Price, Stop> {
        let (mut total, mut currencies) = (self.dearest_shipping().await?, Vec::new());
        let entries: Vec<String> =
            LINES.iter().flat_map(|list| self.params.entries(list)).collect();
        let prices = self.prices_of(&entries).await?;
        for entry in entries {
            let name = |key| within(&entry, &format!("adjustable_quantity[{key}]"));
            let most = match self.params.flag(&name("enabled"))? {
                Some(true) => self.params.amount(&name("maximum"))?.or(Some(MOST_BY_DEFAULT)),
                _ => None,
            };
            match self.line(&entry, most, &prices).await? {
                Line::Sum { minor, currency } => {
                    total = total.map(|total| total.saturating_add(minor.unsigned_abs()));
                    currencies.push(currency);
                }
                Line::Unknown(why) => return Ok(Price::Unknown(why.into())),
            }
        }
        currencies.dedup();
        Ok(match (self.with_tax(total).await?, currencies.as_slice()) {
            (None, _) => unreadable(),
            (Some(total), [Some(currency)]) => Price::Known(money(total, currency.clone())),
            _ => Price::Unknown("its lines do not have one currency".into()),
        })
    }

    async fn prices_of(&self, entries: &[String]) -> Result<Prices, Stop> {
        let names = entries.iter().flat_map(|entry| PRICES.iter().map(|name| within(entry, name)));
        let ids = names.filter_map(|name| self.params.text(&name).ok()?).collect();
        self.reads.prices(ids).await
    }

    /// Nothing if a rate is unreadable.
    pub(super) async fn with_tax(&self, sum: Option<u64>) -> Result<Option<u64>, Stop> {
        let taxed = |(sum, percent): (u64, u64)| {
            sum.saturating_add(sum.saturating_mul(percent).div_ceil(100))
        };
        Ok(sum.zip(self.most_tax().await?).map(taxed))
    }

    /// In whole percent, as if every rate applied to everything. Nothing if a rate is unreadable.
    async fn most_tax(&self) -> Result<Option<u64>, Stop> {
        let is_on = |name| self.params.flag(name).map(|flag| flag == Some(true));
        let is_automatic = is_on("automatic_tax[enabled]")? || is_on("managed_payments[enabled]")?;
        let mut percent = if is_automatic { AUTOMATIC_TAX_PERCENT } else { 0 };
        let is_rate = |name: &str| {
            (name.starts_with("tax_rates[") || name.contains("tax_rates]["))
                && !name.contains("metadata")
        };
        let rates: BTreeSet<&str> =
            self.params.iter().filter(|(name, _)| is_rate(name)).map(|(_, id)| id).collect();
        for id in rates {
            let rate = self.reads.get(Locator::v1("tax_rates", id).path()).await?;
            let Some(own) = rate
                .get("percentage")
                .and_then(|own| u64::try_from(rounded(decimal(&own.to_string())?)).ok())
            else {
                return Ok(None);
            };
            percent = percent.saturating_add(if rate.get("inclusive") == Some(&true.into()) {
                0
            } else {
                own
            });
        }
        Ok(Some(percent))
    }

    /// In any currency that a rate has, since the lines say which is used. Nothing if unreadable.
    async fn dearest_shipping(&self) -> Result<Option<u64>, Stop> {
        let mut dearest = 0;
        for entry in self.params.entries("shipping_options") {
            let fixed = within(&entry, "shipping_rate_data[fixed_amount]");
            for (rest, _) in
                self.params.under(&fixed).filter(|(rest, _)| rest.ends_with("[amount]"))
            {
                dearest = dearest.max(self.params.amount(&format!("{fixed}{rest}"))?.unwrap_or(0));
            }
            let Some(id) = self.params.text(&within(&entry, "shipping_rate"))? else { continue };
            let path = Locator::v1("shipping_rates", id).path()
                + "?expand[]=fixed_amount.currency_options";
            let rate = self.reads.get(path).await?;
            let Some(fixed) = rate.get("fixed_amount") else { return Ok(None) };
            let options = fixed.get("currency_options").and_then(|options| options.as_object());
            let all = options.into_iter().flat_map(|options| options.values()).chain([fixed]);
            dearest = all.map(|option| number(option, "amount")).fold(dearest, u64::max);
        }
        Ok(Some(dearest))
    }
}
