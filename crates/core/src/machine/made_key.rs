//! The idempotency keys that the proxy makes. Anyone can copy their prefix, so each can be checked.

use crate::{access::Account, values::ClaimId};

const PREFIX: &str = "onceward-";

pub(super) fn made_key(claim: ClaimId) -> String {
    format!("{PREFIX}{:032x}", claim.0)
}

/// The claim that would have made this key.
pub(super) fn maker_of(key: &str) -> Option<ClaimId> {
    u128::from_str_radix(key.strip_prefix(PREFIX)?, 16).ok().map(ClaimId)
}

/// The same for every attempt at one payment, so that the vendor refunds it once.
pub fn refund_key(account: &Account, object: &str) -> String {
    format!("{PREFIX}{}", account.salt.and(&["refund", object]))
}
