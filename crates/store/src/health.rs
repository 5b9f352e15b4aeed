//! Whether a payment could be recorded now, and if not, why.

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use onceward_core::{Span, StoreError, TxResult};
use tokio::sync::Mutex;

use crate::{Lock, Store, Turn, connection::ClockReading};

/// Well inside the shortest window of the duplicate rule, and far beyond what NTP leaves.
const CLOCK_TOLERANCE: Span = Span::seconds(5);
/// A probe that asks is answered in this time, whatever the database does.
const CHECK_WITHIN: Duration = Duration::from_secs(4);
/// More than a payment writes, since a small write can fit on a disk where that does not.
const LARGE_TRIAL_BYTES: usize = 512 << 10;

/// What the lanes have found.
#[derive(Default)]
pub(crate) struct Health {
    /// A write has failed, and no large trial has passed since.
    is_in_doubt: AtomicBool,
    clock_is_wrong: AtomicBool,
    one_large_trial: Mutex<()>,
}

/// Its text holds nothing that the database said, so anyone may see it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Unwell {
    Away,
    Unwritable,
    /// How far it is from the database's.
    WrongClock(Span),
}

impl fmt::Display for Unwell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Away => f.write_str("the store is unavailable"),
            Self::Unwritable => f.write_str(
                "the store takes no writes; check that its disk is not full, and that a \
                 synchronous standby is up if it needs one",
            ),
            Self::WrongClock(by) => write!(
                f,
                "this node's clock is {} away from the database's; set both by NTP",
                by.roughly()
            ),
        }
    }
}

impl ClockReading {
    /// The database read its clock between two readings of ours, which may have jumped meanwhile.
    fn disagreement(self) -> Option<Unwell> {
        let (earlier, later) = (self.before.min(self.after), self.before.max(self.after));
        let by = Span(self.theirs.0.saturating_sub(self.theirs.clamp(earlier, later).0).abs());
        (by > CLOCK_TOLERANCE).then_some(Unwell::WrongClock(by))
    }
}

impl Health {
    pub(crate) fn note_failure(&self) {
        self.is_in_doubt.store(true, Relaxed);
    }

    /// Windows, caps and pruning all follow the clock, so nothing is decided by a wrong one.
    pub(crate) fn check_clock(&self, reading: Option<ClockReading>) -> TxResult<()> {
        let wrong = reading.and_then(ClockReading::disagreement);
        match (self.clock_is_wrong.swap(wrong.is_some(), Relaxed), &wrong) {
            (false, Some(why)) => tracing::error!("no call is served, since {why}"),
            (true, None) => tracing::info!("this node's clock agrees with the database's again"),
            _ => {}
        }
        wrong.map_or(Ok(()), |why| Err(StoreError::Passing(why.to_string())))
    }
}

impl Store {
    /// Makes a small write, or a large one if a write has failed since the last.
    pub async fn check(&self) -> Result<(), Unwell> {
        self.check_with(self.health.is_in_doubt.load(Relaxed)).await
    }

    /// For a process that has no failures of its own to go by.
    pub async fn check_for_room(&self) -> Result<(), Unwell> {
        self.check_with(true).await
    }

    async fn check_with(&self, is_large: bool) -> Result<(), Unwell> {
        let has_begun = Arc::new(AtomicBool::new(false));
        let trial = async {
            let _turn =
                if is_large { Some(self.health.one_large_trial.lock().await) } else { None };
            let has_begun = has_begun.clone();
            let write = self.write_as(Turn::Operator, Lock::Nothing, move |tx| {
                has_begun.store(true, Relaxed);
                tx.put_trial(if is_large { LARGE_TRIAL_BYTES } else { 0 })?;
                if is_large { Ok(()) } else { tx.remove_trial() }.map(|()| tx.clock())
            });
            let clock = write.await?;
            if is_large {
                self.write_as(Turn::Operator, Lock::Nothing, |tx| tx.remove_trial()).await?;
                self.health.is_in_doubt.store(false, Relaxed);
            }
            TxResult::Ok(clock)
        };
        match tokio::time::timeout(CHECK_WITHIN, trial).await {
            Ok(Ok(clock)) => clock.and_then(ClockReading::disagreement).map_or(Ok(()), Err),
            _ if has_begun.load(Relaxed) => Err(Unwell::Unwritable),
            _ => Err(Unwell::Away),
        }
    }
}

#[cfg(test)]
mod tests {
    use onceward_core::Time;

    use super::*;

    #[test]
    fn a_clock_is_wrong_only_if_no_moment_of_the_round_trip_agrees() {
        let table = [
            ([100, 100, 100], None),
            ([100, 105, 100], None),
            ([100, 106, 100], Some(6)),
            ([100, 94, 101], Some(6)),
            // A slow round trip, and both clocks jumping before or after the database's reading.
            ([100, 120, 130], None),
            ([100, 100, 9_000], None),
            ([100, 9_000, 9_000], None),
            ([9_000, 100, 100], None),
            ([9_000, 100, 9_000], Some(8_900)),
        ];
        for (seconds, by) in table {
            let [before, theirs, after] = seconds.map(|second| Time(second * 1_000));
            let wrong = by.map(Span::seconds).map(Unwell::WrongClock);
            assert_eq!(ClockReading { before, theirs, after }.disagreement(), wrong, "{seconds:?}");
        }
    }
}
