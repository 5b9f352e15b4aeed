//! Narrows one payer's equal payments to the few that could stop a later one.
//!
//! It only chooses which pairs the rule is asked about. What may differ between two attempts it
//! learns from the proxy's index and from the rule.

use std::collections::{BTreeMap, HashMap};

use onceward_core::{
    Content, Digest, Filing, KeyId, Span, Time,
    rule::{Index, Profile, Relation, compare},
};

use crate::history::Payment;

const SCOPE: Digest = Digest([0; 16]);
/// The digits of a Unix time in seconds, and in its finer units.
const CLOCK_DIGITS: [usize; 4] = [10, 13, 16, 19];

pub(crate) fn profile(content: &Content, at: Time) -> Profile<'_> {
    Profile::new(content, None, KeyId(0), at)
}

/// What a payment is filed under, and looks under.
pub(crate) struct Marks<'a> {
    payment: &'a Payment,
    profile: &'a Profile<'a>,
    index: Index<'a>,
    /// One for each field with a reference. One slot with different values means distinct.
    filings: Vec<Filing>,
}

/// Payments by their places in a run, in rising order.
#[derive(Default)]
pub(crate) struct Crowd {
    by_tag: HashMap<Digest, Vec<usize>>,
    by_slots: BTreeMap<Vec<Digest>, Vec<usize>>,
}

/// Lists that between them hold every payment of interest.
type Cover<'a> = Vec<&'a [usize]>;

/// The payments that are in each of several covers.
pub(crate) struct Candidates<'a>(Vec<Cover<'a>>);

impl<'a> Marks<'a> {
    pub(crate) fn new(payment: &'a Payment, content: &Content, whole: &'a Profile<'a>) -> Self {
        let mut filings = Vec::new();
        if whole.has_a_reference_in_its_fields() {
            let mut part = content.clone();
            for field in std::mem::take(&mut part.fields) {
                part.fields = vec![field];
                let alone = profile(&part, payment.at);
                let names_one = alone.has_a_reference_in_its_fields();
                filings.extend(names_one.then(|| Index::within(SCOPE, &alone).filing()));
            }
        }
        Self { payment, profile: whole, index: Index::within(SCOPE, whole), filings }
    }

    /// Each with its field's name. The index leaves these out, since they may be clock readings.
    fn long_numbers(&self) -> impl Iterator<Item = [&'a str; 2]> {
        self.payment.fields.iter().flat_map(|(name, value)| {
            let is_long = |word: &&str| {
                CLOCK_DIGITS.contains(&word.len()) && word.bytes().all(|b| b.is_ascii_digit())
            };
            let words = value.split(|c: char| !c.is_ascii_alphanumeric());
            words.filter(is_long).map(move |digits| [name, digits])
        })
    }

    /// Whether the rule tells the request from one a second earlier, whose number is a second less.
    fn is_an_id(&self, [name, digits]: [&str; 2]) -> bool {
        let Some((seconds, rest)) = digits.split_at_checked(10) else { return false };
        let less = seconds.parse::<u64>().unwrap_or_default().saturating_sub(1);
        let mut content = self.payment.content();
        for field in content.fields.iter_mut().filter(|field| field.name == name) {
            field.value = field.value.replace(digits, &format!("{less}{rest}"));
        }
        let earlier = profile(&content, self.payment.at - Span::seconds(1));
        compare(&earlier, self.profile, false).relation > Relation::Doubtful
    }
}

fn value_tag(filing: &Filing) -> Digest {
    Digest::of([filing.slot.0, filing.value.0])
}

impl Crowd {
    pub(crate) fn add(&mut self, place: usize, marks: &Marks<'_>) {
        let numbers = marks.long_numbers().map(Digest::of);
        let values = marks.filings.iter().map(value_tag);
        for tag in marks.index.tags().into_iter().chain(values).chain(numbers) {
            let list = self.by_tag.entry(tag).or_default();
            if list.last() != Some(&place) {
                list.push(place);
            }
        }
        let slots = marks.filings.iter().map(|filing| filing.slot).collect();
        self.by_slots.entry(slots).or_default().push(place);
    }

    /// Those that may be repeats or doubtful, and those that may be changed and name one order.
    pub(crate) fn candidates(&self, marks: &Marks<'_>) -> [Candidates<'_>; 2] {
        let not_distinct = marks.filings.iter().map(|filing| self.not_distinct(filing));
        let not_distinct: Vec<_> = not_distinct.collect();
        if self.by_slots.is_empty() || not_distinct.iter().any(Vec::is_empty) {
            return [Candidates(Vec::new()), Candidates(Vec::new())];
        }
        let everyone = self.by_slots.values().map(Vec::as_slice).collect();
        let by_field = marks.index.covers(false).into_iter().map(|tags| self.filed(tags));
        let ids = marks.long_numbers().filter(|number| marks.is_an_id(*number));
        let by_id = ids.map(|number| self.filed([Digest::of(number)]));
        let alike = by_field.chain(by_id).chain([everyone]).collect();
        [alike, vec![self.filed(marks.index.order_tags())]].map(|mut covers: Vec<Cover<'_>>| {
            covers.extend(not_distinct.iter().cloned());
            covers.sort_by_key(|cover| cover.iter().map(|list| list.len()).sum::<usize>());
            Candidates(covers)
        })
    }

    fn not_distinct(&self, filing: &Filing) -> Cover<'_> {
        let without = self.by_slots.iter().filter(|(slots, _)| !slots.contains(&filing.slot));
        let mut cover = self.filed([value_tag(filing)]);
        cover.extend(without.map(|(_, list)| list.as_slice()));
        cover
    }

    fn filed(&self, tags: impl IntoIterator<Item = Digest>) -> Cover<'_> {
        tags.into_iter().filter_map(|tag| self.by_tag.get(&tag)).map(Vec::as_slice).collect()
    }
}

impl Candidates<'_> {
    /// Lists that hold them all, each newest first.
    pub(crate) fn lists(&self) -> impl Iterator<Item = impl Iterator<Item = usize>> {
        self.0.first().into_iter().flatten().map(|list| list.iter().rev().copied())
    }

    /// Whether a payment from one of the lists is a candidate.
    pub(crate) fn admits(&self, place: usize) -> bool {
        let holds = |list: &&[usize]| list.binary_search(&place).is_ok();
        self.0.iter().skip(1).all(|cover| cover.iter().any(holds))
    }
}
