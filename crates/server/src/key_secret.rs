//! The form of a scoped key's secret: a prefix in its vendor's style, a marker, a random part and a
//! checksum. Libraries check the prefix. The rest tells it from the vendor's own secrets.

use onceward_core::{Account, Secret};
use onceward_vendors::{PLAIN_KEY_PREFIX, Vendor};
use rand::distr::{Alphanumeric, SampleString};

const MARKER: &str = "Onceward";
const RANDOM_CHARS: usize = 32;
const CHECKSUM_CHARS: usize = 8;

pub(crate) fn new(vendor: &dyn Vendor, account: &Account) -> Secret {
    let random = Alphanumeric.sample_string(&mut rand::rng(), RANDOM_CHARS);
    let start = format!("{}{MARKER}{random}", vendor.key_prefix(&account.secret));
    Secret::new(format!("{start}{}", checksum(&start)))
}

/// By its form alone. Only the store knows whether there is such a key.
pub fn is_key_secret(text: &str) -> bool {
    let is_marked = |(start, given): (&str, &str)| {
        let random = start.split_once(MARKER).map(|(_, random)| random);
        random.is_some_and(|random| random.len() == RANDOM_CHARS) && checksum(start) == given
    };
    // No vendor uses this prefix, and secrets from 0.1.0 have nothing else to be known by.
    text.starts_with(PLAIN_KEY_PREFIX)
        || text.split_at_checked(text.len().saturating_sub(CHECKSUM_CHARS)).is_some_and(is_marked)
}

fn checksum(text: &str) -> String {
    format!("{:08x}", crc32fast::hash(text.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_known_by_its_marker_and_checksum() {
        let start = format!("rk_test_Onceward{}", "a1".repeat(16));
        // Python's `zlib.crc32` gave this checksum.
        let whole = format!("{start}0b292af0");
        for (text, is_known) in [
            (whole.clone(), true),
            (whole.replace("test", "live"), false),
            (whole.replacen("a1", "a2", 1), false),
            (format!("{whole}0"), false),
            (start, false),
            (format!("rk_test_{}", "a1".repeat(24)), false),
            (format!("vault_key_{}", "a1".repeat(24)), true),
            ("€€€".to_owned(), false),
            (String::new(), false),
        ] {
            assert_eq!(is_key_secret(&text), is_known, "{text}");
        }
    }
}
