//! What an application's idempotency key says once its noise is gone.

use super::{
    reference::Subject,
    text::{Shape, Timed, Token, is_uuid},
};
use crate::ClientKey;

/// Nouns that name the call, and not a thing that is paid for.
const GENERIC: &[&str] = &[
    "charge",
    "payment",
    "pay",
    "request",
    "req",
    "intent",
    "pi",
    "refund",
    "transfer",
    "payout",
    "stripe",
    "idempotency",
    "idem",
    "key",
];

/// How the keys of two attempts differ.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KeyChange {
    Same,
    /// One attempt, or both, had no key.
    Missing,
    /// The key is random through and through.
    Generated,
    Uuid,
    Clock,
    Counter,
    /// The same words, in another order or with other punctuation.
    Arrangement,
    /// Both have words left without their noise, and not the same ones.
    Disagree,
}

/// Such a key is never used twice by chance, so it is honoured for longer than the vendor would.
pub(crate) fn is_uuid_key(key: &ClientKey) -> bool {
    key.generated || is_uuid(&key.text)
}

pub(super) fn key_change(first: Timed<'_>, later: Timed<'_>) -> KeyChange {
    let (first_words, later_words) = (words(first, later), words(later, first));
    if first_words.is_empty() && later_words.is_empty() {
        return KeyChange::Generated;
    }
    if !first_words.is_empty() && !later_words.is_empty() && first_words != later_words {
        return KeyChange::Disagree;
    }
    let differs_in = |is_part: fn(&Shape) -> bool| {
        let part = |token: &&Token<'_>| is_part(&token.shape);
        let (own, others) = (first.tokens.iter().filter(part), later.tokens.iter().filter(part));
        !own.map(|token| token.text).eq(others.map(|token| token.text))
    };
    if differs_in(|shape| *shape == Shape::Uuid) {
        KeyChange::Uuid
    } else if differs_in(|shape| matches!(shape, Shape::Clock(_))) {
        KeyChange::Clock
    } else if differs_in(|shape| *shape == Shape::Counter) {
        KeyChange::Counter
    } else {
        KeyChange::Arrangement
    }
}

/// Names come first, sorted. Numbers keep their order, since `seat:1:2` is not `seat:2:1`.
fn words<'a>(key: Timed<'a>, other: Timed<'a>) -> Vec<&'a str> {
    let kept = key.without_noise(other, false).filter(|token| !is_random_uuid(token, key.tokens));
    let spelled = kept.map(|token| match &token.shape {
        Shape::Period(period) => period.as_str(),
        _ => token.text,
    });
    let (numbers, mut words): (Vec<&str>, Vec<&str>) =
        spelled.partition(|word| word.bytes().all(|byte| byte.is_ascii_digit()));
    words.sort_unstable();
    words.dedup();
    words.extend(numbers);
    words.extend(id_of_the_noun(key.tokens));
    words
}

/// Versions 3 and 5 are hashes of a name. A UUID on its own may come from an SDK that sets no version.
fn is_random_uuid(token: &Token<'_>, key: &[Token<'_>]) -> bool {
    let is_hash = matches!(token.text.as_bytes().get(14), Some(b'3' | b'5'))
        && matches!(token.text.as_bytes().get(19), Some(b'8' | b'9' | b'a' | b'b' | b'A' | b'B'));
    token.shape == Shape::Uuid && !(is_hash && key.len() > 1)
}

/// In `delivery-<uuid>` the UUID is the delivery's id. So may the number be in `order-<clock>`.
fn id_of_the_noun<'a>(key: &[Token<'a>]) -> Option<&'a str> {
    let named: Vec<&Token<'_>> =
        key.iter().filter(|token| matches!(token.shape, Shape::Word | Shape::Period(_))).collect();
    let (head, rest) = named.split_first()?;
    // `line_item` is one noun, and `cus_A` is none.
    let is_noun = |token: &Token<'_>| {
        token.text.len() > 1
            && token.text.chars().all(char::is_alphabetic)
            && !GENERIC.iter().any(|generic| generic.eq_ignore_ascii_case(token.text))
    };
    let is_compound =
        |t: &&Token<'_>| t.lead == "_" && is_noun(t) && !t.text.contains(char::is_uppercase);
    if !is_noun(head) || head.text == "cus" || !rest.iter().all(is_compound) {
        return None;
    }
    let is_order = Subject::of_noun(head.text).is_some_and(Subject::is_order);
    let is_id = |token: &&Token<'_>| match token.shape {
        Shape::Uuid => true,
        Shape::Clock(_) => is_order,
        _ => false,
    };
    key.iter().find(is_id).map(|token| token.text)
}
