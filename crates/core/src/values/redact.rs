//! Makes a caller's text safe to keep in the clear.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::values::constant_regex;

const MOST_CHARS: usize = 1_000;

/// The proxy's own ids and UUIDs are matched first, since a card's digits may stand in one by chance.
static DIGIT_GROUPS: LazyLock<Regex> = LazyLock::new(|| {
    constant_regex(concat!(
        r"((?:pay|call|key|account)_0[0-9a-f]{31}",
        r"|[0-9a-f]{8}-[0-9a-f]{4}-[1-8][0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}(?-u:\b))",
        r"|[0-9](?:(?:[ .+_-]|%20)?[0-9]){12,}"
    ))
});
/// The start of a date such as 2026-10-01, or of a Unix time.
static TIMESTAMP: LazyLock<Regex> = LazyLock::new(|| {
    constant_regex(
        r"(?:^|[^0-9])(?:20[0-9]{2}[ ._-]?(?:0[1-9]|1[0-2])[ ._-]?[0-3][0-9]|1[5-9][0-9]{8})",
    )
});
static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
    constant_regex(r"(vault_?key_|(?:[sr]k|sk_org)_(?:live|test)_|_secret_)[0-9A-Za-z]+")
});

/// Masks card numbers and credentials, replaces control characters, and cuts long text short.
pub fn redact(text: &str) -> String {
    if is_plainly_safe(text) { text.to_owned() } else { mask(text) }
}

/// Whether the text cannot hold a card number or a key. Most passes, which saves running the
/// patterns.
fn is_plainly_safe(text: &str) -> bool {
    text.len() <= MOST_CHARS
        && text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        && !may_hold_a_card(text)
        && !["vault", "_live_", "_test_", "_secret_"].iter().any(|mark| text.contains(mark))
}

/// Whether 13 digits follow each other with no letter between them.
fn may_hold_a_card(text: &str) -> bool {
    let mut runs = text.as_bytes().split(u8::is_ascii_alphabetic);
    runs.any(|run| run.iter().filter(|byte| byte.is_ascii_digit()).count() >= 13)
}

fn mask(text: &str) -> String {
    let masked = DIGIT_GROUPS.replace_all(text, |found: &Captures<'_>| {
        let groups = found.get_match().as_str();
        if found.get(1).is_none() && holds_a_card(groups, TIMESTAMP.is_match(text)) {
            "[card]".to_owned()
        } else {
            groups.to_owned()
        }
    });
    let masked = CREDENTIAL.replace_all(&masked, "${1}…");
    if masked.len() <= MOST_CHARS && !masked.contains(char::is_control) {
        return masked.into_owned();
    }
    masked.chars().take(MOST_CHARS).map(|c| if c.is_control() { '\u{fffd}' } else { c }).collect()
}

/// Tries each run of whole groups, since a card number may stand beside other numbers. A
/// timestamp's groups pass for a card one time in ten, so beside one only a card's own layout counts.
fn holds_a_card(text: &str, is_dated: bool) -> bool {
    let spaced = text.replace("%20", " ");
    let groups: Vec<&str> = spaced.split(|c: char| !c.is_ascii_digit()).collect();
    (0..groups.len()).any(|first| {
        (first..groups.len())
            .take(19)
            .filter_map(|last| groups.get(first..=last))
            .any(|run| is_card(&run.concat()) && (!is_dated || is_laid_out_as_a_card(run)))
    })
}

/// In one piece, or as 4-4-4-4, 4-6-5 and their like.
fn is_laid_out_as_a_card(groups: &[&str]) -> bool {
    match groups {
        [first, middle @ .., last] => {
            first.len() == 4
                && middle.iter().all(|group| (4..=6).contains(&group.len()))
                && last.len() <= 6
        }
        _ => true,
    }
}

fn is_card(digits: &str) -> bool {
    let luhn = |(place, digit): (usize, u8)| {
        let value = u32::from(digit - b'0') << (place % 2);
        value / 10 + value % 10
    };
    // A Unix time in milliseconds starts with 1. The only cards that do are airlines', of 15
    // digits. None starts as a year does.
    (13..=19).contains(&digits.len())
        && !digits.starts_with('0')
        && (digits.len() == 15 || !digits.starts_with('1'))
        && !digits.starts_with("20")
        && digits.bytes().rev().enumerate().map(luhn).sum::<u32>() % 10 == 0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_with_a_timestamp_keeps_its_name_and_a_card_beside_one_is_masked() {
        let layouts = [
            "run-%Y%m%d%H%M%S",
            "run-%Y%m%d-%H%M%S",
            "run_%Y-%m-%d_%H-%M-%S-%3f",
            "job-47-%Y%m%d%H%M%S",
            "%Y%m%dT%H%M%S-4812345",
            "%Y-%m-%d %H.%M.%S.%6f",
            "nightly-%s-31337",
            "4711-%s%3f",
        ];
        for step in 0..300 {
            let time =
                jiff::Timestamp::from_millisecond(1_791_366_067_000 + step * 86_477_777).unwrap();
            for run in layouts.map(|layout| time.strftime(layout).to_string()) {
                assert_eq!(redact(&run), run);
                for card in ["4242424242424242", "4242 4242 4242 4242", "3782-822463-10005"] {
                    assert!(!redact(&format!("{run}-{card}")).contains(card), "{run}");
                }
            }
        }
    }

    #[test]
    fn cards_and_credentials_are_masked_and_nothing_else() {
        let table = [
            ("pay:4242424242424242:1", "pay:[card]:1"),
            ("4242 4242 4242 4242", "[card]"),
            ("7-4000-0566-5566-5556-12", "[card]"),
            ("/v1/x/3782%20822463%2010005", "/v1/x/[card]"),
            ("135410014004955", "[card]"),
            ("4222222222222", "[card]"),
            ("sk_test_a", "sk_test_…"),
            ("sk_org_live_a re_vaultkey_a", "sk_org_live_… re_vaultkey_…"),
            ("a\u{7f}", "a\u{fffd}"),
            ("4242424242424241", "4242424242424241"),
            ("cus_A-1791366067000", "cus_A-1791366067000"),
            ("pay_01a2b4242424242424242c0123456789", "pay_01a2b4242424242424242c0123456789"),
            (
                "7486c65b-c4f6-4725-8e3c-826491218538 0.0 s",
                "7486c65b-c4f6-4725-8e3c-826491218538 0.0 s",
            ),
            ("7486c65b-c4f6-4725-8e3c-4242424242424242", "7486c65b-c4f6-4725-8e3c-[card]"),
            ("pay_4242424242424242", "pay_[card]"),
            ("/v1/sk_live_abc123/x", "/v1/sk_live_…/x"),
            ("a\r\n\u{1b}[2J", "a\u{fffd}\u{fffd}\u{fffd}[2J"),
        ];
        for (text, safe) in table {
            assert_eq!(redact(text), safe);
        }
        for long in ["é".repeat(5_000), "a".repeat(MOST_CHARS + 1)] {
            assert_eq!(redact(&long).chars().count(), MOST_CHARS);
        }
    }
}
