//! Where Stripe keeps the object that a payment made, and how to read it back.

use onceward_core::{Answer, Claim, machine::Miss};
use serde_json::{Value, json};

use super::{
    objects::{self, escape, id_of, text},
    operations,
    params::root,
};
use crate::{Reader, ask};

/// The start of the types of a resource's events. The others have none that show what was made.
const EVENTS: &[(&str, &str)] = &[
    ("billing.credit_grants", "billing.credit_grant"),
    ("charges", "charge"),
    ("climate.orders", "climate.order"),
    ("credit_notes", "credit_note"),
    ("customers", "customer"),
    ("disputes", "charge.dispute"),
    ("invoice_items", "invoiceitem"),
    ("invoices", "invoice"),
    ("payment_intents", "payment_intent"),
    ("payouts", "payout"),
    ("refunds", "refund"),
    ("subscriptions", "customer.subscription"),
    ("topups", "topup"),
    ("transfers", "transfer"),
    ("treasury.inbound_transfers", "treasury.inbound_transfer"),
    ("treasury.outbound_payments", "treasury.outbound_payment"),
    ("treasury.outbound_transfers", "treasury.outbound_transfer"),
];
/// Only its charge shows that an intent was refunded, only its invoice what a subscription cost,
/// and only its intent that a session's bank debit has failed.
const EXPANDED: &[(&str, &str)] = &[
    ("payment_intents", "latest_charge"),
    ("subscriptions", "latest_invoice"),
    ("checkout.sessions", "payment_intent"),
];

pub(super) struct Read {
    pub object: Value,
    /// As the payment's own request would have been answered.
    pub answer: Answer,
}

/// `charges` for `charges.create`.
pub(super) fn name(claim: &Claim) -> &str {
    claim.operation.rsplit_once('.').map_or("", |(resource, _)| resource)
}

fn entry(table: &[(&str, &'static str)], claim: &Claim) -> Option<&'static str> {
    table.iter().find(|(resource, _)| *resource == name(claim)).map(|(_, entry)| *entry)
}

pub(super) fn event_family(claim: &Claim) -> Option<&'static str> {
    entry(EVENTS, claim)
}

/// The path of one object, or else of the list. A reversal and its like lie under their counterparty.
pub(super) fn path(claim: &Claim, id: Option<&str>) -> Option<String> {
    let wanted = format!("{}.{}", name(claim), if id.is_some() { "retrieve" } else { "list" });
    let operation =
        operations::all().filter(|own| own.name == wanted).min_by_key(|own| own.depth())?;
    let parent = claim.movement.content.as_ref().map(|content| content.counterparty.token());
    let nested = || operation.path(&parent.as_deref().into_iter().chain(id).collect::<Vec<_>>());
    operation.path(id.as_slice()).or_else(nested)
}

/// Reads an object of the payment's kind, with the expansions that the payment asked for.
pub(super) async fn read(claim: &Claim, id: &str, from: &dyn Reader) -> Result<Read, Miss> {
    let fields = claim.movement.content.iter().flat_map(|content| &content.fields);
    let mut expand: Vec<&str> = fields
        .filter(|field| root(&field.name) == "expand")
        .map(|field| field.value.as_str())
        .collect();
    let added =
        entry(EXPANDED, claim).filter(|own| !expand.iter().any(|asked| asked.starts_with(own)));
    expand.extend(added);
    let query: Vec<String> =
        expand.iter().map(|name| format!("expand[]={}", escape(name))).collect();
    let mark = if query.is_empty() { "" } else { "?" };
    let target =
        format!("{}{mark}{}", path(claim, Some(id)).ok_or(Miss::NotShown)?, query.join("&"));
    let mut answer =
        ask(from, objects::get(target, &claim.namespace, claim.api_version.as_deref())).await?;
    let object = objects::json(&answer);
    let is_missing = object.pointer("/error/code").is_some_and(|code| code == "resource_missing");
    let can_be_deleted = matches!(name(claim), "invoice_items" | "subscription_items");
    if is_missing && can_be_deleted && claim.object.as_deref() == Some(id) {
        return Ok(Read { object: json!({"id": id, "deleted": true}), answer });
    }
    text(&object, "id").filter(|own| *own == id && answer.is_success()).ok_or(Miss::NotShown)?;
    let mut as_asked = object.clone();
    if let Some(inner) = added.and_then(|name| as_asked.get_mut(name)) {
        *inner = id_of(inner).into();
        answer.body = format!("{as_asked:#}").into();
    }
    Ok(Read { object, answer })
}
