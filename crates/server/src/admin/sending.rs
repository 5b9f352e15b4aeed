//! Sends a request that was answered as a retry, and says what became of its money.

use std::sync::Arc;

use onceward_core::{
    Answer, AuditRow, CallId, Claim, ClaimId, Kind, Standing, Swallowed, Tx, Verdict, machine,
};
use onceward_host::now;
use onceward_store::{Lock, Session};
use serde_json::Value;

use super::{
    error::{ApiError, ApiResult},
    reviews::{check_count, check_is_open, claim_of, conflict, numbered},
};
use crate::{api::ReviewView, node::Node, proxy::OperatorCall};

/// Sends the oldest of the item's requests. The call that brought it is its declared identity, so
/// it is paid once at most.
pub(super) async fn send(node: &Arc<Node>, review: &ReviewView) -> ApiResult<Sent> {
    let (account, earlier) = claim_of(node, review.item.latest.clone()).await?;
    let (first, number, count) = (earlier.id, review.cursor, review.item.count);
    let oldest = move |tx: &mut Session<'_>| {
        let current = numbered(tx, number)?;
        check_is_open(&current).and(check_count(&current, count))?;
        Ok(tx.swallowed(first)?)
    };
    let Swallowed { call: original, key, mut request } = node.look(oldest).await?.ok_or_else(|| {
        ApiError::conflict("nothing was sent: the request is not stored, since it was large or had a card's details; have the application send it again")
    })?;
    // That key now stands for the first payment.
    request.headers.remove("idempotency-key");
    let declared_intent = Some(format!("review of {original}"));
    let (call, _, answer) =
        OperatorCall { key, account, request, declared_intent }.send(node).await?;
    let load = move |tx: &mut Session<'_>| {
        let row = tx.call(call)?;
        let made = row.as_ref().and_then(|row| row.claim).map(|id| tx.claim(id)).transpose()?;
        Ok((row, made.flatten()))
    };
    // If this fails, nobody here knows what became of the request, and the words below say so.
    let (row, made) = node.change(Lock::Nothing, load).await.unwrap_or_default();
    match &made {
        Some(made) if answer.is_success() => Ok(Sent { first, original, call, made: made.id }),
        _ => {
            let fate = fate(&earlier, row.as_ref(), made.as_ref(), &answer);
            Err(ApiError::conflict(format!("{fate}. See `onceward log --id {call}`")))
        }
    }
}

/// Begins with whether money moved, which is what an operator must not get wrong.
fn fate(earlier: &Claim, row: Option<&AuditRow>, made: Option<&Claim>, answer: &Answer) -> String {
    let [did, did_not] = match earlier.movement.content.as_ref().map(|content| content.kind) {
        Some(Kind::Message) => ["the message went out", "the message did not go out"],
        Some(kind) if kind.collects() => {
            ["the customer was charged", "the customer was not charged"]
        }
        _ => ["the money moved", "no money moved"],
    };
    let own = made.filter(|made| made.id != earlier.id);
    let stopped = row.filter(|row| matches!(row.verdict, Verdict::Refused | Verdict::Held));
    match (own, stopped) {
        (Some(own), _) if own.standing().is_some_and(Standing::was_paid) => {
            format!(
                "{did}, as {}; send again to close the item, which pays nothing more",
                own.name()
            )
        }
        (Some(own), None) if own.is_settled() => {
            let body: Value = serde_json::from_slice(&answer.body).unwrap_or_default();
            let said =
                body.pointer("/error/message").or(body.get("message")).and_then(Value::as_str);
            let said = said.unwrap_or("it gave no reason").trim_end_matches('.');
            let how = if answer.status == 402 { "the vendor declined it" } else { "it failed" };
            format!("{did_not}, since {how}: {said}")
        }
        (own, Some(row)) if own.is_none_or(Claim::is_settled) => {
            format!(
                "{did_not}, since Onceward did not send it: {}",
                row.reason.trim_end_matches('.')
            )
        }
        _ => format!(
            "nobody knows yet whether {did}, since the vendor's answer was lost; Onceward is finding \
             out, and sending this item again cannot pay twice"
        ),
    }
}

/// A swallowed request that the vendor has accepted, and whose item has yet to show that.
#[derive(Clone, Copy)]
pub(super) struct Sent {
    first: ClaimId,
    original: CallId,
    call: CallId,
    made: ClaimId,
}

impl Sent {
    pub(super) fn record(self, tx: &mut Session<'_>) -> ApiResult<()> {
        machine::sent(tx, self.first, self.original, (self.call, self.made), now())?
            .map_err(conflict)
    }
}
