//! A request as the learner reads it: its parameters' names, its words, and a value for each place.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    calls::{Alias, Field, Kind, Role},
    records::{Claim, Place},
    rule::{
        Profile,
        names::Class,
        reference::{IN_KEY, is_surely_a_date},
        text::{Shape, Token, tokens},
    },
    values::{Money, Span, Time},
};

/// A value with more counts as one place, and a request's further words and places are not read.
const MOST_TOKENS: usize = 16;
const MOST_WORDS: usize = 32;
const MOST_PLACES: usize = 64;
const MOST_NAMES: usize = 64;
const LONGEST_WORD: usize = 32;

pub struct Sketch<'a> {
    pub(super) kind: Kind,
    pub(super) amount: Option<&'a Money>,
    pub(super) at: Time,
    pub(super) payer: u16,
    pub(super) names: BTreeSet<&'a str>,
    /// In lower case, each with how many tokens stand before and after it.
    pub(super) words: BTreeMap<String, [usize; 2]>,
    pub(super) values: Vec<Value<'a>>,
}

pub(super) struct Value<'a> {
    pub field: &'a str,
    pub position: (u8, u8),
    pub text: String,
    pub sort: Sort,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sort {
    Plain,
    Period,
    /// The time or the date of the request itself, which a later attempt need not keep.
    Now,
}

/// Enough to tell that two values differ, and too little to tell what they were.
pub(super) fn hint(text: &str) -> u16 {
    let hash = fingerprint(text);
    u16::try_from(hash >> 16).unwrap_or_default()
}

/// FNV-1a, since it is stored and has to stay the same.
pub(super) fn fingerprint(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

impl Value<'_> {
    pub(super) fn place(&self) -> Place {
        Place { field: self.field.to_owned(), position: self.position }
    }

    pub(super) fn is_at(&self, place: &Place) -> bool {
        (self.field, self.position) == (place.field.as_str(), place.position)
    }
}

impl<'a> Sketch<'a> {
    /// Nothing for a message, since people ask for those at no regular pace.
    pub fn of(profile: &Profile<'a>) -> Option<Self> {
        let content = profile.content;
        // A guest's card has a new id each time that it is typed.
        let email = content.known_by.iter().find(|own| matches!(own, Alias::Email(_)));
        let mut sketch = Self {
            kind: content.kind.of_flow()?,
            amount: content.amount.as_ref(),
            at: profile.arrived_at,
            payer: hint(&email.map_or_else(|| content.counterparty.token(), Alias::token)),
            names: BTreeSet::new(),
            words: BTreeMap::new(),
            values: Vec::new(),
        };
        if let Some(key) = profile.client_key.filter(|key| !key.generated) {
            sketch.read(IN_KEY, &key.text, true);
        }
        for (field, class) in profile.fields().filter(|(_, class)| *class != Class::Noise) {
            if sketch.names.len() < MOST_NAMES && field.role != Role::Instrument {
                sketch.names.insert(name_of(field));
            }
            if may_name_a_payment(field) && field.value != content.counterparty.token() {
                let has_words = field.role.is_descriptive() && class != Class::Label;
                sketch.read(&field.name, &field.value, has_words);
            }
        }
        sketch.values.truncate(MOST_PLACES);
        Some(sketch)
    }

    pub fn of_claim(claim: &'a Claim) -> Option<Self> {
        Self::of(&Profile::of(claim)?)
    }

    /// In a sentence only the ids are numbered, so that a longer name does not shift them. Its words
    /// together are one more place.
    fn read(&mut self, field: &'a str, text: &'a str, has_words: bool) {
        let mut all = tokens(text);
        all.retain(|token| token.shape != Shape::Counter);
        if has_words {
            self.note_words(text, &all);
        }
        let is_sentence = text.contains(char::is_whitespace);
        let (mut ids, mut words) = (Vec::new(), Vec::new());
        for token in &all {
            match token.shape {
                Shape::Word if is_sentence && is_a_word(token.text) => words.push(token.text),
                // `2045-1` may be a number and a counter, and must have as many places as `2045-0`.
                Shape::Period(_) if !is_surely_a_date(token) => {
                    let parts = token.text.split(|c: char| !c.is_alphanumeric());
                    ids.extend(parts.map(|part| (part, Sort::Plain)));
                }
                _ => ids.push((token.text, self.sort_of(token))),
            }
        }
        if ids.len() > MOST_TOKENS {
            words.extend(ids.drain(..).map(|(text, _)| text));
        }
        let count = u8::try_from(ids.len()).unwrap_or(u8::MAX);
        for (number, (text, sort)) in (1..=count).zip(ids) {
            // It would differ between most payments, and yet name none.
            if !(is_sentence && self.spells_the_amount(text)) {
                let text = text.to_owned();
                self.values.push(Value { field, position: (number, count), text, sort });
            }
        }
        if !words.is_empty() {
            let (position, text) = (Place::WORDS, words.join(" "));
            self.values.push(Value { field, position, text, sort: Sort::Plain });
        }
    }

    fn note_words(&mut self, text: &str, all: &[Token<'_>]) {
        // Half of all payers have one mail provider, and that makes no flow.
        let addresses: Vec<&str> =
            text.split_whitespace().filter(|part| part.contains('@')).collect();
        let is_telling = |word: &str| {
            is_a_word(word)
                && (2..=LONGEST_WORD).contains(&word.len())
                && !addresses.iter().any(|address| address.contains(word))
        };
        let words = all.iter().enumerate();
        let words = words
            .filter(|(_, token)| token.shape == Shape::Word && is_telling(token.text))
            .map(|(before, token)| (token.text.to_lowercase(), [before, all.len() - before - 1]))
            .filter(|(word, _)| !matches!(word.as_str(), "true" | "false" | "cus" | "acct"));
        self.words.extend(words.take(MOST_WORDS.saturating_sub(self.words.len())));
    }

    fn sort_of(&self, token: &Token<'_>) -> Sort {
        let is_about_today = |date: &str| {
            [-1, 0, 1]
                .iter()
                .any(|days| (self.at + Span::days(*days)).to_string().starts_with(date))
        };
        match &token.shape {
            Shape::Clock(clock) if clock.is_within(Span::days(1), self.at) => Sort::Now,
            Shape::Period(date) if date.len() == "2026-10-01".len() && is_about_today(date) => {
                Sort::Now
            }
            Shape::Period(_) | Shape::Clock(_) => Sort::Period,
            Shape::Word | Shape::Uuid | Shape::Counter => Sort::Plain,
        }
    }

    fn spells_the_amount(&self, text: &str) -> bool {
        let (Some(amount), Ok(number)) = (self.amount, text.parse::<u64>()) else { return false };
        let unit = 10_u64.saturating_pow(amount.decimals.into());
        [amount.minor, amount.minor / unit, amount.minor % unit].contains(&number)
    }

    /// Each place that both have, with its two values.
    pub(super) fn beside<'s>(
        &'s self,
        later: &'s Sketch<'_>,
    ) -> impl Iterator<Item = (&'s Value<'s>, &'s Value<'s>)> {
        self.values.iter().filter_map(|own| {
            let is_its =
                |other: &&Value<'_>| (other.field, other.position) == (own.field, own.position);
            Some((own, later.values.iter().find(is_its)?))
        })
    }

    /// The places whose values differ, and those that the later request lacks.
    pub fn changes_in(&self, later: &Sketch<'_>) -> Vec<Place> {
        let is_kept = |own: &Value<'_>| {
            let place = own.place();
            later.values.iter().any(|other| other.is_at(&place) && other.text == own.text)
        };
        self.values.iter().filter(|own| !is_kept(own)).map(Value::place).collect()
    }
}

/// `Tickets` and `für` are words. `KD7W2NQP` and `xQvLbN` are ids.
fn is_a_word(text: &str) -> bool {
    text.chars().all(char::is_alphabetic)
        && (text.len() < 5 || !text.chars().skip(1).any(char::is_uppercase))
}

/// A setting counts by its root, so that one more line item or address line is no new parameter.
fn name_of(field: &Field) -> &str {
    match field.role {
        Role::Metadata => &field.name,
        _ => field.name.split('[').next().unwrap_or_default(),
    }
}

/// A card may be typed again for a retry, and a sum says how much, not what for.
fn may_name_a_payment(field: &Field) -> bool {
    let is_a_sum = ["amount", "quantity", "currency"].iter().any(|sum| field.name.contains(sum));
    !is_a_sum && !matches!(field.role, Role::Instrument | Role::Presentation)
}
