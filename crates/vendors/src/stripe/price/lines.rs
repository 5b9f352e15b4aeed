//! What one line of an invoice or a Checkout Session comes to, before tax and discounts.

use onceward_core::{Currency, Refusal};
use serde_json::Value;

use super::{Pricing, UNREADABLE};
use crate::{
    form::malformed,
    stripe::{
        objects::{currency_of, text},
        params::whole,
        reads::{Locator, Stop},
    },
};

/// Stripe's decimal amounts and quantities have up to 12 places.
const PLACES: usize = 12;
const ONE: i128 = 1_000_000_000_000;
/// Old API versions included.
const UNIT_AMOUNTS: &[&str] = &[
    "amount",
    "unit_amount",
    "unit_amount_decimal",
    "price_data[unit_amount]",
    "price_data[unit_amount_decimal]",
];
const PRICES: &[&str] = &["price", "pricing[price]"];
/// With any of these, a price's amount is not its unit amount times the quantity.
const IRREGULAR: &[&str] = &["custom_unit_amount", "tiers_mode", "transform_quantity"];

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

/// In units of `ONE`.
fn decimal(text: &str) -> Option<i128> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let (units, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let is_plain = fraction.len() <= PLACES && fraction.bytes().all(|byte| byte.is_ascii_digit());
    let fraction: i128 = format!("{fraction:0<PLACES$}").parse().ok().filter(|_| is_plain)?;
    Some(sign * (i128::from(whole(units)?) * ONE + fraction))
}

pub(super) fn rounded_up(text: &str) -> Option<u64> {
    product(decimal(text)?, ONE)?.try_into().ok()
}

/// Rounded away from zero.
fn product(unit: i128, quantity: i128) -> Option<i64> {
    let exact = unit.checked_mul(quantity)?;
    let size = i64::try_from(exact.unsigned_abs().div_ceil((ONE * ONE).unsigned_abs())).ok()?;
    Some(if exact < 0 { -size } else { size })
}

impl<'a> Pricing<'a> {
    /// `most` is the greatest quantity that the customer may choose, if there is a choice.
    pub(super) async fn line(&self, entry: &str, most: u64) -> Result<Line, Stop> {
        let quantity = self.one_of(entry, &["quantity", "quantity_decimal"])?;
        let quantity = quantity.map_or(Ok(ONE), number)?.abs().max(i128::from(most) * ONE);
        let stated = |name| self.params.currency(&within(entry, name));
        let currency = stated("price_data[currency]")?.or(stated("currency")?);
        let (unit, currency) = match self.one_of(entry, &[UNIT_AMOUNTS, PRICES].concat())? {
            None => return Ok(Line::Unknown("a line has no amount or price")),
            Some((name, id)) if PRICES.contains(&name) => {
                let path = Locator::v1("prices", id).path() + "?expand[]=currency_options";
                let price = self.reads.get(path).await?;
                match unit_of(&price, self.params.currency("currency")?) {
                    _ if price.is_null() => return Ok(Line::Unknown(UNREADABLE)),
                    Ok(unit) => unit,
                    Err(why) => return Ok(Line::Unknown(why)),
                }
            }
            Some(given) => (number(given)?, currency),
        };
        let minor =
            product(unit, quantity).ok_or_else(|| malformed("A line's amount is too large."))?;
        Ok(Line::Sum { minor, currency })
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

fn number((name, text): (&str, &str)) -> Result<i128, Refusal> {
    decimal(text)
        .ok_or_else(|| malformed(format!("`{name}` must be a plain number, such as 1999.")))
}

fn unit_of(
    price: &Value,
    asked: Option<Currency>,
) -> Result<(i128, Option<Currency>), &'static str> {
    let options = price.get("currency_options").and_then(Value::as_object);
    let (terms, currency) = match asked {
        Some(asked) if Some(&asked) != currency_of(price).as_ref() => {
            let terms = options.and_then(|options| options.get(asked.as_str()));
            (terms.ok_or("its price has no amount in that currency")?, Some(asked))
        }
        None if options.is_some_and(|options| options.len() > 1) => {
            return Err("its price has several currencies, and `currency` does not choose one");
        }
        _ => (price, currency_of(price)),
    };
    let is_set = |name: &&str| {
        [price, terms].iter().any(|own| own.get(name).is_some_and(|value| !value.is_null()))
    };
    // Usage is billed by later invoices.
    if price.pointer("/recurring/usage_type").is_some_and(|usage| usage == "metered") {
        return Ok((0, currency));
    }
    let in_whole_units = || Some(i128::from(terms.get("unit_amount")?.as_i64()?) * ONE);
    let unit = text(terms, "unit_amount_decimal").and_then(decimal).or_else(in_whole_units);
    let unit = unit.filter(|_| !IRREGULAR.iter().any(is_set));
    Ok((unit.ok_or("its price is tiered, packaged or chosen by the customer")?, currency))
}
