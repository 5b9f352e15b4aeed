//! A claim's stored requests and answers.

use onceward_core::{Answer, CallId, ClaimId, Request, Slot, Swallowed, TxResult};
use serde::{Serialize, de::DeserializeOwned};

use super::{
    Session,
    codec::{compress, decompress},
    rows::{Lookup, Trust},
};
use crate::{
    connection::{Row, Value, values},
    vault::Vault,
};

const SELECT: &str = "SELECT sealed FROM bodies WHERE payment = ?1 AND part = ?2";
/// A larger one takes up the node's room for bodies for as long as anything holds it.
const LARGEST_CACHED_ANSWER: usize = 16 << 10;

/// Which of a claim's bodies. These numbers are stored.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part {
    Request = 0,
    FirstAnswer = 1,
    LatestAnswer = 2,
    /// These are in a table of their own, and are sealed as a part.
    Swallowed = 3,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Body(ClaimId, Part);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct RequestOf(Body);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct AnswerOf(Body);

impl Body {
    fn values(self) -> Vec<Value> {
        vec![self.0.into(), (self.1 as i64).into()]
    }

    fn place(self) -> Vec<u8> {
        self.0.0.to_be_bytes().into_iter().chain([self.1 as u8]).collect()
    }

    fn seal(self, body: &impl Serialize, vault: &Vault) -> TxResult<Vec<u8>> {
        vault.seal(&self.place(), &compress(body)?)
    }

    fn open<T: DeserializeOwned>(self, row: &mut Row, vault: &Vault) -> TxResult<T> {
        decompress(&vault.open(&self.place(), &row.take::<Vec<u8>>()?)?)
    }
}

impl RequestOf {
    pub(super) fn new(claim: ClaimId) -> Self {
        Self(Body(claim, Part::Request))
    }
}

impl AnswerOf {
    pub(super) fn new(claim: ClaimId, slot: Slot) -> Self {
        Self(match slot {
            Slot::First => Body(claim, Part::FirstAnswer),
            Slot::Latest => Body(claim, Part::LatestAnswer),
        })
    }
}

impl Lookup for RequestOf {
    type Found = Option<Request>;
    const SQL: &str = SELECT;

    fn values(&self) -> Vec<Value> {
        self.0.values()
    }

    fn parse(&self, mut rows: Vec<Row>, vault: &Vault) -> TxResult<Self::Found> {
        rows.first_mut().map(|row| self.0.open(row, vault)).transpose()
    }

    /// It may hold a card's details, which are kept no longer than they are needed.
    fn is_small(_: &Self::Found) -> bool {
        false
    }
}

impl Lookup for AnswerOf {
    type Found = Option<Answer>;
    const SQL: &str = SELECT;
    const TRUST: Trust = Trust::WhileCached;
    /// Enough for a storm of retries.
    const CACHED: usize = 32;

    fn values(&self) -> Vec<Value> {
        self.0.values()
    }

    fn parse(&self, mut rows: Vec<Row>, vault: &Vault) -> TxResult<Self::Found> {
        rows.first_mut().map(|row| self.0.open(row, vault)).transpose()
    }

    fn is_small(found: &Self::Found) -> bool {
        found.as_ref().is_none_or(|answer| answer.body.len() < LARGEST_CACHED_ANSWER)
    }
}

impl Session<'_> {
    fn save_body(&mut self, name: Body, body: &impl Serialize) -> TxResult<()> {
        let sql = "INSERT INTO bodies (payment, part, sealed) VALUES (?1, ?2, ?3)
                   ON CONFLICT (payment, part) DO UPDATE SET sealed = excluded.sealed";
        self.run_with(sql, |vault| {
            Ok(name.values().into_iter().chain([name.seal(body, vault)?.into()]).collect())
        })
    }

    pub(super) fn save_answer(&mut self, name: AnswerOf, answer: &Answer) -> TxResult<()> {
        self.save_body(name.0, answer).map(|()| self.hold(name, || Some(answer.clone())))
    }

    pub(super) fn save_request(&mut self, name: RequestOf, request: &Request) -> TxResult<()> {
        self.save_body(name.0, request).map(|()| self.hold(name, || Some(request.clone())))
    }

    pub(super) fn delete_request(&mut self, name: RequestOf) -> TxResult<()> {
        let sql = "DELETE FROM bodies WHERE payment = ?1 AND part = ?2";
        self.run(sql, &name.0.values()).map(|()| self.hold(name, || None))
    }

    pub(super) fn load_swallowed(&mut self, claim: ClaimId) -> TxResult<Option<Swallowed>> {
        let sql =
            "SELECT call, key_id, sealed FROM swallowed WHERE payment = ?1 ORDER BY call LIMIT 1";
        let Some(mut row) = self.db.query(sql, values![claim])?.pop() else { return Ok(None) };
        let (call, key) = (row.take()?, row.take()?);
        let request = Body(claim, Part::Swallowed).open(&mut row, self.vault)?;
        Ok(Some(Swallowed { call, key, request }))
    }

    pub(super) fn save_swallowed(&mut self, claim: ClaimId, swallowed: &Swallowed) -> TxResult<()> {
        let sql = "INSERT INTO swallowed (payment, call, key_id, sealed) VALUES (?1, ?2, ?3, ?4)";
        self.run_with(sql, |vault| {
            let sealed = Body(claim, Part::Swallowed).seal(&swallowed.request, vault)?;
            Ok(vec![claim.into(), swallowed.call.into(), swallowed.key.into(), sealed.into()])
        })
    }

    pub(super) fn delete_swallowed(
        &mut self,
        claim: ClaimId,
        call: Option<CallId>,
    ) -> TxResult<()> {
        let sql = "DELETE FROM swallowed WHERE payment = ?1 AND call = coalesce(?2, call)";
        self.run(sql, values![claim, call])
    }
}
