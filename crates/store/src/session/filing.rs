//! The indexes that find claims: tags, the unseen, and those that are due.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use onceward_core::{AccountId, Claim, ClaimId, Digest, Filing, Span, Time, TxResult};

use super::{
    Session,
    rows::{Layers, Lookup},
};
use crate::{
    connection::{Row, Value, values},
    vault::Vault,
};

const LONGEST_CACHED_LIST: usize = 64;

/// For one tag, two and so on, so that they stay prepared.
static FILE_UNDER: LazyLock<[String; 8]> = LazyLock::new(|| {
    std::array::from_fn(|last| {
        let rows: Vec<String> = (3..=3 + last).map(|tag| format!("(?{tag}, ?1, ?2)")).collect();
        format!(
            "INSERT INTO tags (tag, at, payment) VALUES {} ON CONFLICT DO NOTHING",
            rows.join(", ")
        )
    })
});

type List = Vec<(Time, ClaimId)>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Filed {
    tag: Digest,
    since: Time,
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

impl Lookup for Filed {
    type Found = List;
    const SQL: &str = "SELECT at, payment FROM tags WHERE tag = ?1 AND at >= ?2 ORDER BY at DESC, payment DESC LIMIT ?3";
    const NAMES_CLAIMS: bool = true;

    fn values(&self) -> Vec<Value> {
        vec![self.tag.into(), self.since.into(), self.most.into()]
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
        SELECT sent_at, id AS payment FROM payments WHERE party = ?1 AND slot < ?2 AND sent_at >= ?4 UNION ALL
        SELECT sent_at, id FROM payments WHERE party = ?1 AND slot > ?2 AND sent_at >= ?4 UNION ALL
        SELECT sent_at, id FROM payments WHERE party = ?1 AND slot = ?2 AND value = ?3 AND sent_at >= ?4";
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

impl Session<'_> {
    pub(super) fn save_tags(&mut self, tags: &[Digest], at: Time, claim: ClaimId) -> TxResult<()> {
        self.note_tags(tags, (at, claim), true);
        for some in tags.chunks(FILE_UNDER.len()) {
            let sql = FILE_UNDER.get(some.len() - 1).map_or("", String::as_str);
            let cells =
                [at.into(), claim.into()].into_iter().chain(some.iter().map(|tag| (*tag).into()));
            self.run(sql, &cells.collect::<Vec<_>>())?;
        }
        Ok(())
    }

    pub(super) fn delete_tags(
        &mut self,
        tags: &[Digest],
        at: Time,
        claim: ClaimId,
    ) -> TxResult<()> {
        self.note_tags(tags, (at, claim), false);
        let sql = "DELETE FROM tags WHERE tag = ?1 AND at = ?2 AND payment = ?3";
        tags.iter().try_for_each(|tag| self.run(sql, values![*tag, at, claim]))
    }

    fn note_tags(&mut self, tags: &[Digest], entry: (Time, ClaimId), is_filed: bool) {
        for tag in tags.iter().filter(|_| self.db.is_desk()) {
            self.rows.refilings.tags.edit(*tag, BTreeMap::new).insert(entry, is_filed);
        }
    }

    pub(super) fn note_filing(&mut self, claim: &Claim) {
        if let Some(filing) = claim.filing.filter(|_| self.db.is_desk()) {
            let of_party = self.rows.refilings.unseen.edit(filing.party, BTreeMap::new);
            of_party.insert((claim.sent_at, claim.id), claim.unseen_filing().copied());
        }
    }

    pub(super) fn load_filed(&mut self, tag: Digest, since: Time, most: usize) -> TxResult<List> {
        if !self.db.is_desk() {
            return self.look_up(&Filed { tag, since, most });
        }
        let changes = self.rows.refilings.tags.get(&tag).cloned().unwrap_or_default();
        // Each that was taken out may leave room for an older one.
        let fetched = most.saturating_add(changes.values().filter(|is_filed| !**is_filed).count());
        let stored = self.look_up(&Filed { tag, since: whole_minute(since), most: fetched })?;
        let all: BTreeMap<_, _> =
            stored.into_iter().map(|own| (own, true)).chain(changes).collect();
        let filed = all.into_iter().rev().filter(|((at, _), is_filed)| *is_filed && *at >= since);
        Ok(filed.map(|(entry, _)| entry).take(most).collect())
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
        let select = "SELECT id FROM payments WHERE account_id = ?1 AND due_at <= ?2";
        let mut due = self.column(
            &format!("{select} AND is_settled = 0 ORDER BY id DESC LIMIT ?3"),
            values![account, now, most],
        )?;
        let rest = values![account, now, most.saturating_sub(due.len())];
        due.extend(self.column::<ClaimId>(
            &format!("{select} AND is_settled = 1 ORDER BY due_at LIMIT ?3"),
            rest,
        )?);
        self.look_up_ahead(&due).map(|()| due)
    }
}
