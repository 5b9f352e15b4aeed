//! Stripe's scales, which are not ISO's: it sends ISK with two decimals and MGA with none.

use onceward_core::{Currency, Money};

/// Stripe's documentation gives UGX both scales. With none, a cap is the tighter under either.
const NO_DECIMALS: &[&str] = &[
    "bif", "clp", "djf", "gnf", "jpy", "kmf", "krw", "mga", "pyg", "rwf", "ugx", "vnd", "vuv",
    "xaf", "xof", "xpf",
];
const THREE_DECIMALS: &[&str] = &["bhd", "jod", "kwd", "omr", "tnd"];

pub(super) fn decimals(currency: &Currency) -> u8 {
    match currency.as_str() {
        code if NO_DECIMALS.contains(&code) => 0,
        code if THREE_DECIMALS.contains(&code) => 3,
        _ => 2,
    }
}

pub(super) fn exists(currency: &Currency) -> bool {
    let code = currency.as_str().to_ascii_uppercase();
    code == "USDC" || iso_currency::Currency::from_code(&code).is_some()
}

pub(super) fn money(minor: u64, currency: Currency) -> Money {
    Money { minor, decimals: decimals(&currency), currency }
}
