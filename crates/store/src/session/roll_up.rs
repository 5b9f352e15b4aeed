//! Follows the audit log and keeps the tallies current, so that payments write nothing for reports.
//!
//! A round is planned on a snapshot and then applied in a short write, unless another node got
//! there first. Money is read from the ledger by subject, and what each subject last added is kept.
//! Looking at one again therefore adds only the difference, and an intent counts once.

use std::collections::BTreeSet;

use onceward_core::{
    CallId, Claim, ClaimId, Reservation, Time, Tx, TxResult,
    spend::{Share, Spent},
};

use super::{
    Session,
    codec::{pack, unpack},
    follow::{AT_ONCE, Follower},
    tallies::Changes,
};
use crate::connection::{Value, values};

const PROGRESS: &str = "roll-up";

/// What the tallies have yet to take in.
#[derive(Debug, Clone)]
pub struct Round {
    follower: Follower,
    changes: Changes,
    subjects: Vec<Vec<Value>>,
    /// More was waiting than one round takes.
    pub is_partial: bool,
}

impl Session<'_> {
    /// Only reads. There is no round if nothing has happened.
    pub fn plan_round(&mut self, now: Time) -> TxResult<Option<Round>> {
        let mut follower = self.follower(PROGRESS)?;
        let (calls, has_more_calls) = self.ended_calls(&mut follower, now)?;
        let sql = "SELECT subject FROM tallied WHERE due_at <= ?1 LIMIT ?2";
        let mut subjects: BTreeSet<ClaimId> =
            self.column(sql, values![now, AT_ONCE])?.into_iter().collect();
        if !follower.has_moved() && subjects.is_empty() {
            return Ok(None);
        }
        let is_partial = has_more_calls || subjects.len() == AT_ONCE;
        let mut changes = Changes::default();
        for call in &calls {
            Share::of_duplicate(call).iter().for_each(|share| changes.add(share, 1));
            if let Some(id) = call.claim {
                subjects.extend(self.claim(id)?.map(|claim| claim.subject));
            }
        }
        let restated = subjects
            .into_iter()
            .filter_map(|subject| self.restate(subject, &mut changes, now).transpose());
        let subjects = restated.collect::<TxResult<_>>()?;

        Ok(Some(Round { follower, changes, subjects, is_partial }))
    }

    /// Returns false, and changes nothing, if another round was applied since this one was planned.
    pub fn apply_round(&mut self, round: &Round) -> TxResult<bool> {
        if !self.save_follower(&round.follower)? {
            return Ok(false);
        }
        self.save_changes(&round.changes)?;
        let on_conflict =
            "(subject) DO UPDATE SET due_at = excluded.due_at, share = excluded.share";
        self.upsert("tallied (subject, due_at, share)", &round.subjects, on_conflict)?;
        Ok(true)
    }

    /// Has the next round look at a subject that changed with no call.
    pub fn retally(&mut self, subject: ClaimId) -> TxResult<()> {
        self.run("INSERT INTO tallied (subject, due_at) VALUES (?1, 0) ON CONFLICT (subject) DO UPDATE SET due_at = 0", values![subject])
    }

    /// Adds how a subject's share has changed, and returns its new row if that differs.
    fn restate(
        &mut self,
        subject: ClaimId,
        changes: &mut Changes,
        now: Time,
    ) -> TxResult<Option<Vec<Value>>> {
        let sql = "SELECT due_at, share FROM tallied WHERE subject = ?1";
        let (was_due, old): (Option<Time>, Option<Vec<u8>>) =
            match self.db.query(sql, values![subject])?.pop() {
                Some(mut row) => (row.take()?, row.take()?),
                None => (None, None),
            };
        let (share, due) = match self.claim(subject)? {
            Some(first) => {
                let Spent { moved, next_look } = Spent::by(self, &first, was_due.is_some(), now)?;
                (moved.map(|moved| self.spend_share(&first, moved)).transpose()?, next_look)
            }
            None => (old.as_ref().map(unpack).transpose()?, None),
        };
        let new = share.as_ref().map(pack).transpose()?;
        if new != old {
            old.as_ref().map(unpack).transpose()?.iter().for_each(|old| changes.add(old, -1));
            share.iter().for_each(|share| changes.add(share, 1));
        }
        Ok(((due, &new) != (was_due, &old)).then(|| values![subject, due, new].to_vec()))
    }

    fn spend_share(&mut self, first: &Claim, moved: Reservation) -> TxResult<Share> {
        let ids = BTreeSet::from([first.id, moved.claim]).into_iter();
        let calls = ids.filter_map(|id| self.call(CallId(id.0)).transpose());
        Ok(Share::of_spend(first.account, moved, &calls.collect::<TxResult<Vec<_>>>()?))
    }
}
