//! The model vendor's module: calls and answers in the terms of `onceward_core`.

use std::sync::Arc;

use onceward_core::{
    Aftermath, Answer, CallId, ClaimId, ClientKey, Content, Cost, Counterparty, Description,
    Digest, Effect, Field, Headers, Kind, Money, Movement, PartyKind, Price, Request, Role,
    Standing, Time,
    machine::{Outcome, Success},
};

use super::store::direction;
use crate::{
    fault::Bug,
    history::{Call, Object, Reply},
    network::Heard,
    plan::{Action, Noise, Party, Reference},
    vendor::{KEY_MISMATCH, Record, Response, Status},
};

const CHALLENGE: &str = "authenticate";
pub(super) const OPERATIONS: &str = "model.*";

pub(super) fn usd(minor: u64) -> Money {
    #[expect(clippy::expect_used, reason = "the code is a constant")]
    Money { minor, currency: "usd".parse().expect("a currency"), decimals: 2 }
}

/// Ends in the call's number, so that a stored payment can be traced to it.
pub(super) fn call_id(call: &Call, clock: Time) -> CallId {
    CallId(CallId::new(clock, 0).0 | call.number as u128)
}

pub(super) fn call_number(claim: ClaimId) -> usize {
    usize::try_from(claim.0 & u128::from(u32::MAX)).unwrap_or_default()
}

pub(super) fn object_name(object: Object) -> String {
    format!("obj_{object}")
}

pub(super) fn object_named(name: &str) -> Option<Object> {
    name.strip_prefix("obj_")?.parse().ok()
}

/// `target` is the object that the call names, once it has been read.
pub(super) fn describe(call: &Call, target: Option<&Record>, bug: Option<Bug>) -> Description {
    let (kind, party) = match call.job.party {
        Party::Customer(number) => (PartyKind::Customer, format!("cus_{number}")),
        Party::Seller(number) => (PartyKind::Destination, format!("acct_{number}")),
        Party::Reader(number) => (PartyKind::Recipient, format!("{number}@example.com")),
    };
    let fields = fields(call, bug != Some(Bug::IgnoredReference));
    let endpoint = format!("/{:?}/{:?}", call.action, call.target);
    let values = fields.iter().map(|field| &field.value);
    let client_key = call.idempotency_key.clone().map(|text| ClientKey { text, generated: false });
    Description {
        digest: Digest::of(
            [&endpoint, &party, &call.job.cents.to_string()].into_iter().chain(values),
        ),
        request: Request { body: call.number.to_string().into(), ..Request::new("POST", endpoint) },
        operation: Some("model.write"),
        namespace: String::new(),
        history: String::new(),
        api_version: None,
        security_codes: Default::default(),
        client_key,
        sensitive: None,
        introduces: None,
        has_card_details: false,
        effect: effect(call, target, &party, fields),
        parties: vec![onceward_core::Party::Named(kind, party)],
    }
}

/// The number of the call that a request was made from.
pub(super) fn author(request: &Request) -> Option<usize> {
    str::from_utf8(&request.body).ok()?.parse().ok()
}

/// Sorted by name.
fn fields(call: &Call, sees_orders: bool) -> Vec<Field> {
    let field = |name: &str, value, role| Field { name: name.to_owned(), value, role };
    let order = 1_000 + call.job.number;
    let reference = match call.job.reference {
        Reference::None | Reference::Declared => None,
        _ if call.action == Action::Message => {
            Some(field("text", order.to_string(), Role::Instrument))
        }
        Reference::InMetadata => {
            Some(field("metadata[order_id]", order.to_string(), Role::Metadata))
        }
        Reference::InDescription => {
            Some(field("description", format!("Order #{order}"), Role::Description))
        }
    };
    let noise = match call.job.noise {
        Noise::None => None,
        Noise::AttemptCounter => Some(("metadata[attempt]", (call.number % 9).to_string())),
        Noise::HostLabel => Some(("metadata[host]", format!("web{}", call.number % 3))),
    };
    let noise = noise.map(|(name, value)| field(name, value, Role::Metadata));
    let mut fields: Vec<Field> =
        reference.filter(|_| sees_orders).into_iter().chain(noise).collect();
    fields.sort_by(|one, other| one.name.cmp(&other.name));
    fields
}

fn effect(call: &Call, read: Option<&Record>, party: &str, fields: Vec<Field>) -> Effect {
    let (action, named) = (call.action, call.target.map(object_name));
    let asked = call.job.cents_for(action);
    let cents = match (action, read) {
        (Action::Cancel, _) => {
            return Effect::Moves(Arc::new(Movement { target: named, ..Movement::default() }));
        }
        (_, None) if named.is_some() => return Effect::NeedsRead(Request::new("GET", "/object")),
        (Action::Raise, Some(intent)) if intent.cents >= asked => {
            return Effect::Write { target: named };
        }
        (Action::Raise, _) | (_, None) => asked,
        (_, Some(object)) => object.cents,
    };
    let (target, refunded) =
        if action == Action::RefundAll { (None, named) } else { (named, None) };
    let (customer, other) =
        (Counterparty::Customer(party.into()), Counterparty::Object(party.into()));
    let matched = match action {
        Action::Charge => Some((Kind::Charge, customer)),
        Action::Pay | Action::Confirm | Action::Authorise => Some((Kind::Intent, customer)),
        Action::Refund => Some((Kind::Refund, Counterparty::Object(format!("ch_of_{party}")))),
        Action::RefundAll => {
            refunded.clone().map(|charge| (Kind::Refund, Counterparty::Object(charge)))
        }
        Action::Transfer => Some((Kind::Transfer, other)),
        Action::Message => Some((Kind::Message, other)),
        Action::Create
        | Action::Raise
        | Action::Capture
        | Action::Cancel
        | Action::CancelOutside => None,
    };
    let (amount, confirms) = (Some(usd(cents)), target.clone());
    let (price, direction) = (Price::Known(usd(cents)), direction(action.direction()));
    Effect::Moves(Arc::new(Movement {
        cost: Some(Cost { price, count: Some(1), direction }),
        content: matched.map(|(kind, counterparty)| Content {
            known_by: Vec::new(),
            kind,
            counterparty,
            amount,
            fields,
            confirms,
        }),
        target,
        is_immediate: action.pays(),
        aftermath: refunded.map_or(Aftermath::Nothing, |charge| Aftermath::Undoes(vec![charge])),
        ..Movement::default()
    }))
}

pub(super) fn answer(response: &Response) -> Answer {
    let (status, body) = match response {
        Ok(record) if record.is_declined() => (402, String::new()),
        Ok(record) if record.status == Status::Challenged => (200, CHALLENGE.to_owned()),
        Ok(record) => (200, object_name(record.id)),
        Err(status) => (*status, String::new()),
    };
    Answer { status, headers: Headers::default(), body: body.into() }
}

pub(super) fn reply(answer: &Answer, is_replay: bool) -> Reply {
    if answer.body == CHALLENGE {
        return Reply::Challenge;
    }
    let object = str::from_utf8(&answer.body).ok().and_then(object_named);
    object.map_or(Reply::VendorError(answer.status), |object| Reply::Success { object, is_replay })
}

pub(super) fn success(record: &Record) -> Success {
    Success {
        answer: Some(answer(&Ok(record.clone()))),
        object: Some(object_name(record.id)),
        standing: match record.status {
            Status::Open => Standing::Idle,
            Status::Challenged => Standing::AwaitingCustomer,
            Status::Authorised => Standing::Authorised,
            Status::Paid => Standing::Done,
            Status::Refunded => Standing::Undone,
            Status::Cancelled => Standing::Cancelled,
        },
        actual: None,
        receipt: None,
        was_replayed: false,
    }
}

pub(super) fn outcome(Heard { response, was_replayed }: &Heard, is_resend: bool) -> Outcome {
    match response {
        Ok(record) if record.is_declined() => Outcome::Declined {
            answer: answer(response),
            object: object_name(record.id),
            keeps_room: false,
        },
        Ok(record) => {
            Outcome::Succeeded(Success { was_replayed: *was_replayed, ..success(record) })
        }
        Err(400 | 402) => Outcome::Failed { answer: answer(response), saved: true },
        Err(429 | KEY_MISMATCH) if !is_resend => {
            Outcome::Failed { answer: answer(response), saved: false }
        }
        Err(429) => Outcome::Inert { saved: false },
        Err(500) if is_resend && *was_replayed => Outcome::Inert { saved: true },
        Err(status) => Outcome::Unknown(format!("the vendor answered {status}")),
    }
}
