//! The indexes that find claims: tags, the unseen, and those that are due.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

use onceward_core::{AccountId, Claim, ClaimId, Digest, Filing, Span, Time, TxResult};

use super::{
    Session,
    rows::{Layers, Lookup},
};
use crate::{
    batched::Batched,
    connection::{Row, Sql, Value, values},
    recent::{Change, Tagged},
    vault::Vault,
};

const LONGEST_CACHED_LIST: usize = 64;

/// A backlog of settled claims must not make each round of recovery read them all.
const MOST_LOOKED_THROUGH: usize = 5_000;

static FILE: Batched =
    Batched::insert("fresh_tags", &["tag", "at", "payment"], 0, "ON CONFLICT DO NOTHING");

const UNFILE_FRESH: &str = "DELETE FROM fresh_tags WHERE tag = ?1 AND at = ?2 AND payment = ?3";
const UNFILE_OLD: &str = "DELETE FROM tags WHERE tag = ?1 AND payment = ?3
                          AND at = CASE WHEN ?2 <= (SELECT newest FROM aged) THEN ?2 END";

type List = Vec<(Time, ClaimId)>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Filed {
    tag: Digest,
    since: Time,
    until: Time,
    most: usize,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Unseen {
    place: [Digest; 3],
    since: Time,
}

/// What the jobs at a desk have done to the lists, which the fetched ones do not show.
#[derive(Default)]
pub(super) struct Refilings {
    /// By tag: whether each is now under it.
    tags: Layers<Digest, BTreeMap<(Time, ClaimId), bool>>,
    /// By party: each claim's filing, if it is unseen.
    unseen: Layers<Digest, BTreeMap<(Time, ClaimId), Option<Filing>>>,
}

impl Refilings {
    pub(super) fn end_job(&mut self, counts: bool) {
        self.tags.end_job(counts);
        self.unseen.end_job(counts);
    }
}

fn list(rows: Vec<Row>) -> TxResult<List> {
    rows.into_iter().map(|mut row| Ok((row.take()?, row.take()?))).collect()
}

impl Filed {
    fn new(tag: Digest, period: &RangeInclusive<Time>, most: usize) -> Self {
        Self { tag, since: whole_minute(*period.start()), until: *period.end(), most }
    }
}

impl Lookup for Filed {
    type Found = List;
    /// Up to `most` from each table. A null tag spares SQLite the search of `tags`, and a condition
    /// that is merely false would not.
    const SQL: &str = "
        SELECT * FROM (SELECT at, payment FROM fresh_tags WHERE tag = ?1 AND at >= ?2 AND at <= ?3
                       ORDER BY at DESC, payment DESC LIMIT ?4) AS fresh UNION ALL
        SELECT * FROM (SELECT at, payment FROM tags WHERE at >= ?2 AND at <= ?3
                       AND tag = CASE WHEN ?2 <= (SELECT newest FROM aged) THEN ?1 END
                       ORDER BY at DESC, payment DESC LIMIT ?4) AS old";
    const NAMES_CLAIMS: bool = true;

    fn values(&self) -> Vec<Value> {
        vec![self.tag.into(), self.since.into(), self.until.into(), self.most.into()]
    }

    fn parse(&self, rows: Vec<Row>, _: &Vault) -> TxResult<List> {
        list(rows)
    }

    fn is_small(found: &List) -> bool {
        found.len() <= LONGEST_CACHED_LIST
    }
}

impl Lookup for Unseen {
    type Found = List;
    /// Three ranges of one index, which skip the claims that are known to be distinct.
    const SQL: &str = "
        SELECT sent_at, id AS payment FROM claims WHERE party = ?1 AND slot < ?2 AND sent_at >= ?4 UNION ALL
        SELECT sent_at, id FROM claims WHERE party = ?1 AND slot > ?2 AND sent_at >= ?4 UNION ALL
        SELECT sent_at, id FROM claims WHERE party = ?1 AND slot = ?2 AND value = ?3 AND sent_at >= ?4";
    const NAMES_CLAIMS: bool = true;

    fn values(&self) -> Vec<Value> {
        self.place.map(Value::from).into_iter().chain([self.since.into()]).collect()
    }

    fn parse(&self, rows: Vec<Row>, _: &Vault) -> TxResult<List> {
        list(rows)
    }

    fn is_small(found: &List) -> bool {
        found.len() <= LONGEST_CACHED_LIST
    }
}

/// A job's `since` moves with the clock, and its next run has to ask for the same list.
fn whole_minute(since: Time) -> Time {
    since - Span(since.0.rem_euclid(Span::minutes(1).0))
}

/// Each with whether it is filed, or else unfiled. None may be both.
pub(crate) fn write_tags(db: &mut dyn Sql, all: &[(Tagged, bool)]) -> TxResult<()> {
    let mut cells = Vec::with_capacity(all.len() * 3);
    for ((tag, at, claim), is_filed) in all.iter().copied() {
        let row = [tag.into(), at.into(), claim.into()];
        match is_filed {
            true => cells.extend(row),
            // In this order, an entry that is being aged at this moment is not missed.
            false => {
                db.run(UNFILE_FRESH, &row)?;
                db.run(UNFILE_OLD, &row)?;
            }
        }
    }
    db.write(&FILE, &cells)
}

impl Session<'_> {
    pub(super) fn refile(
        &mut self,
        tags: &[Digest],
        at: Time,
        claim: ClaimId,
        is_filed: bool,
    ) -> TxResult<()> {
        if self.is_rehearsal {
            return Ok(());
        } else if let Some(recent) = self.recent()? {
            recent.change(Change::Tags(tags.to_vec(), at, claim, is_filed));
            return Ok(());
        }
        for tag in tags.iter().filter(|_| self.db.is_desk()) {
            self.rows.refilings.tags.edit(*tag, BTreeMap::new).insert((at, claim), is_filed);
        }
        write_tags(self.db, &Vec::from_iter(tags.iter().map(|tag| ((*tag, at, claim), is_filed))))
    }

    pub(super) fn note_filing(&mut self, claim: &Claim) {
        if let Some(filing) = claim.filing.filter(|_| self.db.is_desk()) {
            let of_party = self.rows.refilings.unseen.edit(filing.party, BTreeMap::new);
            of_party.insert((claim.sent_at, claim.id), claim.unseen_filing().copied());
        }
    }

    /// The newest in a period: those of the table, with the changes that it does not show yet.
    pub(super) fn load_filed(
        &mut self,
        tag: Digest,
        period: RangeInclusive<Time>,
        most: usize,
    ) -> TxResult<List> {
        let at_desk = self.rows.refilings.tags.get(&tag).cloned().unwrap_or_default();
        let recent = self.recent()?.into_iter().flat_map(|recent| recent.under(tag, *period.end()));
        let (mut changes, mut filed) = (Vec::new(), 0);
        for (entry, is_filed) in recent {
            if filed == most {
                break;
            }
            filed += usize::from(is_filed);
            changes.push((entry, is_filed));
        }
        changes.extend(at_desk);
        // Each that was taken out may leave room for an older one.
        let unfiled = changes.iter().filter(|(_, is_filed)| !is_filed).count();
        let stored = self.look_up(&Filed::new(tag, &period, most.saturating_add(unfiled)))?;
        let all = BTreeMap::from_iter(stored.into_iter().map(|own| (own, true)).chain(changes));
        let filed =
            all.into_iter().rev().filter(|((at, _), is_filed)| *is_filed && period.contains(at));
        Ok(filed.map(|(entry, _)| entry).take(most).collect())
    }

    /// In a rehearsal: loads these lists, each for a period, and then their claims.
    pub(super) fn fetch_filed(
        &mut self,
        lists: impl Iterator<Item = (Digest, RangeInclusive<Time>, usize)>,
    ) -> TxResult<()> {
        let names = lists.map(|(tag, period, most)| Filed::new(tag, &period, most));
        let filed = self.look_up_all(&Vec::from_iter(names))?.into_iter().flatten();
        self.look_up_ahead(&Vec::from_iter(BTreeSet::from_iter(filed.map(|(_, id)| id))))
    }

    pub(super) fn load_unseen(&mut self, filing: &Filing, since: Time) -> TxResult<Vec<ClaimId>> {
        let Filing { party, slot, value } = *filing;
        let stored = Unseen { place: [party, slot, value], since: whole_minute(since) };
        let mut all = BTreeSet::from_iter(self.look_up(&stored)?);
        for (entry, unseen) in self.rows.refilings.unseen.get(&party).into_iter().flatten() {
            match unseen.is_some_and(|own| own.slot != slot || own.value == value) {
                true => all.insert(*entry),
                false => all.remove(entry),
            };
        }
        Ok(all.into_iter().filter(|(sent_at, _)| *sent_at >= since).map(|(_, id)| id).collect())
    }

    /// The unsettled from the newest, then the others from the longest due.
    pub(super) fn load_due(
        &mut self,
        account: AccountId,
        now: Time,
        most: usize,
    ) -> TxResult<Vec<ClaimId>> {
        let from = "FROM claims WHERE account_id = ?1 AND due_at <= ?2 ORDER BY due_at";
        let unsettled = format!(
            "SELECT id FROM (SELECT id, is_settled {from} DESC LIMIT {MOST_LOOKED_THROUGH}) AS latest
             WHERE is_settled = 0 ORDER BY id DESC LIMIT ?3"
        );
        let mut due: Vec<ClaimId> = self.column(&unsettled, values![account, now, most])?;
        let taken = BTreeSet::from_iter(due.iter().copied());
        let longest =
            self.column(&format!("SELECT id {from} LIMIT ?3"), values![account, now, most])?;
        due.extend(longest.into_iter().filter(|id| !taken.contains(id)));
        due.truncate(most);
        self.look_up_ahead(&due).map(|()| due)
    }
}
