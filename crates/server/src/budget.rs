//! How fast one node may read from one account on its own initiative.

use std::{num::NonZeroU32, time::Duration};

use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use onceward_core::AccountId;
use quick_cache::sync::Cache;
use tokio::time::{Instant, sleep};

const fn per_second(rate: u32, burst: u32) -> Quota {
    let at_least_one = NonZeroU32::MIN;
    Quota::per_second(at_least_one.saturating_add(rate - 1))
        .allow_burst(at_least_one.saturating_add(burst - 1))
}

/// Stripe allows an endpoint 25 a second, and the application needs its share.
const ALL_READS: Quota = per_second(10, 20);
/// This leaves some to calls that are waiting.
const BACKGROUND_READS: Quota = per_second(8, 5);
/// Of prices, which a call is waiting for. No second has more than 24.
const CATALOGUE_READS: Quota = per_second(19, 5);
const ASK_AGAIN_AFTER: Duration = Duration::from_millis(50);
const PAUSE_WHEN_LIMITED: Duration = Duration::from_secs(2);
const MOST_PAUSED: usize = 1_000;

pub(crate) struct Budgets {
    all: DefaultKeyedRateLimiter<AccountId>,
    background: DefaultKeyedRateLimiter<AccountId>,
    catalogue: DefaultKeyedRateLimiter<AccountId>,
    paused_until: Cache<AccountId, Instant>,
}

impl Default for Budgets {
    fn default() -> Self {
        let [all, background, catalogue] =
            [ALL_READS, BACKGROUND_READS, CATALOGUE_READS].map(RateLimiter::keyed);
        Self { all, background, catalogue, paused_until: Cache::new(MOST_PAUSED) }
    }
}

impl Budgets {
    pub(crate) fn try_take(&self, account: AccountId) -> bool {
        let is_paused = self.paused_until.get(&account).is_some_and(|until| Instant::now() < until);
        !is_paused && self.all.check_key(&account).is_ok()
    }

    pub(crate) async fn take(&self, account: AccountId) {
        while !self.try_take(account) {
            sleep(ASK_AGAIN_AFTER).await;
        }
    }

    pub(crate) async fn take_in_background(&self, account: AccountId) {
        while self.background.check_key(&account).is_err() {
            sleep(ASK_AGAIN_AFTER).await;
        }
        self.take(account).await;
    }

    pub(crate) async fn take_for_catalogue(&self, account: AccountId) {
        while self.catalogue.check_key(&account).is_err() {
            sleep(ASK_AGAIN_AFTER).await;
        }
    }

    /// The vendor has said that it is being asked too much.
    pub(crate) fn pause(&self, account: AccountId) {
        self.paused_until.insert(account, Instant::now() + PAUSE_WHEN_LIMITED);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_is_bounded_for_each_account_and_a_429_ends_it() {
        let budgets = Budgets::default();
        let taken = |account| (0..1_000).filter(|_| budgets.try_take(AccountId(account))).count();
        budgets.pause(AccountId(3));
        let [one, other, paused] = [1, 2, 3].map(taken);
        assert!((20..100).contains(&one) && (20..100).contains(&other), "{one}, {other}");
        assert_eq!(paused, 0);
    }
}
