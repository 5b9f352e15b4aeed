//! Prices, the lines that use them, and Checkout Sessions. There is no tax and no discount.

use std::collections::BTreeSet;

use serde_json::json;

use crate::{
    fields::Text,
    stripe::{
        body::{Body, Outcome},
        call::{Call, Store},
        endpoints::customers,
        error::Error,
    },
};

const SESSION_SECONDS: i64 = 24 * 3600;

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

pub(crate) fn create(call: &mut Call) -> Outcome {
    let interval = call.params.get("recurring[interval]");
    let fields = json!({
        "active": true,
        "billing_scheme": "per_unit",
        "currency": call.params.currency()?.ok_or_else(|| Error::missing_param("currency"))?,
        "custom_unit_amount": null,
        "recurring": interval.map(|interval| json!({"interval": interval})),
        "type": if interval.is_some() { "recurring" } else { "one_time" },
        "unit_amount": call.params.integer("unit_amount")?.ok_or_else(|| Error::missing_param("unit_amount"))?,
    });
    Ok(call.new_record("price", fields)?.store(call, "price.created"))
}

/// Nobody ever pays one. Stripe has no event for its creation.
pub(crate) fn create_session(call: &mut Call) -> Outcome {
    let mode = call.params.choice("mode", &["payment", "setup", "subscription"])?;
    let sum = lines(call, "line_items")?;
    let fields = json!({
        "amount_total": sum.currency.is_some().then_some(sum.amount),
        "currency": sum.currency,
        "customer": customers::payer(call)?,
        "expires_at": call.origin.seconds() + SESSION_SECONDS,
        "mode": mode.ok_or_else(|| Error::missing_param("mode"))?,
        "payment_status": "unpaid",
        "status": "open",
        "url": "https://sandbox.invalid/checkout",
    });
    let session = call.new_record("checkout.session", fields)?;
    Ok(Body::of(call.books.records.put(session)))
}

pub(crate) fn expire_session(call: &mut Call) -> Outcome {
    let session = call.record("checkout.session", call.id)?.in_status(&["open"])?;
    let expired = session.with(json!({"status": "expired", "url": null}));
    Ok(expired.store(call, "checkout.session.expired"))
}
