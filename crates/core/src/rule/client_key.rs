//! What an application's idempotency key says once its noise is gone.

use super::{
    names::{Name, is_id_word},
    reference::names_an_order,
    text::{Shape, Timed, Token, is_small_number, is_uuid},
};
use crate::calls::ClientKey;

/// Nouns that name the call, and not a thing that is paid for.
const GENERIC: &[&str] =
    &["charge", "payment", "pay", "request", "req", "stripe", "idempotency", "idem", "key"];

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
    words.extend(id_of_the_noun(key.tokens).into_iter().chain(ids_of_orders(key.tokens)));
    words
}

/// Versions 3 and 5 are hashes of a name. A UUID on its own may come from an SDK that sets no version.
fn is_random_uuid(token: &Token<'_>, key: &[Token<'_>]) -> bool {
    let is_hash = matches!(token.text.as_bytes().get(14), Some(b'3' | b'5'))
        && matches!(token.text.as_bytes().get(19), Some(b'8' | b'9' | b'a' | b'b' | b'A' | b'B'));
    token.shape == Shape::Uuid && !(is_hash && key.len() > 1)
}

/// In `delivery-<uuid>` the UUID is the delivery's id. In `delivery:retry:<uuid>` it is the retry's.
fn id_of_the_noun<'a>(key: &[Token<'a>]) -> Option<&'a str> {
    // A small number at its end may count declines.
    let key =
        key.split_last().filter(|(last, _)| is_small_number(last.text)).map_or(key, |own| own.1);
    let mut named = key.iter().filter(|t| matches!(t.shape, Shape::Word | Shape::Period(_)));
    // `line_item` is one noun, and `cus_A` is none.
    let is_noun = |token: &Token<'_>| {
        token.text.len() > 1
            && token.text.chars().all(char::is_alphabetic)
            && !Name::of(token.text).has(GENERIC)
    };
    let is_compound = |token: &Token<'_>| {
        let is_joined = token.lead == "_" || matches!(token.text, "item" | "line" | "id");
        is_joined && is_noun(token) && !token.text.contains(char::is_uppercase)
    };
    let is_one_noun = named.next().is_some_and(|head| is_noun(head) && head.text != "cus")
        && named.all(is_compound);
    let mut before_retry = key.iter().take_while(|token| token.shape != Shape::Counter);
    let id = before_retry.find(|token| token.shape == Shape::Uuid)?;
    is_one_noun.then_some(id.text)
}

/// What follows `order` may be its id, though it looks like noise.
fn ids_of_orders<'a>(key: &[Token<'a>]) -> Vec<&'a str> {
    let told: Vec<&Token<'a>> = key.iter().filter(|token| !is_id_word(token.text)).collect();
    let ids = told.iter().zip(told.iter().skip(1)).filter(|(noun, id)| {
        matches!(id.shape, Shape::Uuid | Shape::Clock(_)) && names_an_order(noun)
    });
    ids.map(|(_, id)| id.text).collect()
}
