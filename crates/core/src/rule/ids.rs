//! What the ids in two requests say by their looks alone, in any language.

use std::collections::BTreeSet;

use super::{
    Difference, KeyChange, Profile,
    text::{Shape, Token, tokens},
};
use crate::calls::Role;

/// Serial numbers that are issued minutes apart are closer than this.
const NEIGHBOURS: u64 = 10_000;

/// Of two requests for one sum.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Ids {
    /// Their metadata or descriptions share an id.
    pub share_one: bool,
    /// That id is long and random, and stands in both keys too.
    pub share_one_in_keys: bool,
    pub only_card: bool,
    /// Nothing differs, the key aside, but one random value.
    pub only_one_random: bool,
    /// Whatever differs, the card aside, is random.
    pub only_random: bool,
    /// A serial number differs.
    pub are_numbered: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Change {
    Card,
    Random,
    Serial,
    Other,
}

impl Ids {
    pub(super) fn of(
        (first, later): (&Profile<'_>, &Profile<'_>),
        differences: &[Difference],
        key_change: KeyChange,
    ) -> Self {
        let mut changes = Vec::new();
        for difference in differences {
            let (Difference::Field(name) | Difference::Label(name)) = difference else { continue };
            let (old, new) =
                (first.field(name).map(|own| own.0), later.field(name).map(|own| own.0));
            match (old.or(new).map(|field| field.role), old.zip(new)) {
                (Some(Role::Instrument), _) => changes.push(Change::Card),
                (Some(Role::Metadata | Role::Description), Some((old, new))) => {
                    changes.extend(changes_of(&tokens(&old.value), &tokens(&new.value)));
                }
                _ => changes.push(Change::Other),
            }
        }
        let in_key = match key_change {
            KeyChange::Disagree => changes_of(first.key().tokens, later.key().tokens),
            _ => Vec::new(),
        };
        let all = || changes.iter().chain(&in_key).filter(|own| **own != Change::Card);
        let (old, new) = (first.ids(), later.ids());
        Self {
            share_one: !old.is_disjoint(&new),
            share_one_in_keys: !first.ids_in_key().is_disjoint(&later.ids_in_key()),
            only_card: changes.iter().all(|own| *own == Change::Card),
            only_one_random: changes == [Change::Random],
            only_random: all().count() > 0 && all().all(|own| *own == Change::Random),
            are_numbered: changes.contains(&Change::Serial),
        }
    }
}

impl<'a> Profile<'a> {
    /// In its metadata and its description. An e-mail address is one.
    fn ids(&self) -> BTreeSet<&'a str> {
        let texts = self.fields().map(|(field, _)| field).filter(|own| own.role.is_descriptive());
        let amount =
            self.content.amount.as_ref().map(|own| own.minor.to_string()).unwrap_or_default();
        let is_an_id = |token: &Token<'_>| {
            matches!(token.shape, Shape::Word | Shape::Uuid)
                && token.text.len() >= 3
                && token.text.contains(|c: char| c.is_ascii_digit())
                && !amount.starts_with(token.text)
        };
        let ids = texts.flat_map(|field| {
            let addresses = field.value.split_whitespace().filter(|part| part.contains('@'));
            tokens(&field.value).into_iter().filter(is_an_id).map(|own| own.text).chain(addresses)
        });
        ids.collect()
    }

    /// Those that are long and random, and that stand in its key too.
    pub(super) fn ids_in_key(&self) -> BTreeSet<&'a str> {
        let in_key: Vec<&str> =
            self.key().tokens.iter().filter(|own| own.looks_random()).map(|own| own.text).collect();
        let ids = if in_key.is_empty() { BTreeSet::new() } else { self.ids() };
        ids.into_iter().filter(|id| in_key.contains(id)).collect()
    }
}

fn changes_of(old: &[Token<'_>], new: &[Token<'_>]) -> Vec<Change> {
    if old.len() != new.len() {
        return vec![Change::Other];
    }
    let differing = old.iter().zip(new).filter(|(old, new)| old.text != new.text);
    differing
        .filter(|(old, _)| old.shape != Shape::Counter)
        .map(|(old, new)| change_of(old, new))
        .collect()
}

fn change_of(old: &Token<'_>, new: &Token<'_>) -> Change {
    let number =
        |token: &Token<'_>| token.text.trim_start_matches(char::is_alphabetic).parse::<u64>().ok();
    // A word has no digit, and no capital after its first letter.
    let is_a_code = |token: &Token<'_>| {
        matches!(token.shape, Shape::Word | Shape::Uuid)
            && token.text.len() >= 6
            && token.text.chars().skip(1).any(|c| c.is_ascii_digit() || c.is_ascii_uppercase())
    };
    let common = old.text.bytes().zip(new.text.bytes()).take_while(|(old, new)| old == new).count();
    match number(old).zip(number(new)) {
        Some((old, new)) if old.abs_diff(new) < NEIGHBOURS => Change::Serial,
        _ if is_a_code(old) && is_a_code(new) && old.text.len() - common >= 4 => Change::Random,
        _ => Change::Other,
    }
}
