//! Admission: the one transaction that decides a call and puts it on record.

mod approval;
mod claim;
mod client_key;
mod gate;
mod hold;
mod judge;
mod observe;
mod parts;
mod payer;
mod replay;
mod resend;
mod step;

pub(super) use self::{
    client_key::claim_under_key, gate::check_account_stops, payer::with_known_email,
};
use self::{
    client_key::{KeyUse, bind_write},
    gate::Trouble,
};
pub use self::{
    gate::{check_keys, unknown_key},
    step::{Progress, Step, Ticket},
};
use super::{excuses::look_up_failed, update::touch};
use crate::{
    access::{Account, Credential, Key},
    calls::{Call, Caller, Code, Description, Effect, Leniency, Refusal, Verdict},
    records::{AuditRow, Claim, Completion, Likeness},
    rule::{customer_name, salted_email},
    storage::{Lineage, Tx, TxResult},
    values::{ClaimId, Digest, Time, redact},
};

struct Admission<'a> {
    tx: &'a mut dyn Tx,
    call: &'a Call,
    progress: &'a Progress,
    lineage: &'a Lineage,
    now: Time,
}

/// A step, and what the audit row says of it.
struct Decision {
    step: Step,
    reason: String,
    /// The claim that the call made or was matched with: its id, object and upstream key.
    claim: Option<(ClaimId, Option<String>, String)>,
    would_be: Option<Verdict>,
    likeness: Option<Likeness>,
    trouble: Option<Trouble>,
}

impl Decision {
    fn new(step: Step, reason: impl Into<String>) -> Self {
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
    fn interim(step: Step) -> Self {
        Self::new(step, "")
    }

    fn refuse(refusal: Refusal) -> Self {
        let reason = refusal.message.clone();
        // A vendor that is down is no fault of the key's, and a stopped key cannot trip again.
        let is_ours = matches!(
            refusal.code,
            Code::Stopped | Code::KeyRevoked | Code::KeyExpired | Code::CallerGone
        );
        let trouble = (!is_ours && !refusal.code.invites_retry()).then_some(Trouble::Refusal);
        Self { trouble, ..Self::new(Step::Refuse(refusal), reason) }
    }

    fn about(self, claim: &Claim) -> Self {
        Self { claim: Some((claim.id, claim.object.clone(), claim.upstream_key.clone())), ..self }
    }
}

pub fn admit(tx: &mut dyn Tx, call: &Call, progress: &Progress, now: Time) -> TxResult<Step> {
    let (step, row) = decide(tx, call, progress, now)?;
    row.iter().try_for_each(|row| tx.put_audit_row(row))?;
    Ok(step)
}

/// Whether a key, as it was last seen, may have the vendor read for a call before its admission.
/// One with a rate limit may not, since only admission counts calls.
pub fn may_look_up(lineage: &Lineage, description: &Description, now: Time) -> bool {
    let allowed = gate::check_keys(lineage, None, now)
        .and(gate::check_stops(false, lineage))
        .and(gate::check_operation(lineage, description));
    allowed.is_ok() && lineage.keys().all(|key| key.policy.rate_limit.is_none())
}

/// Admission without its last write: the audit row, for a step that has one, is returned instead.
pub(super) fn decide(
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
    if let Step::Refuse(refusal) = &decision.step
        && let Some(alert) = gate::alert_of(&lineage.key, call, refusal, now)
    {
        tx.alert(&alert)?;
    }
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
        if completion.status.is_some_and(|status| (200..300).contains(&status)) {
            bind_write(tx, account, &call.description, now)?;
            if let Some((email, customer)) =
                call.description.introduces.zip(completion.object.as_deref())
            {
                tx.put_email(customer_name(account, customer), salted_email(account, email), now)?;
            }
        }
    }
    tx.complete_audit_row(call.id, completion)
}

impl Admission<'_> {
    fn decide(mut self) -> TxResult<Decision> {
        let (description, account, needs) =
            (&self.call.description, &self.lineage.account, self.lineage.needs());
        let pass = |why: &str| Decision::new(Step::Pass(account.clone()), why);
        if let Some(refusal) = &self.progress.gave_up {
            return Ok(Decision::refuse(Refusal::clone(refusal)));
        }
        // Not even a stored answer is given out before the call is known to be in scope.
        let is_scoped = needs.customers || needs.destinations;
        let early = match (&description.effect, gate::check_scope(self.lineage, description)) {
            // It may have been refused for the sake of a limit that has since been lifted.
            _ if self.call.described_for.exceeds(needs) => return Ok(self.describe(None)),
            // Only a request that arrived whole has been described for its key's needs.
            (Effect::Refused(refusal), _)
                if needs.leniency == Leniency::Meaning
                    && needs == self.call.described_for
                    && !refusal.code.invites_retry() =>
            {
                let reason = format!("sent unread; enforcing would say: {}", refusal.message);
                return Ok(Decision { would_be: Some(Verdict::Refused), ..pass(&reason) });
            }
            (Effect::Refused(refusal), _) => return Ok(Decision::refuse(refusal.clone())),
            _ if needs != self.call.described_for => return Ok(self.describe(None)),
            (_, Err(refusal)) => return Ok(Decision::refuse(refusal)),
            (Effect::NeedsRead(_), _) if is_scoped => return Ok(self.look_up()),
            (Effect::NeedsRead(_), _) => Err(self.look_up()),
            (Effect::Read, _) => return Ok(pass("a read")),
            (Effect::Write { .. }, _) if description.operation.is_none() => {
                return Ok(pass("an endpoint that Onceward does not know"));
            }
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
            // A resent confirm pays the intent's amount of today, so that has to be read first.
            (KeyUse::Repeats(claim), Err(look_up))
                if matches!(description.effect, Effect::NeedsRead(_))
                    && !claim.is_settled()
                    && claim.movement.target.is_some() =>
            {
                Ok(look_up)
            }
            (KeyUse::Repeats(claim), _) => self.repeat_by_key(*claim),
            (KeyUse::Free(_), Err(decision)) => Ok(decision),
            (KeyUse::Free(past), Ok(movement)) => self.judge(movement, past),
        }
    }

    fn describe(&self, parts: Option<Digest>) -> Decision {
        let (account, needs) = (self.lineage.account.clone(), self.lineage.needs());
        Decision::interim(Step::Describe { account, needs, parts })
    }

    /// For a description that still lacks a read.
    fn look_up(&self) -> Decision {
        if self.progress.descriptions == 0 {
            self.describe(None)
        } else {
            Decision::refuse(look_up_failed())
        }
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
        Step::Describe { .. } | Step::Refresh(..) | Step::Search(..) | Step::Wait(_) => {
            return (decision.step, None);
        }
    };
    let description = &call.description;
    let (claim, object, upstream_key) = match decision.claim {
        Some((id, object, key)) => (Some(id), object.as_deref().map(redact), Some(redact(&key))),
        None => (None, None, None),
    };
    let row = AuditRow {
        id: call.id,
        at: call.arrived_at,
        account: key.map(|key| key.account),
        key: key.map(|key| key.id),
        method: redact(&description.request.method),
        path: redact(description.request.path()),
        operation: (!description.is_unread())
            .then(|| description.endpoint().pattern().to_string())
            .map(|name| if description.operation.is_some() { name } else { redact(&name) }),
        idempotency_key: description.client_key.as_ref().map(|key| redact(&key.text)),
        upstream_key,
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
