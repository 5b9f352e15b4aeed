//! Objects' ids.

use rand::distr::{Alphanumeric, SampleString};

use crate::fields::Text;

/// Random, so that no id comes back after a reset or a restart.
pub(super) fn new_id(prefix: &str) -> Text {
    let length = if matches!(prefix, "cus" | "req") { 14 } else { 24 };
    format!("{prefix}_{}", Alphanumeric.sample_string(&mut rand::rng(), length)).into()
}

/// An id that follows from another, and so need not be stored.
pub(super) fn derived_id(prefix: &str, from: &str) -> String {
    format!("{prefix}_{}", from.rsplit('_').next().unwrap_or(from))
}
