//! Products, prices and the lines that use them. There is no tax and no discount.

use std::collections::BTreeSet;

use serde_json::json;

use crate::{
    fields::Text,
    stripe::{
        body::Outcome,
        call::{Call, Store},
        error::Error,
        labels::Labels,
        objects::record::Record,
        params::Params,
    },
};

const INTERVALS: [&str; 4] = ["day", "week", "month", "year"];

/// What some lines come to.
#[derive(Default)]
pub(crate) struct Sum {
    pub(crate) amount: i64,
    pub(crate) currency: Option<Text>,
}

impl Sum {
    pub(crate) fn and(self, other: Self) -> Self {
        let currency = self.currency.or(other.currency);
        Self { amount: self.amount.saturating_add(other.amount), currency }
    }

    pub(crate) fn currency(&self) -> Text {
        self.currency.clone().unwrap_or_else(|| "usd".into())
    }
}

/// One line, whose parameters have the names that `name` gives.
pub(crate) fn line(call: &Call, name: impl Fn(&str) -> String) -> Result<Sum, Error> {
    let text = |own: &str| call.params.text(&name(own));
    let integer = |own: &str| call.params.integer(&name(own));
    let (unit, currency) = match text("price").or(text("pricing[price]")).or(text("plan")) {
        Some(id) => {
            let price = call.record("price", &id)?;
            (Some(price.number("unit_amount")), Some(price.currency()))
        }
        None => (
            integer("price_data[unit_amount]")?.or(integer("unit_amount_decimal")?),
            text("price_data[currency]").or(text("currency")),
        ),
    };
    let quantity = integer("quantity")?.unwrap_or(1);
    let amount = integer("amount")?.or(unit.map(|unit| unit.saturating_mul(quantity)));
    Ok(Sum { amount: amount.ok_or_else(|| Error::missing_param(&name("price")))?, currency })
}

pub(crate) fn lines(call: &Call, list: &str) -> Result<Sum, Error> {
    let places: BTreeSet<&str> =
        call.params.children(list).filter_map(|(key, _)| key.split(']').next()).collect();
    places.into_iter().try_fold(Sum::default(), |sum, place| {
        let name = |own: &str| {
            let (first, rest) = own.split_at(own.find('[').unwrap_or(own.len()));
            format!("{list}[{place}][{first}]{rest}")
        };
        Ok(sum.and(line(call, name)?))
    })
}

/// A price that is not stored yet, and its product if that is new too. One that names no product
/// is given one, so that tests need no set-up.
fn unsaved(call: &Call, params: &Params) -> Result<(Record, Option<Record>), Error> {
    let new_product = || product(call, params.get("product_data[name]").unwrap_or("Product"));
    let new_product = params.get("product").is_none().then(new_product);
    let count = params.amount("recurring[interval_count]")?.unwrap_or(1);
    let usage =
        params.choice("recurring[usage_type]", &["licensed", "metered"])?.unwrap_or("licensed");
    let recurring = params.choice("recurring[interval]", &INTERVALS)?.map(
        |interval| json!({"interval": interval, "interval_count": count, "usage_type": usage}),
    );
    let amount =
        params.integer("unit_amount")?.ok_or_else(|| Error::missing_param("unit_amount"))?;
    let fields = json!({
        "active": params.flag("active")?.unwrap_or(true),
        "billing_scheme": "per_unit",
        "currency": params.currency()?.ok_or_else(|| Error::missing_param("currency"))?,
        "custom_unit_amount": null,
        "lookup_key": params.get("lookup_key"),
        "nickname": params.get("nickname"),
        "product": params.text("product").or(new_product.as_ref().map(|own| own.id.clone())),
        "tiers_mode": null,
        "transform_quantity": null,
        "type": if recurring.is_some() { "recurring" } else { "one_time" },
        "recurring": recurring,
        "unit_amount": amount,
        "unit_amount_decimal": amount.to_string(),
    });
    let mut price = Record::new("price", call.origin.seconds(), fields);
    price.labels = Labels::new(params)?;
    Ok((price, new_product))
}

fn product(call: &Call, name: &str) -> Record {
    let now = call.origin.seconds();
    Record::new(
        "product",
        now,
        json!({"active": true, "default_price": null, "name": name, "type": "service", "updated": now}),
    )
}

/// The price that a line names, or the one that it spells out, which is then stored.
pub(crate) fn of_line(call: &mut Call, line: &Params) -> Result<Record, Error> {
    if let Some(id) = line.get("price").or(line.get("plan")) {
        return call.record("price", id);
    }
    if !line.top_names().any(|name| name == "price_data") {
        return Err(Error::missing_param("price"));
    }
    let (price, product) = unsaved(call, &line.under("price_data").with("active", false))?;
    for record in product.into_iter().chain([price.clone()]) {
        call.books.records.put(record);
    }
    Ok(price)
}

pub(crate) fn create(call: &mut Call) -> Outcome {
    let (price, product) = unsaved(call, call.params)?;
    if let Some(product) = product {
        product.store(call, "product.created");
    }
    Ok(price.store(call, "price.created"))
}

pub(crate) fn create_product(call: &mut Call) -> Outcome {
    let mut product = product(call, call.params.required("name")?);
    product.labels = Labels::new(call.params)?;
    Ok(product.store(call, "product.created"))
}
