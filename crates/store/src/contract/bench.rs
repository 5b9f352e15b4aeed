//! A fresh store, whose commits can be counted and broken.

use std::{
    process::Command,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
        mpsc,
    },
};

use onceward_core::{Credential, NodeId, Secret, StoreError, Time, Tx, TxResult};
use tempfile::TempDir;

use super::fixtures::{ACCOUNT, KEY, SCOPED_KEY, account, key};
use crate::{
    Folder, Location, Lock, MasterKey, Session, Store, Turn,
    connection::{ClockReading, Connection, Row, Sql, Statement, Value},
};

pub(super) const LOCK: Lock = Lock::Account(ACCOUNT);
const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/postgres");

pub(super) struct Database {
    pub location: Location,
    pub is_shared: bool,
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
    rows_read: AtomicUsize,
    next_failure: Mutex<Option<Failure>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Failure {
    BeforeCommit,
    AfterCommit,
}

/// With whether it is to pass for a shared database.
struct Watched(Box<dyn Connection>, Arc<Commits>, bool);

pub(super) fn wait<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(future)
}

impl Database {
    pub(super) fn sqlite() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let location = Location::Sqlite(Folder::new(folder.path()));
        Self { location, is_shared: false, master: MasterKey::generate(), folder }
    }

    /// Its decisions are made on fetched rows, as PostgreSQL's are.
    pub(super) fn sqlite_as_if_shared() -> Self {
        let mut database = Self::sqlite();
        database.is_shared = true;
        database
    }

    pub(super) fn postgres() -> Self {
        let mut database = Self::sqlite_as_if_shared();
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
        let watch =
            |db| Box::new(Watched(db, commits.clone(), database.is_shared)) as Box<dyn Connection>;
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
        wait(self.store.write(LOCK, work)).map_err(StoreError::from).unwrap()
    }

    #[track_caller]
    pub(super) fn decide<T: Send + 'static>(
        &self,
        work: impl Fn(&mut dyn Tx) -> TxResult<T> + Send + 'static,
    ) -> T {
        wait(self.store.decide(Turn::Owed, LOCK, work)).map_err(StoreError::from).unwrap()
    }

    /// Keeps the account's lane busy, so that all the jobs of `submit` are waiting when it next looks.
    pub(super) fn queued<T>(&self, submit: impl FnOnce() -> T) -> T {
        let ((running, is_running), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
        let gate = self.store.write(LOCK, move |_| Ok((running.send(()), released.recv())));
        is_running.recv().unwrap();
        let submitted = submit();
        drop(release);
        _ = wait(gate);
        submitted
    }
}

impl Commits {
    pub(super) fn count(&self) -> usize {
        self.count.load(Ordering::SeqCst)
    }

    pub(super) fn rows_read(&self) -> usize {
        self.rows_read.load(Ordering::SeqCst)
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

    fn begin_write(&mut self, locks: &[Lock], wanted: &[Statement]) -> TxResult<Vec<Vec<Row>>> {
        self.0.begin_write(locks, wanted)
    }

    fn begin_read(&mut self, wanted: &Statement) -> TxResult<Vec<Row>> {
        self.0.begin_read(wanted)
    }

    fn roll_back(&mut self) {
        self.0.roll_back();
    }

    fn is_sole_writer(&self) -> bool {
        !self.2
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
}

impl Sql for Watched {
    fn execute(&mut self, sql: &str, values: &[Value]) -> TxResult<u64> {
        self.0.execute(sql, values)
    }

    fn run(&mut self, sql: &str, values: &[Value]) -> TxResult<()> {
        self.0.run(sql, values)
    }

    fn query(&mut self, sql: &str, values: &[Value]) -> TxResult<Vec<Row>> {
        let rows = self.0.query(sql, values)?;
        self.1.rows_read.fetch_add(rows.len(), Ordering::SeqCst);
        Ok(rows)
    }

    fn node(&self) -> NodeId {
        self.0.node()
    }

    fn clock(&self) -> Option<ClockReading> {
        self.0.clock()
    }
}
