//! Claims, their stored requests and answers, and the indexes that find them.

use std::sync::LazyLock;

use onceward_core::{
    AccountId, Answer, Binding, CallId, Claim, ClaimId, Digest, Filing, Slot, Swallowed, Time,
    TxResult,
};
use serde::{Serialize, de::DeserializeOwned};

use super::{
    Session,
    codec::{compress, decompress, pack, unpack},
};
use crate::connection::values;

/// Of one claim's fields, which never change.
const MOST_REMEMBERED_BYTES: usize = 8 << 10;

/// For one tag, two and so on. They stay prepared, and save a shared store most round trips.
static FILE_UNDER: LazyLock<[String; 8]> = LazyLock::new(|| {
    std::array::from_fn(|last| {
        let rows: Vec<String> = (3..=3 + last).map(|tag| format!("(?{tag}, ?1, ?2)")).collect();
        format!(
            "INSERT INTO tags (tag, at, payment) VALUES {} ON CONFLICT DO NOTHING",
            rows.join(", ")
        )
    })
});

/// Which of a claim's bodies.
#[derive(Clone, Copy)]
pub(super) enum Part {
    Request,
    /// These are in a table of their own, and are sealed as a part.
    Swallowed,
    Answer(Slot),
}

impl Part {
    fn number(self) -> u8 {
        match self {
            Self::Request => 0,
            Self::Answer(Slot::First) => 1,
            Self::Answer(Slot::Latest) => 2,
            Self::Swallowed => 3,
        }
    }

    fn place(self, claim: ClaimId) -> Vec<u8> {
        claim.0.to_be_bytes().into_iter().chain([self.number()]).collect()
    }
}

impl Session<'_> {
    pub(super) fn load_binding(&mut self, name: Digest) -> TxResult<Option<Binding>> {
        let row = self
            .db
            .query("SELECT request, payment, at FROM bindings WHERE name = ?1", values![name])?
            .pop();
        row.map(|mut row| Ok(Binding { request: row.take()?, claim: row.take()?, at: row.take()? }))
            .transpose()
    }

    pub(super) fn save_binding(&mut self, name: Digest, binding: &Binding) -> TxResult<()> {
        let sql = "INSERT INTO bindings (name, request, payment, at) VALUES (?1, ?2, ?3, ?4)
                   ON CONFLICT (name) DO UPDATE
                   SET request = excluded.request, payment = excluded.payment, at = excluded.at";
        self.run(sql, values![name, binding.request, binding.claim, binding.at])
    }

    pub(super) fn load_claim(&mut self, id: ClaimId) -> TxResult<Option<Claim>> {
        if let Some(claim) = self.memory.claims.get(&id) {
            return Ok(Some(claim));
        }
        let sealed: Option<Vec<u8>> =
            self.one("SELECT sealed FROM payments WHERE id = ?1", values![id])?;
        sealed.map(|sealed| self.open_claim(id, &sealed)).transpose()
    }

    pub(super) fn open_claim(&mut self, id: ClaimId, sealed: &[u8]) -> TxResult<Claim> {
        unpack(self.vault.open(&id.0.to_be_bytes(), sealed)?).inspect(|claim| self.remember(claim))
    }

    fn remember(&mut self, claim: &Claim) {
        let fields = claim.movement.content.iter().flat_map(|content| &content.fields);
        if fields
            .map(|field| size_of_val(field) + field.name.len() + field.value.len())
            .sum::<usize>()
            <= MOST_REMEMBERED_BYTES
        {
            self.memory.claims.keep(claim.id, claim);
        }
    }

    pub(super) fn save_claim(&mut self, claim: &Claim) -> TxResult<()> {
        // A storm of retries changes nothing in the claim that answers them.
        if self.memory.claims.holds(&claim.id, claim) {
            return Ok(());
        }
        self.remember(claim);
        let sql = "INSERT INTO payments
                       (id, account_id, sent_at, is_settled, due_at, replayable_until, party, slot, value, sealed)
                   VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)
                   ON CONFLICT (id) DO UPDATE SET
                       is_settled = excluded.is_settled, due_at = excluded.due_at,
                       replayable_until = excluded.replayable_until, party = excluded.party,
                       slot = excluded.slot, value = excluded.value, sealed = excluded.sealed";
        let unseen = claim.unseen_filing();
        let row = values![
            claim.id,
            claim.account,
            claim.sent_at,
            i64::from(claim.is_settled()),
            claim.due_at,
            claim.is_settled().then_some(claim.replayable_until),
            unseen.map(|filing| filing.party),
            unseen.map(|filing| filing.slot),
            unseen.map(|filing| filing.value),
            self.vault.seal(&claim.id.0.to_be_bytes(), &pack(claim)?)?,
        ];
        self.run(sql, row)
    }

    pub(super) fn save_tags(&mut self, tags: &[Digest], at: Time, claim: ClaimId) -> TxResult<()> {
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
        let sql = "DELETE FROM tags WHERE tag = ?1 AND at = ?2 AND payment = ?3";
        tags.iter().try_for_each(|tag| self.run(sql, values![*tag, at, claim]))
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
        Ok(due)
    }

    pub(super) fn load_swallowed(&mut self, claim: ClaimId) -> TxResult<Option<Swallowed>> {
        let sql =
            "SELECT call, key_id, sealed FROM swallowed WHERE payment = ?1 ORDER BY call LIMIT 1";
        let Some(mut row) = self.db.query(sql, values![claim])?.pop() else { return Ok(None) };
        let (call, key, sealed): (_, _, Vec<u8>) = (row.take()?, row.take()?, row.take()?);
        let request = decompress(&self.vault.open(&Part::Swallowed.place(claim), &sealed)?)?;
        Ok(Some(Swallowed { call, key, request }))
    }

    pub(super) fn save_swallowed(&mut self, claim: ClaimId, swallowed: &Swallowed) -> TxResult<()> {
        let sql = "INSERT INTO swallowed (payment, call, key_id, sealed) VALUES (?1, ?2, ?3, ?4)";
        let sealed =
            self.vault.seal(&Part::Swallowed.place(claim), &compress(&swallowed.request)?)?;
        self.run(sql, values![claim, swallowed.call, swallowed.key, sealed])
    }

    pub(super) fn delete_swallowed(
        &mut self,
        claim: ClaimId,
        call: Option<CallId>,
    ) -> TxResult<()> {
        self.run(
            "DELETE FROM swallowed WHERE payment = ?1 AND call = coalesce(?2, call)",
            values![claim, call],
        )
    }

    pub(super) fn load_filed(
        &mut self,
        tag: Digest,
        since: Time,
        most: usize,
    ) -> TxResult<Vec<(Time, ClaimId)>> {
        let sql = "SELECT at, payment FROM tags WHERE tag = ?1 AND at >= ?2 ORDER BY at DESC, payment DESC LIMIT ?3";
        let rows = self.db.query(sql, values![tag, since, most])?;
        rows.into_iter().map(|mut row| Ok((row.take()?, row.take()?))).collect()
    }

    /// Three ranges of one index, which skip the claims that are known to be distinct.
    pub(super) fn load_unseen(&mut self, filing: &Filing, since: Time) -> TxResult<Vec<ClaimId>> {
        let sql = "SELECT id FROM payments WHERE party = ?1 AND slot < ?2 AND sent_at >= ?4 UNION ALL
                   SELECT id FROM payments WHERE party = ?1 AND slot > ?2 AND sent_at >= ?4 UNION ALL
                   SELECT id FROM payments WHERE party = ?1 AND slot = ?2 AND value = ?3 AND sent_at >= ?4";
        self.column(sql, values![filing.party, filing.slot, filing.value, since])
    }

    pub(super) fn load_answer(&mut self, claim: ClaimId, slot: Slot) -> TxResult<Option<Answer>> {
        let name = (claim, Part::Answer(slot).number());
        if let Some(answer) = self.memory.answers.get(&name) {
            return Ok(answer);
        }
        let answer = self.load_body(claim, Part::Answer(slot))?;
        self.memory.answers.keep(name, &answer);
        Ok(answer)
    }

    pub(super) fn load_body<T: DeserializeOwned>(
        &mut self,
        claim: ClaimId,
        part: Part,
    ) -> TxResult<Option<T>> {
        let sql = "SELECT sealed FROM bodies WHERE payment = ?1 AND part = ?2";
        let sealed: Option<Vec<u8>> = self.one(sql, values![claim, i64::from(part.number())])?;
        sealed.map(|sealed| decompress(&self.vault.open(&part.place(claim), &sealed)?)).transpose()
    }

    pub(super) fn save_body(
        &mut self,
        claim: ClaimId,
        part: Part,
        body: &impl Serialize,
    ) -> TxResult<()> {
        let sql = "INSERT INTO bodies (payment, part, sealed) VALUES (?1, ?2, ?3)
                   ON CONFLICT (payment, part) DO UPDATE SET sealed = excluded.sealed";
        self.memory.answers.forget(&(claim, part.number()));
        let sealed = self.vault.seal(&part.place(claim), &compress(body)?)?;
        self.run(sql, values![claim, i64::from(part.number()), sealed])
    }

    pub(super) fn delete_body(&mut self, claim: ClaimId, part: Part) -> TxResult<()> {
        self.run(
            "DELETE FROM bodies WHERE payment = ?1 AND part = ?2",
            values![claim, i64::from(part.number())],
        )
    }
}
