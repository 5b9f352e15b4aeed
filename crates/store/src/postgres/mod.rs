//! The shared store. Nodes coordinate through its transactions and nothing else.

mod gather;
mod link;
mod server;
mod tls;
mod verifier;

use std::{
    collections::BTreeSet,
    sync::{Arc, LazyLock, atomic::Ordering::Relaxed},
};

use onceward_core::{NodeId, Span, StoreError, TxResult};
use onceward_host::now;
use tokio::runtime::Runtime;

pub(crate) use self::server::Server;
use self::{
    gather::Gathered,
    link::{LONGEST_STATEMENT, Link, Reply, Request, explain, silent},
};
use crate::{
    Lock,
    connection::{ClockReading, Connection, Row, Sql, Statement, Value, damaged, values},
    failed, schema,
};

const BEAT_EVERY: Span = Span::seconds(1);
/// The first half of every advisory lock that nodes share: "Once" in ASCII.
const LOCK_SPACE: i32 = 0x4f6e_6365;
const MIGRATION_LOCK: i32 = -1;
const DATABASE_NOW: &str = "(extract(epoch FROM clock_timestamp()) * 1000)::bigint";
/// A node that freezes in a transaction loses its locks, and one that vanishes its connections.
/// No commit is acknowledged unflushed, or before a synchronous standby has it.
const SETTINGS: &str = "
    SET idle_in_transaction_session_timeout = '3s';
    SET lock_timeout = '4s'; SET jit = off;
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 4;
    SELECT set_config('synchronous_commit', 'on', false)
        WHERE current_setting('synchronous_commit') IN ('off', 'local');
";

/// Some tables are empty when all is quiet. A plan that was made then would go on scanning them through
/// a burst, with all of its dead rows.
const BEGIN_WRITE: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL enable_seqscan = off";

/// It waits for no disk and no standby. It returns the backends that are at work, which one that
/// waits for its client or for a standby is not.
static BEAT: LazyLock<String> = LazyLock::new(|| {
    format!(
        "WITH beat AS (
             INSERT INTO nodes (id, seen_at)
             SELECT ?1, {DATABASE_NOW} FROM set_config('synchronous_commit', 'off', true)
             ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at)
         SELECT pid FROM pg_stat_get_activity(NULL)
         WHERE state NOT LIKE 'idle%' AND wait_event_type IS DISTINCT FROM 'Client'
             AND wait_event IS DISTINCT FROM 'SyncRep'"
    )
});

static LOOK_AROUND: LazyLock<Statement> =
    LazyLock::new(|| Statement::new(format!("SELECT pg_backend_pid(), {DATABASE_NOW}"), &[]));

pub(crate) struct Postgres {
    server: Arc<Server>,
    /// Absent while the database is away.
    link: Option<Link>,
    runtime: Runtime,
    /// Names an advisory lock that each of its links holds for life, so that the next can find it.
    seat: [u32; 2],
    clock: Option<ClockReading>,
}

impl Postgres {
    pub(crate) fn open(server: Arc<Server>) -> TxResult<Self> {
        let seat = rand::random::<[u32; 2]>().map(|half| half >> 1);
        let mut db = Self { server, link: None, runtime: runtime()?, seat, clock: None };
        db.connect().map(|()| db)
    }

    pub(crate) fn check_is_not_pooled(server: &Server) -> TxResult<()> {
        runtime()?.block_on(server.check_is_not_pooled())
    }

    /// A backend that waits for a standby does not notice that its client has left, so each link
    /// ends the one that it replaces.
    fn connect(&mut self) -> TxResult<()> {
        let [high, low] = self.seat;
        let take_seat = format!(
            "{SETTINGS}
             SELECT pg_terminate_backend(pid) FROM pg_locks
                 WHERE locktype = 'advisory' AND classid = {high} AND objid = {low};
             SELECT pg_advisory_lock({high}, {low})"
        );
        self.link = Some(self.runtime.block_on(self.server.connect())?);
        self.on_link(async |link, server| {
            link.backend = link.ask_for_backend().await?;
            link.exchange(server, &[Request::Script(&take_seat)], 0).await.map(drop)
        })
    }

    /// Any error drops the link, which rolls back whatever it had begun.
    fn on_link<T>(
        &mut self,
        work: impl AsyncFnOnce(&mut Link, &Server) -> TxResult<T>,
    ) -> TxResult<T> {
        let link = self.link.as_mut().ok_or_else(not_connected)?;
        let result = self.runtime.block_on(work(link, &self.server));
        if result.is_err() {
            self.link = None;
            // The socket closes only when the runtime next runs, and locks are held until it does.
            self.runtime.block_on(tokio::task::yield_now());
        }
        result
    }

    fn exchange(&mut self, requests: &[Request<'_>]) -> TxResult<Vec<Reply>> {
        self.on_link(async |link, server| link.exchange(server, requests, 0).await)
    }

    fn ask(&mut self, sql: &str, values: &[Value]) -> TxResult<Reply> {
        let statement = Statement::new(sql.to_owned(), values);
        self.exchange(&[Request::Statement(&statement)])?.pop().ok_or_else(not_connected)
    }

    /// A link may have died while it was idle, so one failure is not yet an outage.
    fn begin(&mut self, begin: &str, rest: &[Request<'_>]) -> TxResult<Vec<Reply>> {
        self.try_to_begin(begin, rest).or_else(|_| {
            self.connect()?;
            self.try_to_begin(begin, rest)
        })
    }

    /// Returns the replies to `rest`.
    fn try_to_begin(&mut self, begin: &str, rest: &[Request<'_>]) -> TxResult<Vec<Reply>> {
        let opening = [Request::Script(begin), Request::Statement(&LOOK_AROUND)];
        let (requests, before) = ([&opening, rest].concat(), now());
        let (clock, replies) = self.on_link(async |link, server| {
            let mut replies = link.exchange(server, &requests, opening.len()).await?;
            let rest = replies.split_off(opening.len());
            let around = replies.pop().and_then(|mut reply| Some((reply.rows.pop()?, reply.at)));
            let (mut row, after) = around.ok_or_else(|| damaged("the database has no clock"))?;
            if row.take::<i64>()? != link.backend {
                return Err(server::pooled());
            }
            Ok((ClockReading { before, theirs: row.take()?, after }, rest))
        })?;
        self.clock = Some(clock);
        Ok(replies)
    }
}

fn runtime() -> TxResult<Runtime> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(failed("a database thread could not be started"))
}

fn not_connected() -> StoreError {
    StoreError::Passing("PostgreSQL: not connected".into())
}

fn rows_of(replies: impl IntoIterator<Item = Reply>) -> Vec<Vec<Row>> {
    replies.into_iter().map(|reply| reply.rows).collect()
}

impl Connection for Postgres {
    fn begin_write(&mut self, locks: &[Lock], wanted: &[Statement]) -> TxResult<Vec<Vec<Row>>> {
        // One order on every node, so that two batches cannot wait for each other.
        let numbers: BTreeSet<u16> = locks.iter().filter_map(|lock| lock.number()).collect();
        let take = |number| format!("SELECT pg_advisory_xact_lock({LOCK_SPACE}, {number});");
        let take: String = numbers.iter().map(take).collect();
        let reads = Gathered::new(wanted);
        let rest = [Request::Script(&take)]
            .into_iter()
            .chain(reads.statements.iter().map(Request::Statement));
        // Each statement has a snapshot of its own, so those after the locks see all that went before.
        let replies = self.begin(BEGIN_WRITE, &Vec::from_iter(rest))?;
        reads.spread(rows_of(replies.into_iter().skip(1)))
    }

    fn begin_read(&mut self, wanted: &Statement) -> TxResult<Vec<Row>> {
        let begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
                     SET LOCAL idle_in_transaction_session_timeout = '10min'";
        Ok(rows_of(self.begin(begin, &[Request::Statement(wanted)])?).pop().unwrap_or_default())
    }

    fn commit(&mut self) -> TxResult<()> {
        self.exchange(&[Request::Script("COMMIT")]).map(drop)
    }

    fn roll_back(&mut self) {
        self.link.iter_mut().for_each(|link| link.queued.clear());
        _ = self.exchange(&[Request::Script("ROLLBACK")]);
    }

    fn has_table(&mut self, name: &str) -> TxResult<bool> {
        Ok(!self.query("SELECT 1 WHERE to_regclass(?1) IS NOT NULL", values![name])?.is_empty())
    }

    fn migrate(&mut self) -> TxResult<()> {
        let runner = schema::for_postgres()?;
        // Nodes that start together take turns, however long that is.
        let lock = format!("{LOCK_SPACE}, {MIGRATION_LOCK}");
        let take = format!("SET lock_timeout = 0; SELECT pg_advisory_lock({lock})");
        let leave = format!("SELECT pg_advisory_unlock({lock}); {SETTINGS}");
        let migrated = self.on_link(async |Link { client, .. }, _| {
            let in_turn = async {
                client.batch_execute(&take).await?;
                let report = runner.run_async(client).await;
                client.batch_execute(&leave).await.map(|()| report)
            };
            let ended = tokio::time::timeout(LONGEST_STATEMENT, in_turn).await;
            ended.map_err(|_| silent(LONGEST_STATEMENT))?.map_err(explain)
        });
        migrated?.map(drop).map_err(schema::explain)
    }

    /// By the wall clock, so that after a jump it comes before the next claim.
    fn beat(&mut self) {
        let now = now().0;
        if now.abs_diff(self.server.last_beat.load(Relaxed)) < BEAT_EVERY.0.unsigned_abs() {
            return;
        }
        let beat = Statement::new(BEAT.as_str(), values![self.server.node]);
        // If it fails, so does the next transaction's first try, which then reconnects.
        _ = self.on_link(async |link, server| {
            let replies = link.exchange(server, &[Request::Statement(&beat)], 1).await?;
            let working = rows_of(replies).into_iter().flatten().map(|mut row| row.take());
            server.saw_at_work(working.collect::<TxResult<_>>()?);
            server.last_beat.store(now, Relaxed);
            Ok(())
        });
    }
}

impl Sql for Postgres {
    fn execute(&mut self, sql: &str, values: &[Value]) -> TxResult<u64> {
        Ok(self.ask(sql, values)?.changed)
    }

    fn run(&mut self, sql: &str, values: &[Value]) -> TxResult<()> {
        let link = self.link.as_mut().ok_or_else(not_connected)?;
        link.queued.push(Statement::new(sql.to_owned(), values));
        Ok(())
    }

    fn query(&mut self, sql: &str, values: &[Value]) -> TxResult<Vec<Row>> {
        Ok(self.ask(sql, values)?.rows)
    }

    fn fetch(&mut self, wanted: &[Statement]) -> TxResult<Vec<Vec<Row>>> {
        let reads = Gathered::new(wanted);
        let requests = Vec::from_iter(reads.statements.iter().map(Request::Statement));
        reads.spread(rows_of(self.exchange(&requests)?))
    }

    fn node(&self) -> NodeId {
        self.server.node
    }

    fn clock(&self) -> Option<ClockReading> {
        self.clock
    }
}
