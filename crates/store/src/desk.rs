//! Stands in for the database while a batch decides. It holds what was fetched, notes what was
//! not, and keeps the writes.

use std::collections::{HashMap, HashSet};

use onceward_core::{NodeId, StoreError, TxResult};

use crate::{
    connection::{ClockReading, Row, Sql, Statement, Value},
    insert::Insert,
    session::CLAIM_BY_ID,
};

/// One read of a decision's.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Want {
    pub sql: &'static str,
    pub values: Vec<Value>,
    /// Its last column is named `payment`, and those claims are usually read next.
    pub names_claims: bool,
}

/// Why a job's run does not count.
pub(crate) enum Shortfall {
    Rows(Vec<Want>),
    /// It made a read that cannot be fetched ahead.
    Sql,
}

enum Write {
    Rows(&'static Insert, Vec<Value>),
    Other(Statement),
}

pub(crate) struct Desk {
    node: NodeId,
    pub clock: Option<ClockReading>,
    keeps_writes: bool,
    fetched: HashMap<Want, Vec<Row>>,
    writes: Vec<Write>,
    /// How many of `writes` are those of earlier jobs.
    settled_writes: usize,
    shortfall: Option<Shortfall>,
}

impl Want {
    fn statement(&self) -> Statement {
        if !self.names_claims {
            return Statement::new(self.sql, &self.values);
        }
        let sealed = "SELECT sealed FROM payments WHERE id = found.payment";
        Statement::new(format!("SELECT *, ({sealed}) FROM ({}) AS found", self.sql), &self.values)
    }
}

impl Desk {
    pub(crate) fn new(node: NodeId) -> Self {
        Self {
            node,
            clock: None,
            keeps_writes: true,
            fetched: HashMap::new(),
            writes: Vec::new(),
            settled_writes: 0,
            shortfall: None,
        }
    }

    pub(crate) fn for_scouts(node: NodeId) -> Self {
        Self { keeps_writes: false, ..Self::new(node) }
    }

    /// `ask` is given what is not here yet, and returns the rows of each.
    pub(crate) fn fetch(
        &mut self,
        wanted: HashSet<&Want>,
        ask: impl FnOnce(Vec<Statement>) -> TxResult<Vec<Vec<Row>>>,
    ) -> TxResult<()> {
        let new = Vec::from_iter(wanted.into_iter().filter(|own| !self.fetched.contains_key(own)));
        let found = ask(Vec::from_iter(new.iter().map(|want| want.statement())))?;
        for (want, mut rows) in new.into_iter().zip(found) {
            if want.names_claims {
                rows.iter_mut().for_each(|row| self.take_claim_from(row));
            }
            self.fetched.insert(want.clone(), rows);
        }
        Ok(())
    }

    fn take_claim_from(&mut self, Row(columns): &mut Row) {
        if let (Some(sealed @ Value::Blob(_)), Some(id)) =
            (columns.next_back(), columns.as_slice().last())
        {
            let want = Want { sql: CLAIM_BY_ID, values: vec![id.clone()], names_claims: false };
            self.fetched.insert(want, vec![Row(vec![sealed].into_iter())]);
        }
    }

    /// Keeps the job's writes if it succeeded and had all that it asked for.
    pub(crate) fn end_job(&mut self, succeeded: bool) -> Option<Shortfall> {
        if succeeded && self.shortfall.is_none() {
            self.settled_writes = self.writes.len();
        }
        self.writes.truncate(self.settled_writes);
        self.shortfall.take()
    }

    /// Rows for one table wait for each other, until another statement may concern them.
    pub(crate) fn write_to(self, db: &mut dyn Sql) -> TxResult<()> {
        let mut waiting: Vec<(&'static Insert, Vec<Value>)> = Vec::new();
        for write in self.writes {
            match write {
                Write::Rows(insert, cells) => {
                    match waiting.iter_mut().find(|(own, _)| std::ptr::eq(*own, insert)) {
                        Some((_, earlier)) => earlier.extend(cells),
                        None => waiting.push((insert, cells)),
                    }
                }
                Write::Other(Statement { sql, values }) => {
                    let concerned = waiting.extract_if(.., |(own, _)| sql.contains(own.table));
                    concerned.into_iter().try_for_each(|rows| write_rows(db, rows))?;
                    db.run(&sql, &values)?;
                }
            }
        }
        waiting.into_iter().try_for_each(|rows| write_rows(db, rows))
    }

    fn refuse<T>(&mut self) -> TxResult<T> {
        self.shortfall = Some(Shortfall::Sql);
        Err(StoreError::Passing("a decision needs the database itself".into()))
    }
}

/// A statement may not change a row twice, so a key that comes again starts the next.
fn write_rows(db: &mut dyn Sql, (insert, cells): (&Insert, Vec<Value>)) -> TxResult<()> {
    let (mut keys, mut start) = (HashSet::new(), 0);
    for (place, row) in (0..).step_by(insert.width()).zip(cells.chunks(insert.width())) {
        let key = row.get(..insert.key).filter(|key| !key.is_empty());
        if key.is_some_and(|key| !keys.insert(key)) {
            insert.run(db, cells.get(start..place).unwrap_or_default())?;
            (keys, start) = (HashSet::from_iter(key), place);
        }
    }
    insert.run(db, cells.get(start..).unwrap_or_default())
}

impl Sql for Desk {
    fn execute(&mut self, _: &str, _: &[Value]) -> TxResult<u64> {
        self.refuse()
    }

    fn query(&mut self, _: &str, _: &[Value]) -> TxResult<Vec<Row>> {
        self.refuse()
    }

    fn run(&mut self, sql: &str, values: &[Value]) -> TxResult<()> {
        if self.keeps_writes() {
            self.writes.push(Write::Other(Statement::new(sql.to_owned(), values)));
        }
        Ok(())
    }

    fn insert(&mut self, insert: &'static Insert, cells: &[Value]) -> TxResult<()> {
        if self.keeps_writes() {
            self.writes.push(Write::Rows(insert, cells.to_vec()));
        }
        Ok(())
    }

    fn look_up(&mut self, want: Want) -> TxResult<Option<Vec<Row>>> {
        let found = self.fetched.get(&want).cloned();
        if found.is_none()
            && let Shortfall::Rows(missed) = self.shortfall.get_or_insert(Shortfall::Rows(vec![]))
        {
            missed.push(want);
        }
        Ok(found)
    }

    fn is_desk(&self) -> bool {
        true
    }

    fn keeps_writes(&self) -> bool {
        self.keeps_writes && self.shortfall.is_none()
    }

    fn node(&self) -> NodeId {
        self.node
    }

    fn clock(&self) -> Option<ClockReading> {
        self.clock
    }
}
