//! Which flow a request is of.

use std::{cmp::Reverse, collections::BTreeSet};

use super::{Flow, Flows, MOST_FLOWS, Sketch, wording::MANY_PAYERS};
use crate::{
    access::{Guidance, WrittenGuidance},
    values::{ClaimId, FlowId},
};

/// A request with more new or missing parameters than this comes from other code.
const MOST_ODD_NAMES: usize = 2;
const MOST_OPTIONAL: usize = 32;
/// A flow with fewer payments, beside one that has five times as many, may be that one's retries.
const SURELY_ITS_OWN: u64 = 20;

impl Flows {
    pub fn of(&self, request: &Sketch<'_>) -> Option<&Flow> {
        self.all.get(self.position_of(request)?)
    }

    /// The one with most words in common, then the nearest in names, then the oldest.
    pub(super) fn position_of(&self, request: &Sketch<'_>) -> Option<usize> {
        let worded = self
            .all
            .iter()
            .enumerate()
            .filter(|(_, flow)| flow.words.iter().all(|word| request.words.contains_key(word)));
        let ranked = worded.filter_map(|(position, flow)| {
            Some((Reverse(flow.words.len()), flow.odd_names(request)?, position))
        });
        ranked.min().map(|(.., position)| position)
    }

    /// Founds one if there is none. Nothing if there is no room.
    pub(super) fn take_in(&mut self, request: &Sketch<'_>, claim: ClaimId) -> Option<usize> {
        let Some(position) = self.position_of(request) else {
            return self.add(Flow::founded_by(request, claim, BTreeSet::new()));
        };
        let flow = self.all.get_mut(position)?;
        let is_new = |name: &&&str| !flow.names.contains(**name);
        let mut odd: Vec<String> =
            request.names.iter().filter(is_new).map(|&own| own.into()).collect();
        odd.extend(flow.names.extract_if(.., |name| !request.names.contains(name.as_str())));
        flow.optional
            .extend(odd.into_iter().take(MOST_OPTIONAL.saturating_sub(flow.optional.len())));
        Some(position)
    }

    pub(super) fn add(&mut self, mut flow: Flow) -> Option<usize> {
        if self.all.len() >= MOST_FLOWS {
            let unguided =
                self.all.iter().enumerate().filter(|(_, own)| own.guidance == Guidance::default());
            // Thousands of shapes that come once must not push out a flow that runs monthly.
            let (least, _) = unguided
                .min_by_key(|(_, own)| (own.payments.min(SURELY_ITS_OWN), own.last_seen))?;
            self.all.remove(least);
        }
        while self.get(flow.id).is_some() {
            flow.id = FlowId(flow.id.0.wrapping_add(1));
        }
        self.all.push(flow);
        Some(self.all.len() - 1)
    }
}

impl Flow {
    pub(super) fn founded_by(
        request: &Sketch<'_>,
        claim: ClaimId,
        words: BTreeSet<String>,
    ) -> Self {
        Self {
            id: FlowId(claim.0),
            kind: request.kind,
            names: request.names.iter().map(|&name| name.into()).collect(),
            optional: BTreeSet::new(),
            words,
            example: claim,
            first_seen: request.at,
            last_seen: request.at,
            payments: 0,
            duplicates: 0,
            guidance: Guidance::default(),
            shown: Default::default(),
            payers: 0,
            wording: Default::default(),
            evidence: Default::default(),
            lore: Default::default(),
        }
    }

    /// How many parameters the request adds or lacks. Nothing if it does both, or too much of either.
    pub(super) fn odd_names(&self, request: &Sketch<'_>) -> Option<usize> {
        (self.kind == request.kind).then_some(())?;
        let missing =
            self.names.iter().filter(|name| !request.names.contains(name.as_str())).count();
        let is_known = |name: &str| self.names.contains(name) || self.optional.contains(name);
        let added = request.names.iter().filter(|name| !is_known(name)).count();
        Some(missing + added).filter(|odd| *odd <= MOST_ODD_NAMES && (missing == 0 || added == 0))
    }

    /// Whether a request of `its_own` flow could still be a retry, in other words, from this one.
    pub(super) fn may_be_retried_as(&self, request: &Sketch<'_>, its_own: Option<&Self>) -> bool {
        let stands_alone = |own: &Self| {
            own.payers >= MANY_PAYERS
                && (own.payments >= SURELY_ITS_OWN || own.payments * 5 >= self.payments)
        };
        match its_own {
            Some(own) if own.id == self.id => true,
            _ => !its_own.is_some_and(stands_alone) && self.odd_names(request).is_some(),
        }
    }

    /// The description by which a policy can name it.
    pub fn written(&self) -> WrittenGuidance {
        WrittenGuidance {
            kind: self.kind.as_str().to_owned(),
            words: self.words.iter().cloned().collect(),
            parameters: self.names.iter().cloned().collect(),
            guidance: self.guidance,
        }
    }
}

impl Sketch<'_> {
    /// The most particular of a policy's entries that describes this request.
    pub fn guidance_in(&self, written: &[WrittenGuidance]) -> Option<Guidance> {
        let fitting = written.iter().rev().filter(|entry| {
            entry.kind == self.kind.as_str()
                && entry.words.iter().all(|word| self.words.contains_key(&word.to_lowercase()))
                && entry.parameters.iter().all(|name| self.names.contains(name.as_str()))
        });
        fitting
            .max_by_key(|entry| (entry.words.len(), entry.parameters.len()))
            .map(|own| own.guidance)
    }
}
