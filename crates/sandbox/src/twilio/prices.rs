//! Made-up prices of a realistic size, in millionths of a dollar, and the Pricing API.

use http::StatusCode;
use serde_json::json;

use super::errors::not_found;
use crate::messaging::Reply;

pub(super) struct Rate {
    prefix: &'static str,
    country: &'static str,
    pub(super) segment: u64,
    /// Billed on each segment, and absent from the Pricing API.
    pub(super) carrier_fee: u64,
    pub(super) minute: u64,
}

const fn rate(prefix: &'static str, country: &'static str, prices: [u64; 3]) -> Rate {
    let [segment, carrier_fee, minute] = prices;
    Rate { prefix, country, segment, carrier_fee, minute }
}

/// The first prefix that fits wins.
const RATES: &[Rate] = &[
    rate("+1868", "TT", [299_200, 0, 310_000]),
    rate("+1416", "CA", [8_300, 8_000, 14_000]),
    rate("+1", "US", [8_300, 3_000, 14_000]),
    rate("+44", "GB", [52_400, 0, 30_500]),
    rate("+92", "PK", [473_400, 0, 180_000]),
];

/// Any other country, which the Pricing API does not list for messages.
const ELSEWHERE: Rate = rate("+", "ZZ", [100_000, 0, 100_000]);

pub(super) fn to(number: &str) -> &'static Rate {
    let number = number.rsplit(':').next().unwrap_or(number);
    RATES.iter().find(|rate| number.starts_with(rate.prefix)).unwrap_or(&ELSEWHERE)
}

pub(super) fn dollars(micros: u64) -> String {
    format!("{}.{:05}", micros / 1_000_000, micros % 1_000_000 / 10)
}

/// Plain division, with every character outside ASCII making the text UCS-2.
pub(super) fn segments(body: &str) -> u64 {
    let (length, alone, joined) = if body.is_ascii() {
        (body.len() + body.matches(['[', ']', '\\', '^', '{', '}', '~', '|']).count(), 160, 153)
    } else {
        (body.encode_utf16().count(), 70, 67)
    };
    if length <= alone { 1 } else { length.div_ceil(joined) as u64 }
}

pub(super) fn country(country: &str) -> Result<Reply, Reply> {
    let rate = RATES.iter().find(|rate| rate.country == country).ok_or_else(not_found)?;
    let carrier = |name: &str, micros: u64| {
        let price = dollars(micros);
        let prices =
            [json!({"number_type": "mobile", "base_price": price, "current_price": price})];
        json!({"carrier": name, "mcc": "001", "mnc": "01", "prices": prices})
    };
    let prices = json!({
        "iso_country": country,
        "price_unit": "USD",
        "outbound_sms_prices": [carrier("Cheap", rate.segment / 2), carrier("Dear", rate.segment)],
        "inbound_sms_prices": [],
    });
    Ok(Reply::executed(StatusCode::OK, prices))
}

pub(super) fn number(number: &str) -> Reply {
    let number = number.replace("%2B", "+");
    let rate = to(&number);
    let price = dollars(rate.minute);
    let prices = json!({
        "destination_number": number,
        "iso_country": rate.country,
        "price_unit": "USD",
        "outbound_call_prices": [
            {"origination_prefixes": ["ALL"], "base_price": price, "current_price": price},
        ],
    });
    Reply::executed(StatusCode::OK, prices)
}
