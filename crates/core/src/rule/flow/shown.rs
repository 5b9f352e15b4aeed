//! What a person had before them when they answered for a flow.
//!
//! A flow takes in requests with a few new parameters or other words, until enough payers have shown
//! that those come from other code. An answer must not reach them meanwhile.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Flow, Sketch, sketch::fingerprint, wording::MANY_PAYERS};
use crate::access::Guidance;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Shown {
    names: BTreeSet<String>,
    /// By fingerprint.
    words: BTreeSet<u32>,
    /// The flow had so many payers that a second wording would have been parted from it.
    has_one_wording: bool,
    /// The answer was about single requests, and not about all of the flow's.
    pub is_of_requests: bool,
}

impl Shown {
    pub(super) fn has_words(&self, words: &BTreeSet<String>) -> bool {
        words.iter().all(|word| self.words.contains(&fingerprint(word)))
    }

    fn covers(&self, request: &Sketch<'_>) -> bool {
        let mut words = request.words.keys().map(|word| fingerprint(word));
        request.names.iter().all(|name| self.names.contains(*name))
            && (self.has_one_wording
                || request.words.is_empty()
                || words.any(|word| self.words.contains(&word)))
    }
}

impl Flow {
    /// Its guidance, if that was given for such a request.
    pub fn guidance_for(&self, request: &Sketch<'_>) -> Guidance {
        if self.shown.covers(request) { self.guidance } else { Guidance::default() }
    }

    fn has_one_wording(&self) -> bool {
        self.payers >= 2 * MANY_PAYERS
    }

    /// For an answer about the flow as it stands.
    pub(super) fn show_whole(&mut self) {
        let own = self.words.iter().map(|word| fingerprint(word));
        self.shown = Shown {
            names: &self.names | &self.optional,
            words: own.chain(self.wording.counted()).collect(),
            has_one_wording: self.has_one_wording(),
            is_of_requests: false,
        };
    }

    /// For an answer about one request, which adds to the answers before it.
    pub(super) fn show(&mut self, request: &Sketch<'_>) {
        if self.guidance == Guidance::default() {
            self.shown = Shown { is_of_requests: true, ..Shown::default() };
        }
        if self.has_one_wording() {
            self.shown.has_one_wording = true;
            self.shown.names.extend(&self.names | &self.optional);
        }
        self.shown.names.extend(request.names.iter().map(|&name| name.to_owned()));
        self.shown.words.extend(request.words.keys().map(|word| fingerprint(word)));
    }
}
