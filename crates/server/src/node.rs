//! What all of one server's tasks share. None of it has to survive the process.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Instant,
};

use onceward_core::{Account, Digest, StoreError, TxResult};
use onceward_store::Store;
use onceward_vendors::Vendor;
use tokio::sync::Semaphore;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    StartError,
    budget::Budgets,
    credentials::{Bearer, Credentials},
    following::Freshness,
    learning::KnownFlows,
    metrics::Metrics,
    proxy::{Bodies, Waiting},
    reads::SharedReads,
    room::Room,
    turnaways::Turnaways,
    upstream::Upstream,
};

pub(crate) struct Node {
    pub store: Store,
    pub upstream: Upstream,
    pub budgets: Budgets,
    pub shared_reads: SharedReads,
    pub waiting: Waiting,
    pub calls: Arc<Semaphore>,
    /// The limit on connections too.
    pub most_calls: usize,
    pub room: Room,
    pub bodies: Bodies,
    pub turnaways: Turnaways,
    pub started: Instant,
    /// Connections, calls and chores. Shutdown waits for them.
    pub tasks: TaskTracker,
    /// Cancelled when shutdown begins: `/healthz` fails, and calls are still served.
    pub leaving: CancellationToken,
    /// Cancelled after the drain delay: no more connections are accepted.
    pub draining: CancellationToken,
    pub metrics: Metrics,
    pub credentials: Credentials,
    pub flows: KnownFlows,
    pub freshness: Freshness,
}

/// Ignores poisoning. No holder of these locks leaves its data half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn vendor_of(account: &Account) -> TxResult<&'static dyn Vendor> {
    onceward_vendors::named(&account.vendor).map_err(|unknown| StoreError::Lasting(unknown.0))
}

impl Node {
    pub(crate) fn new(store: Store, most_calls: usize) -> Result<Self, StartError> {
        let room = Room::default();
        Ok(Self {
            store,
            upstream: Upstream::new(room.clone())?,
            budgets: Budgets::default(),
            shared_reads: SharedReads::default(),
            waiting: Waiting::new(),
            calls: Arc::new(Semaphore::new(most_calls)),
            most_calls,
            bodies: Bodies::new(room.clone()),
            room,
            turnaways: Turnaways::default(),
            started: Instant::now(),
            tasks: TaskTracker::new(),
            leaving: CancellationToken::new(),
            draining: CancellationToken::new(),
            metrics: Metrics::new(),
            credentials: Credentials::default(),
            flows: KnownFlows::default(),
            freshness: Freshness::default(),
        })
    }

    pub(crate) async fn bearer(&self, credential: Digest) -> TxResult<Bearer> {
        self.credentials.bearer(&self.store, credential).await
    }

    /// For when admission finds that the key is no longer as [`Self::bearer`] said.
    pub(crate) fn forget(&self, credential: Digest) {
        self.credentials.forget(credential);
    }
}
