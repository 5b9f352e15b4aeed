//! For an object that no event ties to a request. Only a reference can tie it to a payment.

use std::collections::{BTreeMap, BTreeSet};

use onceward_core::{
    Claim, Content, Standing,
    machine::{Conclusion, Miss, Success},
    rule::Profile,
};
use serde_json::Value;

use super::{
    Case, Search,
    likeness::{is_for, wording},
    open_by,
    sweep::{End, List, Sweep, Window},
};
use crate::{
    Found,
    stripe::{
        content::Fields,
        objects::{escape, id_of, number},
        outcome::success,
        resource,
        standing::standing,
    },
};

/// One party's list is short, and a busy account's whole list is long.
const MOST_PARTIES_READ_APART: usize = 4;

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

/// The listed objects that one claim could have made.
#[derive(Default)]
struct Alike {
    ids: Vec<String>,
    /// What the last one's entry shows, if it need not be read.
    shown: Option<Success>,
}

impl Search<'_> {
    pub(super) async fn in_lists(&self, cases: &mut [Case<'_>]) {
        for (whole, group) in open_by(cases, whole_list) {
            let parties: BTreeSet<_> = group.iter().map(|own| party_list(own.claim)).collect();
            if parties.len() > MOST_PARTIES_READ_APART {
                // A list of its own party's might have been short enough to read to its end.
                self.sweep_list(&whole, group, Miss::Unreadable).await;
                continue;
            }
            for (list, group) in open_by(group, party_list) {
                self.sweep_list(&list, group, Miss::NotShown).await;
            }
        }
    }

    async fn sweep_list(&self, list: &List, cases: Vec<&mut Case<'_>>, if_too_long: Miss) {
        let (mut by_wording, mut windows) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for (place, case) in cases.iter().enumerate() {
            let (claim, window) = (case.claim, Window::wide(case.claim));
            windows.push(window);
            let Some(content) = listed(claim) else { continue };
            let worded_alike = by_wording.entry(wording(&content.fields)).or_default();
            worded_alike.push((place, claim, content, window));
        }
        let (mut sweep, mut alike) = (Sweep::new(list, windows), BTreeMap::<usize, Alike>::new());
        while let Some(page) = sweep.next(self.from).await {
            for object in &page {
                let Some(id) = id_of(object).filter(|_| was_made(object)) else { continue };
                let fields = Fields::of_object(object).sorted();
                let worded_alike = by_wording.get(&wording(&fields)).into_iter().flatten();
                for &(place, claim, content, window) in worded_alike {
                    if window.contains(number(object, list.time))
                        && !self.made_by_requests.has(id, window)
                        && is_for(content, object)
                    {
                        let own = alike.entry(place).or_default();
                        own.ids.push(id.to_owned());
                        own.shown = self.without_a_read(claim, object);
                    }
                }
            }
        }
        for (place, (case, end)) in cases.into_iter().zip(sweep.ends()).enumerate() {
            case.found = Some(match (end, alike.remove(&place)) {
                (End::Failed, _) => Err(Miss::Unreadable),
                (End::Refused, _) | (End::Complete, None) => Err(Miss::NotShown),
                (End::TooLong, None) => Err(if_too_long),
                (_, Some(alike)) => self.choose(case.claim, alike, end).await,
            });
        }
    }

    async fn choose(&self, claim: &Claim, alike: Alike, end: End) -> Found {
        let has_a_reference = listed(claim).is_some_and(|content| {
            Profile::new(content, None, claim.key, claim.arrived_at).has_a_reference_in_its_fields()
        });
        match alike.ids.as_slice() {
            [id] if end == End::Complete && has_a_reference => {
                if let Some(shown) = alike.shown {
                    return Ok(Conclusion::Likely(shown));
                }
                let read = resource::read(claim, id, self.from).await?;
                Ok(Conclusion::Likely(success(claim, &read.object, read.answer)))
            }
            ids => Ok(Conclusion::Hint(format!(
                "the outcome is unknown; nothing proves which of these, if any, it made: {}",
                ids.join(", ")
            ))),
        }
    }
}

fn was_made(object: &Value) -> bool {
    !matches!(standing(object), Standing::Idle | Standing::Undone)
}

/// The content of a call that makes a new object.
fn listed(claim: &Claim) -> Option<&Content> {
    claim.movement.content.as_ref().filter(|content| content.confirms.is_none())
}

/// With no filter that Stripe can do without.
fn whole_list(claim: &Claim) -> Option<List> {
    list_of(claim, |name| FINANCIAL_ACCOUNT.contains(&name))
}

fn party_list(claim: &Claim) -> Option<List> {
    list_of(claim, |_| true)
}

/// Nothing for v2, whose lists are paged in another way.
fn list_of(claim: &Claim, is_used: fn(&str) -> bool) -> Option<List> {
    let content = listed(claim)?;
    let row = ROWS.iter().find(|row| row.resource == resource::name(claim))?;
    let filter = |name: &&str| Some(format!("{name}={}&", escape(&content.field(name)?.value)));
    let filter = row.filters.iter().filter(|name| is_used(name)).find_map(filter);
    let target = format!("{}?{}", resource::path(claim, None)?, filter.unwrap_or_default());
    Some(List { takes_created: row.takes_created, time: row.time, ..List::new(claim, target) })
}
