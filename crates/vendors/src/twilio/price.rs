//! The most that a message or call can cost, from the account's own price list.

use onceward_core::{Answer, Currency, Decimal, Money, Request};
use serde_json::Value;

use super::{
    params::Params,
    phone::Phone,
    segments::{self, Header},
};
use crate::route::{json, text};

/// Twilio states prices to five places.
pub(super) const DECIMALS: u8 = 5;
/// Twilio ends a call with no `TimeLimit` after four hours, unless the account has raised that.
const LONGEST_CALL_SECONDS: u32 = 4 * 3_600;
/// Added to each segment, since the price list may leave out carriers' fees: 0.01, or ¥2.
const CARRIER_ALLOWANCE: u64 = 1_000;
const CARRIER_ALLOWANCE_IN_YEN: u64 = 200_000;

/// Any other parameter, such as `MediaUrl` or one that Twilio adds, may change the price.
#[rustfmt::skip]
const PLAIN_MESSAGE: &[&str] = &[
    "To", "From", "Body", "MessagingServiceSid", "StatusCallback", "ApplicationSid", "MaxPrice",
    "ProvideFeedback", "Attempt", "ValidityPeriod", "ForceDelivery", "ContentRetention",
    "AddressRetention", "SmartEncoded", "TrafficType", "ScheduleType", "SendAt", "MessageIntent",
    "RiskCheck",
];
#[rustfmt::skip]
const PLAIN_CALL: &[&str] = &[
    "To", "From", "Url", "Twiml", "ApplicationSid", "Method", "FallbackUrl", "FallbackMethod",
    "StatusCallback", "StatusCallbackEvent", "StatusCallbackMethod", "SendDigits", "Timeout",
    "TimeLimit", "CallerId", "CallToken", "Trim",
];

/// So many segments or minutes, at a price that `list` reads.
pub(super) struct Quote {
    pub(super) list: Request,
    units: u64,
}

/// An error says why there can be no quote.
pub(super) fn message(params: &Params) -> Result<Quote, String> {
    let phone = plain_recipient(params, PLAIN_MESSAGE)?;
    let country = phone.country.ok_or("`To` is in no country that has a price list")?;
    let header = if phone.number.starts_with("+1") { Header::TollFree } else { Header::Usual };
    let body = params.get("Body").unwrap_or_default();
    let units = if params.is_on("SmartEncoded") || params.is_on("MessagingServiceSid") {
        segments::count_if_rewritten(body, header)
    } else {
        segments::count(body, header)
    };
    Ok(Quote { list: Request::new("GET", format!("/v1/Messaging/Countries/{country}")), units })
}

pub(super) fn call(params: &Params) -> Result<Quote, String> {
    let number = plain_recipient(params, PLAIN_CALL)?.number.replace('+', "%2B");
    let seconds =
        params.get("TimeLimit").map_or(Some(LONGEST_CALL_SECONDS), |own| own.parse().ok());
    let seconds = seconds
        .filter(|seconds| *seconds > 0)
        .ok_or("`TimeLimit` is not a number of seconds, such as 600")?;
    let list = Request::new("GET", format!("/v2/Voice/Numbers/{number}"));
    Ok(Quote { list, units: seconds.div_ceil(60).into() })
}

fn plain_recipient(params: &Params, plain: &[&str]) -> Result<Phone, String> {
    let cure = "so use a key that is capped by count";
    if let Some(name) = params.names().find(|name| !plain.contains(name) && params.is_on(name)) {
        return Err(format!("Twilio's price list does not cover `{name}`, {cure}"));
    }
    if ["To", "From"].iter().any(|name| params.get(name).is_some_and(|own| own.contains(':'))) {
        return Err(format!("Twilio's price list does not cover this channel, {cure}"));
    }
    let phone = params.get("To").and_then(Phone::parse);
    phone.ok_or_else(|| "`To` is not in international form, such as +14155552671".to_owned())
}

impl Quote {
    /// At the dearest carrier and sender, since the request shows neither.
    pub(super) fn at(&self, list: &Answer) -> Option<Money> {
        let list = list.is_success().then(|| json(list))?;
        let currency: Currency = text(&list, "price_unit")?.parse().ok()?;
        let by_carrier = items(&list, "outbound_sms_prices").flat_map(|own| items(own, "prices"));
        let prices = by_carrier.chain(items(&list, "outbound_call_prices"));
        let prices: Option<Vec<u64>> =
            prices.map(|own| amount(own.get("current_price")?)).collect();
        let allowance = match list.get("outbound_sms_prices") {
            Some(_) if currency.as_str() == "jpy" => CARRIER_ALLOWANCE_IN_YEN,
            Some(_) => CARRIER_ALLOWANCE,
            None => 0,
        };
        let minor = prices?.into_iter().max()?.checked_add(allowance)?.checked_mul(self.units)?;
        Some(Money { minor, currency, decimals: DECIMALS })
    }
}

/// What Twilio has billed for a message or call, once it says.
pub(super) fn billed(object: &Value) -> Option<Money> {
    let currency = text(object, "price_unit")?.parse().ok()?;
    Some(Money { minor: amount(object.get("price")?)?, currency, decimals: DECIMALS })
}

fn items<'a>(object: &'a Value, name: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    object.get(name).and_then(Value::as_array).into_iter().flatten()
}

/// Rounded up. A charge is negative, a listed price positive, and either a string or a number.
fn amount(price: &Value) -> Option<u64> {
    const FINEST: u8 = 9;
    let written = price.as_str().map_or_else(|| price.to_string(), str::to_owned);
    let exact: Decimal = written.strip_prefix('-').unwrap_or(&written).parse().ok()?;
    Some(exact.to_minor(FINEST)?.div_ceil(10u64.pow((FINEST - DECIMALS).into())))
}
