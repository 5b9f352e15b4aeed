//! Identifiers that any node can make on its own, and that sort by time.

use std::{fmt, str::FromStr};

use crate::values::{Digest, Invalid, Time, text_serde};

const RANDOM_BITS: u32 = 80;

macro_rules! id {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u128);

        impl $name {
            /// Time comes first, so that new rows land at the end of an index.
            pub fn new(now: Time, random: u128) -> Self {
                let millis = u128::from(now.0.unsigned_abs());
                Self(millis << RANDOM_BITS | random >> (u128::BITS - RANDOM_BITS))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, concat!($prefix, "{:032x}"), self.0)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }

        impl FromStr for $name {
            type Err = Invalid;

            fn from_str(text: &str) -> Result<Self, Invalid> {
                text.strip_prefix($prefix)
                    .filter(|digits| digits.len() == 32)
                    .and_then(|digits| u128::from_str_radix(digits, 16).ok())
                    .map(Self)
                    .ok_or_else(|| Invalid(format!("`{text}` is not an id of the form {}…", $prefix)))
            }
        }

        text_serde!(number $name);
    };
}

id!(AccountId, "account_");
id!(KeyId, "key_");
id!(
    /// One request to the proxy.
    CallId,
    "call_"
);
id!(
    /// It has the bits of the call that made the claim.
    ClaimId,
    "pay_"
);
id!(
    /// One run of one server process.
    NodeId,
    "node_"
);

id!(
    /// What a review item is about: a claim, a request or a key. With its kind, it names the item.
    ItemId,
    "item_"
);

id!(
    /// It has the bits of the claim that founded the flow.
    FlowId,
    "flow_"
);

impl CallId {
    /// When it was made.
    pub fn time(self) -> Time {
        Time(i64::try_from(self.0 >> RANDOM_BITS).unwrap_or(i64::MAX))
    }
}

impl From<ClaimId> for ItemId {
    fn from(claim: ClaimId) -> Self {
        Self(claim.0)
    }
}

impl From<KeyId> for ItemId {
    fn from(key: KeyId) -> Self {
        Self(key.0)
    }
}

impl From<Digest> for ItemId {
    fn from(request: Digest) -> Self {
        Self(u128::from_be_bytes(request.0))
    }
}

impl From<CallId> for ClaimId {
    fn from(call: CallId) -> Self {
        Self(call.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_sort_by_time_and_read_back_as_they_print() {
        let (earlier, later) = (KeyId::new(Time(1), u128::MAX), KeyId::new(Time(2), 0));
        assert!(earlier < later);
        assert_eq!(earlier.to_string().parse(), Ok(earlier));
        for bad in ["key_1".to_owned(), CallId(1).to_string()] {
            assert!(bad.parse::<KeyId>().is_err(), "{bad}");
        }
    }
}
