//! Stands in for the database while a batch decides. It holds what was fetched, notes what was
//! not, and keeps the writes.

use std::collections::{HashMap, HashSet};

use onceward_core::{NodeId, StoreError, TxResult};

use crate::{
    batched::Batched,
    connection::{ClockReading, Row, Sql, Statement, Value},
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
    Rows(&'static Batched, Vec<Value>),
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
        let sealed = CLAIM_BY_ID.replace("?1", "found.payment");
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

    pub(crate) fn write_to(self, db: &mut dyn Sql) -> TxResult<()> {
        let mut waiting = Waiting::default();
        for write in self.writes {
            match write {
                Write::Rows(batched, cells) => {
                    cells
                        .chunks(batched.width())
                        .try_for_each(|row| waiting.add(db, batched, row))?;
                }
                Write::Other(Statement { sql, values }) => {
                    waiting.send(db, |table| sql.contains(table))?;
                    db.run(&sql, &values)?;
                }
            }
        }
        waiting.send(db, |_| true)
    }

    fn refuse<T>(&mut self) -> TxResult<T> {
        self.shortfall = Some(Shortfall::Sql);
        Err(StoreError::Passing("a decision needs the database itself".into()))
    }
}

/// Rows that wait to share a statement. No two have one key in one table, so their order is free.
#[derive(Default)]
struct Waiting {
    rows: Vec<(&'static Batched, Vec<Value>)>,
    keys: HashSet<(&'static str, Vec<Value>)>,
}

impl Waiting {
    fn add(&mut self, db: &mut dyn Sql, batched: &'static Batched, row: &[Value]) -> TxResult<()> {
        if let Some(key) = row.get(..batched.key).filter(|key| !key.is_empty()) {
            let key = (batched.table, key.to_vec());
            if self.keys.contains(&key) {
                self.send(db, |table| table == batched.table)?;
            }
            self.keys.insert(key);
        }
        match self.rows.iter_mut().find(|(own, _)| std::ptr::eq(*own, batched)) {
            Some((_, earlier)) => earlier.extend_from_slice(row),
            None => self.rows.push((batched, row.to_vec())),
        }
        Ok(())
    }

    fn send(&mut self, db: &mut dyn Sql, is_due: impl Fn(&str) -> bool) -> TxResult<()> {
        for (batched, cells) in self.rows.extract_if(.., |(own, _)| is_due(own.table)) {
            self.keys.retain(|(table, _)| *table != batched.table);
            batched.run(db, &cells)?;
        }
        Ok(())
    }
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

    fn write(&mut self, batched: &'static Batched, cells: &[Value]) -> TxResult<()> {
        if self.keeps_writes() {
            self.writes.push(Write::Rows(batched, cells.to_vec()));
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
