//! Admission: the one transaction that decides a call and puts it on record.

use std::sync::Arc;

use super::{KEY_LIFETIME, Progress, Step, UUID_KEY_LIFETIME, gate, observe::touch};
use crate::{
    Account, AuditRow, Binding, Call, Code, Completion, Digest, Effect, Key, Mode, Payment,
    PaymentId, Refusal, State, Time, Tx, TxResult, Verdict, redact, rule::is_uuid_key,
};

pub(super) struct Admission<'a> {
    pub tx: &'a mut dyn Tx,
    pub call: &'a Call,
    pub progress: &'a Progress,
    pub key: Arc<Key>,
    pub account: Arc<Account>,
    pub now: Time,
}

/// A step, and what the audit row says of it.
pub(super) struct Decision {
    pub step: Step,
    pub reason: String,
    pub payment: Option<(PaymentId, Option<String>)>,
    pub would_be: Option<Verdict>,
}

/// What the application's idempotency key says of a call.
enum KeyUse {
    /// It is new, or free again. It may have made a payment long ago.
    Free(Option<PaymentId>),
    Mismatch,
    Repeats(Box<Payment>),
}

impl Decision {
    pub(super) fn new(step: Step, reason: impl Into<String>) -> Self {
        Self { step, reason: reason.into(), payment: None, would_be: None }
    }

    /// For a step that does not end the call, and so is not recorded.
    pub(super) fn interim(step: Step) -> Self {
        Self::new(step, "")
    }

    pub(super) fn refuse(refusal: Refusal) -> Self {
        let reason = refusal.message.clone();
        Self::new(Step::Refuse(refusal), reason)
    }

    pub(super) fn about(self, payment: &Payment) -> Self {
        Self { payment: Some((payment.id, payment.object.clone())), ..self }
    }
}

pub fn admit(tx: &mut dyn Tx, call: &Call, progress: &Progress, now: Time) -> TxResult<Step> {
    let credential = call.credential.map(|hash| tx.credential(hash)).transpose()?.flatten();
    let Some(credential) = credential else {
        return record(tx, call, None, Decision::refuse(gate::unknown_key()));
    };
    let key = tx.key(credential.key)?;
    let account = tx.account(key.account)?;
    let allowed = gate::check_key(&key, credential, now)
        .and(gate::check_stops(tx.everything_is_stopped()?, &account, &key))
        .and(gate::check_operation(&key, call.description.operation));
    let decision = match allowed {
        Ok(()) => Admission { tx, call, progress, key: key.clone(), account, now }.decide()?,
        Err(refusal) => Decision::refuse(refusal),
    };
    record(tx, call, Some(&key), decision)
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
            tx.put_binding(name, &Binding { request, payment: None, at: now })?;
        }
    }
    tx.complete_audit_row(call.id, completion)
}

fn binding_name(account: &Account, call: &Call) -> Option<Digest> {
    let client_key = call.description.client_key.as_ref()?;
    Some(account.scope(&call.description.namespace).and(&["client key", &client_key.text]))
}

impl Admission<'_> {
    fn decide(mut self) -> TxResult<Decision> {
        let pass = |why| Decision::new(Step::Pass(self.account.clone()), why);
        let early = match &self.call.description.effect {
            Effect::Refused(refusal) => return Ok(Decision::refuse(refusal.clone())),
            Effect::Read => return Ok(pass("a read")),
            Effect::Write { .. } => Err(pass("a write that moves no money")),
            Effect::NeedsRead(read) => {
                Err(Decision::interim(Step::Read(self.account.clone(), read.clone())))
            }
            Effect::Missing(answer) => Err(Decision::new(
                Step::Relay(answer.clone()),
                "the vendor does not have the object that it names",
            )),
            Effect::Moves(movement) => Ok(movement),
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
            (KeyUse::Repeats(payment), _) => self.repeat_by_key(*payment),
            (KeyUse::Free(_), Err(decision)) => Ok(decision),
            (KeyUse::Free(same_key), Ok(movement)) => self.judge(movement, same_key),
        }
    }

    /// Step 1.1 of the duplicate rule.
    fn key_use(&mut self) -> TxResult<KeyUse> {
        let name = binding_name(&self.account, self.call);
        let Some(binding) = name.map(|name| self.tx.binding(name)).transpose()?.flatten() else {
            return Ok(KeyUse::Free(None));
        };
        let payment = binding.payment.map(|id| self.tx.payment(id)).transpose()?.flatten();
        let state = payment.as_ref().map(|payment| payment.state);
        let (age, is_same_request) =
            (self.now.since(binding.at), binding.request == self.request_digest());
        let is_lasting = self.call.description.client_key.as_ref().is_some_and(is_uuid_key)
            && self.key.policy.duplicates.mode == Mode::Enforce
            && is_same_request
            && !matches!(state, Some(State::Failed { .. }));
        let lifetime = if is_lasting { UUID_KEY_LIFETIME } else { KEY_LIFETIME };
        Ok(match payment {
            _ if age >= lifetime || state == Some(State::Failed { saved: false }) => {
                KeyUse::Free(binding.payment)
            }
            _ if !is_same_request => KeyUse::Mismatch,
            Some(payment) => KeyUse::Repeats(Box::new(payment)),
            None => KeyUse::Free(None),
        })
    }

    fn request_digest(&self) -> Digest {
        self.account.salt.and(&[&self.call.description.digest.to_string()])
    }

    /// From now on the call's key stands for this payment, which has to stay replayable.
    pub(super) fn bind(&mut self, payment: &mut Payment) -> TxResult<()> {
        let Some(name) = binding_name(&self.account, self.call) else { return Ok(()) };
        let is_uuid = self.call.description.client_key.as_ref().is_some_and(is_uuid_key);
        let until = self.now + if is_uuid { UUID_KEY_LIFETIME } else { KEY_LIFETIME };
        payment.replayable_until = payment.replayable_until.max(until);
        let request = self.request_digest();
        self.tx.put_binding(name, &Binding { request, payment: Some(payment.id), at: self.now })
    }
}

fn record(tx: &mut dyn Tx, call: &Call, key: Option<&Key>, decision: Decision) -> TxResult<Step> {
    let (verdict, status, code) = match &decision.step {
        Step::Refuse(refusal) => {
            (refusal.verdict(), Some(refusal.code.status()), Some(refusal.code))
        }
        Step::Relay(answer) => (Verdict::Refused, Some(answer.status), None),
        Step::Replay { answer, .. } => (Verdict::Replayed, Some(answer.status), None),
        Step::Pass(_) | Step::Send(_) => (Verdict::Forwarded, None, None),
        Step::Read(..) | Step::Refresh(..) | Step::Search(..) | Step::Wait(_) => {
            return Ok(decision.step);
        }
    };
    let (description, (payment, object)) = (&call.description, decision.payment.unzip());
    let movement = description.movement();
    let content = movement.and_then(|movement| movement.content.as_ref());
    let object = object.flatten().as_deref().map(redact);
    tx.put_audit_row(&AuditRow {
        id: call.id,
        at: call.arrived_at,
        account: key.map(|key| key.account),
        key: key.map(|key| key.id),
        method: redact(&description.request.method),
        path: redact(description.request.path()),
        operation: description.operation.map(str::to_owned),
        idempotency_key: description.client_key.as_ref().map(|key| redact(&key.text)),
        amount: movement.and_then(|movement| movement.money()).cloned(),
        counterparty: content.map(|content| redact(&content.counterparty.to_string())),
        verdict,
        would_be: decision.would_be,
        reason: redact(&decision.reason),
        payment,
        completion: Completion { status, code, object, vendor_request_id: None },
    })?;
    Ok(decision.step)
}
