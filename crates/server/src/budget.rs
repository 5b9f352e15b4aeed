//! How fast one node may read from one account on its own initiative.

use std::{collections::HashMap, sync::Mutex, time::Duration};

use onceward_core::AccountId;
use tokio::time::Instant;

use crate::node::lock;

/// Ten a second: Stripe allows an endpoint 25, and the application needs its share.
const INTERVAL: Duration = Duration::from_millis(100);
const BURST: Duration = Duration::from_secs(2);
/// Background work stops sooner, which leaves the rest to calls that are waiting.
const BACKGROUND_BURST: Duration = Duration::from_millis(500);
const PAUSE_WHEN_LIMITED: Duration = Duration::from_secs(2);

/// For each account, the time by which the reads so far will have been paid off.
#[derive(Default)]
pub(crate) struct Budgets(Mutex<HashMap<AccountId, Instant>>);

impl Budgets {
    pub(crate) fn try_take(&self, account: AccountId) -> bool {
        self.take_within(account, BURST)
    }

    pub(crate) async fn take(&self, account: AccountId, is_in_background: bool) {
        let burst = if is_in_background { BACKGROUND_BURST } else { BURST };
        while !self.take_within(account, burst) {
            tokio::time::sleep(INTERVAL).await;
        }
    }

    /// The vendor has said that it is being asked too much.
    pub(crate) fn pause(&self, account: AccountId) {
        lock(&self.0).insert(account, Instant::now() + BURST + PAUSE_WHEN_LIMITED);
    }

    fn take_within(&self, account: AccountId, burst: Duration) -> bool {
        let (now, mut all) = (Instant::now(), lock(&self.0));
        let paid_off = all.entry(account).or_insert(now);
        let has_room = *paid_off < now + burst;
        if has_room {
            *paid_off = now.max(*paid_off) + INTERVAL;
        }
        has_room
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_burst_is_bounded_for_each_account_and_refills() {
        let (budgets, one, other) = (Budgets::default(), AccountId(1), AccountId(2));
        let taken = |account| (0..100).filter(|_| budgets.try_take(account)).count();
        assert_eq!((taken(one), taken(other)), (20, 20));
        tokio::time::advance(Duration::from_secs(1)).await;
        budgets.pause(other);
        assert_eq!((taken(one), taken(other)), (10, 0));
    }
}
