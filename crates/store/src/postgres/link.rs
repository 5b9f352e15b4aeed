//! One connection's statements: prepared once, and sent together where they can be.

use std::{
    collections::HashMap,
    error::Error,
    future::{Future, poll_fn},
    pin::{Pin, pin},
    task::Poll,
};

use tokio_postgres::{
    Client, Statement,
    types::{IsNull, ToSql, Type, private::BytesMut, to_sql_checked},
};

use super::merge::{Write, merge};
use crate::connection::{Row, Value};

/// Merged writes come in many shapes, and each takes memory in the database.
const MOST_PREPARED: usize = 300;

pub(super) struct Link {
    pub client: Client,
    prepared: HashMap<String, Statement>,
    /// Writes whose results nobody needs. They go with the next statement, in one round trip.
    pub queued: Vec<Write>,
    pub driver: tokio::task::AbortHandle,
}

impl Link {
    pub(super) fn new(client: Client, driver: tokio::task::AbortHandle) -> Self {
        Self { client, prepared: HashMap::new(), queued: Vec::new(), driver }
    }

    /// A request is sent when its future is first polled, so these go out in order.
    pub(super) async fn after_queued<T>(
        &mut self,
        last: impl AsyncFnOnce(&Client) -> Result<T, tokio_postgres::Error>,
    ) -> Result<T, tokio_postgres::Error> {
        let mut queued = Vec::new();
        for Write { sql, values } in merge(std::mem::take(&mut self.queued)) {
            queued.push((self.prepare(&sql).await?, values));
        }
        let client = &self.client;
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

    pub(super) async fn prepare(&mut self, sql: &str) -> Result<Statement, tokio_postgres::Error> {
        if let Some(statement) = self.prepared.get(sql) {
            return Ok(statement.clone());
        }
        let statement = self.client.prepare(&sql.replace('?', "$")).await?;
        if self.prepared.len() >= MOST_PREPARED {
            self.prepared.clear();
        }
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

pub(super) fn columns(row: &tokio_postgres::Row) -> Result<Row, tokio_postgres::Error> {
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

pub(super) fn parameters(values: &[Value]) -> Vec<&(dyn ToSql + Sync)> {
    values.iter().map(|value| value as _).collect()
}
