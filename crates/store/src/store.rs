//! Opens a store, and hands each transaction to a lane.

use std::{fs::File, sync::Arc};

use onceward_core::{AccountId, NodeId, Secret, StoreError, Tx, TxResult};
use onceward_host::now;
use tokio::runtime::Handle;

use crate::{
    Failed, Folder, Lock, MasterKey, Session, Turn,
    checkpoints::Checkpoints,
    connection::Connection,
    health::Health,
    lane::{Job, Lane, Purpose},
    postgres::{Postgres, Server},
    relocate::check_is_not_moved,
    rotation::Keyring,
    sqlite::Sqlite,
    vault::Vault,
};

/// One for work that locks no account, and the rest shared among the accounts.
const POSTGRES_WRITERS: usize = 4;

#[derive(Debug, Clone)]
pub enum Location {
    Sqlite(Folder),
    /// A `postgres://` URL, which may hold a password.
    Postgres(Secret),
}

pub struct Store {
    node: NodeId,
    pub(crate) health: Arc<Health>,
    first_writer: Lane,
    account_writers: Vec<Lane>,
    reader: Lane,
    slow_reader: Lane,
    _checkpoints: Option<Checkpoints>,
    /// Dropped last, once the lanes have stopped.
    _folder_lock: Option<File>,
}

pub(crate) type Connector = Box<dyn Fn() -> TxResult<Box<dyn Connection>>>;

impl Location {
    pub(crate) fn connector(&self, node: NodeId) -> TxResult<Connector> {
        Ok(match self {
            Self::Sqlite(folder) => {
                let path = folder.database();
                Box::new(move || Ok(Box::new(Sqlite::open(&path, node)?)))
            }
            Self::Postgres(url) => {
                let server = Server::new(url, node)?;
                Postgres::check_is_not_pooled(&server)?;
                Box::new(move || Ok(Box::new(Postgres::open(server.clone())?)))
            }
        })
    }

    pub(crate) fn check_has_a_store(&self) -> TxResult<()> {
        let problem = match self {
            Self::Sqlite(folder) if !folder.database().exists() => {
                format!("there is no store in {}; give its --data-dir", folder.path().display())
            }
            Self::Postgres(_)
                if !off_runtime(|| self.connector(NodeId(0))?()?.has_table("settings"))? =>
            {
                "there is no store in that database; check ONCEWARD_DATABASE_URL".to_owned()
            }
            Self::Sqlite(_) | Self::Postgres(_) => return Ok(()),
        };
        Err(StoreError::Lasting(problem))
    }

    /// The key that was given, else the folder's. Only a new SQLite store gets one made for it.
    pub fn master_key(&self, given: Option<MasterKey>) -> TxResult<MasterKey> {
        match (given, self) {
            (Some(key), _) => Ok(key),
            (None, Self::Sqlite(folder)) => match folder.master_key()? {
                Some(key) => Ok(key),
                None if folder.database().exists() => Err(StoreError::Lasting(format!(
                    "the store in {} needs its master key. Set ONCEWARD_MASTER_KEY, or put master.key back",
                    folder.path().display()
                ))),
                None => {
                    let key = MasterKey::generate();
                    folder.put_master_key(&key).map(|()| key)
                }
            },
            (None, Self::Postgres(_)) => Err(StoreError::Lasting(
                "PostgreSQL needs ONCEWARD_MASTER_KEY, the same on every node. Make one with \
                 `openssl rand -hex 32`"
                    .into(),
            )),
        }
    }
}

/// Checks the key first, so that a wrong one changes nothing, and then migrates.
pub(crate) fn prepare(db: &mut dyn Connection, master: &MasterKey) -> TxResult<Vault> {
    if db.has_table("settings")? {
        Vault::unlock(db, master)?;
    }
    db.migrate()?;
    db.begin_write(&[Lock::Registry], &[])?;
    let vault = Vault::unlock(db, master)?.map_or_else(|| Vault::create(db, master), Ok)?;
    db.commit()?;
    Ok(vault)
}

/// PostgreSQL's connections block on runtimes of their own, which an async caller's thread forbids.
pub(crate) fn off_runtime<T: Send>(work: impl FnOnce() -> TxResult<T> + Send) -> TxResult<T> {
    let joined = std::thread::scope(|scope| scope.spawn(work).join());
    joined.unwrap_or_else(|_| Err(StoreError::Lasting("a store thread failed".into())))
}

impl Store {
    /// For a server. On SQLite there can be only one.
    pub fn open(location: &Location, master: Option<MasterKey>) -> TxResult<Self> {
        let folder_lock = match location {
            Location::Sqlite(folder) => Some(folder.lock()?),
            Location::Postgres(_) => None,
        };
        Self::start(location, &location.master_key(master)?, folder_lock, |db| db)
    }

    /// For maintenance beside a running server. It must admit no calls.
    pub fn visit(location: &Location, master: Option<MasterKey>) -> TxResult<Self> {
        location.check_has_a_store()?;
        Self::start(location, &location.master_key(master)?, None, |db| db)
    }

    /// For writing millions of rows in large transactions. It may take 4 GB of memory.
    pub fn open_for_bulk(folder: &Folder) -> TxResult<Self> {
        let (location, lock) = (Location::Sqlite(folder.clone()), folder.lock()?);
        Self::start(&location, &location.master_key(None)?, Some(lock), |mut db| {
            // Without it the work is only slower.
            _ = db.execute("PRAGMA cache_size = -4000000", &[]);
            db
        })
    }

    /// `wrap` lets tests stand between the store and its database.
    pub(crate) fn start(
        location: &Location,
        master: &MasterKey,
        folder_lock: Option<File>,
        wrap: impl Fn(Box<dyn Connection>) -> Box<dyn Connection> + Send,
    ) -> TxResult<Self> {
        let (node, runtime) = (NodeId::new(now(), rand::random()), Handle::try_current().ok());
        off_runtime(move || {
            let connect = location.connector(node)?;
            let mut first = connect()?;
            let vault = prepare(&mut *first, master)?;
            check_is_not_moved(&mut *first)?;
            first.beat();
            let (keyring, health) =
                (Keyring::announce(&mut *first, vault)?, Arc::<Health>::default());
            let lane = |db, purpose| {
                Lane::start(wrap(db), keyring.clone(), health.clone(), purpose, runtime.clone())
            };
            let writers =
                if matches!(location, Location::Postgres(_)) { POSTGRES_WRITERS } else { 1 };
            Ok(Self {
                node,
                first_writer: lane(first, Purpose::Write)?,
                account_writers: (1..writers)
                    .map(|_| lane(connect()?, Purpose::Write))
                    .collect::<TxResult<_>>()?,
                reader: lane(connect()?, Purpose::Read)?,
                slow_reader: lane(connect()?, Purpose::Read)?,
                health,
                _checkpoints: match location {
                    Location::Sqlite(folder) if folder_lock.is_some() => {
                        Some(Checkpoints::start(connect()?, folder.log())?)
                    }
                    Location::Sqlite(_) | Location::Postgres(_) => None,
                },
                _folder_lock: folder_lock,
            })
        })
    }

    /// This process, as other nodes know it.
    pub fn node(&self) -> NodeId {
        self.node
    }

    /// Runs `work` in a transaction, and resolves once that is durable. `work` may run more than
    /// once, and shares its commit with other jobs.
    pub fn write<T, F>(
        &self,
        lock: Lock,
        work: F,
    ) -> impl Future<Output = Result<T, Failed<T>>> + use<T, F>
    where
        T: Send + 'static,
        F: Fn(&mut Session<'_>) -> TxResult<T> + Send + 'static,
    {
        self.write_as(Turn::Owed, lock, work)
    }

    pub fn write_as<T, F>(
        &self,
        turn: Turn,
        lock: Lock,
        work: F,
    ) -> impl Future<Output = Result<T, Failed<T>>> + use<T, F>
    where
        T: Send + 'static,
        F: Fn(&mut Session<'_>) -> TxResult<T> + Send + 'static,
    {
        let (job, answer) = Job::new(lock, turn, work);
        self.writer_for(lock).submit(job);
        answer
    }

    /// An operator's change to the registry and to these accounts, in one transaction.
    pub async fn write_across<T, F>(&self, accounts: &[AccountId], work: F) -> TxResult<T>
    where
        T: Send + 'static,
        F: Fn(&mut Session<'_>) -> TxResult<T> + Send + 'static,
    {
        let (mut job, answer) = Job::new(Lock::Registry, Turn::Operator, work);
        job.more_locks = accounts.iter().copied().map(Lock::Account).collect();
        self.first_writer.submit(job);
        answer.await.map_err(|failed| failed.error)
    }

    /// As `write_as`, in fewer round trips. `work` may also be run on rows that are only guessed at,
    /// to learn which it needs. Such a run's writes and result are dropped.
    pub fn decide<T, F>(
        &self,
        turn: Turn,
        lock: Lock,
        work: F,
    ) -> impl Future<Output = Result<T, Failed<T>>> + use<T, F>
    where
        T: Send + 'static,
        F: Fn(&mut dyn Tx) -> TxResult<T> + Send + 'static,
    {
        let (mut job, answer) = Job::new(lock, turn, move |session| work(session));
        job.is_decision = true;
        self.writer_for(lock).submit(job);
        answer
    }

    fn writer_for(&self, lock: Lock) -> &Lane {
        let number = lock.number().filter(|_| lock != Lock::Registry);
        let place =
            number.and_then(|number| usize::from(number).checked_rem(self.account_writers.len()));
        place.and_then(|place| self.account_writers.get(place)).unwrap_or(&self.first_writer)
    }

    /// Runs `work` on a snapshot, without holding up payments. It is skipped if its caller has gone.
    pub async fn read<T, F>(&self, work: F) -> TxResult<T>
    where
        T: Send + 'static,
        F: Fn(&mut Session<'_>) -> TxResult<T> + Send + 'static,
    {
        let (job, answer) = Job::new(Lock::Nothing, Turn::Owed, work);
        self.reader.submit(job);
        Ok(answer.await?)
    }

    /// As `read`, for work that can take seconds. It holds up no `read`.
    pub async fn read_at_length<T, F>(&self, work: F) -> TxResult<T>
    where
        T: Send + 'static,
        F: Fn(&mut Session<'_>) -> TxResult<T> + Send + 'static,
    {
        let (job, answer) = Job::new(Lock::Nothing, Turn::Owed, work);
        self.slow_reader.submit(job);
        Ok(answer.await?)
    }
}
