//! Refunds a duplicate from its review item. No key asks for it, so no cap or allow-list applies.

use std::{sync::Arc, time::Duration};

use http::StatusCode;
use onceward_core::{
    Account, AuditRow, CallId, Claim, Completion, Invalid, Request, Standing, Tx, Verdict,
    machine::{self, Urgency},
    redact,
};
use onceward_host::now;
use onceward_store::{Lock, Session};
use onceward_vendors::Refunded;

use super::{
    error::{ApiError, ApiResult},
    events,
};
use crate::{
    node::{Node, vendor_of},
    reads,
    upstream::{Outgoing, SendError},
};

const ANSWERED_WITHIN: Duration = Duration::from_secs(20);
/// How many of the payments that it repeats are read, to find one that still stands.
const MOST_ORIGINALS: usize = 5;

pub(super) async fn refund(node: &Arc<Node>, account: Arc<Account>, claim: Claim) -> ApiResult<()> {
    let request = vendor_of(&account)?.refund_of(&claim).ok_or_else(|| {
        ApiError::conflict("no money moved. Only a charge or a payment intent can be refunded here")
    })?;
    let how = match standing_of(node, &account, &claim).await? {
        Standing::Undone => "it had been refunded before, so no money moved now".to_owned(),
        standing => {
            check(node, &account, &claim, standing).await?;
            format!("refunded as a duplicate in {}", send(node, &account, &claim, request).await?)
        }
    };
    let (name, done) = (claim.name(), how.clone());
    let note = move |tx: &mut Session<'_>| Ok(machine::note_refund(tx, &claim, &how)?);
    node.change(Lock::Account(account.id), note).await.map_err(|mut error| {
        error.message = format!("{name}: {done}. Its item stays open, since {}", error.message);
        error
    })?;
    events::sync_briefly(node, account.id).await;
    Ok(())
}

/// As the vendor shows it now, since a colleague may have refunded either payment there.
async fn standing_of(node: &Node, account: &Account, claim: &Claim) -> ApiResult<Standing> {
    let reading = reads::refresh(node, account, claim, Urgency::Required).await;
    reading.map(|own| own.standing).map_err(|_| {
        let why = format!("no money moved. The vendor did not show {}; try again", claim.name());
        ApiError::new(StatusCode::BAD_GATEWAY, "vendor_unreadable", why)
    })
}

async fn check(node: &Node, account: &Account, claim: &Claim, standing: Standing) -> ApiResult<()> {
    let (own, flows) = (claim.clone(), node.flows_of(Some(account.id)));
    let originals = node.look(move |tx| Ok(machine::originals(tx, &flows, &own)?)).await?;
    let mut is_one_of_two = false;
    for original in originals.iter().take(MOST_ORIGINALS) {
        is_one_of_two = is_one_of_two || standing_of(node, account, original).await?.is_paid();
    }
    let claim = claim.clone();
    node.change(Lock::Account(account.id), move |tx| {
        machine::check_refund(tx, &claim, standing, is_one_of_two)?
            .map_err(|Invalid(why)| ApiError::conflict(why))
    })
    .await
}

/// The call is on record before it is sent. Returns the refund's id.
async fn send(
    node: &Node,
    account: &Account,
    claim: &Claim,
    request: Request,
) -> ApiResult<String> {
    let (vendor, key) = (vendor_of(account)?, machine::refund_key(account, &claim.name()));
    let (row, lock) = (audit_row(claim, &request, &key), Lock::Account(account.id));
    let call = row.id;
    node.change(lock, move |tx| Ok(tx.put_audit_row(&row)?)).await?;
    let (upstream_key, within) = (Some(key.as_str()), ANSWERED_WITHIN);
    let outgoing = Outgoing { request, spool: None, upstream_key, within, is_own_read: false };
    let sent = node.upstream.send(vendor, account, outgoing).await;
    let refunded = match &sent {
        Ok(answer) => vendor.refunded(answer),
        Err(SendError::NeverSent(why)) => Refunded::No(why.clone()),
        Err(SendError::Lost(_)) => Refunded::Unknown,
    };
    let completion = Completion {
        status: sent.as_ref().ok().map(|answer| answer.status),
        code: None,
        object: if let Refunded::As(id) = &refunded { Some(redact(id)) } else { None },
        vendor_request_id: sent.as_ref().ok().and_then(|own| vendor.request_id(own)).map(redact),
    };
    // What became of the money matters more to the operator than this write.
    _ = node.change(lock, move |tx| Ok(tx.complete_audit_row(call, &completion)?)).await;
    match refunded {
        Refunded::As(id) => Ok(id),
        Refunded::No(why) => {
            Err(ApiError::conflict(format!("no money moved. The refund failed: {why}")))
        }
        Refunded::Unknown => Err(ApiError::new(
            StatusCode::BAD_GATEWAY,
            "outcome_unknown",
            "the refund may or may not have been made. Ask for it again: it is made once at most",
        )),
    }
}

fn audit_row(claim: &Claim, request: &Request, key: &str) -> AuditRow {
    AuditRow {
        id: CallId::new(now(), rand::random()),
        at: now(),
        account: Some(claim.account),
        key: None,
        method: request.method.clone(),
        path: redact(request.path()),
        operation: Some("refunds.create".to_owned()),
        idempotency_key: None,
        upstream_key: Some(redact(key)),
        run_id: None,
        amount: claim.movement.money().cloned(),
        counterparty: claim.object.as_deref().map(redact),
        verdict: Verdict::Forwarded,
        would_be: None,
        reason: "an operator refunded a duplicate from its review item".to_owned(),
        claim: None,
        likeness: None,
        completion: Completion::default(),
    }
}
