//! Chooses what goes wrong with a request. Each vendor gives the fault its own shape.

use std::collections::VecDeque;

use rand::{Rng, SeedableRng, rngs::StdRng, seq::IteratorRandom};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    /// Close the connection without executing.
    LoseRequest,
    /// Execute, then close the connection.
    LoseAnswer,
    /// Answer 429 without executing or saving.
    #[serde(rename = "429")]
    RateLimited,
    /// Answer 503 without executing or saving.
    #[serde(rename = "503")]
    Unavailable,
    /// Execute, then answer 500 and save that under the key.
    #[serde(rename = "500_after_commit")]
    ErrorAfterCommit,
    /// Execute and save the true result, then answer 503.
    #[serde(rename = "503_after_commit")]
    UnavailableAfterCommit,
    /// Execute and save the true result, then answer 408.
    #[serde(rename = "408_after_commit")]
    TimeoutAfterCommit,
    /// Execute, then wait for `ms`.
    Slow,
    /// Decline the card.
    Decline,
    /// Ask for 3-D Secure.
    NeedsAction,
    /// Decline the card because its holder is not there for 3-D Secure.
    AuthenticationRequired,
    /// Answer a read with 500.
    FailRead,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fault {
    pub kind: FaultKind,
    /// How many requests it takes.
    #[serde(default = "once")]
    pub times: u32,
    /// How long the answer, or the closing of the connection, is held back.
    #[serde(default)]
    pub ms: u32,
    /// Takes only requests whose path starts with this.
    #[serde(default)]
    pub path: Option<String>,
}

fn once() -> u32 {
    1
}

impl Fault {
    pub fn new(kind: FaultKind) -> Self {
        Self { kind, times: once(), ms: 0, path: None }
    }

    pub fn slow(ms: u32) -> Self {
        Self { ms, ..Self::new(FaultKind::Slow) }
    }

    pub fn times(self, times: u32) -> Self {
        Self { times, ..self }
    }

    pub fn on_path(self, prefix: impl Into<String>) -> Self {
        Self { path: Some(prefix.into()), ..self }
    }

    fn fits(&self, target: Target, path: &str) -> bool {
        let kind_fits = match self.kind {
            FaultKind::FailRead => target == Target::Read,
            FaultKind::Decline | FaultKind::NeedsAction | FaultKind::AuthenticationRequired => {
                target == Target::CardPayment
            }
            FaultKind::ErrorAfterCommit => matches!(target, Target::Write | Target::CardPayment),
            FaultKind::LoseRequest
            | FaultKind::LoseAnswer
            | FaultKind::RateLimited
            | FaultKind::Unavailable
            | FaultKind::UnavailableAfterCommit
            | FaultKind::TimeoutAfterCommit
            | FaultKind::Slow => target != Target::Read,
        };
        kind_fits && self.path.as_deref().is_none_or(|prefix| path.starts_with(prefix))
    }
}

/// Faults for requests that no queued fault takes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RandomFaults {
    pub seed: u64,
    /// The share of requests that get a fault, from 0 to 1.
    pub rate: f64,
    /// One of those that fit the request is drawn. Their `times` is not used.
    pub faults: Vec<Fault>,
}

/// What a request is about to do, which decides the faults that can befall it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Target {
    Read,
    Write,
    CardPayment,
    /// A write that will not execute, such as a replay.
    Answered,
}

#[derive(Default)]
pub(crate) struct Faults {
    queue: VecDeque<Fault>,
    random: Option<(RandomFaults, StdRng)>,
}

impl Faults {
    pub(crate) fn enqueue(&mut self, faults: impl IntoIterator<Item = Fault>) {
        self.queue.extend(faults.into_iter().filter(|fault| fault.times > 0));
    }

    pub(crate) fn set_random(&mut self, random: Option<RandomFaults>) {
        self.random = random.map(|random| {
            let generator = StdRng::seed_from_u64(random.seed);
            (random, generator)
        });
    }

    /// Takes the first queued fault that fits, or else draws a random one.
    pub(crate) fn next(&mut self, target: Target, path: &str) -> Option<Fault> {
        let queued = self.queue.iter_mut().enumerate().find(|(_, fault)| fault.fits(target, path));
        if let Some((position, fault)) = queued {
            fault.times -= 1;
            return if fault.times == 0 {
                self.queue.remove(position)
            } else {
                Some(fault.clone())
            };
        }
        let (random, generator) = self.random.as_mut()?;
        let fitting = random.faults.iter().filter(|fault| fault.fits(target, path));
        let drawn = fitting.choose(generator)?;
        (generator.random::<f64>() < random.rate).then(|| drawn.clone())
    }
}
