//! Stripe's decimal amounts and quantities, which have up to 12 places, as whole numbers.

use crate::stripe::params::whole;

const PLACES: usize = 12;
pub(super) const ONE: i128 = 1_000_000_000_000;

/// In units of `ONE`.
pub(super) fn decimal(text: &str) -> Option<i128> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let (units, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let is_plain = fraction.len() <= PLACES && fraction.bytes().all(|byte| byte.is_ascii_digit());
    let fraction: i128 = format!("{fraction:0<PLACES$}").parse().ok().filter(|_| is_plain)?;
    Some(sign * (i128::from(whole(units)?) * ONE + fraction))
}

pub(super) fn times(unit: i128, quantity: i128) -> Option<i128> {
    unit.checked_mul(quantity).map(rounded)
}

/// To a whole number, away from zero.
pub(super) fn rounded(value: i128) -> i128 {
    value / ONE + (value % ONE).signum()
}
