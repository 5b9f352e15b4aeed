//! A review item with its requests. Each step reads many items in a few round trips.

use std::collections::BTreeMap;

use onceward_core::{
    AuditRow, CallId, Claim, ClaimId, Concern, Counterparty, Digest, FlowId, KeyId, Kind, Money,
    Origin, ReviewKind, Time, Tx, TxResult, machine::Resolution, redact, rule::flow::Sketch,
};
use onceward_store::Session;

use crate::{
    admin::{calls::descriptive_fields, flows},
    api::{ItemView, ReviewView, Side},
    node::{Node, vendor_of},
};

/// Enough of an item to filter and gather it. Most need no payment decrypted for that.
#[derive(Clone)]
pub(super) struct Brief {
    pub review: ReviewView,
    call: Option<AuditRow>,
    pub flow: Option<FlowId>,
    pub batch: Option<String>,
}

/// Its claim is the earlier payment, and the request that it asks about was not sent.
fn is_about_a_repeat(concern: &Concern) -> bool {
    matches!(concern.kind, ReviewKind::Held | ReviewKind::Replayed)
}

/// The call that an item asks about. A claim has the id of the call that made it.
fn call_of(concern: &Concern) -> Option<CallId> {
    concern.call.or(concern.claim.filter(|_| !is_about_a_repeat(concern)).map(|id| CallId(id.0)))
}

fn calls(
    tx: &mut Session<'_>,
    ids: impl Iterator<Item = CallId>,
) -> TxResult<BTreeMap<CallId, AuditRow>> {
    Ok(tx.calls_with_ids(&Vec::from_iter(ids))?.into_iter().map(|own| (own.id, own)).collect())
}

pub(super) fn briefs(
    tx: &mut Session<'_>,
    node: &Node,
    reviews: Vec<ReviewView>,
) -> TxResult<Vec<Brief>> {
    let calls = calls(tx, reviews.iter().filter_map(|own| call_of(&own.item.latest)))?;
    let brief = |review: ReviewView| {
        let call = call_of(&review.item.latest).and_then(|id| calls.get(&id)).cloned();
        let flows = node.flows_of(Some(review.item.latest.account));
        let noted = call.as_ref().and_then(|own| own.likeness.as_ref()?.flow);
        Brief { review, call, flow: noted.filter(|id| flows.get(*id).is_some()), batch: None }
    };
    let mut all = Vec::from_iter(reviews.into_iter().map(brief));
    // A flow that was learned only after the call is found from the payment.
    let claims =
        tx.claims(all.iter().filter(|own| own.flow.is_none()).filter_map(Brief::example))?;
    for own in &mut all {
        let flows = node.flows_of(Some(own.concern().account));
        let found = || Some(flows.of(&Sketch::of_claim(claims.get(&own.example()?)?)?)?.id);
        own.flow = own.flow.or_else(found);
        own.batch = own.batch_id();
    }
    Ok(all)
}

impl Brief {
    fn concern(&self) -> &Concern {
        &self.review.item.latest
    }

    pub(super) fn run(&self) -> Option<&str> {
        self.call.as_ref()?.run_id.as_deref()
    }

    fn earlier(&self) -> Option<ClaimId> {
        let concern = self.concern();
        let judged_against = || Some(self.call.as_ref()?.likeness.as_ref()?.claim);
        match concern.kind {
            _ if is_about_a_repeat(concern) => concern.claim,
            ReviewKind::Suspected => concern.resembles.or_else(judged_against),
            _ => None,
        }
    }

    /// The payment whose flow is the item's.
    fn example(&self) -> Option<ClaimId> {
        self.earlier().or(self.concern().claim)
    }

    fn batch_id(&self) -> Option<String> {
        let concern @ Concern { kind, key, at, .. } = self.concern();
        if !is_about_a_repeat(concern) && *kind != ReviewKind::Suspected {
            return None;
        }
        let day = || at.timestamp().strftime("%F").to_string();
        let occasion = self.run().map_or_else(day, str::to_owned);
        let flow = self.flow.map(|own| own.to_string()).unwrap_or_default();
        let whole = Digest::of([kind.as_str(), &key.to_string(), &flow, &occasion]);
        whole.0.first_chunk::<6>().map(hex::encode)
    }
}

/// One for each brief, in their order.
pub(super) fn views(tx: &mut Session<'_>, node: &Node, all: Vec<Brief>) -> TxResult<Vec<ItemView>> {
    let claims =
        tx.claims(all.iter().flat_map(|own| [own.concern().claim, own.earlier()]).flatten())?;
    let makers = calls(tx, claims.keys().map(|id| CallId(id.0)))?;
    let view = |brief: Brief| {
        let (concern, call) = (brief.concern(), brief.call.as_ref());
        let [own, earlier] = [concern.claim, brief.earlier()].map(|id| claims.get(&id?));
        let key_name = key_name(tx, concern.key)?;
        let request = match own.filter(|_| !is_about_a_repeat(concern)) {
            Some(claim) => Some(sent(tx, claim, &makers)?),
            None if concern.kind == ReviewKind::Breaker => None,
            None => Some(Side {
                key_name: key_name.clone(),
                ..side(call, concern.at, concern.amount.clone())
            }),
        };
        let (flows, example) = (node.flows_of(Some(concern.account)), earlier.or(own));
        let vendor = vendor_of(&*tx.account(concern.account)?)?;
        let content = example.and_then(|claim| claim.movement.content.as_ref());
        let likeness = call.and_then(|own| own.likeness.as_ref());
        let suspect = own.filter(|_| concern.kind == ReviewKind::Suspected);
        Ok(ItemView {
            key_name,
            flow: brief.flow,
            flow_name: brief.flow.and_then(|id| flows.get(id)).map(|own| flows::name(own, example)),
            is_message: content.map_or(vendor.name() != "stripe", |own| own.kind == Kind::Message),
            request,
            earlier: earlier.map(|claim| sent(tx, claim, &makers)).transpose()?,
            differences: likeness.map(|own| own.differences.clone()).unwrap_or_default(),
            evidence: likeness.and_then(|own| own.evidence.clone()),
            can_be_refunded: suspect.is_some_and(|claim| vendor.refund_of(claim).is_some()),
            can_be_undone: Resolution::of(&brief.review.item).is_some(),
            batch: brief.batch,
            review: brief.review,
        })
    };
    all.into_iter().map(view).collect()
}

/// A payment that was made outside the proxy has no key.
fn key_name(tx: &mut Session<'_>, id: KeyId) -> TxResult<Option<String>> {
    let key = (id != Origin::KEY).then(|| tx.key(id)).transpose()?;
    Ok(key.map(|key| key.name.clone()))
}

fn sent(
    tx: &mut Session<'_>,
    claim: &Claim,
    makers: &BTreeMap<CallId, AuditRow>,
) -> TxResult<Side> {
    let known =
        side(makers.get(&CallId(claim.id.0)), claim.sent_at, claim.movement.money().cloned());
    let seen_outside = claim.origin.as_ref().and_then(|own| own.counterparty.as_deref());
    let payer = match claim.movement.content.as_ref().map(|own| &own.counterparty) {
        Some(Counterparty::Customer(id) | Counterparty::Object(id)) => Some(id.as_str()),
        _ => None,
    };
    Ok(Side {
        payment: Some(claim.id),
        operation: Some(claim.operation.clone()),
        counterparty: known.counterparty.clone().or_else(|| seen_outside.or(payer).map(redact)),
        object: claim.object.as_deref().map(redact),
        key_name: key_name(tx, claim.key)?,
        fields: descriptive_fields(claim),
        ..known
    })
}

/// As far as its call shows it.
fn side(call: Option<&AuditRow>, at: Time, amount: Option<Money>) -> Side {
    let part = |of: fn(&AuditRow) -> &Option<String>| call.and_then(|call| of(call).clone());
    Side {
        payment: None,
        at,
        operation: part(|call| &call.operation),
        counterparty: part(|call| &call.counterparty),
        amount,
        object: None,
        key_name: None,
        run_id: part(|call| &call.run_id),
        idempotency_key: part(|call| &call.idempotency_key),
        fields: BTreeMap::new(),
    }
}
