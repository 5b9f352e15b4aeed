//! One connection. What is asked of it together goes out together, in one round trip.

use std::{
    collections::{HashMap, HashSet},
    error::Error,
    pin::Pin,
    time::{Duration, Instant},
};

use futures_util::{FutureExt, TryStreamExt};
use onceward_core::{StoreError, Time, TxResult};
use onceward_host::now;
use quick_cache::unsync::Cache;
use tokio::{task::AbortHandle, time::timeout};
use tokio_postgres::{
    Client, SimpleQueryMessage,
    types::{IsNull, ToSql, Type, private::BytesMut, to_sql_checked},
};

use super::Server;
use crate::connection::{Row, Statement, Value, damaged};

/// Lists come in many shapes, and each takes memory in the database.
const MOST_PREPARED: usize = 300;
/// For what waits for no lock and no disk.
const PROMPTLY: Duration = Duration::from_secs(2);
/// A connection that says nothing for this long is dead, unless its backend is seen at work.
const LONGEST_SILENCE: Duration = Duration::from_secs(5);
pub(super) const LONGEST_STATEMENT: Duration = Duration::from_secs(600);

pub(super) struct Link {
    pub client: Client,
    /// The process that serves it.
    pub backend: i64,
    prepared: Cache<String, tokio_postgres::Statement>,
    /// Writes whose results nobody needs. They go with the next round trip.
    pub queued: Vec<Statement>,
    driver: AbortHandle,
}

#[derive(Clone, Copy)]
pub(super) enum Request<'a> {
    /// Statements that have no parameters and no result.
    Script(&'a str),
    Statement(&'a Statement),
}

pub(super) struct Reply {
    pub rows: Vec<Row>,
    pub changed: u64,
    pub at: Time,
}

type Pending<'a, T> = Pin<Box<dyn Future<Output = Result<T, tokio_postgres::Error>> + 'a>>;

impl Link {
    pub(super) fn new(client: Client, driver: AbortHandle) -> Self {
        let prepared = Cache::new(MOST_PREPARED);
        Self { client, backend: 0, prepared, queued: Vec::new(), driver }
    }

    /// Prepares nothing, so that it can be asked through any pooler.
    pub(super) async fn ask_for_backend(&self) -> TxResult<i64> {
        let asked = timeout(LONGEST_SILENCE, self.client.simple_query("SELECT pg_backend_pid()"));
        let messages = asked.await.map_err(|_| silent(LONGEST_SILENCE))?.map_err(explain)?;
        let number = messages.iter().find_map(|message| match message {
            SimpleQueryMessage::Row(row) => row.try_get(0).ok()??.parse().ok(),
            _ => None,
        });
        number.ok_or_else(|| damaged("a backend has no number"))
    }

    /// Returns a reply for each request. The first `prompt` of them wait for no lock and no disk.
    pub(super) async fn exchange(
        &mut self,
        server: &Server,
        requests: &[Request<'_>],
        prompt: usize,
    ) -> TxResult<Vec<Reply>> {
        let queued = std::mem::take(&mut self.queued);
        let writes: Vec<_> = queued.iter().map(Request::Statement).collect();
        let all = || writes.iter().chain(requests);
        let prepared = self.prepare(server, all(), prompt.min(1)).await?;
        let (client, prepared) = (&self.client, &prepared);
        let pending = all().map(|request| -> Pending<'_, Reply> {
            Box::pin(async move {
                let (mut rows, mut changed) = (Vec::new(), 0);
                match request {
                    Request::Script(sql) => client.batch_execute(sql).await?,
                    Request::Statement(Statement { sql, values }) => {
                        let stream = match prepared.get(&**sql) {
                            Some(statement) => client.query_raw(statement, values).await?,
                            None => client.query_raw(&numbered(sql), values).await?,
                        };
                        let mut stream = std::pin::pin!(stream);
                        while let Some(row) = stream.try_next().await? {
                            rows.push(columns(&row)?);
                        }
                        changed = stream.rows_affected().unwrap_or(0);
                    }
                }
                Ok(Reply { rows, changed, at: now() })
            })
        });
        Ok(self.together(server, pending, prompt).await?.split_off(writes.len()))
    }

    /// It takes a round trip if any is new to this connection.
    async fn prepare<'a>(
        &mut self,
        server: &Server,
        requests: impl Iterator<Item = &'a Request<'a>>,
        prompt: usize,
    ) -> TxResult<HashMap<&'a str, tokio_postgres::Statement>> {
        let texts = requests.filter_map(|request| match request {
            Request::Statement(statement) => Some(&*statement.sql),
            Request::Script(_) => None,
        });
        let (mut prepared, mut new) = (HashMap::new(), Vec::new());
        for sql in texts.collect::<HashSet<_>>() {
            match self.prepared.get(sql) {
                Some(statement) => _ = prepared.insert(sql, statement.clone()),
                None => new.push(sql),
            }
        }
        let client = &self.client;
        let pending = new.iter().map(|sql| -> Pending<'_, _> {
            Box::pin(async move { client.prepare(&numbered(sql)).await })
        });
        let made = self.together(server, pending, prompt).await?;
        for (sql, statement) in new.into_iter().zip(made) {
            self.prepared.insert(sql.to_owned(), statement.clone());
            prepared.insert(sql, statement);
        }
        Ok(prepared)
    }

    async fn together<'a, T>(
        &self,
        server: &Server,
        requests: impl Iterator<Item = Pending<'a, T>>,
        prompt: usize,
    ) -> TxResult<Vec<T>> {
        // A request is sent when it is first polled. If one cannot be, no commit may follow it.
        let send = |mut request: Pending<'a, T>| match (&mut request).now_or_never() {
            Some(early) => Ok((Some(early.map_err(explain)?), request)),
            None => Ok((None, request)),
        };
        let mut replies = Vec::new();
        for (early, request) in requests.map(send).collect::<TxResult<Vec<_>>>()? {
            replies.push(match early {
                Some(reply) => reply,
                None if replies.len() < prompt => {
                    let reply = timeout(PROMPTLY, request).await;
                    reply.map_err(|_| silent(PROMPTLY))?.map_err(explain)?
                }
                None => self.patiently(server, request).await?,
            });
        }
        Ok(replies)
    }

    async fn patiently<T>(&self, server: &Server, mut request: Pending<'_, T>) -> TxResult<T> {
        let began = Instant::now();
        loop {
            match timeout(LONGEST_SILENCE, &mut request).await {
                Ok(reply) => return reply.map_err(explain),
                Err(_)
                    if server.is_at_work(self.backend) && began.elapsed() < LONGEST_STATEMENT => {}
                Err(_) => return Err(silent(began.elapsed())),
            }
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.driver.abort();
    }
}

fn numbered(sql: &str) -> String {
    sql.replace('?', "$")
}

pub(super) fn silent(waited: Duration) -> StoreError {
    StoreError::Passing(format!("PostgreSQL: no answer in {} s", waited.as_secs()))
}

pub(super) fn explain(error: tokio_postgres::Error) -> StoreError {
    // The classes of SQLSTATE for a bad value, a broken constraint and a value that is too large.
    let is_lasting = |code: &str| ["22", "23", "54"].iter().any(|class| code.starts_with(class));
    let message = format!("PostgreSQL: {}", onceward_host::explain(&error));
    match error.code().is_some_and(|state| is_lasting(state.code())) {
        true => StoreError::Lasting(message),
        false => StoreError::Passing(message),
    }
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
            Self::List(all) => all.to_sql_checked(kind, out),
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
