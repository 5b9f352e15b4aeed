//! One transaction. Each file here holds the SQL of one part of the store.

mod access;
mod alerts;
mod audit;
mod bodies;
mod claims;
mod codec;
mod filing;
mod flows;
mod follow;
mod following;
mod ledger;
mod listed;
mod lists;
mod prune;
mod recount;
mod registry;
mod reviews;
mod roll_up;
mod rows;
mod tallies;
mod traffic;
mod tx;

use onceward_core::TxResult;
use serde::{Serialize, de::DeserializeOwned};

pub use access::{AdminAction, Difference, ItemCounts, Role, SignIn, Token, Voucher};
pub use alerts::{Letter, Webhook};
pub use audit::CallFilter;
pub(crate) use claims::CLAIM_BY_ID;
use codec::{from_json, to_json};
pub use flows::Lessons;
pub use listed::{PaymentFilter, Stretch};
pub use lists::{KeyFilter, Peak};
pub use prune::Pruned;
pub use recount::{Drift, NewCaps, Recount};
pub use reviews::ReviewFilter;
pub use roll_up::Round;
pub(crate) use rows::Rows;
pub use tallies::{Grouping, Tally, TallyFilter, Topic};
pub use traffic::Alike;

use crate::{
    connection::{ClockReading, FromValue, Row, Sql, Value},
    vault::Vault,
};

pub(crate) const PUT_SETTING: &str = "INSERT INTO settings (name, value) VALUES (?1, ?2)
                                      ON CONFLICT (name) DO UPDATE SET value = excluded.value";

pub struct Session<'a> {
    db: &'a mut dyn Sql,
    vault: &'a Vault,
    rows: &'a mut Rows,
    /// Writes are dropped.
    is_rehearsal: bool,
}

/// A stretch of a list that is in the order of its rows' arrival.
#[derive(Debug, Clone, Copy)]
pub struct Page {
    /// Rows before this cursor, newest first.
    pub before: Option<i64>,
    /// Rows after this cursor, oldest first.
    pub after: Option<i64>,
    pub limit: usize,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, serde::Deserialize, schemars::JsonSchema)]
#[schemars(rename = "Paged{T}")]
pub struct Paged<T> {
    pub cursor: i64,
    #[serde(flatten)]
    pub item: T,
}

/// The conditions of a list query, leaving out those that have no value.
#[derive(Default)]
struct Conditions {
    sql: String,
    values: Vec<Value>,
}

impl Conditions {
    /// `condition` ends where its value goes.
    fn and(mut self, condition: &str, value: Option<impl Into<Value>>) -> Self {
        if let Some(value) = value {
            self.values.push(value.into());
            self.sql += &format!(" AND {condition} ?{}", self.values.len());
        }
        self
    }

    fn page(self, db: &mut dyn Sql, select: &str, page: Page) -> TxResult<Vec<Row>> {
        let Self { sql, mut values } = self.and("seq <", page.before).and("seq >", page.after);
        let order = if page.after.is_some() { "ASC" } else { "DESC" };
        values.push(page.limit.into());
        db.query(&format!("{select}{sql} ORDER BY seq {order} LIMIT ?{}", values.len()), &values)
    }
}

impl<'a> Session<'a> {
    pub(crate) fn new(db: &'a mut dyn Sql, vault: &'a Vault, rows: &'a mut Rows) -> Self {
        Self { db, vault, rows, is_rehearsal: false }
    }

    /// Runs `work` with its writes dropped.
    pub fn rehearse<T>(&mut self, work: impl FnOnce(&mut Session<'_>) -> T) -> T {
        let rows = &mut Rows::default();
        work(&mut Session { is_rehearsal: true, ..Session::new(self.db, self.vault, rows) })
    }

    pub(crate) fn clock(&self) -> Option<ClockReading> {
        self.db.clock()
    }

    /// Returns whether any row changed.
    fn change(&mut self, sql: &str, values: &[Value]) -> TxResult<bool> {
        Ok(!self.is_rehearsal && self.db.execute(sql, values)? > 0)
    }

    fn run(&mut self, sql: &str, values: &[Value]) -> TxResult<()> {
        if self.is_rehearsal { Ok(()) } else { self.db.run(sql, values) }
    }

    /// For values that take work to make, which is spared if the write would be dropped.
    fn run_with(
        &mut self,
        sql: &str,
        values: impl FnOnce(&Vault) -> TxResult<Vec<Value>>,
    ) -> TxResult<()> {
        if self.db.keeps_writes() { self.run(sql, &values(self.vault)?) } else { Ok(()) }
    }

    /// Statements of two sizes stay prepared, and save a shared store most round trips.
    fn upsert(&mut self, into: &str, rows: &[Vec<Value>], on_conflict: &str) -> TxResult<()> {
        let whole = rows.chunks_exact(16);
        let rest = whole.remainder().chunks(1);
        for some in whole.chain(rest) {
            let mut places = (1..).map(|place| format!("?{place}"));
            let tuple =
                |row: &Vec<Value>| places.by_ref().take(row.len()).collect::<Vec<_>>().join(", ");
            let tuples = some.iter().map(tuple).collect::<Vec<_>>().join("), (");
            self.run(
                &format!("INSERT INTO {into} VALUES ({tuples}) ON CONFLICT {on_conflict}"),
                &some.concat(),
            )?;
        }
        Ok(())
    }

    /// The first column of each row.
    fn column<T: FromValue>(&mut self, sql: &str, values: &[Value]) -> TxResult<Vec<T>> {
        self.db.query(sql, values)?.into_iter().map(|mut row| row.take()).collect()
    }

    fn one<T: FromValue>(&mut self, sql: &str, values: &[Value]) -> TxResult<Option<T>> {
        Ok(self.column(sql, values)?.pop())
    }

    fn seal(&self, id: u128, record: &impl Serialize) -> TxResult<Vec<u8>> {
        self.vault.seal(&id.to_be_bytes(), to_json(record)?.as_bytes())
    }

    fn unseal<T: DeserializeOwned>(&self, id: u128, sealed: &[u8]) -> TxResult<T> {
        from_json(self.vault.open(&id.to_be_bytes(), sealed)?)
    }
}
