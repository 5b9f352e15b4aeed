//! Step 1.1 of the duplicate rule: what the application's idempotency key says of a call.

use jiff::tz::TimeZone;

use super::Admission;
use crate::{
    access::{Account, Mode, Per},
    calls::{ClientKey, Description},
    machine::{KEY_LIFETIME, UUID_KEY_LIFETIME},
    records::{Binding, Claim, State},
    rule::is_uuid_key,
    storage::{Slot, Tx, TxResult},
    values::{ClaimId, Digest, Time},
};

pub(super) enum KeyUse {
    /// It is new, or free again.
    Free(KeyPast),
    Mismatch,
    Repeats(Box<Claim>),
}

/// What a key that is free was last used for.
#[derive(Clone, Copy, Default)]
pub(super) struct KeyPast {
    pub claim: Option<ClaimId>,
    /// The vendor would answer it with an old error, so the call needs another.
    pub is_spent: bool,
    pub was_written_off: bool,
}

fn binding_name(account: &Account, history: &str, key: &ClientKey) -> Digest {
    account.tag_root(history).and(&["client key", &key.text])
}

fn request_digest(account: &Account, description: &Description) -> Digest {
    account.salt.and(&[&description.digest.to_string()])
}

pub(crate) fn claim_under_key(
    tx: &mut dyn Tx,
    account: &Account,
    history: &str,
    key: &ClientKey,
) -> TxResult<Option<Claim>> {
    let claim = tx.binding(binding_name(account, history, key))?.and_then(|own| own.claim);
    Ok(claim.map(|id| tx.claim(id)).transpose()?.flatten())
}

/// A write that moved no money has taken its key at the vendor, which replays it by itself.
pub(super) fn bind_write(
    tx: &mut dyn Tx,
    account: &Account,
    description: &Description,
    now: Time,
) -> TxResult<()> {
    let Some(key) = &description.client_key else { return Ok(()) };
    let name = binding_name(account, &description.history, key);
    if tx.binding(name)?.is_some_and(|earlier| now.since(earlier.at) < KEY_LIFETIME) {
        return Ok(());
    }
    tx.put_binding(
        name,
        &Binding { request: request_digest(account, description), claim: None, at: now },
    )
}

impl Admission<'_> {
    pub(super) fn key_use(&mut self) -> TxResult<KeyUse> {
        let (description, account) = (&self.call.description, &self.lineage.account);
        let Some(key) = &description.client_key else {
            return Ok(KeyUse::Free(KeyPast::default()));
        };
        let mut bound = description
            .histories()
            .filter_map(|history| self.tx.binding(binding_name(account, history, key)).transpose());
        let Some(binding) = bound.next().transpose()? else {
            return Ok(KeyUse::Free(KeyPast::default()));
        };
        let claim = binding.claim.map(|id| self.tx.claim(id)).transpose()?.flatten();
        let state = claim.as_ref().map(|claim| claim.state);
        let past = KeyPast {
            claim: binding.claim,
            is_spent: false,
            was_written_off: state == Some(State::WrittenOff),
        };
        let is_same_request = binding.request == self.request_digest();
        let is_lasting = is_uuid_key(key)
            && self.lineage.duplicates().mode == Mode::Enforce
            && is_same_request
            && !claim.as_ref().is_some_and(Claim::is_fruitless);
        let lifetime = if is_lasting { UUID_KEY_LIFETIME } else { KEY_LIFETIME };
        let is_unused = matches!(state, Some(State::Failed { saved: false } | State::WrittenOff));
        Ok(match claim {
            _ if is_unused || self.now.since(binding.at) >= lifetime => KeyUse::Free(past),
            _ if !is_same_request => KeyUse::Mismatch,
            // Its answer was lost, and it was later shown to have failed.
            Some(claim)
                if claim.is_fruitless() && self.tx.answer(claim.id, Slot::First)?.is_none() =>
            {
                KeyUse::Free(KeyPast { is_spent: true, ..past })
            }
            Some(claim) => KeyUse::Repeats(Box::new(claim)),
            None => KeyUse::Free(past),
        })
    }

    pub(super) fn request_digest(&self) -> Digest {
        request_digest(&self.lineage.account, &self.call.description)
    }

    /// From now on the call's key stands for this claim, which has to stay replayable.
    pub(super) fn bind(&mut self, claim: &mut Claim) -> TxResult<()> {
        let description = &self.call.description;
        let Some(key) = &description.client_key else { return Ok(()) };
        let until = self.now + if is_uuid_key(key) { UUID_KEY_LIFETIME } else { KEY_LIFETIME };
        // In whole hours, so that a storm of replays leaves the claim as it is stored.
        let until = Per::Hour.period(until, &TimeZone::UTC).map_or(until, |(_, end)| end);
        claim.replayable_until = claim.replayable_until.max(until);
        let binding =
            Binding { request: self.request_digest(), claim: Some(claim.id), at: self.now };
        self.tx
            .put_binding(binding_name(&self.lineage.account, &description.history, key), &binding)
    }
}
