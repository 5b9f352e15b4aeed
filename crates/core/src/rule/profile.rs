//! Everything that the rule reads from one request.

use super::{
    names::{Class, Name, classify},
    reference::{self, IN_KEY, Reference, Referent},
    text::{Shape, Timed, Token, split_number, tokens},
};
use crate::{
    calls::{ClientKey, Content, Field, Kind, Movement, Role},
    records::{Claim, Standing},
    values::{Digest, KeyId, Time},
};

/// Each is compared with each of another request's, and may cost an entry in the index.
const MOST_REFERENCES: usize = 32;

pub struct Profile<'a> {
    pub(super) content: &'a Content,
    pub(super) client_key: Option<&'a ClientKey>,
    pub(super) scoped_key: KeyId,
    pub(super) arrived_at: Time,
    /// Beside `content.fields`.
    pub(super) classes: Vec<Class>,
    /// Sorted, so the first is the most particular.
    pub(super) references: Vec<Reference<'a>>,
    key_tokens: Vec<Token<'a>>,
    /// Nobody has paid it, and a customer still may.
    pub(crate) is_an_offer: bool,
    /// It is not the request that paid, and so shows only some of that one's parameters.
    pub(super) is_partial: bool,
}

impl<'a> Profile<'a> {
    pub fn new(
        content: &'a Content,
        client_key: Option<&'a ClientKey>,
        scoped_key: KeyId,
        arrived_at: Time,
    ) -> Self {
        let chosen_key = client_key.filter(|key| !key.generated);
        let key_tokens = chosen_key.map(|key| tokens(&key.text)).unwrap_or_default();
        let class_of = |field: &Field| match classify(field) {
            Class::Label if stands_in(&field.value, &key_tokens) => Class::Id,
            class => class,
        };
        let classes: Vec<Class> = content.fields.iter().map(class_of).collect();
        let mut references = reference::in_text(&key_tokens, IN_KEY, arrived_at);
        for (field, class) in content.fields.iter().zip(&classes) {
            references.extend(references_in(field, *class, arrived_at));
        }
        // In `refund:ch_1` the noun is followed by whom it is for.
        let counterparty = content.counterparty.token().replace('_', "-");
        references.retain(|reference| reference.value != counterparty);
        references.sort();
        references.dedup();
        references.truncate(MOST_REFERENCES);
        Self {
            content,
            client_key,
            scoped_key,
            arrived_at,
            classes,
            references,
            key_tokens,
            is_an_offer: false,
            is_partial: false,
        }
    }

    /// Absent for a payment that is not matched by content.
    pub fn of(claim: &'a Claim) -> Option<Self> {
        let Movement { content, offer, .. } = &*claim.movement;
        let own = Self::new(
            content.as_ref().or(offer.as_ref())?,
            claim.client_key.as_ref(),
            claim.key,
            claim.arrived_at,
        );
        Some(Self {
            is_an_offer: offer.is_some() && !claim.standing().is_some_and(Standing::is_paid),
            is_partial: offer.is_some() || claim.origin.is_some(),
            ..own
        })
    }

    /// Whether the vendor's object will show which order or period it is for.
    pub fn has_a_reference_in_its_fields(&self) -> bool {
        self.references.iter().any(|reference| reference.source != IN_KEY)
    }

    pub(super) fn key(&self) -> Timed<'_> {
        Timed { tokens: &self.key_tokens, arrived_at: self.arrived_at }
    }

    pub(super) fn fields(&self) -> impl Iterator<Item = (&'a Field, Class)> {
        self.content.fields.iter().zip(self.classes.iter().copied())
    }

    pub(super) fn field(&self, name: &str) -> Option<(&'a Field, Class)> {
        let place = self.content.fields.binary_search_by(|own| own.name.as_str().cmp(name)).ok()?;
        self.content.fields.get(place).zip(self.classes.get(place).copied())
    }

    /// All values that one field, or the key, gives for a referent.
    pub(super) fn values(&self, referent: Referent, source: &str) -> Vec<&str> {
        let own =
            self.references.iter().filter(|own| own.referent == referent && own.source == source);
        own.map(|reference| reference.value.as_str()).collect()
    }

    /// Every attempt counter in its key, its metadata and its description.
    pub(super) fn counters(&self) -> Vec<&'a str> {
        let mut written = self.key_tokens.clone();
        let mut counters = Vec::new();
        for field in self.content.fields.iter().filter(|field| field.role.is_descriptive()) {
            if Name::of(&field.name).counts_attempts(&field.value) {
                counters.push(field.value.as_str());
            }
            written.extend(tokens(&field.value));
        }
        let in_text = written.into_iter().filter(|token| token.shape == Shape::Counter);
        in_text.map(|token| token.text).chain(counters).collect()
    }

    /// What all attempts at this request have in common, and another payment would not. It leaves
    /// out the key, the card and whatever looks new on each attempt.
    pub(super) fn essence(&self) -> Digest {
        let Content { kind, counterparty, amount, confirms, .. } = self.content;
        let amount = amount.as_ref().map(ToString::to_string).unwrap_or_default();
        let (payer, confirms) = (counterparty.token(), confirms.as_deref().unwrap_or_default());
        let mut parts = vec![kind.as_str(), &payer, &amount, confirms];
        parts.extend(
            self.references
                .iter()
                .filter(|own| own.referent.tells_apart())
                .map(|own| own.value.as_str()),
        );
        for (field, class) in self.fields() {
            let is_lasting = |token: &Token<'_>| match token.shape {
                Shape::Counter | Shape::Clock(_) => false,
                _ => !(field.role.is_descriptive() && token.looks_random()),
            };
            let is_a_card = field.role == Role::Instrument && *kind != Kind::Message;
            if !is_a_card && !matches!(class, Class::Noise | Class::Label) {
                parts.push(&field.name);
                parts.extend(
                    tokens(&field.value).into_iter().filter(is_lasting).map(|own| own.text),
                );
            }
        }
        Digest::of(parts)
    }

    /// Equal for two attempts that differ only in what is plainly noise. Unlike `essence`, it keeps the
    /// key's words and any time that is not the request's own, so that it thins a crowd.
    pub(super) fn lasting_tokens(&self) -> Vec<&'a str> {
        let is_lasting = |token: &Token<'_>| match token.shape {
            Shape::Counter => false,
            Shape::Clock(clock) => !clock.is_near(self.arrived_at),
            Shape::Word | Shape::Uuid | Shape::Period(_) => true,
        };
        let in_key = self.key_tokens.iter().filter(|token| token.shape != Shape::Uuid).cloned();
        let fields =
            self.fields().filter(|(_, class)| !matches!(class, Class::Noise | Class::Label));
        let all = fields.flat_map(|(field, _)| tokens(&field.value)).chain(in_key);
        all.filter(is_lasting).map(|token| token.text).collect()
    }

    pub(super) fn names(&self, referent: Referent) -> bool {
        self.references.iter().any(|reference| reference.referent == referent)
    }
}

fn references_in(field: &Field, class: Class, arrived_at: Time) -> Vec<Reference<'_>> {
    let source = field.name.as_str();
    match class {
        Class::Reference(referent) => reference::field_value(referent, &field.value, arrived_at)
            .map(|value| vec![Reference { referent, source, value }])
            .unwrap_or_default(),
        Class::Id | Class::Text if matches!(field.role, Role::Metadata | Role::Description) => {
            reference::in_text(&tokens(&field.value), source, arrived_at)
        }
        Class::Id | Class::Text | Class::Noise | Class::Label => Vec::new(),
    }
}

fn stands_in(value: &str, key: &[Token<'_>]) -> bool {
    let value = tokens(value);
    let is_value = |part: &[Token<'_>]| {
        part.iter()
            .zip(&value)
            .all(|(own, wanted)| own.text == wanted.text && own.shape == wanted.shape)
    };
    // As `70011` does in `job70011`.
    let is_glued_to = |own: &Token<'_>| {
        matches!(value.as_slice(), [only] if own.shape == Shape::Word
            && only.text.len() > 2
            && split_number(own.text).1 == only.text)
    };
    !value.is_empty() && (key.windows(value.len()).any(is_value) || key.iter().any(is_glued_to))
}
