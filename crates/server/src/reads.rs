//! The proxy's own reads from a vendor: their pace, and which of them are shared.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use onceward_core::{
    Account, AccountId, Answer, Claim, ClaimId, Digest, Request, Time,
    machine::{Conclusion, Miss, Reading, Urgency},
};
use onceward_host::now;
use onceward_vendors::{Pending, Reader, Vendor};
use quick_cache::sync::Cache;
use tokio::time::timeout;

use crate::{
    node::{Node, vendor_of},
    upstream::{Outgoing, READ_WITHIN},
};

const MOST_CACHED: usize = 5_000;
/// For a read that a call cannot do without.
const WAITS_FOR_BUDGET: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pace {
    /// A caller or an operator asked for this very read.
    Unmetered,
    Metered(Urgency),
}

impl From<Urgency> for Pace {
    fn from(urgency: Urgency) -> Self {
        Self::Metered(urgency)
    }
}

pub(crate) struct SharedReads {
    /// Answers that change slowly, such as a price list, each with the end of its life.
    answers: Cache<(AccountId, Digest), (Time, Answer)>,
    /// Only while they are under way: twins that want one claim read again share that read.
    refreshes: Cache<ClaimId, Result<Reading, Miss>>,
}

impl Default for SharedReads {
    fn default() -> Self {
        Self { answers: Cache::new(MOST_CACHED), refreshes: Cache::new(MOST_CACHED) }
    }
}

pub(crate) struct AccountReader<'a> {
    node: &'a Node,
    vendor: &'static dyn Vendor,
    account: &'a Account,
    pace: Pace,
    has_begun: AtomicBool,
}

impl<'a> AccountReader<'a> {
    pub(crate) fn new(
        node: &'a Node,
        vendor: &'static dyn Vendor,
        account: &'a Account,
        pace: Pace,
    ) -> Self {
        Self { node, vendor, account, pace, has_begun: AtomicBool::new(false) }
    }

    async fn has_budget(&self, is_of_catalogue: bool) -> bool {
        let (budgets, account) = (&self.node.budgets, self.account.id);
        match self.pace {
            // One call can name a hundred prices.
            Pace::Unmetered if is_of_catalogue => {
                timeout(WAITS_FOR_BUDGET, budgets.take_for_catalogue(account)).await.is_ok()
            }
            Pace::Unmetered => true,
            // Once a search has begun, its pages would be lost if it stopped.
            Pace::Metered(Urgency::Optional) if !self.has_begun.swap(true, Ordering::Relaxed) => {
                budgets.try_take(account)
            }
            Pace::Metered(Urgency::Optional | Urgency::Required) => {
                timeout(WAITS_FOR_BUDGET, budgets.take(account)).await.is_ok()
            }
            Pace::Metered(Urgency::Background) => {
                budgets.take_in_background(account).await;
                true
            }
        }
    }

    async fn ask(&self, request: Request) -> Option<Answer> {
        let Self { node, vendor, account, .. } = *self;
        let cached = vendor.cache_for(&request).map(|span| ((account.id, name_of(&request)), span));
        let known = cached.as_ref().and_then(|(name, _)| node.shared_reads.answers.get(name));
        if let Some((_, answer)) = known.filter(|(until, _)| now() < *until) {
            return Some(answer);
        }
        self.has_budget(cached.is_some()).await.then_some(())?;
        node.metrics.count_own_read(account.id);
        let outgoing = Outgoing {
            request,
            spool: None,
            upstream_key: None,
            within: READ_WITHIN,
            is_own_read: true,
        };
        let failed = |error: &_| tracing::warn!(account = account.name, %error, "a read from the vendor failed");
        let answer =
            node.upstream.send(vendor, account, outgoing).await.inspect_err(failed).ok()?;
        if answer.status == 429 {
            node.budgets.pause(account.id);
        }
        if let Some((name, span)) = cached.filter(|_| answer.is_success()) {
            node.shared_reads.answers.insert(name, (now() + span, answer.clone()));
        }
        (answer.is_success() || matches!(answer.status, 400..=404)).then_some(answer)
    }
}

/// Its headers say which connected account and which API version it is for.
fn name_of(read: &Request) -> Digest {
    Digest::of(read.headers.iter().flat_map(<[_; 2]>::from).chain([read.target.as_str()]))
}

impl Reader for AccountReader<'_> {
    fn read(&self, request: Request) -> Pending<'_, Option<Answer>> {
        Box::pin(self.ask(request))
    }
}

pub(crate) async fn refresh(
    node: &Node,
    account: &Account,
    claim: &Claim,
    urgency: Urgency,
) -> Result<Reading, Miss> {
    let vendor = vendor_of(account).map_err(|_| Miss::Unreadable)?;
    let reader = AccountReader::new(node, vendor, account, urgency.into());
    let read = vendor.refresh(claim, &reader);
    // A read that began before this call arrived could miss a payment that was made in between.
    if urgency != Urgency::Optional {
        return read.await;
    }
    let refreshes = &node.shared_reads.refreshes;
    let shared = refreshes.get_or_insert_async(&claim.id, async { Ok(read.await) }).await;
    refreshes.remove(&claim.id);
    shared?
}

pub(crate) async fn search(
    node: &Node,
    account: &Account,
    claims: &[Claim],
    pace: Pace,
) -> Vec<Result<Conclusion, Miss>> {
    let Ok(vendor) = vendor_of(account) else { return vec![Err(Miss::Unreadable); claims.len()] };
    vendor.search(claims, &AccountReader::new(node, vendor, account, pace)).await
}
