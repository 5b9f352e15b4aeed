//! Step 3: how two requests relate.

use super::{
    Ids, Profile,
    client_key::{KeyChange, key_change},
    names::Class,
    reference::Referent,
    text::{Shape, Timed, tokens},
};
use crate::calls::{Content, Counterparty, Field, Kind, Role};

/// From most alike to least. A pair has the relation of its greatest difference.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Relation {
    Repeat,
    Doubtful,
    Changed,
    /// Another operation, amount or counterparty.
    Other,
    Distinct,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Difference {
    Noise(String),
    LeftOut(String),
    Label(String),
    KeysDisagree,
    /// They are not equal, and one key must not receive another's data.
    ScopedKey,
    /// The counterparties differ, and share a card or an e-mail address.
    Payer,
    Field(String),
    AmountOrCounterparty,
    Reference(&'static str),
    /// The policy trusts the application's keys, and they differ.
    TrustedKey,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Comparison {
    pub relation: Relation,
    pub differences: Vec<Difference>,
    pub key_change: KeyChange,
    pub kind: Kind,
    /// The same operation, amount and counterparty.
    pub is_for_the_same: bool,
    pub both_collect: bool,
    /// The same amount, by one operation or by a charge and an intent.
    pub is_one_sum: bool,
    /// They share a customer, a card or an e-mail address.
    pub one_payer: bool,
    pub one_customer: bool,
    pub are_guests: bool,
    pub ids: Ids,
    pub one_order: bool,
    pub one_period: bool,
    pub one_return: bool,
    /// An attempt counter has moved on, in the key or in a field.
    pub counts_attempts: bool,
}

impl Difference {
    pub fn relation(&self) -> Relation {
        match self {
            Self::Noise(_) | Self::LeftOut(_) => Relation::Repeat,
            Self::Label(_) | Self::KeysDisagree | Self::ScopedKey | Self::Payer => {
                Relation::Doubtful
            }
            Self::Field(_) => Relation::Changed,
            Self::AmountOrCounterparty => Relation::Other,
            Self::Reference(_) | Self::TrustedKey => Relation::Distinct,
        }
    }
}

pub fn compare(first: &Profile<'_>, later: &Profile<'_>, trust_client_keys: bool) -> Comparison {
    let key_change = match (first.client_key, later.client_key) {
        (Some(own), Some(other)) if own.text == other.text => KeyChange::Same,
        (Some(_), Some(_)) => key_change(first.key(), later.key()),
        _ => KeyChange::Missing,
    };
    let is_for_the_same = first.content.is_for_the_same_as(later.content);
    let keys_differ = !matches!(key_change, KeyChange::Same | KeyChange::Missing);
    let crosses_keys = first.scoped_key != later.scoped_key;
    let (old, new) = (first.content, later.content);
    let both_collect = old.kind.collects() && new.kind.collects();
    let is_one_sum = old.amount == new.amount && (both_collect || old.kind == new.kind);
    let one_payer = old.counterparty == new.counterparty
        || old.payers().any(|own| new.payers().any(|other| own == other));
    let is_joined = !is_for_the_same && one_payer && is_one_sum && old.kind == new.kind;
    let of_the_whole = [
        (is_joined, Difference::Payer),
        (!is_for_the_same && !is_joined, Difference::AmountOrCounterparty),
        (key_change == KeyChange::Disagree, Difference::KeysDisagree),
        (crosses_keys && first.content.fields != later.content.fields, Difference::ScopedKey),
        (trust_client_keys && keys_differ, Difference::TrustedKey),
    ];
    let mut differences = field_differences(first, later);
    differences.extend(of_the_whole.into_iter().filter(|(is_so, _)| *is_so).map(|(_, what)| what));
    differences.extend(differing_referent(first, later).map(|s| Difference::Reference(s.as_str())));

    let share = |wanted: fn(Referent) -> bool| {
        let mut own = first.references.iter().filter(|own| wanted(own.referent));
        own.any(|own| later.references.iter().any(|other| own.names_the_same_as(other)))
    };
    let is_a_customer = |own: &Content| matches!(own.counterparty, Counterparty::Customer(_));
    let relation = differences.iter().map(Difference::relation).max().unwrap_or(Relation::Repeat);
    let ids = match is_one_sum && relation > Relation::Repeat {
        true => Ids::of((first, later), &differences, key_change),
        false => Ids::default(),
    };
    Comparison {
        relation,
        differences,
        ids,
        is_one_sum,
        one_payer,
        key_change,
        kind: later.content.kind,
        is_for_the_same,
        both_collect,
        one_customer: one_payer && is_a_customer(old) && is_a_customer(new),
        are_guests: !is_a_customer(old) && !is_a_customer(new),
        one_order: share(Referent::is_order),
        one_period: share(|referent| referent == Referent::Period),
        one_return: share(Referent::is_return),
        counts_attempts: relation == Relation::Repeat && first.counters() != later.counters(),
    }
}

/// A referent that both name: differently in one place, or alike in none.
fn differing_referent(first: &Profile<'_>, later: &Profile<'_>) -> Option<Referent> {
    let in_both = first
        .references
        .iter()
        .filter(|own| own.referent.tells_apart() && later.names(own.referent));
    in_both.map(|own| (own.referent, own.source)).find_map(|(referent, source)| {
        let (old, new) = (first.values(referent, source), later.values(referent, source));
        let mut all = first.references.iter().filter(|own| own.referent == referent);
        let is_shared =
            all.any(|own| later.references.iter().any(|other| own.names_the_same_as(other)));
        // A retry that only adds a date, or leaves one out, names no other period.
        let lacks = |one: &[&str], other: &[&str]| other.iter().any(|value| !one.contains(value));
        let differs_in_place = lacks(&old, &new) && lacks(&new, &old);
        (differs_in_place || !is_shared).then_some(referent)
    })
}

/// One request's field of some name, if it has one.
type Side<'a> = Option<(&'a Field, Class)>;

fn field_differences(first: &Profile<'_>, later: &Profile<'_>) -> Vec<Difference> {
    // An intent that is read back does not show every setting that it was created with.
    let is_partial = first.is_partial || later.is_partial;
    let is_one_shape =
        !is_partial && first.content.confirms.is_some() == later.content.confirms.is_some();
    let only_in_first = first.fields().filter(|(field, _)| later.field(&field.name).is_none());
    let pairs = later.fields().map(|new| (first.field(&new.0.name), Some(new)));
    let pairs = pairs.chain(only_in_first.map(|old| (Some(old), None)));
    let is_a_line = |field: &Field| field.role.is_descriptive() && field.name.starts_with("lines[");
    let difference = |(old, new): (Side<'_>, Side<'_>)| {
        let (field, class) = new.or(old)?;
        let class = old.map(|(_, own)| own).filter(|own| own.is_id()).unwrap_or(class);
        let [old, new] = [old, new].map(|side| side.map(|(field, _)| field.value.as_str()));
        let may_be_hidden = (!is_one_shape && field.role == Role::Setting && !class.is_id())
            || (is_partial && field.role == Role::Instrument);
        // Which customer it is has been compared already, and schema 1 kept no invoice's lines.
        let is_the_customer = [(old, first), (new, later)].iter().any(|(value, own)| {
            matches!(&own.content.counterparty, Counterparty::Customer(id) if Some(id.as_str()) == *value)
        });
        let is_beside_the_point = (is_the_customer && field.role == Role::Setting)
            || (may_be_hidden && old.zip(new).is_none())
            || (is_a_line(field) && !first.content.fields.iter().any(is_a_line));
        let words = |value: Option<&'_ str>| {
            value.map(|own| own.split_whitespace().map(str::to_owned).collect::<Vec<_>>())
        };
        if old == new || is_beside_the_point || words(old) == words(new) {
            return None;
        }
        let name = field.name.clone();
        let is_left_out = new.is_none() && field.role.is_descriptive();
        let (old, new) = (old.unwrap_or_default(), new.unwrap_or_default());
        Some(match class {
            Class::Noise => Difference::Noise(name),
            _ if is_left_out => Difference::LeftOut(name),
            _ if field.role == Role::Instrument => Difference::Field(name),
            _ if class.is_id() && differ_in_counters(old, new) => Difference::Label(name),
            _ if !class.is_id() && differ_in_noise(old, first, new, later) => {
                Difference::Noise(name)
            }
            Class::Label => Difference::Label(name),
            Class::Text | Class::Id | Class::Reference(_) => Difference::Field(name),
        })
    };
    pairs.filter_map(difference).collect()
}

/// `1001-retry-2` may be a new id, or the second attempt at `1001`.
fn differ_in_counters(old: &str, new: &str) -> bool {
    let both = [tokens(old), tokens(new)];
    let [old_rest, new_rest] =
        both.each_ref().map(|all| all.iter().filter(|token| token.shape != Shape::Counter));
    both.iter().flatten().any(|token| token.shape == Shape::Counter)
        && old_rest.map(|token| token.text).eq(new_rest.map(|token| token.text))
}

fn differ_in_noise(old: &str, first: &Profile<'_>, new: &str, later: &Profile<'_>) -> bool {
    let (old_tokens, new_tokens) = (tokens(old), tokens(new));
    let old = Timed { tokens: &old_tokens, arrived_at: first.arrived_at };
    let new = Timed { tokens: &new_tokens, arrived_at: later.arrived_at };
    let [old_rest, new_rest] = [(old, new), (new, old)]
        .map(|(own, other)| own.without_noise(other, true).map(|t| t.text).collect::<Vec<_>>());
    // Where there was no noise, punctuation counts: `A+` is not `A-`.
    old_rest == new_rest && old_tokens.len() + new_tokens.len() > 2 * old_rest.len()
}
