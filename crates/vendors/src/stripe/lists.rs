//! The list in which to look for the object that a claim made.

use onceward_core::{Claim, Content};

use super::{objects::escape, resource};

/// How one resource is listed. Stripe refuses a filter that a list does not have.
struct Row {
    resource: &'static str,
    /// Parameters of the create call that the list takes too. The first that was given is used.
    filters: &'static [&'static str],
    takes_created: bool,
    /// The field that says when an object was made.
    time: &'static str,
}

const fn row(resource: &'static str, filters: &'static [&'static str], takes_created: bool) -> Row {
    Row { resource, filters, takes_created, time: "created" }
}

const CUSTOMER: &[&str] = &["customer", "customer_account"];
/// Treasury's lists require it.
const FINANCIAL_ACCOUNT: &[&str] = &["financial_account"];

const ROWS: &[Row] = &[
    row("application_fees.refunds", &[], false),
    row("billing.credit_grants", CUSTOMER, false),
    row("charges", &["customer"], true),
    row("credit_notes", &["invoice"], true),
    row("customers.balance_transactions", &[], false),
    Row { time: "date", ..row("invoice_items", CUSTOMER, true) },
    row("payment_intents", CUSTOMER, true),
    row("payouts", &["destination"], true),
    row("refunds", &["charge", "payment_intent"], true),
    row("subscriptions", CUSTOMER, true),
    row("topups", &[], true),
    row("transfers", &["destination"], true),
    row("transfers.reversals", &[], false),
    row("treasury.inbound_transfers", FINANCIAL_ACCOUNT, false),
    row("treasury.outbound_payments", FINANCIAL_ACCOUNT, true),
    row("treasury.outbound_transfers", FINANCIAL_ACCOUNT, false),
];

pub(super) struct List {
    /// It ends in `?` or `&`.
    pub target: String,
    pub takes_created: bool,
    pub time: &'static str,
}

/// Nothing for v2, whose lists are paged in another way.
pub(super) fn of(claim: &Claim, content: &Content) -> Option<List> {
    let row = ROWS.iter().find(|row| row.resource == resource::name(claim))?;
    let filter = |name: &&str| Some(format!("{name}={}&", escape(&content.field(name)?.value)));
    let filter = row.filters.iter().find_map(filter).unwrap_or_default();
    let target = format!("{}?{filter}", resource::path(claim, None)?);
    Some(List { target, takes_created: row.takes_created, time: row.time })
}
