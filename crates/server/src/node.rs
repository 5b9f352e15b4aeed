//! What all of one server's tasks share. None of it has to survive the process.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use onceward_core::{Account, Digest, StoreError, TxResult};
use onceward_store::Store;
use onceward_vendors::Vendor;
use tokio::sync::Semaphore;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    budget::Budgets,
    credentials::{Bearer, Credentials},
    metrics::Metrics,
    proxy::{MOST_LARGE_BODIES, Waiting},
    recovery::{CachedReads, SharedReads},
    upstream::Upstream,
};

pub(crate) const MOST_CALLS: usize = 10_000;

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
    credentials: Credentials,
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
            credentials: Credentials::default(),
        }
    }

    pub(crate) async fn bearer(&self, credential: Digest) -> TxResult<Bearer> {
        self.credentials.bearer(&self.store, credential).await
    }

    /// For when admission finds that the key is no longer as [`Self::bearer`] said.
    pub(crate) fn forget(&self, credential: Digest) {
        self.credentials.forget(credential);
    }
}
