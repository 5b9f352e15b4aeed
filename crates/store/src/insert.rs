//! Rows that share statements. A statement costs PostgreSQL more than a row does.

use std::sync::OnceLock;

use onceward_core::TxResult;

use crate::connection::{Sql, Value};

/// In rows. There are few sizes, so that they stay prepared.
const SIZES: [usize; 3] = [32, 6, 1];

pub(crate) struct Insert {
    pub table: &'static str,
    columns: &'static [&'static str],
    /// How many of the first columns name a row that `ending` may update.
    pub key: usize,
    ending: &'static str,
    statements: OnceLock<[String; 3]>,
}

impl Insert {
    pub(crate) const fn new(
        table: &'static str,
        columns: &'static [&'static str],
        key: usize,
        ending: &'static str,
    ) -> Self {
        Self { table, columns, key, ending, statements: OnceLock::new() }
    }

    fn statement(&self, rows: usize) -> String {
        let Self { table, columns, ending, .. } = self;
        let tuple = |row: usize| placeholders(row * columns.len() + 1, columns.len());
        let tuples = (0..rows).map(tuple).collect::<Vec<_>>().join(", ");
        format!("INSERT INTO {table} ({}) VALUES {tuples} {ending}", columns.join(", "))
    }

    /// `cells` are those of whole rows, no two of which have one key.
    pub(crate) fn run(&self, db: &mut (impl Sql + ?Sized), mut cells: &[Value]) -> TxResult<()> {
        let statements = self.statements.get_or_init(|| SIZES.map(|rows| self.statement(rows)));
        for (rows, sql) in SIZES.iter().zip(statements) {
            while let Some((some, rest)) = cells.split_at_checked(rows * self.columns.len()) {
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
