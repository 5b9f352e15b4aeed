//! A claim's stored requests and answers.

use onceward_core::{Answer, CallId, ClaimId, Request, Slot, Swallowed, TxResult};
use serde::{Serialize, de::DeserializeOwned};

use super::{
    Session,
    codec::{compress, decompress, expand, shrink},
    rows::{Lookup, Trust},
};
use crate::{
    batched::Batched,
    connection::{Row, Value, values},
    vault::Vault,
};

static PUT_ANSWER: Batched = Batched::insert(
    "bodies",
    &["payment", "part", "sealed"],
    2,
    "ON CONFLICT (payment, part) DO UPDATE SET sealed = excluded.sealed",
);
/// Most last a moment, and would leave holes among the answers.
static PUT_REQUEST: Batched = Batched::insert(
    "requests",
    &["payment", "sealed"],
    1,
    "ON CONFLICT (payment) DO UPDATE SET sealed = excluded.sealed",
);
static DELETE_REQUEST: Batched = Batched::delete("requests", &["payment"]);
static PUT_SWALLOWED: Batched =
    Batched::insert("swallowed", &["payment", "call", "key_id", "sealed"], 0, "");
/// A larger one takes up the node's room for bodies for as long as anything holds it.
const LARGEST_CACHED_ANSWER: usize = 16 << 10;

/// Which of a claim's bodies. These numbers are stored.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Part {
    Request = 0,
    FirstAnswer = 1,
    LatestAnswer = 2,
    Swallowed = 3,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Body(ClaimId, Part);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct RequestOf(Body);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct AnswerOf(Body);

/// What a body is sealed to.
pub(crate) fn place_of_body(claim: ClaimId, part: u8) -> Vec<u8> {
    claim.0.to_be_bytes().into_iter().chain([part]).collect()
}

impl Body {
    fn seal(self, body: &impl Serialize, vault: &Vault) -> TxResult<Value> {
        let plain = match self.1 {
            Part::FirstAnswer | Part::LatestAnswer => shrink(body)?,
            Part::Request | Part::Swallowed => compress(body)?,
        };
        vault.seal(&place_of_body(self.0, self.1 as u8), &plain).map(Value::from)
    }

    fn open<T: DeserializeOwned>(self, row: &mut Row, vault: &Vault) -> TxResult<T> {
        let plain = vault.open(&place_of_body(self.0, self.1 as u8), &row.take::<Vec<u8>>()?)?;
        expand(&plain).unwrap_or_else(|| decompress(&plain))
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
    const SQL: &str = "SELECT sealed FROM requests WHERE payment = ?1";

    fn values(&self) -> Vec<Value> {
        vec![self.0.0.into()]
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
    const SQL: &str = "SELECT sealed FROM bodies WHERE payment = ?1 AND part = ?2";
    const TRUST: Trust = Trust::WhileCached;
    /// Enough for a storm of retries.
    const CACHED: usize = 32;

    fn values(&self) -> Vec<Value> {
        vec![self.0.0.into(), (self.0.1 as i64).into()]
    }

    fn parse(&self, mut rows: Vec<Row>, vault: &Vault) -> TxResult<Self::Found> {
        rows.first_mut().map(|row| self.0.open(row, vault)).transpose()
    }

    fn is_small(found: &Self::Found) -> bool {
        found.as_ref().is_none_or(|answer| answer.body.len() < LARGEST_CACHED_ANSWER)
    }
}

impl Session<'_> {
    pub(super) fn save_answer(&mut self, name: AnswerOf, answer: &Answer) -> TxResult<()> {
        let AnswerOf(body @ Body(claim, part)) = name;
        self.hold(name, || Some(answer.clone()));
        self.write_with(&PUT_ANSWER, |vault| {
            Ok([claim.into(), (part as i64).into(), body.seal(answer, vault)?])
        })
    }

    pub(super) fn save_request(&mut self, name: RequestOf, request: &Request) -> TxResult<()> {
        let RequestOf(body) = name;
        self.hold(name, || Some(request.clone()));
        self.write_with(&PUT_REQUEST, |vault| Ok([body.0.into(), body.seal(request, vault)?]))
    }

    pub(super) fn delete_request(&mut self, name: RequestOf) -> TxResult<()> {
        self.write(&DELETE_REQUEST, &name.values()).map(|()| self.hold(name, || None))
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
        self.write_with(&PUT_SWALLOWED, |vault| {
            let sealed = Body(claim, Part::Swallowed).seal(&swallowed.request, vault)?;
            Ok([claim.into(), swallowed.call.into(), swallowed.key.into(), sealed])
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
