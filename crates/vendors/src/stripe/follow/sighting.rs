//! Reads an object of any API version as a sighting. The event's type is not needed for that.

use onceward_core::{
    Aftermath, Cause, Cost, Counterparty, Direction, Kind, Moved, Movement, Price, Sighting, Span,
    Standing,
};
use serde_json::Value;

use crate::stripe::{
    content::Fields,
    describe::key_from,
    objects::{amount_of, created, id_of, money_in, text},
    price::content,
    receipt::is_uncaptured,
    standing::standing,
};

/// How Stripe describes a charge that it made for an invoice. Since 2025-03-31 nothing else shows that.
const FOR_AN_INVOICE: &[&str] =
    &["Subscription creation", "Subscription update", "Payment for Invoice"];

/// A charge that an invoice names is the invoice's, whatever its description.
pub(super) fn in_events(events: &[Value]) -> Vec<Sighting> {
    let is_an_invoices = |event: &&Value| {
        let kind = event.pointer("/data/object/object").and_then(Value::as_str);
        matches!(kind, Some("invoice" | "invoice_payment"))
    };
    let invoices = events.iter().filter(is_an_invoices).flat_map(in_event);
    let billed = Vec::from_iter(invoices.flat_map(|own| own.ties));
    let mut all = Vec::from_iter(events.iter().flat_map(in_event));
    for seen in all.iter_mut().filter(|own| billed.contains(&own.object)) {
        seen.money.iter_mut().for_each(|own| own.movement.content = None);
    }
    let released = releases(events);
    for seen in all.iter_mut().filter(|own| released.contains(&own.object.as_str())) {
        seen.standing = Standing::Cancelled;
    }
    all
}

/// Before API version 2025-03-31, a capture or a cancellation makes a refund of what it does not
/// take. No money moves for that, and only its request shows what it is.
fn releases(events: &[Value]) -> Vec<&str> {
    let ends_an_authorisation = |event: &&Value| {
        matches!(text(event, "type"), Some("charge.captured" | "payment_intent.canceled"))
    };
    let requests = Vec::from_iter(
        events.iter().filter(ends_an_authorisation).filter_map(|own| named(own, "/request")),
    );
    let of_those =
        events.iter().filter(|own| named(own, "/request").is_some_and(|id| requests.contains(&id)));
    let objects = of_those.filter_map(|own| own.pointer("/data/object"));
    objects.filter(|own| text(own, "object") == Some("refund")).filter_map(id_of).collect()
}

pub(super) fn in_event(event: &Value) -> Vec<Sighting> {
    let key = event.pointer("/request/idempotency_key").and_then(Value::as_str);
    // Before 2017-05-25, `request` was the id alone.
    let cause = match (event.get("request").and_then(id_of), key) {
        (None, None) => Cause::NoRequest,
        _ => Cause::Request(key.map(key_from)),
    };
    let history = text(event, "account").unwrap_or_default();
    let object = event.pointer("/data/object").unwrap_or(&Value::Null);
    let mut all = in_list(object);
    for seen in &mut all {
        // An object's later events are caused by other requests than the one that made it.
        let is_its_making =
            seen.money.as_ref().is_none_or(|own| created(event).since(own.at) < Span::minutes(1))
                && (seen.standing != Standing::Undone || seen.money.is_none());
        history.clone_into(&mut seen.history);
        seen.cause = if is_its_making { cause.clone() } else { Cause::NoRequest };
    }
    all
}

pub(super) fn in_list(object: &Value) -> Vec<Sighting> {
    let reversals =
        object.pointer("/reversals/data").and_then(Value::as_array).into_iter().flatten();
    [object].into_iter().chain(reversals).filter_map(sighting).collect()
}

fn named<'a>(object: &'a Value, pointer: &str) -> Option<&'a str> {
    object.pointer(pointer).and_then(id_of)
}

fn sighting(object: &Value) -> Option<Sighting> {
    let (id, intent) = (text(object, "id")?, named(object, "/payment_intent"));
    let seen = |id: &str, standing, ties: &[Option<&str>], money| Sighting {
        object: id.to_owned(),
        ties: ties.iter().flatten().map(|&own| own.to_owned()).collect(),
        order: Vec::new(),
        history: String::new(),
        standing,
        cause: Cause::NoRequest,
        money,
    };
    let sent = |kind, operation, direction, to: &str| {
        let money = moved(object, (kind, operation, direction), named(object, to));
        // A transfer that is reversed did move, and its reversal moves it back.
        let is_cancelled = text(object, "status") == Some("canceled");
        Some(seen(
            id,
            if is_cancelled { Standing::Cancelled } else { standing(object) },
            &[named(object, "/source_transaction")].map(|own| own.filter(|_| is_automatic(object))),
            money,
        ))
    };
    match text(object, "object")? {
        "charge" => {
            let (kind, operation) = match intent {
                Some(_) => (Kind::Intent, "payment_intents.create"),
                None => (Kind::Charge, "charges.create"),
            };
            let money = moved(object, (kind, operation, Direction::In), None);
            Some(seen(intent.unwrap_or(id), of_charge(object), &[named(object, "/invoice")], money))
        }
        "refund" => sent(Kind::Refund, "refunds.create", Direction::Out, "/charge"),
        "transfer" => sent(Kind::Transfer, "transfers.create", Direction::Out, "/destination"),
        "transfer_reversal" => {
            sent(Kind::Reversal, "transfers.reversals.create", Direction::In, "/transfer")
        }
        "payout" => sent(Kind::Payout, "payouts.create", Direction::Out, "/destination"),
        "payment_intent" | "subscription" => Some(seen(id, standing(object), &[], None)),
        "invoice" => Some(seen(id, standing(object), &[intent, named(object, "/charge")], None)),
        "checkout.session" => Some(Sighting {
            order: Fields::order_of_session(object).sorted(),
            ..seen(id, standing(object), &[intent], None)
        }),
        "invoice_payment" => {
            let ties = ["/payment/payment_intent", "/payment/charge"].map(|own| named(object, own));
            // It says which intent pays the invoice, and nothing of how the invoice stands.
            Some(seen(named(object, "/invoice")?, Standing::Idle, &ties, None))
        }
        _ => None,
    }
}

fn of_charge(charge: &Value) -> Standing {
    let method = charge.pointer("/payment_method_details/type").and_then(Value::as_str);
    match standing(charge) {
        // No earlier event can have shown a declined card as paid, as one can a bank debit.
        Standing::Cancelled if matches!(method, None | Some("card")) => Standing::Declined,
        Standing::Undone if is_uncaptured(charge) => Standing::Cancelled,
        Standing::Done if is_uncaptured(charge) => Standing::Authorised,
        other => other,
    }
}

/// Stripe made it as part of something else, so it repeats no request.
fn is_automatic(object: &Value) -> bool {
    let is_a_destination_charges = named(object, "/source_transaction").is_some()
        && text(object, "transfer_group").is_some_and(|own| own.starts_with("group_"));
    is_a_destination_charges
        || object.get("automatic") == Some(&Value::Bool(true))
        || named(object, "/invoice").is_some()
        || (text(object, "object") == Some("charge")
            && text(object, "description").is_some_and(|own| FOR_AN_INVOICE.contains(&own)))
}

fn moved(
    object: &Value,
    (kind, operation, direction): (Kind, &'static str, Direction),
    to: Option<&str>,
) -> Option<Moved> {
    let asked = amount_of(object)?;
    let captured = money_in(object, "amount_captured").filter(|own| own.minor > 0);
    let fields = Fields::of_made(object, kind);
    let counterparty = match (kind, to) {
        // A request for a payout seldom names the account's own bank.
        (Kind::Payout, _) => Counterparty::Default,
        (_, Some(id)) => Counterparty::Object(id.to_owned()),
        (_, None) => fields.payer(),
    };
    let is_compared =
        !is_automatic(object) && (counterparty != Counterparty::Default || kind == Kind::Payout);
    let price = Price::Known(captured.unwrap_or(asked.clone()));
    let given_back = to.into_iter().chain(named(object, "/payment_intent")).map(str::to_owned);
    let movement = Movement {
        aftermath: if kind.gives_back() {
            Aftermath::Touches(given_back.collect())
        } else {
            Aftermath::Nothing
        },
        cost: Some(Cost { price, count: Some(1), direction }),
        content: is_compared.then(|| content(kind, counterparty, Some(asked), fields)),
        is_immediate: true,
        ..Movement::default()
    };
    let counterparty = named(object, "/customer").or(to).map(str::to_owned);
    Some(Moved {
        id: text(object, "id")?.to_owned(),
        at: created(object),
        operation,
        movement,
        counterparty,
    })
}
