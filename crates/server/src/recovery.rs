//! The reads that keep stored payments true: for a waiting call, or in the background.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use onceward_core::{Account, AccountId, Answer, Claim, ClaimId, Request, Time, TxResult, machine};
use onceward_host::now;
use onceward_store::Lock;
use onceward_vendors::{Pending, Reader, Vendor};
use tokio::sync::OnceCell;

use crate::{
    node::{Node, lock},
    upstream::{Outgoing, READ_WITHIN},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pace {
    /// A caller or an operator asked for this very read.
    Unmetered,
    /// A call is waiting, so a spent budget means doing without.
    Foreground,
    /// A call is waiting for a search that has begun, and whose pages would be lost if it stopped.
    Begun,
    Background,
}

pub(crate) struct AccountReader<'a> {
    pub node: &'a Node,
    pub vendor: &'static dyn Vendor,
    pub account: &'a Account,
    pub pace: Pace,
}

impl Reader for AccountReader<'_> {
    fn read(&self, request: Request) -> Pending<'_, Option<Answer>> {
        Box::pin(async move {
            let (node, account) = (self.node, self.account);
            let cache = self
                .vendor
                .cache_for(&request)
                .map(|span| ((account.id, request.target.clone()), span));
            if let Some(answer) = cache.as_ref().and_then(|(name, _)| node.cached_reads.get(name)) {
                return Some(answer);
            }
            match self.pace {
                Pace::Foreground if !node.budgets.try_take(account.id) => return None,
                Pace::Begun | Pace::Background => {
                    node.budgets.take(account.id, self.pace == Pace::Background).await
                }
                Pace::Foreground | Pace::Unmetered => {}
            }
            let answer = node
                .upstream
                .send(
                    self.vendor,
                    account,
                    Outgoing {
                        request,
                        spool: None,
                        upstream_key: None,
                        within: READ_WITHIN,
                        is_own_read: true,
                    },
                )
                .await;
            let failed = |error: &_| tracing::warn!(account = account.name, %error, "a read from the vendor failed");
            let answer = answer.inspect_err(failed).ok()?;
            if answer.status == 429 {
                node.budgets.pause(account.id);
            }
            if let Some((name, span)) = cache.filter(|_| answer.is_success()) {
                node.cached_reads.put(name, now() + span, answer.clone());
            }
            (answer.is_success() || matches!(answer.status, 400..=404)).then_some(answer)
        })
    }
}

impl AccountReader<'_> {
    pub(crate) async fn refresh(&self, claim: Claim) -> TxResult<()> {
        if let Some(seen) = self.vendor.refresh(&claim, self).await {
            let lock = Lock::Account(claim.account);
            self.node
                .store
                .write(lock, move |tx| machine::update(tx, &claim, &seen, now()))
                .await?;
        }
        Ok(())
    }

    pub(crate) async fn search(&self, claim: Claim) -> TxResult<()> {
        let pace = match self.pace {
            Pace::Foreground if !self.node.budgets.try_take(self.account.id) => return Ok(()),
            Pace::Foreground => Pace::Begun,
            other => other,
        };
        if let Some(found) = self.vendor.search(&claim, &Self { pace, ..*self }).await {
            let lock = Lock::Account(claim.account);
            self.node
                .store
                .write(lock, move |tx| machine::conclude(tx, &claim, &found, now()))
                .await?;
        }
        Ok(())
    }
}

/// Twins that need one payment read again share that read.
#[derive(Default)]
pub(crate) struct SharedReads(Mutex<HashMap<ClaimId, Arc<OnceCell<TxResult<()>>>>>);

impl SharedReads {
    pub(crate) async fn once(
        &self,
        claim: ClaimId,
        read: impl Future<Output = TxResult<()>>,
    ) -> TxResult<()> {
        let cell = lock(&self.0).entry(claim).or_default().clone();
        let read_and_make_way = || async {
            let result = read.await;
            lock(&self.0).remove(&claim);
            result
        };
        cell.get_or_init(read_and_make_way).await.clone()
    }
}

/// Answers that change slowly, such as a price list, by account and target.
#[derive(Default)]
pub(crate) struct CachedReads(Mutex<HashMap<(AccountId, String), (Time, Answer)>>);

impl CachedReads {
    const MOST: usize = 1_000;

    fn get(&self, name: &(AccountId, String)) -> Option<Answer> {
        lock(&self.0)
            .get(name)
            .filter(|(until, _)| now() < *until)
            .map(|(_, answer)| answer.clone())
    }

    fn put(&self, name: (AccountId, String), until: Time, answer: Answer) {
        let mut all = lock(&self.0);
        if all.len() >= Self::MOST {
            all.clear();
        }
        all.insert(name, (until, answer));
    }
}
