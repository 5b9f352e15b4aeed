//! Retention. Nothing that is unsettled is ever pruned, and neither is the ledger.

use onceward_core::{
    AccountId, CallId, ClaimId, Span, Time, Tx, TxResult, machine::UUID_KEY_LIFETIME, rule::tags_of,
};

use super::Session;
use crate::connection::values;

/// Small, so that calls wait for no more than a moment behind it.
const BATCH: usize = 100;
const NODES_KEPT_FOR: Span = Span::days(1);

/// Whether a batch was full.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pruned {
    All,
    MoreToDo,
}

impl Pruned {
    fn after(counts: &[usize]) -> Self {
        if counts.contains(&BATCH) { Self::MoreToDo } else { Self::All }
    }
}

impl Session<'_> {
    /// One batch of an account's answers that no rule can replay, and of its old claims.
    pub fn prune_account(&mut self, account: AccountId, keep: Span, now: Time) -> TxResult<Pruned> {
        let sql =
            "SELECT id FROM payments WHERE account_id = ?1 AND replayable_until < ?2 LIMIT ?3";
        let spent: Vec<ClaimId> = self.column(sql, values![account, now, BATCH])?;
        for id in &spent {
            self.run("DELETE FROM bodies WHERE payment = ?1", values![*id])?;
            self.run("UPDATE payments SET replayable_until = NULL WHERE id = ?1", values![*id])?;
        }
        let sql = "SELECT id FROM payments WHERE id < ?1 AND account_id = ?2 AND is_settled = 1
                   AND NOT EXISTS (SELECT 1 FROM reviews WHERE reviews.payment = payments.id
                                   AND resolution IS NULL AND kind IN ('unseen', 'reopened'))
                   ORDER BY id LIMIT ?3";
        let first_kept = ClaimId::new((now - keep).max(Time::EPOCH), 0);
        let old: Vec<ClaimId> = self.column(sql, values![first_kept, account, BATCH])?;
        old.iter().try_for_each(|id| self.forget_claim(*id))?;
        if !spent.is_empty() || !old.is_empty() {
            self.memory = Default::default();
        }
        Ok(Pruned::after(&[spent.len(), old.len()]))
    }

    /// One batch of what belongs to no one account's decisions any more.
    pub fn prune_shared(&mut self, keep: Span, now: Time) -> TxResult<Pruned> {
        let is_settled = |table| {
            format!(
                "NOT EXISTS (SELECT 1 FROM payments WHERE payments.id = {table}.payment AND is_settled = 0)"
            )
        };
        let calls = format!(
            "DELETE FROM calls WHERE seq IN (SELECT seq FROM calls WHERE id < ?1 AND {} ORDER BY id LIMIT ?2)",
            is_settled("calls")
        );
        // The age is tested twice, since another node may bind the key anew in between.
        let bindings = format!(
            "DELETE FROM bindings WHERE at < ?1
             AND name IN (SELECT name FROM bindings WHERE at < ?1 AND {} LIMIT ?2)",
            is_settled("bindings")
        );
        let alerts = "DELETE FROM alerts WHERE id IN
                      (SELECT id FROM alerts WHERE record IS NULL AND at < ?1 LIMIT ?2)";
        let counts = [
            self.db
                .execute(&calls, values![CallId::new((now - keep).max(Time::EPOCH), 0), BATCH])?,
            self.db.execute(&bindings, values![now - UUID_KEY_LIFETIME, BATCH])?,
            self.db.execute(alerts, values![now - keep, BATCH])?,
            self.prune_tallies(keep, now, BATCH)?,
        ];
        self.run("DELETE FROM sign_ins WHERE expires_at < ?1", values![now])?;
        self.run("DELETE FROM nodes WHERE seen_at < ?1", values![now - NODES_KEPT_FOR])?;
        Ok(Pruned::after(&counts.map(|count| usize::try_from(count).unwrap_or(BATCH))))
    }

    fn forget_claim(&mut self, id: ClaimId) -> TxResult<()> {
        let Some(claim) = self.claim(id)? else { return Ok(()) };
        for (tag, at) in tags_of(&*self.account(claim.account)?, &claim) {
            self.unfile(&[tag], at, id)?;
        }
        self.run("DELETE FROM bodies WHERE payment = ?1", values![id])?;
        self.forget_swallowed(id, None)?;
        self.run("DELETE FROM tallied WHERE subject = ?1", values![id])?;
        self.run("DELETE FROM reviews WHERE payment = ?1", values![id])?;
        self.run("DELETE FROM payments WHERE id = ?1", values![id])
    }
}
