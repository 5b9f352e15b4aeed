//! Calls that wait for an earlier one's answer.

use std::{sync::Arc, time::Duration};

use onceward_core::ClaimId;
use tokio::{
    sync::{Notify, OwnedSemaphorePermit, Semaphore},
    time::timeout,
};

const MOST_WAITING: usize = 1_000;
/// Each look is an admission, and many must not crowd out the settlement that they wait for.
const LOOKS_APART: Duration = Duration::from_millis(2);
const BELLS: u128 = 1_024;

pub(crate) struct Waiting {
    seats: Arc<Semaphore>,
    /// Claims share bells, which at worst wakes a waiter early.
    bells: Vec<Notify>,
}

/// One call's place, over however many waits.
pub(crate) type Seat = OwnedSemaphorePermit;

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

    pub(crate) fn wake(&self, claim: ClaimId) {
        self.bell(claim).inspect(|bell| bell.notify_waiters());
    }

    /// Returns when the claim may have moved on, or at once with nothing if no seat is free.
    pub(crate) async fn wait(
        &self,
        seat: &mut Option<Seat>,
        claim: ClaimId,
        pause: Duration,
    ) -> Option<()> {
        if seat.is_none() {
            *seat = Some(self.seats.clone().try_acquire_owned().ok()?);
        }
        let crowded = LOOKS_APART * u32::try_from(self.count()).ok()?;
        _ = timeout(pause.max(crowded), self.bell(claim)?.notified()).await;
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn waiting_is_bounded_in_number() {
        let waiting = Waiting::new();
        let wait =
            async |seat: &mut Option<Seat>| waiting.wait(seat, ClaimId(1), Duration::ZERO).await;
        let mut seats: Vec<Option<Seat>> = (0..MOST_WAITING).map(|_| None).collect();
        for seat in &mut seats {
            wait(seat).await.unwrap();
        }
        assert_eq!([wait(&mut None).await, wait(&mut seats[0]).await], [None, Some(())]);
        seats.pop();
        assert_eq!(wait(&mut None).await, Some(()));
    }
}
