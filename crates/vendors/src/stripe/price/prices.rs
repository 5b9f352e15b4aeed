//! What a quantity of one of Stripe's prices comes to: per unit, by tiers or in packages.

use serde_json::Value;

use super::decimal::{ONE, decimal, times};
use crate::stripe::objects::text;

const TOO_LARGE: &str = "its amount is too large";
const NO_AMOUNT: &str = "its price states no amount";

/// The most that any quantity from `least` to `most` costs, in units of `ONE`. `terms` is the price
/// itself, or its option for another currency.
pub(super) fn dearest(
    price: &Value,
    terms: &Value,
    [least, most]: [i128; 2],
) -> Result<i128, &'static str> {
    // Usage is billed by later invoices.
    if price.pointer("/recurring/usage_type").is_some_and(|usage| usage == "metered") {
        return Ok(0);
    }
    if let Some(mode) = text(price, "tiers_mode") {
        let tiers = tiers_of(terms).ok_or("its price's tiers could not be read")?;
        return match mode {
            "graduated" => graduated(&tiers, most).ok_or(TOO_LARGE),
            "volume" => by_volume(&tiers, least, most).ok_or(TOO_LARGE),
            _ => Err("its price has a kind of tiers that Onceward does not know"),
        };
    }
    let chosen = [terms, price].into_iter().find_map(|own| given(own, "custom_unit_amount"));
    let unit = match chosen {
        Some(chosen) => amount(chosen, "maximum").ok_or("its customer may choose any amount")?,
        None => amount(terms, "unit_amount").ok_or(NO_AMOUNT)?,
    };
    times(unit, packages(price, most).ok_or(NO_AMOUNT)?).ok_or(TOO_LARGE)
}

struct Tier {
    /// The last quantity of the tier before it, and its own.
    above: i128,
    up_to: i128,
    unit: i128,
    flat: i128,
}

impl Tier {
    fn cost(&self, quantity: i128) -> Option<i128> {
        times(self.unit, quantity)?.checked_add(self.flat)
    }
}

fn given<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    object.get(name).filter(|value| !value.is_null())
}

fn whole(object: &Value, name: &str) -> Option<i128> {
    Some(i128::from(object.get(name)?.as_i64()?) * ONE)
}

fn amount(object: &Value, name: &str) -> Option<i128> {
    text(object, &format!("{name}_decimal")).and_then(decimal).or_else(|| whole(object, name))
}

fn tiers_of(terms: &Value) -> Option<Vec<Tier>> {
    let mut last = 0;
    let tier = |tier: &Value| {
        let up_to = whole(tier, "up_to").unwrap_or(i128::MAX);
        let [unit, flat] =
            ["unit_amount", "flat_amount"].map(|name| amount(tier, name).unwrap_or(0));
        Tier { above: std::mem::replace(&mut last, up_to), up_to, unit, flat }
    };
    let tiers: Vec<Tier> = terms.get("tiers")?.as_array()?.iter().map(tier).collect();
    (last == i128::MAX).then_some(tiers)
}

/// Those that a quantity reaches. The first one's flat fee is due even for none.
fn reached(tiers: &[Tier], quantity: i128) -> impl Iterator<Item = &Tier> {
    tiers.iter().filter(move |tier| tier.above == 0 || quantity > tier.above)
}

fn graduated(tiers: &[Tier], quantity: i128) -> Option<i128> {
    reached(tiers, quantity).try_fold(0_i128, |sum, tier| {
        sum.checked_add(tier.cost(quantity.min(tier.up_to).checked_sub(tier.above)?)?)
    })
}

/// One tier prices every unit, so fewer can cost more.
fn by_volume(tiers: &[Tier], least: i128, most: i128) -> Option<i128> {
    let mut possible = reached(tiers, most).filter(|tier| tier.up_to >= least);
    possible.try_fold(0, |dearest, tier| Some(tier.cost(most.min(tier.up_to))?.max(dearest)))
}

/// The quantity that is billed.
fn packages(price: &Value, quantity: i128) -> Option<i128> {
    let Some(package) = given(price, "transform_quantity") else { return Some(quantity) };
    let size = whole(package, "divide_by").filter(|size| *size > 0)?;
    let has_part = quantity % size > 0 && text(package, "round") != Some("down");
    (quantity / size + i128::from(has_part)).checked_mul(ONE)
}
