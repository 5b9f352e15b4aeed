//! Rows that share statements. A statement costs PostgreSQL more than a row does.

use std::sync::OnceLock;

use onceward_core::TxResult;

use crate::connection::{Row, Sql, Value};

/// In rows. There are few sizes, so that they stay prepared.
const SIZES: [usize; 3] = [32, 6, 1];

pub(crate) struct Batched {
    pub table: &'static str,
    columns: &'static [&'static str],
    /// How many of the first columns name a row that is there already.
    pub key: usize,
    action: Action,
    statements: OnceLock<[String; 3]>,
}

enum Action {
    /// With what follows its values.
    Insert(&'static str),
    Delete,
}

impl Batched {
    pub(crate) const fn insert(
        table: &'static str,
        columns: &'static [&'static str],
        key: usize,
        ending: &'static str,
    ) -> Self {
        Self { table, columns, key, action: Action::Insert(ending), statements: OnceLock::new() }
    }

    pub(crate) const fn delete(table: &'static str, key: &'static [&'static str; 1]) -> Self {
        Self { table, columns: key, key: 1, action: Action::Delete, statements: OnceLock::new() }
    }

    fn statement(&self, rows: usize) -> String {
        let (table, columns, width) = (self.table, self.columns.join(", "), self.width());
        match self.action {
            Action::Insert(ending) => {
                let tuples =
                    Vec::from_iter((0..rows).map(|row| placeholders(row * width + 1, width)));
                format!("INSERT INTO {table} ({columns}) VALUES {} {ending}", tuples.join(", "))
            }
            Action::Delete => {
                format!("DELETE FROM {table} WHERE {columns} IN {}", placeholders(1, rows))
            }
        }
    }

    /// `cells` are those of whole rows, no two of which have one key.
    pub(crate) fn run(&self, db: &mut (impl Sql + ?Sized), mut cells: &[Value]) -> TxResult<()> {
        let statements = self.statements.get_or_init(|| SIZES.map(|rows| self.statement(rows)));
        for (rows, sql) in SIZES.iter().zip(statements) {
            while let Some((some, rest)) = cells.split_at_checked(rows * self.width()) {
                db.run(sql, some)?;
                cells = rest;
            }
        }
        Ok(())
    }

    pub(crate) fn width(&self) -> usize {
        self.columns.len()
    }
}

/// A row of numbered parameters, such as `(?3, ?4)`.
pub(crate) fn placeholders(first: usize, count: usize) -> String {
    let numbers: Vec<String> = (first..first + count).map(|number| format!("?{number}")).collect();
    format!("({})", numbers.join(", "))
}

/// Reads some of a table's rows in the order of its key: those after the one whose key is `past`,
/// or the first if that is empty.
pub(crate) fn next_rows(
    db: &mut (impl Sql + ?Sized),
    (columns, table, key): (&str, &str, &str),
    past: &[Value],
    most: usize,
) -> TxResult<Vec<Row>> {
    let after = match past.len() {
        0 => "TRUE".to_owned(),
        width => format!("({key}) > {}", placeholders(1, width)),
    };
    db.query(
        &format!("SELECT {columns} FROM {table} WHERE {after} ORDER BY {key} LIMIT {most}"),
        past,
    )
}
