//! Keeps each account's flows, and has them learn from the audit log.
//!
//! Every change moves the learner's place in the log on by a round, and only if nobody else has.
//! So neither two nodes, nor a node and a person, overwrite each other.

use std::collections::{BTreeMap, BTreeSet, btree_map::Entry};

use onceward_core::{AccountId, Claim, ClaimId, StoreError, Time, Tx, TxResult, rule::flow::Flows};

use super::{
    Session,
    codec::{pack, unpack},
    follow::Follower,
};
use crate::connection::values;

const PROGRESS: &str = "learning";
const AT_ONCE: usize = 250;
/// Older calls teach nothing that these do not, and describe older code.
const LONGEST_BACKLOG: i64 = 200_000;

/// What the flows have yet to take in.
#[derive(Debug, Clone)]
pub struct Lessons {
    follower: Follower,
    flows: BTreeMap<AccountId, Flows>,
}

impl Session<'_> {
    /// Each account that has flows, with a number that grows whenever they change.
    pub fn flow_versions(&mut self) -> TxResult<Vec<(AccountId, i64)>> {
        let rows = self.db.query("SELECT account_id, version FROM flows", &[])?;
        rows.into_iter().map(|mut row| Ok((row.take()?, row.take()?))).collect()
    }

    pub fn flows(&mut self, account: AccountId) -> TxResult<Flows> {
        let sealed: Option<Vec<u8>> =
            self.one("SELECT sealed FROM flows WHERE account_id = ?1", values![account])?;
        let open = |sealed: Vec<u8>| unpack(self.vault.open(&place_of_flows(account), &sealed)?);
        sealed.map(open).transpose().map(Option::unwrap_or_default)
    }

    /// Those that are still stored and readable, in one round trip.
    pub fn claims(
        &mut self,
        ids: impl IntoIterator<Item = ClaimId>,
    ) -> TxResult<BTreeMap<ClaimId, Claim>> {
        let ids = Vec::from_iter(BTreeSet::from_iter(ids));
        Ok(self.look_up_all(&ids)?.into_iter().flatten().map(|own| (own.id, *own)).collect())
    }

    /// For a person's word. It fails in passing if a round of learning came in between.
    pub fn change_flows<T>(
        &mut self,
        account: AccountId,
        change: impl FnOnce(&mut Flows) -> T,
    ) -> TxResult<T> {
        let (follower, mut flows) = (self.follower(PROGRESS)?, self.flows(account)?);
        let result = change(&mut flows);
        match self.apply_lessons(&Lessons { follower, flows: [(account, flows)].into() })? {
            true => Ok(result),
            false => {
                Err(StoreError::Passing("the flow changed at the same moment; try again".into()))
            }
        }
    }

    /// Only reads. There are none if nothing has happened.
    pub fn plan_lessons(&mut self, now: Time) -> TxResult<Option<Lessons>> {
        self.rehearse(|tx| tx.next_lessons(now))
    }

    fn next_lessons(&mut self, now: Time) -> TxResult<Option<Lessons>> {
        let mut follower = self.follower(PROGRESS)?;
        let newest: Option<i64> =
            self.one("SELECT seq FROM calls ORDER BY seq DESC LIMIT 1", &[])?;
        follower.skip_to(newest.unwrap_or(0) - LONGEST_BACKLOG);
        let (calls, _) = self.ended_calls(&mut follower, AT_ONCE, now)?;
        let mut lists = Vec::new();
        for claim in self.claims(calls.iter().filter_map(|call| call.claim))?.into_values() {
            lists.extend(Flows::lists_before(&*self.account(claim.account)?, &claim));
        }
        self.fetch_filed(
            lists.into_iter().map(|(tag, until, most)| (tag, Time::EPOCH..=until, most)),
        )?;
        let mut flows = BTreeMap::new();
        for call in calls.iter().filter(|call| call.claim.is_some()) {
            let Some(account) = call.account else { continue };
            let own = match flows.entry(account) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(self.flows(account)?),
            };
            match own.learn_from_call(self, call) {
                // One damaged claim must not end all learning. Its own next use reports it.
                Ok(()) | Err(StoreError::Lasting(_)) => {}
                Err(passing) => return Err(passing),
            }
        }
        Ok(follower.has_moved().then_some(Lessons { follower, flows }))
    }

    /// Returns false, and changes nothing, if any flows have changed since these were planned.
    pub fn apply_lessons(&mut self, lessons: &Lessons) -> TxResult<bool> {
        let is_first = self.save_follower(&lessons.follower)?;
        let sql = "INSERT INTO flows (account_id, version, sealed) VALUES (?1, 1, ?2)
                   ON CONFLICT (account_id) DO UPDATE SET version = flows.version + 1, sealed = excluded.sealed";
        for (account, flows) in lessons.flows.iter().filter(|_| is_first) {
            let sealed = self.vault.seal(&place_of_flows(*account), &pack(flows)?)?;
            self.run(sql, values![*account, sealed])?;
        }
        Ok(is_first)
    }
}

/// What the record is sealed to, apart from the account's own.
pub(crate) fn place_of_flows(account: AccountId) -> Vec<u8> {
    [b"flows".as_slice(), &account.0.to_be_bytes()].concat()
}
