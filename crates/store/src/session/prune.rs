//! Retention. Nothing that is unsettled is ever pruned, and neither is the ledger.
//!
//! `now` here is a time that has surely come, and may be well behind the clock.

use std::collections::BTreeMap;

use onceward_core::{
    AccountId, CallId, ClaimId, Counted, ItemId, Key, KeyId, NodeId, Policy, Span, Time, Tx,
    TxResult, machine::UUID_KEY_LIFETIME, rule::tags_of,
};

use super::{
    PUT_SETTING, Session,
    bodies::AnswerOf,
    from_json,
    ledger::{BookOf, METER},
    registry::CredentialOf,
    reviews::ReviewOf,
    to_json,
};
use crate::connection::{Value, values};

/// Small, so that calls wait for no more than a moment behind it.
const BATCH: usize = 100;
const FILED_AT_ONCE: usize = 500;
const NODES_KEPT_FOR: Span = Span::days(1);
const PRUNED_BY: &str = "pruned by";
const TOTALS_PRUNED_UNTIL: &str = "totals pruned until";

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
        self.flush_ledger()?;
        let sql =
            "SELECT id FROM payments WHERE account_id = ?1 AND replayable_until < ?2 LIMIT ?3";
        let spent: Vec<ClaimId> = self.column(sql, values![account, now, BATCH])?;
        for id in &spent {
            self.forget_bodies(*id)?;
            self.run("UPDATE payments SET replayable_until = NULL WHERE id = ?1", values![*id])?;
        }
        let sql = "SELECT id FROM payments WHERE id < ?1 AND account_id = ?2 AND is_settled = 1
                   AND NOT EXISTS (SELECT 1 FROM reviews WHERE reviews.payment = payments.id
                                   AND resolution IS NULL AND kind IN ('unseen', 'reopened'))
                   ORDER BY id LIMIT ?3";
        let first_kept = ClaimId::new((now - keep).max(Time::EPOCH), 0);
        let old: Vec<ClaimId> = self.column(sql, values![first_kept, account, BATCH])?;
        self.look_up_ahead(&old)?;
        old.iter().try_for_each(|id| self.forget_claim(*id))?;
        if !spent.is_empty() || !old.is_empty() {
            self.uncache::<ClaimId>();
            self.uncache::<AnswerOf>();
            self.uncache::<BookOf>();
            self.uncache::<ReviewOf>();
        }
        Ok(Pruned::after(&[spent.len(), old.len()]))
    }

    /// One batch of what belongs to no one account's decisions any more.
    pub fn prune_shared(&mut self, keep: Span, now: Time) -> TxResult<Pruned> {
        // Only what is filed can be pruned.
        if !self.file_recent(FILED_AT_ONCE)? {
            return Ok(Pruned::MoreToDo);
        }
        let is_settled = |table| {
            format!(
                "NOT EXISTS (SELECT 1 FROM claims WHERE claims.id = {table}.payment AND is_settled = 0)"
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
        let emails = "DELETE FROM emails WHERE customer IN (SELECT customer FROM emails WHERE at < ?1 LIMIT ?2)";
        let counts = [
            self.db.execute(emails, values![now - keep, BATCH])?,
            self.db
                .execute(&calls, values![CallId::new((now - keep).max(Time::EPOCH), 0), BATCH])?,
            self.db.execute(&bindings, values![now - UUID_KEY_LIFETIME, BATCH])?,
            self.db.execute(alerts, values![now - keep, BATCH])?,
            self.prune_tallies(keep, now, BATCH)?,
            self.prune_call_index(now - keep, BATCH)?,
            self.prune_reviews(now - keep, BATCH)?,
            self.prune_past_totals(now - keep)?,
        ];
        self.put_time(PRUNED_BY, now)?;
        self.run("DELETE FROM sign_ins WHERE expires_at < ?1", values![now])?;
        self.run("DELETE FROM nodes WHERE seen_at < ?1", values![now - NODES_KEPT_FOR])?;
        let gone = "DELETE FROM handovers WHERE node < ?1 AND node <> ?2 AND node NOT IN (SELECT id FROM nodes)";
        self.run(
            gone,
            values![NodeId::new((now - NODES_KEPT_FOR).max(Time::EPOCH), 0), self.db.node()],
        )?;
        Ok(Pruned::after(&counts.map(|count| usize::try_from(count).unwrap_or(BATCH))))
    }

    pub fn last_pruned_by(&mut self) -> TxResult<Option<Time>> {
        self.time(PRUNED_BY)
    }

    /// Only the totals of periods that end after this are kept.
    pub(super) fn totals_pruned_until(&mut self) -> TxResult<Time> {
        Ok(self.time(TOTALS_PRUNED_UNTIL)?.unwrap_or(Time::EPOCH))
    }

    fn time(&mut self, name: &str) -> TxResult<Option<Time>> {
        self.setting(name)?.map(|stored| from_json(stored).map(Time)).transpose()
    }

    fn put_time(&mut self, name: &str, time: Time) -> TxResult<()> {
        self.run(PUT_SETTING, values![name, to_json(&time.0)?.into_bytes()])
    }

    fn prune_past_totals(&mut self, until: Time) -> TxResult<u64> {
        let until = until.max(self.totals_pruned_until()?);
        self.put_time(TOTALS_PRUNED_UNTIL, until)?;
        self.prune_totals("ends_at <= ?1", until.into())
    }

    fn prune_totals(&mut self, condition: &str, value: Value) -> TxResult<u64> {
        self.flush_ledger()?;
        let some = format!("SELECT {METER} FROM totals WHERE {condition} LIMIT ?2");
        self.db.execute(
            &format!("DELETE FROM totals WHERE ({METER}) IN ({some})"),
            values![value, BATCH],
        )
    }

    /// Those that ended, or whose ancestor did, before this time. It only reads.
    pub fn keys_ended_before(&mut self, time: Time) -> TxResult<Vec<(AccountId, KeyId)>> {
        let keys = self.keys()?;
        let by_id = BTreeMap::from_iter(keys.iter().map(|key| (key.id, key)));
        let has_ended = |key: &&Key| {
            let mut lineage =
                std::iter::successors(Some(*key), |key| by_id.get(&key.parent?).copied());
            let is_orphan =
                |key: &Key| key.parent.is_some_and(|parent| !by_id.contains_key(&parent));
            lineage.any(|key| is_orphan(key) || key.ends_at().is_some_and(|end| end < time))
        };
        Ok(keys.iter().filter(has_ended).map(|key| (key.account, key.id)).collect())
    }

    /// With one batch of its totals. Its name stays for reports, and its parent for the ledger.
    pub fn prune_key(&mut self, id: KeyId) -> TxResult<Pruned> {
        let former = Key { policy: Policy::default(), ..(*self.key(id)?).clone() };
        let sql = "INSERT INTO former_keys (id, record) VALUES (?1, ?2) ON CONFLICT DO NOTHING";
        self.run(sql, values![id, to_json(&former)?])?;
        self.run("DELETE FROM scoped_keys WHERE id = ?1", values![id])?;
        self.run("DELETE FROM credentials WHERE key_id = ?1", values![id])?;
        self.run("DELETE FROM reviews WHERE item = ?1", values![ItemId::from(id)])?;
        for what in Counted::ALL {
            self.run("DELETE FROM counters WHERE name = ?1", values![former.counter(*what)])?;
        }
        self.hold(id, || former.into());
        self.uncache::<CredentialOf>();
        self.uncache::<ReviewOf>();
        let totals = self.prune_totals("holder = ?1", id.into())?;
        Ok(Pruned::after(&[usize::try_from(totals).unwrap_or(BATCH)]))
    }

    fn forget_bodies(&mut self, id: ClaimId) -> TxResult<()> {
        self.run("DELETE FROM bodies WHERE payment = ?1", values![id])?;
        self.forget_request(id)
    }

    fn forget_claim(&mut self, id: ClaimId) -> TxResult<()> {
        let Some(claim) = self.claim(id)? else { return Ok(()) };
        for (tag, at) in tags_of(&*self.account(claim.account)?, &claim) {
            self.unfile(&[tag], at, id)?;
        }
        self.forget_bodies(id)?;
        self.forget_swallowed(id, None)?;
        self.forget_book(id)?;
        self.unlist(id)?;
        self.run("DELETE FROM tallied WHERE subject = ?1", values![id])?;
        self.run("DELETE FROM reviews WHERE payment = ?1", values![id])?;
        self.run("DELETE FROM payments WHERE id = ?1", values![id])
    }
}
