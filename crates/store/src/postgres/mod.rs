//! The shared store. Nodes coordinate through its transactions and nothing else.

mod link;
mod merge;

use std::{
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::Duration,
};

use onceward_core::{NodeId, Secret, Span, StoreError, TxResult};
use onceward_host::now;
use tokio::runtime::Runtime;
use tokio_postgres::{Config, config::TargetSessionAttrs};
use tokio_postgres_rustls::MakeRustlsConnect;

use self::{
    link::{Link, columns, parameters},
    merge::Write,
};
use crate::{
    Lock,
    connection::{Connection, Row, Value, values},
    failed, schema,
};

pub(crate) const BEAT_EVERY: Span = Span::seconds(1);
const DEAD_AFTER: Span = Span::seconds(5);
const CONNECT_WITHIN: Duration = Duration::from_secs(3);
/// A database that says nothing for this long is taken to be away.
const ANSWER_WITHIN: Duration = Duration::from_secs(10);
const REPORT_WITHIN: Duration = Duration::from_secs(600);
/// The first half of every advisory lock of Onceward's: "Once" in ASCII.
const LOCK_SPACE: i32 = 0x4f6e_6365;
const MIGRATION_LOCK: i32 = -1;
/// The database's clock judges liveness, so that the nodes' own need not agree.
const DATABASE_NOW: &str = "(extract(epoch FROM clock_timestamp()) * 1000)::bigint";
/// A node that freezes in a transaction loses its locks. No commit is acknowledged unflushed.
const SETTINGS: &str = "
    SET idle_in_transaction_session_timeout = '3s';
    SELECT set_config('synchronous_commit', 'on', false)
        WHERE current_setting('synchronous_commit') = 'off';
";

/// What all of one node's connections share.
pub(crate) struct Server {
    config: Config,
    tls: MakeRustlsConnect,
    node: NodeId,
    last_beat: AtomicI64,
}

pub(crate) struct Postgres {
    server: Arc<Server>,
    runtime: Runtime,
    /// Absent while the database is away.
    link: Option<Link>,
    patience: Duration,
}

impl Server {
    pub(crate) fn new(url: &Secret, node: NodeId) -> TxResult<Arc<Self>> {
        // Certificates and host names are always verified, which libpq spells `verify-full`.
        let url = url.expose().replace("sslmode=verify-full", "sslmode=require");
        let mut config: Config = url
            .parse()
            .map_err(failed("the database URL is not of the form postgres://user@host/name"))?;
        config.connect_timeout(CONNECT_WITHIN).target_session_attrs(TargetSessionAttrs::ReadWrite);
        config.application_name("onceward");
        let tls = MakeRustlsConnect::new(
            onceward_host::tls_client().map_err(failed("TLS could not be set up"))?,
        );
        Ok(Arc::new(Self { config, tls, node, last_beat: AtomicI64::new(0) }))
    }
}

impl Postgres {
    pub(crate) fn new(server: Arc<Server>) -> TxResult<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(failed("a database thread could not be started"))?;
        Ok(Self { server, runtime, link: None, patience: ANSWER_WITHIN })
    }

    pub(crate) fn connect(&mut self) -> TxResult<()> {
        let Server { config, tls, .. } = &*self.server;
        let link = wait(&self.runtime, ANSWER_WITHIN, async {
            let (client, connection) = config.connect(tls.clone()).await?;
            let driver = tokio::spawn(connection).abort_handle();
            let link = Link::new(client, driver);
            link.client.batch_execute(SETTINGS).await?;
            Ok(link)
        })?;
        self.link = Some(link);
        Ok(())
    }

    /// Any error drops the link, which rolls back whatever it had begun.
    fn on_link<T>(
        &mut self,
        work: impl AsyncFnOnce(&mut Link) -> Result<T, tokio_postgres::Error>,
    ) -> TxResult<T> {
        let mut link = self.link.take().ok_or_else(not_connected)?;
        let result = wait(&self.runtime, self.patience, work(&mut link));
        match result {
            Ok(_) => self.link = Some(link),
            Err(_) => self.close(link),
        }
        result
    }

    /// The socket closes only when the runtime next runs, and locks are held until it does.
    fn close(&self, link: Link) {
        link.driver.abort();
        self.runtime.block_on(tokio::task::yield_now());
    }

    /// A link may have died while it was idle, so one failure is not yet an outage.
    fn begin(&mut self, sql: &str, patience: Duration) -> TxResult<()> {
        self.patience = patience;
        if self.on_link(async |link| link.client.batch_execute(sql).await).is_err() {
            self.connect()?;
            self.on_link(async |link| link.client.batch_execute(sql).await)?;
        }
        Ok(())
    }
}

fn not_connected() -> StoreError {
    StoreError::Passing("PostgreSQL: not connected".into())
}

fn wait<T>(
    runtime: &Runtime,
    patience: Duration,
    work: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> TxResult<T> {
    let silent =
        |_| StoreError::Passing(format!("PostgreSQL: no answer in {} s", patience.as_secs()));
    runtime
        .block_on(async { tokio::time::timeout(patience, work).await })
        .map_err(silent)?
        .map_err(explain)
}

fn explain(error: tokio_postgres::Error) -> StoreError {
    // The classes of SQLSTATE for a bad value, a broken constraint and a value that is too large.
    let is_lasting = |code: &str| ["22", "23", "54"].iter().any(|class| code.starts_with(class));
    match error.code().is_some_and(|state| is_lasting(state.code())) {
        true => StoreError::Lasting(format!("PostgreSQL: {}", onceward_host::explain(&error))),
        false => failed("PostgreSQL")(error),
    }
}

impl Connection for Postgres {
    fn begin_write(&mut self, locks: &[Lock]) -> TxResult<()> {
        // One order on every node, so that two batches cannot wait for each other.
        let numbers: std::collections::BTreeSet<u16> =
            locks.iter().filter_map(|lock| lock.number()).collect();
        let take = numbers
            .iter()
            .map(|number| format!("SELECT pg_advisory_xact_lock({LOCK_SPACE}, {number});"));
        self.begin(
            &format!("BEGIN ISOLATION LEVEL READ COMMITTED; {}", take.collect::<String>()),
            ANSWER_WITHIN,
        )
    }

    fn begin_read(&mut self) -> TxResult<()> {
        let sql = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL idle_in_transaction_session_timeout = '10min'";
        self.begin(sql, ANSWER_WITHIN)?;
        self.patience = REPORT_WITHIN;
        Ok(())
    }

    fn commit(&mut self) -> TxResult<()> {
        self.on_link(async |link| {
            link.after_queued(async |client| client.batch_execute("COMMIT").await).await
        })
    }

    fn roll_back(&mut self) {
        _ = self.on_link(async |link| {
            link.queued.clear();
            link.client.batch_execute("ROLLBACK").await
        });
    }

    fn execute(&mut self, sql: &str, values: &[Value]) -> TxResult<u64> {
        self.on_link(async |link| {
            let statement = link.prepare(sql).await?;
            link.after_queued(async |client| client.execute_raw(&statement, values).await).await
        })
    }

    fn run(&mut self, sql: &str, values: &[Value]) -> TxResult<()> {
        let link = self.link.as_mut().ok_or_else(not_connected)?;
        link.queued.push(Write { sql: sql.to_owned(), values: values.to_vec() });
        Ok(())
    }

    fn query(&mut self, sql: &str, values: &[Value]) -> TxResult<Vec<Row>> {
        self.on_link(async |link| {
            let statement = link.prepare(sql).await?;
            link.after_queued(async |client| client.query(&statement, &parameters(values)).await)
                .await?
                .iter()
                .map(columns)
                .collect()
        })
    }

    fn has_table(&mut self, name: &str) -> TxResult<bool> {
        Ok(!self.query("SELECT 1 WHERE to_regclass(?1) IS NOT NULL", values![name])?.is_empty())
    }

    fn migrate(&mut self) -> TxResult<()> {
        let runner = schema::for_postgres()?;
        self.patience = REPORT_WITHIN;
        // Nodes that start together take turns.
        let migrated = self.on_link(async |Link { client, .. }| {
            client
                .batch_execute(&format!("SELECT pg_advisory_lock({LOCK_SPACE}, {MIGRATION_LOCK})"))
                .await?;
            let report = runner.run_async(client).await;
            client.batch_execute("SELECT pg_advisory_unlock_all()").await?;
            Ok(report)
        });
        migrated?.map(drop).map_err(schema::explain)
    }

    /// By the wall clock, so that after a jump it comes before the next claim.
    fn beat(&mut self) {
        let (now, server) = (now().0, self.server.clone());
        if now.abs_diff(server.last_beat.load(Ordering::Relaxed)) < BEAT_EVERY.0.unsigned_abs() {
            return;
        }
        let sql = format!(
            "INSERT INTO nodes (id, seen_at) VALUES (?1, {DATABASE_NOW})
             ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at"
        );
        self.patience = ANSWER_WITHIN;
        if self.link.is_some() && self.execute(&sql, values![server.node]).is_ok() {
            server.last_beat.store(now, Ordering::Relaxed);
        }
    }

    fn node_is_alive(&mut self, node: NodeId) -> TxResult<bool> {
        let sql = format!(
            "SELECT 1 FROM nodes WHERE id = ?1 AND seen_at > {DATABASE_NOW} - {}",
            DEAD_AFTER.0
        );
        Ok(node == self.server.node || !self.query(&sql, values![node])?.is_empty())
    }
}
