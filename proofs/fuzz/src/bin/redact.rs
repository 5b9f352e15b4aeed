//! The masking of text that is kept in the clear.
#![no_main]

use onceward_core::redact;

const SECRETS: [&str; 4] =
    ["4000056655665556", "4000 0566 5566 5556", "sk_live_Zq81xW", "vault_key_Zq81xW"];

libfuzzer_sys::fuzz_target!(|text: &str| {
    let safe = redact(text);
    assert!(!safe.contains(char::is_control) && safe.chars().count() <= 1_000);

    // Whatever stands around it, as long as no digit runs into it.
    let (before, after) = text.split_once('|').unwrap_or((text, ""));
    let before = before.trim_end_matches(|c: char| c.is_ascii_digit());
    let after = after.trim_start_matches(|c: char| c.is_ascii_digit());
    for secret in SECRETS {
        let telling = &secret[secret.len() - 6..];
        let shown = redact(&format!("{before}{secret}{after}"));
        assert!(text.contains(telling) || !shown.contains(secret), "{shown}");
    }
});
