//! Splits a key or a value into words, UUIDs, clock readings and periods.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{clock::Clock, period};
use crate::values::{Time, constant_regex};

/// Longer text is compared as it stands, so that no request is costly to judge.
const LONGEST_TEXT: usize = 2_000;
const COUNTER_WORDS: &[&str] =
    &["attempts", "attempt", "retry", "retries", "retried", "try", "tries"];
/// They may stand between a counter's name and its number.
const COUNTER_FILLERS: &[&str] = &["", "no", "nr", "num", "number", "count"];

static UUID: LazyLock<Regex> =
    LazyLock::new(|| constant_regex(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"));

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Token<'a> {
    pub text: &'a str,
    /// The punctuation or space before it.
    pub lead: &'a str,
    pub shape: Shape,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Shape {
    Word,
    Uuid,
    Clock(Clock),
    /// In one spelling: `2026-10`, `2026-10-01`, `2026-q4`.
    Period(String),
    /// `attempt`, `retry`, and the number that goes with it.
    Counter,
}

impl Token<'_> {
    /// A UUID, or a long mix of letters and digits.
    pub(super) fn looks_random(&self) -> bool {
        let has = |is_one: fn(&u8) -> bool| self.text.as_bytes().iter().any(is_one);
        self.text.len() >= 12 && has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic)
    }
}

pub(super) fn is_uuid(text: &str) -> bool {
    text.len() == 36 && UUID.is_match(text)
}

pub(super) fn tokens(text: &str) -> Vec<Token<'_>> {
    if text.len() > LONGEST_TEXT {
        return vec![Token { text, lead: "", shape: Shape::Word }];
    }
    // UUIDs are found first, because `customer + uuid` has no separator.
    let mut found = Vec::new();
    let mut done = 0;
    for uuid in (text.len() >= 36).then(|| UUID.find_iter(text)).into_iter().flatten() {
        let lead = split(text.get(done..uuid.start()).unwrap_or_default(), &mut found);
        found.push(Token { text: uuid.as_str(), lead, shape: Shape::Uuid });
        done = uuid.end();
    }
    split(text.get(done..).unwrap_or_default(), &mut found);
    mark_counters(&mut found);
    found
}

/// Returns the separator that is left at the end.
fn split<'a>(mut rest: &'a str, found: &mut Vec<Token<'a>>) -> &'a str {
    let is_separator = |c: char| c.is_whitespace() || (c.is_ascii() && !c.is_ascii_alphanumeric());
    let may_hold_dates = rest.bytes().filter(u8::is_ascii_digit).count() >= 4;
    while let Some(start) = rest.find(|c| !is_separator(c)) {
        let (lead, from_token) = rest.split_at(start);
        let dated = may_hold_dates.then(|| dated(from_token)).flatten();
        let word = from_token.split(is_separator).next().unwrap_or_default();
        let (length, shape) = dated.unwrap_or_else(|| (before_glued_clock(word), Shape::Word));
        let (text, after) = from_token.split_at(length);
        found.push(Token { text, lead, shape });
        rest = after;
    }
    rest
}

fn dated(text: &str) -> Option<(usize, Shape)> {
    let clock = Clock::at_start_of(text).map(|(length, clock)| (length, Shape::Clock(clock)));
    clock.or_else(|| period::at_start_of(text).map(|(length, date)| (length, Shape::Period(date))))
}

/// `customer + milliseconds` has no separator either.
fn before_glued_clock(word: &str) -> usize {
    let (name, number) = split_number(word);
    if !name.is_empty() && Clock::at_start_of(number).is_some() { name.len() } else { word.len() }
}

/// `attempt2` gives `attempt` and `2`.
pub(super) fn split_number(word: &str) -> (&str, &str) {
    word.split_at(word.trim_end_matches(|c: char| c.is_ascii_digit()).len())
}

pub(super) fn whole_token<'a>(pattern: &Regex, text: &'a str) -> Option<Captures<'a>> {
    let ends_a_word = |end: usize| !text.as_bytes().get(end).is_some_and(u8::is_ascii_alphanumeric);
    pattern.captures(text).filter(|found| ends_a_word(found.get_match().end()))
}

pub(super) fn is_one_of(words: &[&str], word: &str) -> bool {
    words.iter().any(|listed| listed.eq_ignore_ascii_case(word))
}

/// Reads `retry`, and `retryCount` too.
pub(super) fn is_counter_word(word: &str) -> bool {
    COUNTER_WORDS.iter().any(|counter| {
        word.split_at_checked(counter.len()).is_some_and(|(start, rest)| {
            start.eq_ignore_ascii_case(counter) && is_one_of(COUNTER_FILLERS, rest)
        })
    })
}

/// Longer numbers are ids: `retry:1001` retries order 1001.
pub(super) fn is_small_number(text: &str) -> bool {
    (1..=2).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Marks `retry`, `attempt-2`, `try no. 2` and `attempt 2 of 3`.
fn mark_counters(mut rest: &mut [Token<'_>]) {
    while let Some((first, after)) = rest.split_first_mut() {
        let (name, glued) = split_number(first.text);
        if is_counter_word(name) && (glued.is_empty() || is_small_number(glued)) {
            first.shape = Shape::Counter;
            let length = if glued.is_empty() { length_of_count(after) } else { 0 };
            after.iter_mut().take(length).for_each(|token| token.shape = Shape::Counter);
        }
        rest = after;
    }
}

fn length_of_count(tokens: &[Token<'_>]) -> usize {
    let is_small = |token: &Token<'_>| is_small_number(token.text);
    match tokens {
        [filler, rest @ ..] if is_one_of(COUNTER_FILLERS, filler.text) => {
            1 + usize::from(rest.first().is_some_and(is_small))
        }
        [count, of, most, ..] if is_small(count) && of.text == "of" && is_small(most) => 3,
        [count, most, ..] if count.lead == " " && most.lead == "/" && is_small(count) => {
            1 + usize::from(is_small(most))
        }
        _ => usize::from(tokens.first().is_some_and(is_small)),
    }
}

/// A request's tokens, with the time that its own clock readings are near.
#[derive(Clone, Copy)]
pub(super) struct Timed<'a> {
    pub tokens: &'a [Token<'a>],
    pub arrived_at: Time,
}

impl<'a> Timed<'a> {
    /// The tokens that are neither counters nor readings of the sender's clock.
    pub(super) fn without_noise(
        self,
        other: Self,
        bare_numbers_move: bool,
    ) -> impl Iterator<Item = &'a Token<'a>> {
        let is_noise = move |clock: Clock| {
            let explains = |token: &Token<'_>| match token.shape {
                // A reading that was taken once, for the first attempt, is far from a late retry.
                Shape::Clock(theirs) if theirs == clock => theirs.is_near(other.arrived_at),
                Shape::Clock(theirs) if bare_numbers_move || !clock.is_bare_number => {
                    clock.moved_with(self.arrived_at, theirs, other.arrived_at)
                }
                _ => false,
            };
            clock.is_near(self.arrived_at) || other.tokens.iter().any(explains)
        };
        self.tokens.iter().filter(move |token| match token.shape {
            Shape::Counter => false,
            Shape::Clock(clock) => !is_noise(clock),
            Shape::Word | Shape::Uuid | Shape::Period(_) => true,
        })
    }
}
