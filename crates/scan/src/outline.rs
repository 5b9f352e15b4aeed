//! A payment at a glance. Asking the rule takes microseconds, and a million payments make several
//! million pairs, but few *kinds* of pair: "two orders of this shop, whose numbers differ".

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::{HashMap, HashSet, fast::FixedState};
use onceward_core::rule::flow::Flows;

use crate::{hash, payment::Payment};

/// A word of fewer than one in so many payers is taken for a name, a product or an id.
const COMMON_WORD: usize = 50;
/// Shorter numbers may count attempts, and longer ones may be clock readings.
const PLAIN_DIGITS: std::ops::Range<usize> = 3..10;

/// The application's own words, by their hashes.
pub(crate) struct Vocabulary(HashSet<u64>);

pub(crate) struct Outline {
    /// Of its fields' names, its punctuation and its common words, with a blank for all else.
    shape: u64,
    /// Short hashes of its amount, its payer's names, its invoice and each of its tokens.
    values: Box<[u16]>,
}

/// Each token with the punctuation that ends it. Either may be empty.
fn tokens(text: &str) -> impl Iterator<Item = (&[u8], Option<u8>)> {
    let is_separator = |byte: &u8| byte.is_ascii() && !byte.is_ascii_alphanumeric();
    text.as_bytes().split_inclusive(is_separator).map(move |piece| match piece.split_last() {
        Some((last, token)) if is_separator(last) => (token, Some(*last)),
        _ => (piece, None),
    })
}

impl Vocabulary {
    /// `payments` has one of each payer.
    pub(crate) fn of<'a>(payments: impl Iterator<Item = &'a Payment>, flows: &Flows) -> Self {
        let (mut counts, mut payers) = (HashMap::<&[u8], usize>::default(), 0);
        for payment in payments {
            payers += 1;
            let all = payment.parts().fields().flat_map(|(_, value)| tokens(value));
            for (word, _) in all.filter(|(token, _)| !token.iter().any(u8::is_ascii_digit)) {
                *counts.entry(word).or_default() += 1;
            }
        }
        let of_flows: HashSet<&String> = flows.all().iter().flat_map(|flow| &flow.words).collect();
        counts.retain(|word, count| {
            *count * COMMON_WORD >= payers
                || of_flows.contains(&String::from_utf8_lossy(word).to_lowercase())
        });
        Self(counts.into_keys().map(hash).collect())
    }
}

impl Outline {
    /// Also gives `marks`: hashes of what it would share with a repeat, however old.
    pub(crate) fn of(payment: &Payment, words: &Vocabulary, marks: &mut Vec<u64>) -> Self {
        let (parts, sum) = (payment.parts(), hash((payment.amount, &payment.unit)));
        let mut shape = FixedState::default().build_hasher();
        let mut values = Vec::with_capacity(32);
        values.push(short(sum));
        for name in parts.names.all().into_iter().chain([parts.invoice]) {
            name.is_empty().hash(&mut shape);
            values.push(short(hash(name)));
        }
        marks.clear();
        marks.push(hash((sum, parts.details)));
        marks.extend((!parts.invoice.is_empty()).then(|| hash(parts.invoice)));
        for (name, value) in parts.fields() {
            let (field, before) = (hash(name), values.len());
            field.hash(&mut shape);
            for (token, end) in tokens(value) {
                let own = hash(token);
                let is_a_word = words.0.contains(&own);
                let is_odd_number =
                    !PLAIN_DIGITS.contains(&token.len()) && token.iter().all(u8::is_ascii_digit);
                let blank = if is_odd_number { 1 + u64::from(token.len() > 2) } else { 0 };
                (if is_a_word { own } else { blank }, end).hash(&mut shape);
                if !is_a_word && !token.is_empty() {
                    values.push(short(own ^ field));
                    marks.push(hash((sum, field, own)));
                }
            }
            marks.extend((values.len() - before != 1).then(|| hash((sum, field, value))));
        }
        Self { shape: shape.finish(), values: values.as_slice().into() }
    }

    /// Equal for pairs of the same two shapes that differ in the same places.
    pub(crate) fn kind_of_pair(&self, later: &Self) -> u64 {
        let mut kind = FixedState::default().build_hasher();
        (self.shape, later.shape).hash(&mut kind);
        let mut kept = 0_u64;
        for (place, value) in later.values.iter().enumerate() {
            let has_moved = || self.shape != later.shape && self.values.contains(value);
            let is_kept = self.values.get(place) == Some(value) || has_moved();
            kept = kept.rotate_left(1) ^ u64::from(is_kept);
        }
        kept.hash(&mut kind);
        kind.finish()
    }
}

fn short(hash: u64) -> u16 {
    u16::try_from(hash >> 48).unwrap_or_default()
}
