//! A time that has surely come, whatever this machine's clock says. Nothing is deleted by any other.

use std::{
    sync::Mutex,
    time::{Duration, Instant},
};

use onceward_core::{Answer, Span, Time};
use onceward_host::now;

use crate::node::lock;

/// A `Date` header changes no more often.
const LISTEN_EVERY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Witness(Mutex<Option<Testimony>>);

#[derive(Clone, Copy)]
struct Testimony {
    time: Time,
    /// By the monotonic clock, which nobody sets.
    heard_at: Instant,
}

/// The vendor's clock, as its answer gives it.
pub(crate) fn date_of(answer: &Answer) -> Option<Time> {
    Some(jiff::fmt::rfc2822::parse(answer.headers.get("date")?).ok()?.timestamp().into())
}

impl Witness {
    pub(crate) fn hear(&self, answer: &Answer) {
        let mut latest = lock(&self.0);
        if latest.is_none_or(|latest| latest.heard_at.elapsed() >= LISTEN_EVERY)
            && let Some(time) = date_of(answer)
        {
            *latest = Some(Testimony { time, heard_at: Instant::now() });
        }
    }

    /// What was confirmed before a restart stands until a vendor is heard.
    pub(crate) fn recall(&self, time: Time) {
        lock(&self.0).get_or_insert(Testimony { time, heard_at: Instant::now() });
    }

    /// Never later than this machine's clock.
    pub(crate) fn confirmed(&self) -> Option<Time> {
        let Testimony { time, heard_at } = (*lock(&self.0))?;
        Some(now().min(time + Span(heard_at.elapsed().as_millis().try_into().ok()?)))
    }
}
