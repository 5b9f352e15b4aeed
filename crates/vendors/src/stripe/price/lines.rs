//! What one line of an invoice or a Checkout Session comes to, before tax and discounts.

use onceward_core::{Currency, Refusal};
use serde_json::Value;

use super::{
    Pricing, UNREADABLE,
    decimal::{ONE, decimal, rounded, times},
    prices::dearest,
};
use crate::{
    form::malformed,
    stripe::{
        objects::{currency_of, text},
        reads::{Prices, Stop},
    },
};

/// Old API versions included.
const UNIT_AMOUNTS: &[&str] = &[
    "amount",
    "unit_amount",
    "unit_amount_decimal",
    "price_data[unit_amount]",
    "price_data[unit_amount_decimal]",
];
/// A plan's id is also a price's.
pub(super) const PRICES: &[&str] = &["price", "pricing[price]", "plan"];

pub(super) enum Line {
    /// Below zero for a credit.
    Sum {
        minor: i64,
        currency: Option<Currency>,
    },
    Unknown(&'static str),
}

/// A parameter's name within `entry`, which is empty for the top level.
pub(super) fn within(entry: &str, name: &str) -> String {
    let (first, rest) = name.split_at(name.find('[').unwrap_or(name.len()));
    if entry.is_empty() { name.to_owned() } else { format!("{entry}[{first}]{rest}") }
}

impl<'a> Pricing<'a> {
    /// `most` is the greatest quantity that the customer may choose, if there is a choice. A price
    /// that is not among `known` is read.
    pub(super) async fn line(
        &self,
        entry: &str,
        most: Option<u64>,
        known: &Prices,
    ) -> Result<Line, Stop> {
        let quantity = self.one_of(entry, &["quantity", "quantity_decimal"])?;
        let quantity = quantity.map_or(Ok(ONE), number)?.abs();
        let range = most.map_or([quantity; 2], |most| [0, quantity.max(i128::from(most) * ONE)]);
        let stated = |name| self.params.currency(&within(entry, name));
        let currency = stated("price_data[currency]")?.or(stated("currency")?);
        match self.one_of(entry, &[UNIT_AMOUNTS, PRICES].concat())? {
            None => Ok(Line::Unknown("a line has no amount or price")),
            Some((name, id)) if PRICES.contains(&name) => self.at_price(id, range, known).await,
            Some(given) => sum(times(number(given)?, range[1]), currency),
        }
    }

    async fn at_price(&self, id: &str, range: [i128; 2], known: &Prices) -> Result<Line, Stop> {
        let mut price = match known.get(id) {
            Some(price) => price.clone(),
            None => self.reads.price(id).await?,
        };
        let asked = self.params.currency("currency")?;
        let options = price.get("currency_options").and_then(Value::as_object);
        if asked.is_none() && options.is_some_and(|options| options.len() > 1) {
            let why = "its price has several currencies, and `currency` does not choose one";
            return Ok(Line::Unknown(why));
        }
        let other = asked.filter(|asked| Some(asked) != currency_of(&price).as_ref());
        let is_tiered = text(&price, "tiers_mode").is_some();
        if !price.is_null() && (is_tiered || other.is_some()) {
            price = self.reads.price_terms(id, other.as_ref(), is_tiered).await?;
        }
        let option = |other: &Currency| price.get("currency_options")?.get(other.as_str());
        let amount = match other.as_ref().map_or(Some(&price), option) {
            _ if price.is_null() => Err(UNREADABLE),
            None => Err("its price has no amount in that currency"),
            Some(terms) => dearest(&price, terms, range),
        };
        let currency = other.or_else(|| currency_of(&price));
        amount.map_or_else(|why| Ok(Line::Unknown(why)), |amount| sum(Some(amount), currency))
    }

    fn one_of(
        &self,
        entry: &str,
        names: &[&'static str],
    ) -> Result<Option<(&'static str, &'a str)>, Refusal> {
        let mut found = None;
        for name in names {
            let Some(value) = self.params.text(&within(entry, name))? else { continue };
            if let Some((other, _)) = found.replace((*name, value)) {
                return Err(malformed(format!("Give `{other}` or `{name}`, not both.")));
            }
        }
        Ok(found)
    }
}

fn sum(amount: Option<i128>, currency: Option<Currency>) -> Result<Line, Stop> {
    let minor = amount.and_then(|amount| rounded(amount).try_into().ok());
    Ok(Line::Sum {
        minor: minor.ok_or_else(|| malformed("A line's amount is too large."))?,
        currency,
    })
}

fn number((name, text): (&str, &str)) -> Result<i128, Refusal> {
    decimal(text)
        .ok_or_else(|| malformed(format!("`{name}` must be a plain number, such as 1999.")))
}
