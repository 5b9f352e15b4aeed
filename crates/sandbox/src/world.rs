//! All state, behind one lock, so that the journal's order is the order of execution.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;

use crate::{Journal, Settings, faults::Faults, resend::Resend, stripe::Stripe, twilio::Twilio};

#[derive(Default)]
pub(crate) struct World {
    pub(crate) faults: Faults,
    pub(crate) journal: Journal,
    pub(crate) stripe: Stripe,
    pub(crate) twilio: Twilio,
    pub(crate) resend: Resend,
    settings: Settings,
    latest_time_ms: i64,
}

impl World {
    pub(crate) fn settings(&self) -> &Settings {
        &self.settings
    }

    /// A random sequence starts afresh only if its own setting changed.
    pub(crate) fn configure(&mut self, settings: Settings) {
        if settings.random_faults != self.settings.random_faults {
            self.faults.set_random(settings.random_faults.clone());
        }
        self.settings = settings;
    }

    /// Never decreases, since lists search their objects by time.
    pub(crate) fn now_ms(&mut self) -> i64 {
        let real_ms = Timestamp::now().as_millisecond();
        let offset_ms = i64::from(self.settings.clock_offset_seconds) * 1000;
        self.latest_time_ms = self.latest_time_ms.max(real_ms.saturating_add(offset_ms));
        self.latest_time_ms
    }
}

#[derive(Clone, Default)]
pub(crate) struct Shared(Arc<Mutex<World>>);

impl Shared {
    pub(crate) fn lock(&self) -> MutexGuard<'_, World> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
