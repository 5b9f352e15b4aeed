//! Running totals worked out anew from the ledger: to check them, and for a new kind of cap.

use std::collections::BTreeSet;

use onceward_core::{
    AccountId, Cap, ClaimId, Entry, Holder, Meter, Totals, Tx, TxResult,
    ledger::{self},
};

use super::{Session, ledger::entry};
use crate::connection::{Row, values};

const SELECT: &str = "SELECT seq, subject, action, record FROM ledger WHERE account_id = ?1";
const ENTRIES_AT_ONCE: usize = 2_000;

/// A running total that the ledger does not bear out.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Drift {
    pub meter: Meter,
    pub stored: u64,
    pub recomputed: u64,
}

/// The caps that a key or an account is about to have.
#[derive(Debug, Clone)]
pub struct NewCaps {
    pub account: AccountId,
    pub holder: Holder,
    pub caps: Vec<Cap>,
}

/// Their totals as of one entry. It is made on a snapshot, so that payments need not wait for it.
#[derive(Debug)]
pub struct Recount {
    of: NewCaps,
    totals: Totals,
    last_entry: i64,
}

impl Recount {
    pub fn is_for(&self, new: &NewCaps) -> bool {
        self.of.holder == new.holder && Cap::measure_alike(&self.of.caps, &new.caps)
    }
}

fn numbered(rows: Vec<Row>) -> TxResult<Vec<(i64, Entry)>> {
    rows.into_iter().map(|mut row| Ok((row.take()?, entry(&mut row)?))).collect()
}

fn add(totals: &mut Totals, weights: Totals, by: fn(u64, u64) -> u64) {
    for (meter, weight) in weights {
        let total = totals.entry(meter).or_default();
        *total = by(*total, weight);
    }
}

fn drifts(stored: &Totals, recomputed: &Totals) -> Vec<Drift> {
    let meters: BTreeSet<&Meter> = stored.keys().chain(recomputed.keys()).collect();
    let of = |totals: &Totals, meter| totals.get(meter).copied().unwrap_or(0);
    let all = meters.into_iter().map(|meter| Drift {
        meter: meter.clone(),
        stored: of(stored, meter),
        recomputed: of(recomputed, meter),
    });
    all.filter(|drift| drift.stored != drift.recomputed).collect()
}

impl Session<'_> {
    /// Recomputes every running total that an account keeps from its ledger, and returns those that differ.
    pub fn verify(&mut self, account: AccountId) -> TxResult<Vec<Drift>> {
        let (mut recomputed, _) = self.recompute(account, None)?;
        let keys = self.keys()?.into_iter().filter(|key| key.account == account);
        let holders = keys.map(|key| Holder::Key(key.id)).chain([Holder::Account(account)]);
        let (holders, pruned) = (BTreeSet::from_iter(holders), self.totals_pruned_until()?);
        recomputed.retain(|meter, _| meter.until > pruned && holders.contains(&meter.holder));
        let mut stored = Totals::new();
        for holder in holders {
            stored.extend(self.totals_of(holder, pruned)?);
        }
        Ok(drifts(&stored, &recomputed))
    }

    /// Sets an account's totals to what its ledger says.
    pub fn repair(&mut self, account: AccountId) -> TxResult<Vec<Drift>> {
        let drifts = self.verify(account)?;
        self.mend(&drifts).map(|()| drifts)
    }

    /// Only reads.
    pub fn plan_recount(&mut self, of: NewCaps) -> TxResult<Recount> {
        let (totals, last_entry) = self.recompute(of.account, Some(&of))?;
        Ok(Recount { of, totals, last_entry })
    }

    /// Takes in the entries made since, and sets the totals. The caps must change in this transaction.
    pub fn apply_recount(&mut self, recount: &Recount) -> TxResult<()> {
        let Recount { of, last_entry, .. } = recount;
        // The expression keeps the planner from reading all of the account's entries.
        let sql = "SELECT subject FROM ledger WHERE coalesce(account_id, NULL) = ?1 AND seq > ?2";
        let changed: Vec<ClaimId> = self.column(sql, values![of.account, *last_entry])?;
        let mut totals = recount.totals.clone();
        for subject in BTreeSet::from_iter(changed) {
            let all = self.numbered_entries(of.account, subject)?;
            let counted: Vec<_> =
                all.iter().filter(|(seq, _)| seq <= last_entry).cloned().collect();
            add(&mut totals, self.weigh(&counted, Some(of))?, u64::saturating_sub);
            add(&mut totals, self.weigh(&all, Some(of))?, u64::saturating_add);
        }
        let pruned = self.totals_pruned_until()?;
        totals.retain(|meter, _| meter.until > pruned);
        let stored = self.totals_of(of.holder, pruned)?;
        self.mend(&drifts(&stored, &totals))
    }

    fn mend(&mut self, drifts: &[Drift]) -> TxResult<()> {
        drifts.iter().try_for_each(|drift| self.put_total(&drift.meter, drift.recomputed))
    }

    fn numbered_entries(
        &mut self,
        account: AccountId,
        subject: ClaimId,
    ) -> TxResult<Vec<(i64, Entry)>> {
        numbered(self.db.query(&format!("{SELECT} AND subject = ?2"), values![account, subject])?)
    }

    /// One subject's weight on the meters of these caps' holder, or else on all.
    fn weigh(&mut self, entries: &[(i64, Entry)], new: Option<&NewCaps>) -> TxResult<Totals> {
        let live = ledger::live(entries.iter().map(|(_, entry)| entry));
        let supposed = new.map(|new| (new.holder, new.caps.as_slice()));
        let mut weights = ledger::weigh_supposing(self, &live, supposed)?;
        weights.retain(|meter, _| new.is_none_or(|new| meter.holder == new.holder));
        Ok(weights)
    }

    /// With the number of the account's last entry.
    fn recompute(&mut self, account: AccountId, new: Option<&NewCaps>) -> TxResult<(Totals, i64)> {
        let (mut totals, mut last_entry) = (Totals::new(), 0);
        self.for_each_subject(account, |tx, entries| {
            add(&mut totals, tx.weigh(entries, new)?, u64::saturating_add);
            last_entry = entries.iter().map(|(seq, _)| *seq).fold(last_entry, i64::max);
            Ok(())
        })?;
        Ok((totals, last_entry))
    }

    /// Gives `visit` all the numbered entries of one subject at a time.
    pub(super) fn for_each_subject(
        &mut self,
        account: AccountId,
        mut visit: impl FnMut(&mut Self, &[(i64, Entry)]) -> TxResult<()>,
    ) -> TxResult<()> {
        let (sql, mut after) =
            (format!("{SELECT} AND subject > ?2 ORDER BY subject LIMIT ?3"), ClaimId(0));
        loop {
            let mut entries =
                numbered(self.db.query(&sql, values![account, after, ENTRIES_AT_ONCE])?)?;
            let Some(last) = entries.last().map(|(_, entry)| entry.subject) else { return Ok(()) };
            // The page may end in the middle of its last subject.
            entries.retain(|(_, entry)| entry.subject != last);
            entries.extend(self.numbered_entries(account, last)?);
            for of_subject in entries.chunk_by(|(_, one), (_, next)| one.subject == next.subject) {
                visit(self, of_subject)?;
            }
            after = last;
        }
    }
}
