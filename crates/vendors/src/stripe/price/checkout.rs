//! A Checkout Session counts at the most that its customer could pay, until it ends.

use std::collections::BTreeSet;

use onceward_core::{Direction, Movement, Price};

use super::{
    Pricing, cost_at,
    lines::{Line, rounded_up, within},
    unread, unreadable,
};
use crate::stripe::{
    currency::money,
    objects::number,
    reads::{Locator, Stop},
};

/// Stripe's default for `adjustable_quantity[maximum]`.
const MOST_BY_DEFAULT: u64 = 99;
/// Above the highest standard rate of VAT, which is 27.
const AUTOMATIC_TAX_PERCENT: u64 = 30;

impl Pricing<'_> {
    pub(super) async fn checkout(&self) -> Result<Movement, Stop> {
        if self.params.text("mode")? == Some("setup") {
            return Err(self.plain_write());
        }
        let price = if !self.needs.price {
            unread()
        } else if self.params.flag("after_expiration[recovery][enabled]")? == Some(true) {
            Price::Unknown("its recovery link would make sessions that no cap sees".into())
        } else if self.params.under("subscription_data[items]").next().is_some() {
            Price::Unknown("its plans are in `subscription_data`; put them in `line_items`".into())
        } else {
            self.most_payable().await?
        };
        Ok(Movement { cost: cost_at(price, Direction::In), ..Movement::default() })
    }

    async fn most_payable(&self) -> Result<Price, Stop> {
        let (mut total, mut currencies) = (self.dearest_shipping().await?, Vec::new());
        for entry in self
            .params
            .entries("line_items")
            .into_iter()
            .chain(self.params.entries("optional_items"))
        {
            let name = |key| within(&entry, &format!("adjustable_quantity[{key}]"));
            let most = match self.params.flag(&name("enabled"))? {
                Some(true) => self.params.amount(&name("maximum"))?.unwrap_or(MOST_BY_DEFAULT),
                _ => 0,
            };
            match self.line(&entry, most).await? {
                Line::Sum { minor, currency } => {
                    total = total.map(|total| total.saturating_add(minor.unsigned_abs()));
                    currencies.push(currency);
                }
                Line::Unknown(why) => return Ok(Price::Unknown(why.into())),
            }
        }
        currencies.dedup();
        let taxed = |(total, percent): (u64, u64)| {
            total.saturating_add(total.saturating_mul(percent).div_ceil(100))
        };
        Ok(match (total.zip(self.most_tax().await?).map(taxed), currencies.as_slice()) {
            (None, _) => unreadable(),
            (Some(total), [Some(currency)]) => Price::Known(money(total, currency.clone())),
            _ => Price::Unknown("its lines do not have one currency".into()),
        })
    }

    /// In whole percent, as if every rate applied to everything. Nothing if a rate is unreadable.
    async fn most_tax(&self) -> Result<Option<u64>, Stop> {
        let is_on = |name| self.params.flag(name).map(|flag| flag == Some(true));
        let is_automatic = is_on("automatic_tax[enabled]")? || is_on("managed_payments[enabled]")?;
        let mut percent = if is_automatic { AUTOMATIC_TAX_PERCENT } else { 0 };
        let is_rate = |name: &str| name.contains("tax_rates][") && !name.contains("metadata");
        let rates: BTreeSet<&str> =
            self.params.iter().filter(|(name, _)| is_rate(name)).map(|(_, id)| id).collect();
        for id in rates {
            let rate = self.reads.get(Locator::v1("tax_rates", id).path()).await?;
            let Some(own) = rate.get("percentage").and_then(|own| rounded_up(&own.to_string()))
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
