//! What the vendors share: the faults, the journal, the settings and the clock.

use std::sync::{Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;

use crate::{faults::Faults, journal::Journal, settings::Settings};

#[derive(Default)]
pub(crate) struct World {
    pub(crate) faults: Faults,
    pub(crate) journal: Journal,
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

#[derive(Default)]
pub(crate) struct Locked<T>(Mutex<T>);

impl<T> Locked<T> {
    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
