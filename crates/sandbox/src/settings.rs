//! Standing behaviour, which holds until it is changed or the sandbox is reset.

use serde::{Deserialize, Serialize};

use crate::Fault;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// When false, idempotency keys are recorded but every request executes.
    pub idempotency: bool,
    /// How long every answer is held back. The request's key is in flight meanwhile.
    pub latency_ms: u32,
    /// How far the sandbox's clock is ahead of the real one. The clock never runs backwards.
    pub clock_offset_seconds: u32,
    /// How long after a message or call Twilio shows its price.
    pub price_delay_seconds: u32,
    pub random_faults: Option<RandomFaults>,
    pub drill: Option<Drill>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            idempotency: true,
            latency_ms: 0,
            clock_offset_seconds: 0,
            price_delay_seconds: 2,
            random_faults: None,
            drill: None,
        }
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

/// Hides the success of each distinct payment's first attempt, so that the caller retries it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Drill {
    pub mode: DrillMode,
    /// How many answers under that attempt's idempotency key fail, the first included.
    pub times: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DrillMode {
    LoseAnswer,
    /// A 503 that SDKs retry. The success is what stays saved under the key.
    ServerError,
}
