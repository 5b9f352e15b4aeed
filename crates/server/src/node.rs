//! What all of one server's tasks share. None of it has to survive the process.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use onceward_core::{Account, Digest, Lineage, Needs, StoreError, Tx, TxResult};
use onceward_store::{Lock, Store};
use onceward_vendors::Vendor;
use tokio::sync::Semaphore;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    budget::Budgets,
    metrics::Metrics,
    proxy::{MOST_LARGE_BODIES, Waiting},
    recovery::{CachedReads, SharedReads},
    upstream::Upstream,
};

pub(crate) const MOST_CALLS: usize = 10_000;
const MOST_REMEMBERED_CREDENTIALS: usize = 10_000;

pub(crate) struct Node {
    pub store: Store,
    pub upstream: Upstream,
    pub budgets: Budgets,
    pub shared_reads: SharedReads,
    pub waiting: Waiting,
    pub calls: Arc<Semaphore>,
    pub large_bodies: Arc<Semaphore>,
    pub cached_reads: CachedReads,
    /// Connections, calls and chores. Shutdown waits for them.
    pub tasks: TaskTracker,
    /// The node says that it is not ready, and still serves.
    pub leaving: CancellationToken,
    /// The node takes no more connections.
    pub draining: CancellationToken,
    pub metrics: Metrics,
    /// Only for describing a call. Admission reads the key and the account afresh.
    accounts: Mutex<HashMap<Digest, (Arc<Account>, Needs)>>,
}

/// A panic elsewhere cannot leave any of these maps half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn vendor_of(account: &Account) -> TxResult<&'static dyn Vendor> {
    onceward_vendors::named(&account.vendor).map_err(|unknown| StoreError::Lasting(unknown.0))
}

impl Node {
    pub(crate) fn new(store: Store, upstream: Upstream) -> Self {
        Self {
            store,
            upstream,
            budgets: Budgets::default(),
            shared_reads: SharedReads::default(),
            waiting: Waiting::new(),
            calls: Arc::new(Semaphore::new(MOST_CALLS)),
            large_bodies: Arc::new(Semaphore::new(MOST_LARGE_BODIES)),
            cached_reads: CachedReads::default(),
            tasks: TaskTracker::new(),
            leaving: CancellationToken::new(),
            draining: CancellationToken::new(),
            metrics: Metrics::new(),
            accounts: Mutex::default(),
        }
    }

    /// For when its key's policy has changed.
    pub(crate) fn forget(&self, credential: Digest) {
        lock(&self.accounts).remove(&credential);
    }

    /// A credential belongs to one account for good, so this can be remembered.
    pub(crate) async fn account_of(
        &self,
        credential: Digest,
    ) -> TxResult<Option<(Arc<Account>, Needs)>> {
        if let Some(account) = lock(&self.accounts).get(&credential) {
            return Ok(Some(account.clone()));
        }
        let find = self.store.write(Lock::Nothing, move |tx| {
            let Some(found) = tx.credential(credential)? else { return Ok(None) };
            let lineage = Lineage::of(tx, found.key)?;
            Ok(Some((lineage.account.clone(), lineage.needs())))
        });
        let account = find.await?;
        let mut accounts = lock(&self.accounts);
        if accounts.len() >= MOST_REMEMBERED_CREDENTIALS {
            accounts.clear();
        }
        accounts.extend(account.clone().map(|account| (credential, account)));
        Ok(account)
    }
}
