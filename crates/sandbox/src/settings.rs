//! Standing behaviour, which holds until it is changed or the sandbox is reset.

use serde::{Deserialize, Serialize};

use crate::faults::RandomFaults;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// When false, idempotency keys are recorded but every request executes.
    pub idempotency: bool,
    /// How long every answer is held back. The request's key is in flight meanwhile.
    pub latency_ms: u32,
    /// How far the sandbox's clock is ahead of the real one. The clock never runs backwards, so it
    /// can be behind only if that is set before the first request.
    pub clock_offset_seconds: i32,
    /// How long after it happened Stripe lists an event.
    pub event_delay_seconds: u32,
    /// How long after a message or call Twilio shows its price.
    pub price_delay_seconds: u32,
    pub random_faults: Option<RandomFaults>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            idempotency: true,
            latency_ms: 0,
            clock_offset_seconds: 0,
            event_delay_seconds: 0,
            price_delay_seconds: 2,
            random_faults: None,
        }
    }
}
