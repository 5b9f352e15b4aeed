//! A fresh store, whose commits can be counted and broken.

use std::{
    process::Command,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
};

use onceward_core::{Credential, NodeId, Secret, StoreError, Time, Tx, TxResult};
use tempfile::TempDir;

use super::fixtures::{ACCOUNT, KEY, SCOPED_KEY, account, key};
use crate::{
    Folder, Location, Lock, MasterKey, Session, Store,
    connection::{Connection, Row, Value},
};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/postgres");

pub(super) struct Database {
    pub location: Location,
    master: MasterKey,
    folder: TempDir,
}

/// It has the account and the key of the fixtures.
pub(super) struct Bench {
    pub store: Store,
    pub commits: Arc<Commits>,
    /// Dropped after the store.
    pub database: Database,
}

#[derive(Default)]
pub(super) struct Commits {
    count: AtomicUsize,
    next_failure: Mutex<Option<Failure>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Failure {
    BeforeCommit,
    AfterCommit,
}

struct Watched(Box<dyn Connection>, Arc<Commits>);

pub(super) fn wait<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(future)
}

impl Database {
    pub(super) fn sqlite() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let location = Location::Sqlite(Folder::new(folder.path()));
        Self { location, master: MasterKey::generate(), folder }
    }

    pub(super) fn postgres() -> Self {
        let mut database = Self::sqlite();
        let started =
            Command::new(SCRIPT).arg("start").arg(database.folder.path()).output().unwrap();
        assert!(started.status.success(), "{}", String::from_utf8_lossy(&started.stderr));
        let url = String::from_utf8(started.stdout).unwrap();
        database.location = Location::Postgres(Secret::new(url.trim()));
        database
    }

    /// As another process would.
    pub(super) fn visit(&self) -> Store {
        Store::visit(&self.location, Some(self.master.clone())).unwrap()
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        if let Location::Postgres(_) = self.location {
            _ = Command::new(SCRIPT).arg("stop").arg(self.folder.path()).status();
        }
    }
}

impl Bench {
    pub(super) fn on(database: Database) -> Self {
        let commits = Arc::<Commits>::default();
        let watch = |db| Box::new(Watched(db, commits.clone())) as Box<dyn Connection>;
        let store = Store::start(&database.location, &database.master, None, watch).unwrap();
        let bench = Self { store, commits, database };
        bench.write(|tx| {
            tx.put_account(&account())?;
            tx.put_key(&key())?;
            tx.add_credential(KEY, Credential::hash(SCOPED_KEY), Time::EPOCH)
        });
        bench
    }

    /// One transaction, alone on the account.
    #[track_caller]
    pub(super) fn write<T: Send + 'static>(
        &self,
        work: impl Fn(&mut Session<'_>) -> TxResult<T> + Send + 'static,
    ) -> T {
        wait(self.store.write(Lock::Account(ACCOUNT), work)).map_err(StoreError::from).unwrap()
    }
}

impl Commits {
    pub(super) fn count(&self) -> usize {
        self.count.load(Ordering::SeqCst)
    }

    pub(super) fn fail_next(&self, failure: Failure) {
        *self.next_failure.lock().unwrap() = Some(failure);
    }
}

impl Connection for Watched {
    fn commit(&mut self) -> TxResult<()> {
        let failure = self.1.next_failure.lock().unwrap().take();
        if failure != Some(Failure::BeforeCommit) {
            self.0.commit()?;
            self.1.count.fetch_add(1, Ordering::SeqCst);
        }
        failure.map_or(Ok(()), |failure| Err(StoreError::Passing(format!("{failure:?}"))))
    }

    fn begin_write(&mut self, locks: &[Lock]) -> TxResult<()> {
        self.0.begin_write(locks)
    }

    fn begin_read(&mut self) -> TxResult<()> {
        self.0.begin_read()
    }

    fn roll_back(&mut self) {
        self.0.roll_back();
    }

    fn execute(&mut self, sql: &str, values: &[Value]) -> TxResult<u64> {
        self.0.execute(sql, values)
    }

    fn query(&mut self, sql: &str, values: &[Value]) -> TxResult<Vec<Row>> {
        self.0.query(sql, values)
    }

    fn has_table(&mut self, name: &str) -> TxResult<bool> {
        self.0.has_table(name)
    }

    fn migrate(&mut self) -> TxResult<()> {
        self.0.migrate()
    }

    fn beat(&mut self) {
        self.0.beat();
    }

    fn node_is_alive(&mut self, node: NodeId) -> TxResult<bool> {
        self.0.node_is_alive(node)
    }
}
