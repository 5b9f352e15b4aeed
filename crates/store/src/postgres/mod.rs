//! The shared store. Nodes coordinate through its transactions and nothing else.

use std::{
    collections::HashMap,
    error::Error,
    future::{Future, poll_fn},
    pin::{Pin, pin},
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    task::Poll,
    time::Duration,
};

use onceward_core::{NodeId, Secret, Span, StoreError, TxResult};
use tokio::runtime::Runtime;
use tokio_postgres::{
    Client, Config, Statement,
    config::TargetSessionAttrs,
    types::{IsNull, ToSql, Type, private::BytesMut, to_sql_checked},
};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::{
    Lock,
    connection::{Connection, Row, Value, values},
    failed, now, schema,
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

struct Link {
    client: Client,
    prepared: HashMap<String, Statement>,
    /// Writes whose results nobody needs. They go with the next statement, in one round trip.
    queued: Vec<(Statement, Vec<Value>)>,
    driver: tokio::task::AbortHandle,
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
        let tls =
            MakeRustlsConnect::new(crate::tls_client().map_err(failed("TLS could not be set up"))?);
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
            let link = Link { client, prepared: HashMap::new(), queued: Vec::new(), driver };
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
        let mut link =
            self.link.take().ok_or_else(|| StoreError("PostgreSQL: not connected".into()))?;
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

fn wait<T>(
    runtime: &Runtime,
    patience: Duration,
    work: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> TxResult<T> {
    let silent = |_| StoreError(format!("PostgreSQL: no answer in {} s", patience.as_secs()));
    runtime
        .block_on(async { tokio::time::timeout(patience, work).await })
        .map_err(silent)?
        .map_err(failed("PostgreSQL"))
}

impl Link {
    /// A request is sent when its future is first polled, so these go out in order.
    async fn after_queued<T>(
        &mut self,
        last: impl AsyncFnOnce(&Client) -> Result<T, tokio_postgres::Error>,
    ) -> Result<T, tokio_postgres::Error> {
        let (queued, client) = (std::mem::take(&mut self.queued), &self.client);
        let mut writes: Vec<_> = queued
            .iter()
            .map(|(statement, values)| Box::pin(client.execute_raw(statement, values)))
            .collect();
        let mut last = pin!(last(client));
        let mut sent = Vec::new();
        for write in &mut writes {
            sent.push(poll_once(write).await);
        }
        let ended = poll_once(&mut last).await;
        for (write, early) in writes.into_iter().zip(sent) {
            match early {
                Poll::Ready(result) => result?,
                Poll::Pending => write.await?,
            };
        }
        match ended {
            Poll::Ready(result) => result,
            Poll::Pending => last.await,
        }
    }

    async fn prepare(&mut self, sql: &str) -> Result<Statement, tokio_postgres::Error> {
        if let Some(statement) = self.prepared.get(sql) {
            return Ok(statement.clone());
        }
        let statement = self.client.prepare(&sql.replace('?', "$")).await?;
        self.prepared.insert(sql.to_owned(), statement.clone());
        Ok(statement)
    }
}

async fn poll_once<F: Future + Unpin>(future: &mut F) -> Poll<F::Output> {
    poll_fn(|context| Poll::Ready(Pin::new(&mut *future).poll(context))).await
}

impl ToSql for Value {
    fn to_sql(
        &self,
        kind: &Type,
        out: &mut BytesMut,
    ) -> Result<IsNull, Box<dyn Error + Sync + Send>> {
        match self {
            Self::Null => Ok(IsNull::Yes),
            Self::Int(number) => number.to_sql_checked(kind, out),
            Self::Text(text) => text.to_sql_checked(kind, out),
            Self::Blob(bytes) => bytes.to_sql_checked(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

fn columns(row: &tokio_postgres::Row) -> Result<Row, tokio_postgres::Error> {
    let column = |(place, column): (usize, &tokio_postgres::Column)| match *column.type_() {
        Type::INT8 => row.try_get::<_, Option<i64>>(place).map(Value::from),
        Type::INT4 => row.try_get::<_, Option<i32>>(place).map(|n| n.map(i64::from).into()),
        Type::BYTEA => row.try_get::<_, Option<Vec<u8>>>(place).map(Value::from),
        _ => row.try_get::<_, Option<String>>(place).map(Value::from),
    };
    Ok(Row(row
        .columns()
        .iter()
        .enumerate()
        .map(column)
        .collect::<Result<Vec<_>, _>>()?
        .into_iter()))
}

fn parameters(values: &[Value]) -> Vec<&(dyn ToSql + Sync)> {
    values.iter().map(|value| value as _).collect()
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
        self.on_link(async |link| {
            let statement = link.prepare(sql).await?;
            link.queued.push((statement, values.to_vec()));
            Ok(())
        })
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
