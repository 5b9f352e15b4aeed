//! Finds the words that many payers' requests share, which part `Team plan` from `Platform credits`.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Flow, Flows, Sketch, sketch::fingerprint};
use crate::values::ClaimId;

/// A word of fewer payers may be their own, such as a name.
pub(super) const MANY_PAYERS: u32 = 8;
const MOST_COUNTED: usize = 96;
/// The counts are halved here, so that a wording which a deploy brings is not outweighed for good.
const MOST_REQUESTS: u32 = 512;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Wording {
    requests: u32,
    /// By fingerprint, of words that are not yet the flow's own.
    counts: BTreeMap<u32, Count>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Count {
    requests: u32,
    payers: u32,
    /// Those who had it as far from the start, or from the end, as the payer before them.
    in_place: u32,
    latest_place: [usize; 2],
}

impl Wording {
    pub(super) fn counted(&self) -> impl Iterator<Item = u32> {
        self.counts.keys().copied()
    }

    /// A word comes with its place if it is new to the payer.
    fn count(&mut self, words: impl Iterator<Item = (u32, Option<[usize; 2]>)>) {
        if self.requests >= MOST_REQUESTS {
            self.requests /= 2;
            self.counts.values_mut().for_each(|count| count.requests /= 2);
        }
        for rarest in [1, MANY_PAYERS - 1, u32::MAX] {
            if self.counts.len() >= MOST_COUNTED {
                self.counts.retain(|_, count| count.requests > rarest);
            }
        }
        self.requests += 1;
        for (word, place) in words {
            let count = self.counts.entry(word).or_default();
            count.requests += 1;
            let Some(place @ [before, after]) = place else { continue };
            let [was_before, was_after] = std::mem::replace(&mut count.latest_place, place);
            let is_in_place = before == was_before || after == was_after;
            count.payers = count.payers.saturating_add(1);
            count.in_place = count.in_place.saturating_add(is_in_place.into());
        }
    }

    /// In percent of the flow's requests, or zero for a word of few payers. It is zero too for one
    /// that wanders, as the commonest words of free text do.
    fn share(&self, word: &str) -> u32 {
        let count = self
            .counts
            .get(&fingerprint(word))
            .filter(|own| own.payers >= MANY_PAYERS && own.in_place >= own.payers - own.payers / 4);
        count.map_or(0, |own| own.requests * 100 / self.requests.max(1))
    }
}

impl Flows {
    /// Counts a request's words, and returns the position of the flow that it is of after that.
    /// `earlier` are the payer's own earlier requests.
    pub(super) fn reword(
        &mut self,
        position: usize,
        (request, claim): (&Sketch<'_>, ClaimId),
        earlier: &[&Sketch<'_>],
    ) -> Option<usize> {
        let flow = self.all.get_mut(position)?;
        let others =
            Vec::from_iter(request.words.iter().filter(|(word, _)| !flow.words.contains(*word)));
        let is_new = |word: &String| !earlier.iter().any(|own| own.words.contains_key(word));
        flow.wording.count(
            others.iter().map(|(word, place)| (fingerprint(word), is_new(word).then_some(**place))),
        );
        let with_share = |shares: std::ops::Range<u32>| -> BTreeSet<String> {
            let words = others.iter().map(|(word, _)| *word);
            words.filter(|word| shares.contains(&flow.wording.share(word))).cloned().collect()
        };
        let (usual, common) = (with_share(80..u32::MAX), with_share(15..80));
        let share = common.iter().map(|word| flow.wording.share(word)).min();
        for word in usual.iter().chain(&common) {
            flow.wording.counts.remove(&fingerprint(word));
        }
        // From now on a request without these words is of another flow.
        flow.words.extend(usual);
        let Some(share) = share else { return Some(position) };
        let parted = flow.part_with(&common, share, (request, claim));
        self.add(parted)
    }
}

impl Flow {
    /// The requests that have `words`, which were `share` percent of this flow, become a new one.
    fn part_with(
        &mut self,
        words: &BTreeSet<String>,
        share: u32,
        (request, claim): (&Sketch<'_>, ClaimId),
    ) -> Self {
        let mut parted = Self::founded_by(request, claim, &self.words | words);
        parted.payers = MANY_PAYERS;
        let moved = u64::from(self.wording.requests * share / 100).min(self.payments);
        (parted.payments, self.payments) = (moved, self.payments - moved);
        self.wording.requests -= self.wording.requests * share / 100;
        if share >= 25 {
            // It was counted over a mixture of the two.
            *self.evidence_mut() = Default::default();
        }
        if self.shown.has_words(words) {
            (parted.guidance, parted.shown) = (self.guidance, self.shown.clone());
            if self.shown.is_of_requests {
                self.guidance = Default::default();
            }
        }
        parted
    }
}
