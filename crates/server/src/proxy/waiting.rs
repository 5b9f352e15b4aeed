//! Twins that wait for the first answer.

use std::{sync::Arc, time::Duration};

use onceward_core::{ClaimId, Code, Refusal};
use tokio::{
    sync::{Notify, OwnedSemaphorePermit, Semaphore},
    time::{Instant, timeout},
};

const MOST_WAITING: usize = 1_000;
/// Less than an SDK's own time-out, so that the caller hears why.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// A payment on another node rings no bell here, so waiters also look again by themselves.
const FIRST_LOOK: Duration = Duration::from_millis(5);
const SLOWEST_LOOK: Duration = Duration::from_millis(250);
const LOOKS_APART: Duration = Duration::from_millis(2);
const BELLS: u128 = 1_024;

pub(crate) struct Waiting {
    seats: Arc<Semaphore>,
    /// Payments share bells, which at worst wakes a waiter early.
    bells: Vec<Notify>,
}

/// One call's wait, over however many payments.
pub(super) struct Wait {
    _seat: OwnedSemaphorePermit,
    until: Instant,
    pause: Duration,
}

impl Waiting {
    pub(crate) fn new() -> Self {
        Self {
            seats: Arc::new(Semaphore::new(MOST_WAITING)),
            bells: (0..BELLS).map(|_| Notify::new()).collect(),
        }
    }

    pub(crate) fn count(&self) -> usize {
        MOST_WAITING - self.seats.available_permits()
    }

    fn bell(&self, claim: ClaimId) -> Option<&Notify> {
        self.bells.get(usize::try_from(claim.0 % BELLS).ok()?)
    }

    pub(super) fn wake(&self, claim: ClaimId) {
        self.bell(claim).inspect(|bell| bell.notify_waiters());
    }

    /// Returns when the payment may have moved on.
    pub(super) async fn wait(
        &self,
        wait: &mut Option<Wait>,
        claim: ClaimId,
    ) -> Result<(), Refusal> {
        let wait = match wait {
            Some(wait) => wait,
            None => wait.insert(Wait {
                _seat: self.seat()?,
                until: Instant::now() + LONGEST_WAIT,
                pause: FIRST_LOOK,
            }),
        };
        if Instant::now() >= wait.until {
            let message = format!(
                "An earlier call that this one may repeat was still with the vendor after {} s. \
                 Nothing was sent. It is safe to retry.",
                LONGEST_WAIT.as_secs()
            );
            return Err(Refusal::new(Code::OutcomeUnknown, message));
        }
        if let Some(bell) = self.bell(claim) {
            _ = timeout(wait.pause, bell.notified()).await;
        }
        // Each look is an admission, and many must not crowd out the settlement that they wait for.
        let crowded = u32::try_from(self.count()).map_or(SLOWEST_LOOK, |count| LOOKS_APART * count);
        wait.pause = SLOWEST_LOOK.min(wait.pause * 2).max(crowded);
        Ok(())
    }

    fn seat(&self) -> Result<OwnedSemaphorePermit, Refusal> {
        self.seats.clone().try_acquire_owned().map_err(|_| {
            let message = format!(
                "{MOST_WAITING} calls are already waiting for earlier ones that they may repeat. \
                 Nothing was sent. Retry shortly."
            );
            Refusal::new(Code::RateLimited, message)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn waiting_is_bounded_in_number_and_in_time() {
        let (waiting, claim) = (Waiting::new(), ClaimId(1));
        let mut waits: Vec<Option<Wait>> = (0..MOST_WAITING).map(|_| None).collect();
        for wait in &mut waits {
            waiting.wait(wait, claim).await.unwrap();
        }
        assert_eq!(waiting.wait(&mut None, claim).await.unwrap_err().code, Code::RateLimited);
        tokio::time::advance(LONGEST_WAIT).await;
        assert_eq!(
            waiting.wait(&mut waits[0], claim).await.unwrap_err().code,
            Code::OutcomeUnknown
        );
        waits.pop();
        assert!(waiting.wait(&mut None, claim).await.is_ok());
    }
}
