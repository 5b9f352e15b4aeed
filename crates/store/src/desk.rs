//! Stands in for the database while a batch decides. It holds what was fetched, notes what was
//! not, and keeps the writes.

use std::collections::{HashMap, HashSet};

use onceward_core::{NodeId, StoreError, TxResult};

use crate::{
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

pub(crate) struct Desk {
    node: NodeId,
    pub clock: Option<ClockReading>,
    keeps_writes: bool,
    fetched: HashMap<Want, Vec<Row>>,
    writes: Vec<Statement>,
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
        ask: impl FnOnce(&[Statement]) -> TxResult<Vec<Vec<Row>>>,
    ) -> TxResult<()> {
        let new = Vec::from_iter(wanted.into_iter().filter(|own| !self.fetched.contains_key(own)));
        let found = ask(&Vec::from_iter(new.iter().map(|want| want.statement())))?;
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

    pub(crate) fn into_writes(self) -> impl Iterator<Item = Statement> {
        self.writes.into_iter()
    }

    fn refuse<T>(&mut self) -> TxResult<T> {
        self.shortfall = Some(Shortfall::Sql);
        Err(StoreError::Passing("a decision needs the database itself".into()))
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
            self.writes.push(Statement::new(sql.to_owned(), values));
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
