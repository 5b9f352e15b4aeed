//! SQLite's newest tags and bindings, which wait in memory to be filed in bulk.
//!
//! They are hashes, so each would dirty a page of its own in every commit. A commit instead appends
//! its changes to the table `recent`, as one row. Each connection keeps those rows in memory, where
//! they override the tags and `bindings`. A *pass* then writes them to those tables in order, a few
//! with each commit, and deletes the rows at its end. A pass that is cut short starts again.

use std::{collections::BTreeMap, ops::Bound};

use onceward_core::{Binding, ClaimId, Digest, Time, TxResult};
use serde::{Deserialize, Serialize};

use crate::{
    connection::{Sql, values},
    session::{codec, write_bindings, write_tags},
};

/// A pass starts at this many entries, which take about 15 MB in each connection.
const FULL: usize = if cfg!(test) { 8 } else { 120_000 };
/// A commit files this many entries for each that it adds, so a pass always catches up.
const PACE: usize = if cfg!(test) { 2 } else { 4 };

pub(crate) type Tagged = (Digest, Time, ClaimId);

/// The order of the fields is stored.
#[derive(Serialize, Deserialize)]
pub(crate) enum Change {
    /// With whether the claim was filed, or else unfiled.
    Tags(Vec<Digest>, Time, ClaimId, bool),
    /// The name, and then the binding.
    Bound(Digest, Digest, Option<ClaimId>, Time),
}

/// Each entry has the number of the row that last changed it.
#[derive(Default)]
pub(crate) struct Recent {
    tags: BTreeMap<Tagged, (bool, i64)>,
    bindings: BTreeMap<Digest, (Binding, i64)>,
    first_row: i64,
    last_row: i64,
    unwritten: Vec<Change>,
    /// How many entries this transaction has changed.
    changed: usize,
    pass: Option<Pass>,
    is_current: bool,
}

struct Pass {
    last_row: i64,
    tags_from: Bound<Tagged>,
    bindings_from: Bound<Digest>,
}

/// The next entries that a pass has to file. It moves `from` past them.
fn take<K: Ord + Copy, V: Copy>(
    all: &BTreeMap<K, (V, i64)>,
    from: &mut Bound<K>,
    last_row: i64,
    most: usize,
) -> Vec<(K, V)> {
    let due = all.range((*from, Bound::Unbounded)).filter(|(_, (_, row))| *row <= last_row);
    let taken = Vec::from_iter(due.take(most).map(|(key, (value, _))| (*key, *value)));
    *from = taken.last().map_or(*from, |(key, _)| Bound::Excluded(*key));
    taken
}

impl Recent {
    pub(crate) fn begin(&mut self) -> &mut Self {
        self.is_current = false;
        self
    }

    /// Call this before any other use. It reads the rows that this connection lacks.
    pub(crate) fn catch_up(&mut self, db: &mut dyn Sql) -> TxResult<&mut Self> {
        if !self.is_current {
            let first = db.query("SELECT coalesce(min(seq), 0) FROM recent", &[])?.pop();
            self.forget_before(first.map_or(Ok(0), |mut row| row.take())?);
            let sql = "SELECT seq, changes FROM recent WHERE seq > ?1 ORDER BY seq";
            for mut row in db.query(sql, values![self.last_row])? {
                let seq = row.take()?;
                let changes: Vec<Change> = codec::unpack(row.take::<Vec<u8>>()?)?;
                changes.iter().for_each(|change| self.note(change, seq));
                self.last_row = seq;
            }
            self.is_current = true;
        }
        Ok(self)
    }

    fn forget_before(&mut self, first_row: i64) {
        if first_row > std::mem::replace(&mut self.first_row, first_row) {
            self.tags.retain(|_, (_, row)| *row >= first_row);
            self.bindings.retain(|_, (_, row)| *row >= first_row);
        }
    }

    fn note(&mut self, change: &Change, row: i64) {
        match *change {
            Change::Tags(ref tags, at, claim, is_filed) => {
                self.tags.extend(tags.iter().map(|tag| ((*tag, at, claim), (is_filed, row))));
            }
            Change::Bound(name, request, claim, at) => {
                self.bindings.insert(name, (Binding { request, claim, at }, row));
            }
        }
    }

    pub(crate) fn change(&mut self, change: Change) {
        self.changed += if let Change::Tags(tags, ..) = &change { tags.len() } else { 1 };
        self.note(&change, self.last_row + 1);
        self.unwritten.push(change);
    }

    pub(crate) fn binding(&self, name: Digest) -> Option<Binding> {
        self.bindings.get(&name).map(|(binding, _)| *binding)
    }

    /// Newest first, each with whether it is filed.
    pub(crate) fn under(
        &self,
        tag: Digest,
        until: Time,
    ) -> impl Iterator<Item = ((Time, ClaimId), bool)> {
        let newest_first = self.tags.range(..=(tag, until, ClaimId(u128::MAX))).rev();
        let own = newest_first.take_while(move |((own, ..), _)| *own == tag);
        own.map(|((_, at, claim), (is_filed, _))| ((*at, *claim), *is_filed))
    }

    pub(crate) fn flush(&mut self, db: &mut dyn Sql) -> TxResult<()> {
        self.write(db)?;
        let most = std::mem::take(&mut self.changed).saturating_mul(PACE);
        if most > 0 && (self.pass.is_some() || self.tags.len() + self.bindings.len() >= FULL) {
            self.file(db, most)?;
        }
        Ok(())
    }

    fn write(&mut self, db: &mut dyn Sql) -> TxResult<()> {
        if self.unwritten.is_empty() { Ok(()) } else { self.append_row(db) }
    }

    fn append_row(&mut self, db: &mut dyn Sql) -> TxResult<()> {
        self.last_row += 1;
        let row = values![self.last_row, codec::pack(&std::mem::take(&mut self.unwritten))?];
        db.run("INSERT INTO recent (seq, changes) VALUES (?1, ?2)", row)
    }

    /// Goes on with a pass, or starts one. Returns whether it has ended.
    pub(crate) fn file(&mut self, db: &mut dyn Sql, most: usize) -> TxResult<bool> {
        self.write(db)?;
        let (tags_from, bindings_from) = (Bound::Unbounded, Bound::Unbounded);
        let pass =
            self.pass.get_or_insert(Pass { last_row: self.last_row, tags_from, bindings_from });
        let tags = take(&self.tags, &mut pass.tags_from, pass.last_row, most);
        let left = most - tags.len();
        let bindings = take(&self.bindings, &mut pass.bindings_from, pass.last_row, left);
        let (last_row, has_ended) = (pass.last_row, bindings.len() < left);

        write_tags(db, &tags)?;
        write_bindings(db, &bindings)?;
        if has_ended && !(self.tags.is_empty() && self.bindings.is_empty()) {
            // An empty row keeps the count, by which other connections know what they lack.
            self.append_row(db)?;
            db.run("DELETE FROM recent WHERE seq <= ?1", values![last_row])?;
            self.forget_before(last_row + 1);
        }
        self.pass.take_if(|_| has_ended);
        Ok(has_ended)
    }
}
