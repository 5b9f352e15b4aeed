//! The embedded store. One process writes to it, so a lock is the whole database.

use std::{path::Path, time::Duration};

use onceward_core::{NodeId, StoreError, TxResult};
use rusqlite::{
    ErrorCode, ToSql,
    config::DbConfig,
    params_from_iter,
    types::{ToSqlOutput, ValueRef},
};

use crate::{
    Lock,
    connection::{ClockReading, Connection, Row, Sql, Statement, Value, damaged, values},
    failed,
    folder::owner_only,
    schema,
};

/// With `synchronous = NORMAL`, a power cut could forget a payment that was sent. The cache is
/// small because a commit that splits a page walks all of it.
const SETTINGS: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA secure_delete = FAST;
    PRAGMA cache_size = -4096;
    PRAGMA wal_autocheckpoint = 10000;
    PRAGMA journal_size_limit = 67108864;
";

pub(crate) struct Sqlite {
    db: rusqlite::Connection,
    node: NodeId,
}

impl Sqlite {
    pub(crate) fn open(path: &Path, node: NodeId) -> TxResult<Self> {
        // SQLite gives its side files the mode of this one. Closing a file that SQLite has open
        // would drop this process's locks on it, so an existing file is left alone.
        if !path.exists() {
            owner_only()
                .open(path)
                .map_err(failed(format!("{} could not be made", path.display())))?;
        }
        let db = rusqlite::Connection::open(path).map_err(explain)?;
        db.busy_timeout(Duration::from_secs(10)).map_err(explain)?;
        db.set_prepared_statement_cache_capacity(128);
        // Otherwise a statement with a bound `LIMIT` is planned anew each time that it runs.
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true).map_err(explain)?;
        db.execute_batch(SETTINGS).map_err(explain)?;
        Ok(Self { db, node })
    }
}

pub(crate) fn explain(error: rusqlite::Error) -> StoreError {
    match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => {
            StoreError::Passing("the disk that holds the store is full; free some space".into())
        }
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => damaged(error),
        Some(ErrorCode::SystemIoFailure) => StoreError::Passing(format!(
            "the store could not be read or written ({error}); check its disk's space and health"
        )),
        Some(ErrorCode::ConstraintViolation | ErrorCode::TooBig | ErrorCode::TypeMismatch) => {
            StoreError::Lasting(format!("SQLite: {error}"))
        }
        _ => StoreError::Passing(format!("SQLite: {error}")),
    }
}

impl ToSql for Value {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(ToSqlOutput::Borrowed(match self {
            Self::List(_) => return Err(rusqlite::Error::InvalidQuery),
            Self::Null => ValueRef::Null,
            Self::Int(number) => ValueRef::Integer(*number),
            Self::Text(text) => ValueRef::Text(text.as_bytes()),
            Self::Blob(bytes) => ValueRef::Blob(bytes),
        }))
    }
}

fn column(row: &rusqlite::Row<'_>, place: usize) -> rusqlite::Result<Value> {
    Ok(match row.get_ref(place)? {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(_) | ValueRef::Real(_) => Value::Int(row.get(place)?),
        ValueRef::Text(_) => Value::Text(row.get(place)?),
        ValueRef::Blob(bytes) => Value::Blob(bytes.to_vec()),
    })
}

impl Connection for Sqlite {
    fn begin_write(&mut self, _: &[Lock], wanted: &[Statement]) -> TxResult<Vec<Vec<Row>>> {
        self.execute("BEGIN IMMEDIATE", &[])?;
        self.fetch(wanted)
    }

    fn begin_read(&mut self, wanted: &Statement) -> TxResult<Vec<Row>> {
        self.execute("BEGIN", &[])?;
        self.query(&wanted.sql, &wanted.values)
    }

    fn commit(&mut self) -> TxResult<()> {
        self.execute("COMMIT", &[]).map(drop)
    }

    fn roll_back(&mut self) {
        // It fails only where SQLite has already rolled back by itself.
        _ = self.execute("ROLLBACK", &[]);
    }

    fn is_sole_writer(&self) -> bool {
        true
    }

    fn has_table(&mut self, name: &str) -> TxResult<bool> {
        Ok(!self.query("SELECT 1 FROM sqlite_schema WHERE name = ?1", values![name])?.is_empty())
    }

    fn migrate(&mut self) -> TxResult<()> {
        schema::for_sqlite()?.run(&mut self.db).map(drop).map_err(schema::explain)
    }

    fn beat(&mut self) {}
}

impl Sql for Sqlite {
    fn execute(&mut self, sql: &str, values: &[Value]) -> TxResult<u64> {
        let changed =
            self.db.prepare_cached(sql).and_then(|mut one| one.execute(params_from_iter(values)));
        changed.map(|rows| rows as u64).map_err(explain)
    }

    fn query(&mut self, sql: &str, values: &[Value]) -> TxResult<Vec<Row>> {
        let mut statement = self.db.prepare_cached(sql).map_err(explain)?;
        let width = statement.column_count();
        let rows = statement.query_map(params_from_iter(values), |row| {
            let columns: Vec<Value> =
                (0..width).map(|place| column(row, place)).collect::<Result<_, _>>()?;
            Ok(Row(columns.into_iter()))
        });
        rows.and_then(Iterator::collect).map_err(explain)
    }

    fn node(&self) -> NodeId {
        self.node
    }

    fn clock(&self) -> Option<ClockReading> {
        None
    }
}
