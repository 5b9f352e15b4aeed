//! Finds out, by reading alone, what came of a payment whose answer was lost.

use std::collections::BTreeSet;

use onceward_core::{
    Claim, Content, Counterparty, Field, Invalid, Kind, Span, Standing, Time,
    machine::{Conclusion, LONGEST_SEND, Success},
    rule::Profile,
};
use serde_json::Value;

use super::{
    content::Fields,
    lists,
    objects::{self, amount_of, escape, id_of, number, text},
    outcome::{is_followed, success},
    resource::{self, Read},
    standing::standing,
};
use crate::Reader;

const MOST_PAGES: usize = 30;
/// Most payments are made within seconds, and a busy account's events fill many pages a minute.
const PROMPTLY: Span = Span::seconds(5);
const CLOCK_SKEW: Span = Span::minutes(2);

pub(super) async fn search(claim: &Claim, from: &dyn Reader) -> Option<Conclusion> {
    if !is_followed(claim) {
        return None;
    }
    if let Some(target) = &claim.movement.target
        && let Some(conclusion) = shown_by_target(claim, resource::read(claim, target, from).await?)
    {
        return Some(conclusion);
    }
    let narrow = (claim.sent_at - PROMPTLY, claim.sent_at + PROMPTLY);
    let wide = (claim.sent_at - CLOCK_SKEW, claim.last_sent_at + LONGEST_SEND + CLOCK_SKEW);
    let mut made_by_others = BTreeSet::new();
    for window in [narrow, wide] {
        match own_event(claim, window, from, &mut made_by_others).await? {
            Events::Own(event) => return shown_by_event(claim, &event, from).await,
            Events::Unreadable => break,
            Events::Nothing => {}
        }
    }
    in_lists(claim, wide, from, &made_by_others).await
}

pub(super) async fn fetch(claim: &Claim, id: &str, from: &dyn Reader) -> Result<Success, Invalid> {
    let unreadable =
        || Invalid(format!("{id} could not be read from Stripe's {}", resource::name(claim)));
    let read = resource::read(claim, id, from).await.ok_or_else(unreadable)?;
    match &claim.movement.content {
        Some(content)
            if claim.movement.target.as_deref() != Some(id) && !is_for(content, &read.object) =>
        {
            Err(Invalid(format!(
                "{id} has another amount, currency or counterparty than this payment"
            )))
        }
        _ => Ok(success(claim, &read.object, read.answer)),
    }
}

fn shown_by_target(claim: &Claim, read: Read) -> Option<Conclusion> {
    let (object, now) = (&read.object, standing(&read.object));
    let has_paid = now.is_paid() || now == Standing::Undone;
    let happened = match claim.operation.as_str() {
        "payment_intents.cancel" => text(object, "status") == Some("canceled"),
        "checkout.sessions.expire" | "invoices.void_invoice" => now == Standing::Cancelled,
        _ if now == Standing::Cancelled => return Some(Conclusion::DidNotHappen),
        "payment_intents.confirm" => has_paid,
        "payment_intents.capture" => has_paid && now != Standing::Authorised,
        "charges.capture" => number(object, "amount_captured") > 0,
        "payment_intents.update" | "payment_intents.increment_authorization" => {
            amount_of(object).as_ref() == claim.movement.money()
        }
        "invoices.finalize_invoice" => text(object, "status") != Some("draft"),
        "invoices.pay" => text(object, "status") == Some("paid"),
        _ => false,
    };
    happened.then(|| Conclusion::Happened(success(claim, object, read.answer)))
}

enum Events {
    Own(Value),
    Nothing,
    /// There are none for this resource, or the account's secret may not read them.
    Unreadable,
}

async fn own_event(
    claim: &Claim,
    window: (Time, Time),
    from: &dyn Reader,
    made_by_others: &mut BTreeSet<String>,
) -> Option<Events> {
    let Some(family) = resource::event_family(claim) else { return Some(Events::Unreadable) };
    // A payment shows in the invoice itself, and its other events prove nothing.
    let last = if claim.operation == "invoices.pay" { "payment_failed" } else { "*" };
    // Stand-ins name the events of a nested family in their own ways, and the key decides anyway.
    let is_unfiltered = family.contains('.') && window.1.since(window.0) <= Span(2 * PROMPTLY.0);
    let filter = if is_unfiltered { String::new() } else { format!("type={family}.{last}&") };
    let mut pages = Pages::new(claim, format!("/v1/events?{filter}"), Some(window));
    while pages.has_more() {
        let Some(page) = pages.next(from).await? else { return Some(Events::Unreadable) };
        for event in page {
            let object = event
                .pointer("/data/object")
                .filter(|own| text(own, "object").is_some_and(|kind| family.ends_with(kind)));
            let Some(id) = object.and_then(id_of) else { continue };
            let key = event.pointer("/request/idempotency_key").and_then(Value::as_str);
            let is_on_target = claim.movement.target.as_deref().is_none_or(|target| target == id);
            if key == Some(&claim.upstream_key) && is_on_target {
                return Some(Events::Own(event));
            }
            if key.is_some() || event.pointer("/request/id").is_some_and(Value::is_string) {
                made_by_others.insert(id.to_owned());
            }
        }
    }
    Some(Events::Nothing)
}

async fn shown_by_event(claim: &Claim, event: &Value, from: &dyn Reader) -> Option<Conclusion> {
    if matches!(
        text(event, "type"),
        Some("charge.failed" | "payment_intent.payment_failed" | "invoice.payment_failed")
    ) {
        return Some(Conclusion::DidNotHappen);
    }
    let read = resource::read(claim, id_of(event.pointer("/data/object")?)?, from).await?;
    // An intent is created before it is confirmed, so the confirm may be still to come.
    if claim.movement.is_immediate && standing(&read.object) == Standing::Idle {
        let was_declined = read.object.get("last_payment_error").is_some_and(Value::is_object);
        return was_declined.then_some(Conclusion::DidNotHappen);
    }
    Some(Conclusion::Happened(success(claim, &read.object, read.answer)))
}

/// For an object that no event ties to a request. Only a reference can tie it to this payment.
async fn in_lists(
    claim: &Claim,
    window: (Time, Time),
    from: &dyn Reader,
    made_by_others: &BTreeSet<String>,
) -> Option<Conclusion> {
    let content = claim.movement.content.as_ref().filter(|content| content.confirms.is_none())?;
    let list = lists::of(claim, content)?;
    let mut pages = Pages::new(claim, list.target, list.takes_created.then_some(window));
    let second = |time: Time| u64::try_from(time.timestamp().as_second()).unwrap_or(0);
    let (since, until) = (second(window.0), second(window.1) + 1);
    let mut alike = Vec::new();
    while pages.has_more() {
        let page = pages.next(from).await??;
        // Newest first, so the pages after one that leaves the window cannot hold it.
        pages.is_complete |= page.last().is_some_and(|oldest| number(oldest, list.time) < since);
        let matching = page
            .iter()
            .filter(|object| (since..=until).contains(&number(object, list.time)))
            .filter(|object| is_for(content, object) && is_described_as(content, object));
        let made = matching
            .filter(|object| !matches!(standing(object), Standing::Idle | Standing::Undone));
        alike.extend(
            made.filter_map(id_of).filter(|id| !made_by_others.contains(*id)).map(str::to_owned),
        );
    }
    let profile = Profile::new(content, None, claim.key, claim.arrived_at);
    match alike.as_slice() {
        [] => None,
        [id] if pages.is_complete && profile.has_a_reference_in_its_fields() => {
            let read = resource::read(claim, id, from).await?;
            Some(Conclusion::Likely(success(claim, &read.object, read.answer)))
        }
        ids => Some(Conclusion::Hint(format!(
            "the outcome is unknown; nothing proves which of these, if any, it made: {}",
            ids.join(", ")
        ))),
    }
}

/// The field of the payment's object that names its counterparty.
fn party_field(content: &Content) -> Option<&'static str> {
    let given =
        |names: [&'static str; 2]| names.into_iter().find(|name| content.field(name).is_some());
    match (content.kind, &content.counterparty) {
        (_, Counterparty::Customer(_)) => given(["customer", "customer_account"]),
        (Kind::Refund, Counterparty::Object(id)) if id.starts_with("pi_") => Some("payment_intent"),
        (Kind::Refund, Counterparty::Object(_)) => Some("charge"),
        (Kind::Reversal, Counterparty::Object(id)) if id.starts_with("po_") => {
            Some("original_payout")
        }
        (Kind::CreditNote, Counterparty::Object(_)) => Some("invoice"),
        (Kind::Transfer | Kind::Payout, Counterparty::Object(_)) => {
            given(["destination", "destination_payment_method"])
        }
        _ => None,
    }
}

fn is_for(content: &Content, object: &Value) -> bool {
    let is_party = |name| object.get(name).and_then(id_of) == Some(&content.counterparty.token());
    party_field(content).is_none_or(is_party)
        && content.amount.as_ref().is_none_or(|own| Some(own) == amount_of(object).as_ref())
}

fn is_described_as(content: &Content, object: &Value) -> bool {
    let is_descriptive =
        |field: &&Field| field.role.is_descriptive() || field.name == "transfer_group";
    let shown = Fields::of_object(object).sorted();
    content.fields.iter().filter(is_descriptive).eq(shown.iter().filter(is_descriptive))
}

/// A list, newest first, of what was created within a window.
struct Pages<'a> {
    claim: &'a Claim,
    target: String,
    after: Option<String>,
    read: usize,
    is_complete: bool,
}

impl<'a> Pages<'a> {
    fn new(claim: &'a Claim, start: String, window: Option<(Time, Time)>) -> Self {
        let created = window.map(|(from, until)| {
            let (from, until) = (from.timestamp().as_second(), until.timestamp().as_second() + 1);
            format!("created[gte]={from}&created[lte]={until}&")
        });
        let target = format!("{start}{}limit=100", created.unwrap_or_default());
        Self { claim, target, after: None, read: 0, is_complete: false }
    }

    fn has_more(&self) -> bool {
        !self.is_complete && self.read < MOST_PAGES
    }

    /// Nothing if Stripe could not be asked; an inner nothing if it will not show this list.
    async fn next(&mut self, from: &dyn Reader) -> Option<Option<Vec<Value>>> {
        let after = self.after.as_deref().map(|id| format!("&starting_after={}", escape(id)));
        let target = format!("{}{}", self.target, after.unwrap_or_default());
        let request =
            objects::get(target, &self.claim.namespace, self.claim.api_version.as_deref());
        let mut list = objects::json(&from.read(request).await?);
        let Some(Value::Array(page)) = list.get_mut("data").map(Value::take) else {
            return Some(None);
        };
        self.after = page.last().and_then(id_of).map(str::to_owned);
        self.is_complete = list.get("has_more") != Some(&Value::Bool(true));
        self.read += 1;
        Some(Some(page))
    }
}
