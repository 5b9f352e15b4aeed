//! One transaction. Each file here holds the SQL of one part of the store.

mod access;
mod ageing;
mod alerts;
mod audit;
mod bodies;
mod call_index;
mod call_search;
mod claims;
pub(crate) mod codec;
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
mod tally_pages;
mod traffic;
mod tx;

use onceward_core::TxResult;
use serde::{Serialize, de::DeserializeOwned};

pub use access::{AdminAction, Difference, ItemCounts, Role, SignIn, Token, Voucher};
pub(crate) use alerts::place_of_webhook;
pub use alerts::{Letter, Webhook};
pub(crate) use bodies::{Part, place_of_body};
pub use call_index::Sheaf;
pub use call_search::CallFilter;
pub(crate) use claims::{CLAIM_BY_ID, write_bindings};
use codec::{from_json, to_json};
pub(crate) use filing::write_tags;
pub use flows::Lessons;
pub(crate) use flows::place_of_flows;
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
    batched::Batched,
    connection::{ClockReading, FromValue, Row, Sql, Statement, Value},
    recent::Recent,
    vault::Vault,
};

pub(crate) const SETTING: &str = "SELECT value FROM settings WHERE name = ?1";
pub(crate) const PUT_SETTING: &str = "INSERT INTO settings (name, value) VALUES (?1, ?2)
                                      ON CONFLICT (name) DO UPDATE SET value = excluded.value";

/// In one round trip.
const MOST_READS_AT_ONCE: usize = 32;

pub struct Session<'a> {
    db: &'a mut dyn Sql,
    vault: &'a Vault,
    rows: &'a mut Rows,
    /// Absent on a shared store.
    recent: Option<&'a mut Recent>,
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
#[derive(Clone, Default)]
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

    fn page(self, select: &str, page: Page) -> Statement {
        let Self { sql, mut values } = self.and("seq <", page.before).and("seq >", page.after);
        let order = if page.after.is_some() { "ASC" } else { "DESC" };
        values.push(page.limit.into());
        let sql = format!("{select}{sql} ORDER BY seq {order} LIMIT ?{}", values.len()).into();
        Statement { sql, values }
    }
}

impl<'a> Session<'a> {
    pub(crate) fn new(db: &'a mut dyn Sql, vault: &'a Vault, rows: &'a mut Rows) -> Self {
        Self { db, vault, rows, recent: None, is_rehearsal: false }
    }

    pub(crate) fn with(self, recent: Option<&'a mut Recent>) -> Self {
        Self { recent: recent.map(Recent::begin), ..self }
    }

    /// Runs `work` with its writes dropped, so that all it has read stays true.
    pub fn rehearse<T>(&mut self, work: impl FnOnce(&mut Session<'_>) -> T) -> T {
        let (rows, recent) = (&mut Rows::default(), self.recent.as_deref_mut());
        work(&mut Session { recent, is_rehearsal: true, ..Session::new(self.db, self.vault, rows) })
    }

    /// Writes what was kept back, so that each row is written once however many jobs changed it.
    pub(crate) fn flush(&mut self) -> TxResult<()> {
        self.flush_ledger()?;
        self.recent.as_mut().map_or(Ok(()), |recent| recent.flush(self.db))
    }

    fn recent(&mut self) -> TxResult<Option<&mut Recent>> {
        self.recent.as_mut().map(|recent| recent.catch_up(self.db)).transpose()
    }

    /// Files up to `most` of SQLite's recent tags and bindings. Returns whether that ended a pass.
    pub(crate) fn file_recent(&mut self, most: usize) -> TxResult<bool> {
        let Some(recent) = &mut self.recent else { return Ok(true) };
        recent.catch_up(self.db)?.file(self.db, most)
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

    fn write(&mut self, batched: &'static Batched, cells: &[Value]) -> TxResult<()> {
        if self.is_rehearsal { Ok(()) } else { self.db.write(batched, cells) }
    }

    /// For a row that takes work to make, which is spared if the write would be dropped.
    fn write_with<const N: usize>(
        &mut self,
        batched: &'static Batched,
        row: impl FnOnce(&Vault) -> TxResult<[Value; N]>,
    ) -> TxResult<()> {
        if self.db.keeps_writes() { self.write(batched, &row(self.vault)?) } else { Ok(()) }
    }

    fn rows_of(&mut self, statement: &Statement) -> TxResult<Vec<Row>> {
        self.db.query(&statement.sql, &statement.values)
    }

    /// The rows of these reads in turn, until there are `enough`. The first often has them all.
    fn rows_until(
        &mut self,
        enough: usize,
        mut reads: impl Iterator<Item = Statement>,
    ) -> TxResult<Vec<Row>> {
        let (mut rows, mut at_once) = (Vec::new(), 1);
        while rows.len() < enough {
            let some = Vec::from_iter(reads.by_ref().take(at_once));
            if some.is_empty() {
                break;
            }
            rows.extend(self.db.fetch(&some)?.into_iter().flatten());
            at_once = MOST_READS_AT_ONCE.min(at_once * 8);
        }
        Ok(rows)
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
