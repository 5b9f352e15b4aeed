//! Claims, and the idempotency keys that stand for them.

use onceward_core::{Binding, Claim, ClaimId, Digest, State, Time, TxResult};

use super::{
    Session,
    codec::{expand, pack, shrink, unpack},
    rows::{Lookup, Trust},
};
use crate::{
    batched::Batched,
    connection::{Row, Sql, Value, values},
    recent::Change,
    vault::Vault,
};

/// A claim that schema 1 left under way can be in both tables, and this order finds the newer.
pub(crate) const CLAIM_BY_ID: &str = "SELECT coalesce((SELECT sealed FROM under_way WHERE id = ?1),
                                                      (SELECT sealed FROM payments WHERE id = ?1))";
/// Of one claim's fields, which never change.
const MOST_CACHED_BYTES: usize = 8 << 10;

const COLUMNS: &[&str] = &[
    "id",
    "account_id",
    "sent_at",
    "is_settled",
    "due_at",
    "replayable_until",
    "party",
    "slot",
    "value",
    "sealed",
];
const OR_UPDATE: &str = "ON CONFLICT (id) DO UPDATE SET
    is_settled = excluded.is_settled, due_at = excluded.due_at,
    replayable_until = excluded.replayable_until, party = excluded.party,
    slot = excluded.slot, value = excluded.value, sealed = excluded.sealed";

/// A claim that is about to change again is kept apart, where it leaves no holes among the others.
static PUT_UNDER_WAY: Batched = Batched::insert("under_way", COLUMNS, 1, OR_UPDATE);
static DELETE_UNDER_WAY: Batched = Batched::delete("under_way", &["id"]);
static PUT_AT_REST: Batched = Batched::insert("payments", COLUMNS, 1, OR_UPDATE);
static DELETE_AT_REST: Batched = Batched::delete("payments", &["id"]);
static PUT_BINDING: Batched = Batched::insert(
    "bindings",
    &["name", "request", "payment", "at"],
    1,
    "ON CONFLICT (name) DO UPDATE
     SET request = excluded.request, payment = excluded.payment, at = excluded.at",
);

pub(crate) fn write_bindings(db: &mut dyn Sql, all: &[(Digest, Binding)]) -> TxResult<()> {
    let row = |(name, own): &(Digest, Binding)| {
        [(*name).into(), own.request.into(), own.claim.into(), own.at.into()]
    };
    db.write(&PUT_BINDING, &Vec::from_iter(all.iter().flat_map(row)))
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct BindingOf(pub Digest);

impl Lookup for BindingOf {
    type Found = Option<Binding>;
    const SQL: &str = "SELECT request, at, payment FROM bindings WHERE name = ?1";
    const NAMES_CLAIMS: bool = true;

    fn values(&self) -> Vec<Value> {
        vec![self.0.into()]
    }

    fn parse(&self, mut rows: Vec<Row>, _: &Vault) -> TxResult<Self::Found> {
        let Some(row) = rows.first_mut() else { return Ok(None) };
        Ok(Some(Binding { request: row.take()?, at: row.take()?, claim: row.take()? }))
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct EmailOf(pub Digest);

impl Lookup for EmailOf {
    type Found = Option<Digest>;
    const SQL: &str = "SELECT email FROM emails WHERE customer = ?1";

    fn values(&self) -> Vec<Value> {
        vec![self.0.into()]
    }

    fn parse(&self, mut rows: Vec<Row>, _: &Vault) -> TxResult<Self::Found> {
        rows.first_mut().map(Row::take).transpose()
    }
}

impl Lookup for ClaimId {
    type Found = Option<Box<Claim>>;
    const SQL: &str = CLAIM_BY_ID;
    const TRUST: Trust = Trust::WhileCached;

    fn values(&self) -> Vec<Value> {
        vec![(*self).into()]
    }

    fn parse(&self, mut rows: Vec<Row>, vault: &Vault) -> TxResult<Self::Found> {
        let sealed: Option<Vec<u8>> = rows.first_mut().map(Row::take).transpose()?.flatten();
        let Some(sealed) = sealed else { return Ok(None) };
        let plain = vault.open(&self.0.to_be_bytes(), &sealed)?;
        expand(&plain).unwrap_or_else(|| unpack(&plain)).map(Some)
    }

    fn is_small(found: &Self::Found) -> bool {
        let contents = found.iter().flat_map(|claim| &claim.movement.content);
        let fields = contents.flat_map(|content| &content.fields);
        let sizes = fields.map(|field| size_of_val(field) + field.name.len() + field.value.len());
        sizes.sum::<usize>() <= MOST_CACHED_BYTES
    }
}

impl Session<'_> {
    pub(super) fn load_binding(&mut self, name: Digest) -> TxResult<Option<Binding>> {
        match self.recent()?.and_then(|recent| recent.binding(name)) {
            None => self.look_up(&BindingOf(name)),
            recent => Ok(recent),
        }
    }

    pub(super) fn save_binding(&mut self, name: Digest, binding: &Binding) -> TxResult<()> {
        if self.is_rehearsal {
            return Ok(());
        } else if let Some(recent) = self.recent()? {
            recent.change(Change::Bound(name, binding.request, binding.claim, binding.at));
            return Ok(());
        }
        self.hold(BindingOf(name), || Some(*binding));
        write_bindings(self.db, &[(name, *binding)])
    }

    pub(super) fn save_email(
        &mut self,
        customer: Digest,
        email: Digest,
        now: Time,
    ) -> TxResult<()> {
        let sql = "INSERT INTO emails (customer, email, at) VALUES (?1, ?2, ?3)
                   ON CONFLICT (customer) DO UPDATE SET email = excluded.email, at = excluded.at";
        self.hold(EmailOf(customer), || Some(email));
        self.run(sql, values![customer, email, now])
    }

    pub(super) fn save_claim(&mut self, claim: &Claim) -> TxResult<()> {
        let is_under_way = claim.is_under_way();
        let has_moved = match self.known(&claim.id) {
            // A storm of retries changes nothing in the claim that answers them.
            Some(Some(old)) if **old == *claim => return Ok(()),
            Some(old) => old.as_ref().is_some_and(|old| old.is_under_way() != is_under_way),
            None => claim.sends > 1 || !matches!(claim.state, State::InFlight { .. }),
        };
        let (put, delete) = match is_under_way {
            true => (&PUT_UNDER_WAY, &DELETE_AT_REST),
            false => (&PUT_AT_REST, &DELETE_UNDER_WAY),
        };
        if has_moved {
            self.write(delete, values![claim.id])?;
        }
        self.hold(claim.id, || Some(claim.clone().into()));
        self.note_filing(claim);
        let unseen = claim.unseen_filing();
        self.write_with(put, |vault| {
            let plain = if is_under_way { pack(claim)? } else { shrink(claim)? };
            Ok([
                claim.id.into(),
                claim.account.into(),
                claim.sent_at.into(),
                i64::from(claim.is_settled()).into(),
                claim.due_at.into(),
                claim.is_settled().then_some(claim.replayable_until).into(),
                unseen.map(|filing| filing.party).into(),
                unseen.map(|filing| filing.slot).into(),
                unseen.map(|filing| filing.value).into(),
                vault.seal(&claim.id.0.to_be_bytes(), &plain)?.into(),
            ])
        })
    }
}
