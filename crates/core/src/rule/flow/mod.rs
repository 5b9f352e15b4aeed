//! Flows: the places in an application's code that move money, and what traffic shows of each.
//!
//! | Job | Module |
//! |---|---|
//! | Reads a request as names, words and places | `sketch` |
//! | Says which flow a request is of | `recognition`, and `wording` when one flow proves to be two |
//! | Counts what successive attempts keep and change | `learning`, from `log` into `evidence` and `gaps` |
//! | Draws conclusions from the counts | `lore` |
//! | Takes a person's word | `questions`, and `shown` for the requests that it covers |
//! | Says what all that means for two requests | `bearing` |

mod bearing;
mod evidence;
mod gaps;
mod learning;
mod log;
mod lore;
mod questions;
mod recognition;
mod shown;
mod sketch;
mod wording;

use std::{collections::BTreeSet, sync::OnceLock};

use serde::{Deserialize, Serialize};

pub use self::{
    bearing::{Bearing, Reach, Sameness},
    evidence::Votes,
    learning::{Attempt, EARLIER_ATTEMPTS, Fate},
    lore::{Lore, Meaning, PlaceLore},
    questions::{Judgement, Question},
    sketch::Sketch,
};
use self::{evidence::Evidence, shown::Shown, wording::Wording};
use crate::{
    access::Guidance,
    calls::Kind,
    values::{ClaimId, FlowId, Time},
};

/// At this many, a new flow takes the place of the least used one that no person has spoken of.
pub const MOST_FLOWS: usize = 256;

/// One vendor account's. It is stored as a whole, and holds counts, but no payer's values.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Flows {
    /// Oldest first.
    all: Vec<Flow>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Flow {
    pub id: FlowId,
    pub kind: Kind,
    /// The parameters that each of its requests has.
    pub names: BTreeSet<String>,
    /// Those that only some have.
    pub optional: BTreeSet<String>,
    /// What each of its requests says, whoever pays.
    pub words: BTreeSet<String>,
    /// Its latest payment.
    pub example: ClaimId,
    pub first_seen: Time,
    pub last_seen: Time,
    pub payments: u64,
    /// Requests that were stopped as repeats of its payments, or that observe mode would have stopped.
    pub duplicates: u64,
    pub guidance: Guidance,
    shown: Shown,
    /// How many payers it has had. One who returns after many payments in other flows counts again.
    payers: u32,
    wording: Wording,
    evidence: Evidence,
    #[serde(skip)]
    lore: OnceLock<Lore>,
}

impl Flows {
    pub fn all(&self) -> &[Flow] {
        &self.all
    }

    pub fn get(&self, id: FlowId) -> Option<&Flow> {
        self.all.iter().find(|flow| flow.id == id)
    }

    /// Returns whether there is such a flow. The default guidance undoes all that was said.
    pub fn guide(&mut self, id: FlowId, guidance: Guidance) -> bool {
        let Some(flow) = self.all.iter_mut().find(|flow| flow.id == id) else { return false };
        flow.guidance = guidance;
        flow.show_whole();
        true
    }
}

impl Flow {
    pub fn lore(&self) -> &Lore {
        self.lore.get_or_init(|| Lore::of(&self.evidence, self.payments))
    }

    fn evidence_mut(&mut self) -> &mut Evidence {
        self.lore.take();
        &mut self.evidence
    }
}
