//! Reads what a batch's jobs will ask for, in fewer round trips than they would take.

use std::collections::HashMap;

use onceward_core::{AccountId, ClaimId, Entry, TxResult};

use super::{Session, ledger::entry};
use crate::connection::{Row, Value};

const AT_ONCE: usize = 8;

impl Session<'_> {
    /// The transaction must hold these claims' locks. A damaged row is left to fail its own job.
    pub(crate) fn prefetch(&mut self, claims: &[ClaimId]) -> TxResult<()> {
        let mut unsettled: HashMap<AccountId, Vec<ClaimId>> = HashMap::new();
        for mut row in self.rows_among("SELECT id, sealed FROM payments WHERE id =", &[], claims)? {
            let (id, sealed): (ClaimId, Vec<u8>) = (row.take()?, row.take()?);
            if let Some(claim) = self.open_claim(id, &sealed).ok().filter(|own| !own.is_settled()) {
                unsettled.entry(claim.account).or_default().push(claim.subject);
            }
        }
        for (account, mut subjects) in unsettled {
            subjects.sort_unstable();
            subjects.dedup();
            let select =
                "SELECT subject, action, record FROM ledger WHERE account_id = ?1 AND subject =";
            let mut rows = self.rows_among(select, &[account.into()], &subjects)?;
            let entries: TxResult<Vec<Entry>> = rows.iter_mut().map(entry).collect();
            for entry in entries.unwrap_or_default() {
                self.prefetched_entries.entry((account, entry.subject)).or_default().push(entry);
            }
        }
        Ok(())
    }

    /// A union, since a list can be planned as a scan. It is filled up with nulls to stay prepared.
    fn rows_among(&mut self, select: &str, first: &[Value], ids: &[ClaimId]) -> TxResult<Vec<Row>> {
        let each = (1..=AT_ONCE).map(|place| format!("{select} ?{}", first.len() + place));
        let (sql, mut rows) = (each.collect::<Vec<_>>().join(" UNION ALL "), Vec::new());
        for some in ids.chunks(AT_ONCE) {
            let listed = (0..AT_ONCE).map(|place| some.get(place).copied().into());
            rows.extend(
                self.db.query(&sql, &first.iter().cloned().chain(listed).collect::<Vec<_>>())?,
            );
        }
        Ok(rows)
    }
}
