//! Moves a SQLite store to PostgreSQL.

use onceward_core::{NodeId, Secret, StoreError, TxResult};

use crate::{
    Folder, Location, Lock, MasterKey, Session,
    batched::{next_rows, placeholders},
    connection::{Connection, Value, values},
    session::PUT_SETTING,
    store::{off_runtime, prepare},
};

/// The setting that retires a SQLite store.
const MOVED: &str = "moved to postgres";
const ROWS_AT_ONCE: usize = 200;

/// Copies every row in one transaction, then retires the source. Returns each table's row count.
pub fn move_to_postgres(
    folder: &Folder,
    url: &Secret,
    master: &MasterKey,
) -> TxResult<Vec<(String, u64)>> {
    let _lock = folder.lock()?;
    Location::Sqlite(folder.clone()).check_has_a_store()?;
    off_runtime(|| {
        let mut source = Location::Sqlite(folder.clone()).connector(NodeId(0))?()?;
        let mut target = Location::Postgres(url.clone()).connector(NodeId(0))?()?;
        let vault = prepare(&mut *source, master)?;
        source.begin_write(&[], &[])?;
        let (rows, recent) = (&mut Default::default(), &mut Default::default());
        Session::new(&mut *source, &vault, rows).with(Some(recent)).file_recent(usize::MAX)?;
        source.commit()?;
        target.migrate()?;
        target.begin_write(&[Lock::Registry], &[])?;
        target.execute("SET LOCAL idle_in_transaction_session_timeout = 0", &[])?;
        // A node that has run there holds another data key.
        if !target.query("SELECT 1 FROM settings LIMIT 1", &[])?.is_empty() {
            return Err(StoreError::Lasting(
                "that database already has an Onceward store; create an empty one".into(),
            ));
        }
        let tables = "SELECT name FROM sqlite_schema
                      WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name NOT LIKE 'refinery%'";
        let mut counts = Vec::new();
        for table in names(&mut *source, tables, &[])? {
            counts.push((table.clone(), copy_table(&mut *source, &mut *target, &table)?));
        }
        target.execute("DELETE FROM settings WHERE name = ?1", values![MOVED])?;
        // In this order a crash leaves no live store, which a second run mends, and never two.
        source.execute(PUT_SETTING, values![MOVED, Vec::new()])?;
        target.commit()?;
        Ok(counts)
    })
}

pub(crate) fn check_is_not_moved(db: &mut dyn Connection) -> TxResult<()> {
    let advice = "this SQLite store has been moved to PostgreSQL, and two copies would not see each \
                  other's payments. Set ONCEWARD_DATABASE_URL";
    let is_live = db.query("SELECT 1 FROM settings WHERE name = ?1", values![MOVED])?.is_empty();
    if is_live { Ok(()) } else { Err(StoreError::Lasting(advice.into())) }
}

fn names(db: &mut dyn Connection, sql: &str, values: &[Value]) -> TxResult<Vec<String>> {
    db.query(sql, values)?.into_iter().map(|mut row| row.take()).collect()
}

fn copy_table(
    source: &mut dyn Connection,
    target: &mut dyn Connection,
    table: &str,
) -> TxResult<u64> {
    let key = names(
        source,
        "SELECT name FROM pragma_table_info(?1) WHERE pk > 0 ORDER BY pk",
        values![table],
    )?;
    let rest =
        names(source, "SELECT name FROM pragma_table_info(?1) WHERE pk = 0", values![table])?;
    let (order, columns) = (key.join(", "), [key.as_slice(), &rest].concat());
    let (list, width) = (columns.join(", "), columns.len());
    let (mut last, mut copied) = (Vec::new(), 0);
    loop {
        let rows = next_rows(source, (&list, table, &order), &last, ROWS_AT_ONCE)?;
        let Some(final_row) = rows.last() else { break };
        last = final_row.0.clone().take(key.len()).collect();
        let tuples: Vec<String> =
            (0..rows.len()).map(|row| placeholders(row * width + 1, width)).collect();
        let cells: Vec<Value> = rows.into_iter().flat_map(|row| row.0).collect();
        copied += target.execute(
            &format!("INSERT INTO {table} ({list}) VALUES {}", tuples.join(", ")),
            &cells,
        )?;
    }
    if key == ["seq"] {
        target.query(
            &format!(
                "SELECT setval(pg_get_serial_sequence('{table}', 'seq'), max(seq)) FROM {table}"
            ),
            &[],
        )?;
    }
    Ok(copied)
}
