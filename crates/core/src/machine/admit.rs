//! Admission: the one transaction that decides a call and puts it on record.

use jiff::tz::TimeZone;

use super::{
    KEY_LIFETIME, Progress, Step, UUID_KEY_LIFETIME,
    gate::{self, Trouble},
    update::touch,
};
use crate::{
    access::{Account, Credential, Key, Mode, Per},
    calls::{Call, Caller, Code, Effect, Refusal, Verdict},
    records::{AuditRow, Binding, Claim, Completion, Likeness, State},
    rule::is_uuid_key,
    storage::{Lineage, Tx, TxResult},
    values::{ClaimId, Digest, Request, Time, redact},
};

pub(super) struct Admission<'a> {
    pub tx: &'a mut dyn Tx,
    pub call: &'a Call,
    pub progress: &'a Progress,
    pub lineage: &'a Lineage,
    pub now: Time,
}

/// A step, and what the audit row says of it.
pub(super) struct Decision {
    pub step: Step,
    pub reason: String,
    pub claim: Option<(ClaimId, Option<String>)>,
    pub would_be: Option<Verdict>,
    pub likeness: Option<Likeness>,
    pub trouble: Option<Trouble>,
}

/// What the application's idempotency key says of a call.
enum KeyUse {
    /// It is new, or free again. It may have made a claim long ago.
    Free(Option<ClaimId>),
    Mismatch,
    Repeats(Box<Claim>),
}

impl Decision {
    pub(super) fn new(step: Step, reason: impl Into<String>) -> Self {
        Self {
            step,
            reason: reason.into(),
            claim: None,
            would_be: None,
            likeness: None,
            trouble: None,
        }
    }

    /// For a step that does not end the call, and so is not recorded.
    pub(super) fn interim(step: Step) -> Self {
        Self::new(step, "")
    }

    pub(super) fn refuse(refusal: Refusal) -> Self {
        let reason = refusal.message.clone();
        // A vendor that is down is no fault of the key's, and a stopped key cannot trip again.
        let is_ours = matches!(refusal.code, Code::Stopped | Code::KeyRevoked | Code::KeyExpired);
        let trouble = (!is_ours && !refusal.code.invites_retry()).then_some(Trouble::Refusal);
        Self { trouble, ..Self::new(Step::Refuse(refusal), reason) }
    }

    pub(super) fn about(self, claim: &Claim) -> Self {
        Self { claim: Some((claim.id, claim.object.clone())), ..self }
    }
}

pub fn admit(tx: &mut dyn Tx, call: &Call, progress: &Progress, now: Time) -> TxResult<Step> {
    let (step, row) = decide(tx, call, progress, now)?;
    row.iter().try_for_each(|row| tx.put_audit_row(row))?;
    Ok(step)
}

/// Admission without its last write: the audit row, for a step that has one, is returned instead.
pub fn decide(
    tx: &mut dyn Tx,
    call: &Call,
    progress: &Progress,
    now: Time,
) -> TxResult<(Step, Option<AuditRow>)> {
    let credential = match call.caller {
        Caller::Anonymous => None,
        Caller::Holder(hash) => tx.credential(hash)?,
        Caller::Operator(key) => Some(Credential { key, retires_at: None }),
    };
    let Some(Credential { key, retires_at }) = credential else {
        return Ok(with_audit_row(call, None, Decision::refuse(gate::unknown_key())));
    };
    let lineage = Lineage::of(tx, key)?;
    let mut allowed = gate::check_keys(&lineage, retires_at, now)
        .and(gate::check_stops(tx.everything_is_stopped()?, &lineage));
    if allowed.is_ok() && !progress.has_begun {
        allowed = gate::check_rate(tx, &lineage, now)?;
    }
    let decision = match allowed.and_then(|()| gate::check_operation(&lineage, &call.description)) {
        Ok(()) => Admission { tx, call, progress, lineage: &lineage, now }.decide()?,
        Err(refusal) => Decision::refuse(refusal),
    };
    decision
        .trouble
        .into_iter()
        .try_for_each(|trouble| gate::note_trouble(tx, &lineage, trouble, now))?;
    Ok(with_audit_row(call, Some(&lineage.key), decision))
}

/// Ends a call that was passed on as it came.
pub fn finish(
    tx: &mut dyn Tx,
    call: &Call,
    account: &Account,
    completion: &Completion,
    now: Time,
) -> TxResult<()> {
    if let Effect::Write { target } = &call.description.effect {
        touch(tx, account, target.as_slice(), None)?;
        let succeeded = completion.status.is_some_and(|status| (200..300).contains(&status));
        if let Some(name) = binding_name(account, call).filter(|_| succeeded)
            && tx.binding(name)?.is_none_or(|earlier| now.since(earlier.at) >= KEY_LIFETIME)
        {
            let request = account.salt.and(&[&call.description.digest.to_string()]);
            tx.put_binding(name, &Binding { request, claim: None, at: now })?;
        }
    }
    tx.complete_audit_row(call.id, completion)
}

fn binding_name(account: &Account, call: &Call) -> Option<Digest> {
    let client_key = call.description.client_key.as_ref()?;
    Some(account.tag_root(&call.description.namespace).and(&["client key", &client_key.text]))
}

impl Admission<'_> {
    fn decide(mut self) -> TxResult<Decision> {
        let (description, account, needs) =
            (&self.call.description, &self.lineage.account, self.lineage.needs());
        let pass = |why| Decision::new(Step::Pass(account.clone()), why);
        let read =
            |request: &Request| Decision::interim(Step::Read(account.clone(), request.clone()));
        // Not even a stored answer is given out before the call is known to be in scope.
        let is_scoped = needs.customers || needs.destinations;
        let early = match (&description.effect, gate::check_scope(self.lineage, description)) {
            (Effect::Refused(refusal), _) => return Ok(Decision::refuse(refusal.clone())),
            _ if needs != self.call.described_for => {
                return Ok(Decision::interim(Step::Describe(needs)));
            }
            (_, Err(refusal)) => return Ok(Decision::refuse(refusal)),
            (Effect::NeedsRead(request), _) if is_scoped => return Ok(read(request)),
            (Effect::NeedsRead(request), _) => Err(read(request)),
            (Effect::Read, _) => return Ok(pass("a read")),
            (Effect::Write { .. }, _) => Err(pass("a write that moves no money")),
            (Effect::Missing(answer), _) => {
                let missing = Decision::new(
                    Step::Relay(answer.clone()),
                    "the vendor turned down a look-up for it",
                );
                if is_scoped { return Ok(missing) } else { Err(missing) }
            }
            (Effect::Moves(movement), _) => Ok(movement),
        };
        if let Some(decision) = self.failure_of_own_resend()? {
            return Ok(decision);
        }
        match (self.key_use()?, early) {
            (KeyUse::Mismatch, _) => Ok(Decision::refuse(Refusal::new(
                Code::IdempotencyError,
                "This Idempotency-Key was first used with other parameters. Send those, or use \
                 another key for another request.",
            ))),
            // Its object may have grown since, and a resend would move what it now holds.
            (KeyUse::Repeats(claim), Err(read @ Decision { step: Step::Read(..), .. }))
                if !claim.is_settled() && claim.movement.target.is_some() =>
            {
                Ok(read)
            }
            (KeyUse::Repeats(claim), _) => self.repeat_by_key(*claim),
            (KeyUse::Free(_), Err(decision)) => Ok(decision),
            (KeyUse::Free(same_key), Ok(movement)) => self.judge(movement, same_key),
        }
    }

    /// Step 1.1 of the duplicate rule.
    fn key_use(&mut self) -> TxResult<KeyUse> {
        let name = binding_name(&self.lineage.account, self.call);
        let Some(binding) = name.map(|name| self.tx.binding(name)).transpose()?.flatten() else {
            return Ok(KeyUse::Free(None));
        };
        let claim = binding.claim.map(|id| self.tx.claim(id)).transpose()?.flatten();
        let state = claim.as_ref().map(|claim| claim.state);
        let (age, is_same_request) =
            (self.now.since(binding.at), binding.request == self.request_digest());
        let is_lasting = self.call.description.client_key.as_ref().is_some_and(is_uuid_key)
            && self.lineage.duplicates().mode == Mode::Enforce
            && is_same_request
            && !matches!(state, Some(State::Failed { .. }));
        let lifetime = if is_lasting { UUID_KEY_LIFETIME } else { KEY_LIFETIME };
        Ok(match claim {
            _ if age >= lifetime || state == Some(State::Failed { saved: false }) => {
                KeyUse::Free(binding.claim)
            }
            _ if !is_same_request => KeyUse::Mismatch,
            Some(claim) => KeyUse::Repeats(Box::new(claim)),
            None => KeyUse::Free(None),
        })
    }

    pub(super) fn request_digest(&self) -> Digest {
        self.lineage.account.salt.and(&[&self.call.description.digest.to_string()])
    }

    /// From now on the call's key stands for this claim, which has to stay replayable.
    pub(super) fn bind(&mut self, claim: &mut Claim) -> TxResult<()> {
        let Some(name) = binding_name(&self.lineage.account, self.call) else { return Ok(()) };
        let is_uuid = self.call.description.client_key.as_ref().is_some_and(is_uuid_key);
        let until = self.now + if is_uuid { UUID_KEY_LIFETIME } else { KEY_LIFETIME };
        // In whole hours, so that a storm of replays leaves the claim as it is stored.
        let until = Per::Hour.period(until, &TimeZone::UTC).map_or(until, |(_, end)| end);
        claim.replayable_until = claim.replayable_until.max(until);
        let request = self.request_digest();
        self.tx.put_binding(name, &Binding { request, claim: Some(claim.id), at: self.now })
    }
}

fn with_audit_row(call: &Call, key: Option<&Key>, decision: Decision) -> (Step, Option<AuditRow>) {
    let (verdict, status, code) = match &decision.step {
        Step::Refuse(refusal) => {
            (refusal.verdict(), Some(refusal.code.status()), Some(refusal.code))
        }
        Step::Relay(answer) => (Verdict::Refused, Some(answer.status), None),
        Step::Replay { answer, .. } => (Verdict::Replayed, Some(answer.status), None),
        Step::Pass(_) | Step::Send(_) => (Verdict::Forwarded, None, None),
        Step::Describe(_)
        | Step::Read(..)
        | Step::Refresh(..)
        | Step::Search(..)
        | Step::Wait(_) => {
            return (decision.step, None);
        }
    };
    let (description, (claim, object)) = (&call.description, decision.claim.unzip());
    let object = object.flatten().as_deref().map(redact);
    let row = AuditRow {
        id: call.id,
        at: call.arrived_at,
        account: key.map(|key| key.account),
        key: key.map(|key| key.id),
        method: redact(&description.request.method),
        path: redact(description.request.path()),
        operation: description.operation.map(str::to_owned),
        idempotency_key: description.client_key.as_ref().map(|key| redact(&key.text)),
        run_id: call.run_id.as_deref().map(redact),
        amount: description.movement().and_then(|movement| movement.money()).cloned(),
        counterparty: description.counterparty().as_deref().map(redact),
        verdict,
        would_be: decision.would_be,
        reason: redact(&decision.reason),
        claim,
        likeness: decision.likeness,
        completion: Completion { status, code, object, vendor_request_id: None },
    };
    (decision.step, Some(row))
}
