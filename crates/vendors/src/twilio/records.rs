//! What Twilio's records of messages and calls say of a send.

use std::collections::{BTreeMap, btree_map::Entry};

use jiff::fmt::rfc2822;
use onceward_core::{
    Answer, Claim, Content, Digest, Invalid, Money, Request, Standing,
    machine::{Conclusion, Miss, Outcome, Reading, Success},
};
use serde_json::Value;

use super::{OWN_ACCOUNT, price};
use crate::{
    Found, Reader, ask,
    route::{self, json, json_answer, text},
};

/// When Twilio can have made a send's record, in seconds from the send, allowing for its clock.
const MADE_WITHIN: std::ops::RangeInclusive<i64> = -5..=120;
/// The text that Twilio records for these does not identify the request.
const HIDES_CONTENT: &[&str] = &["MediaUrl", "ContentSid"];

/// The number of whoever is not the account.
pub(super) fn other_end(record: &Value) -> Option<&str> {
    text(record, if text(record, "direction")? == "inbound" { "from" } else { "to" })
}

pub(super) fn outcome(claim: &Claim, answer: &Answer) -> Outcome {
    match answer.status {
        200..300 => Outcome::Succeeded(success(claim, answer.clone())),
        400..500 if answer.status != 408 => {
            Outcome::Failed { answer: answer.clone(), saved: false }
        }
        status => Outcome::Unknown(format!("Twilio answered {status}")),
    }
}

fn success(claim: &Claim, answer: Answer) -> Success {
    let record = json(&answer);
    let (standing, actual) = standing(claim, &record);
    let object = text(&record, "sid").map(str::to_owned);
    Success { answer: Some(answer), object, standing, actual, receipt: None, was_replayed: false }
}

/// Only a send that reserved money waits for its price.
fn standing(claim: &Claim, record: &Value) -> (Standing, Option<Money>) {
    let reserved = claim.movement.money();
    let billed =
        price::billed(record).filter(|own| reserved.is_some_and(|r| r.currency == own.currency));
    match (text(record, "status"), reserved, billed) {
        // The application may want a message that it called off sent after all.
        (Some("canceled"), _, None) => (Standing::Undone, reserved.map(|own| own.with_minor(0))),
        // A call that never connected is free, and its price stays null.
        (Some("busy" | "no-answer" | "failed"), Some(reserved), None)
            if claim.operation == "calls.create" =>
        {
            (Standing::Done, Some(reserved.with_minor(0)))
        }
        (_, Some(_), None) => (Standing::AwaitingPrice, None),
        (_, _, billed) => (Standing::Done, billed),
    }
}

/// The resource's name in a path and in a list. Nothing for a verification.
fn resource(claim: &Claim) -> Option<(&'static str, &'static str)> {
    match claim.operation.as_str() {
        "messages.create" => Some(("Messages", "messages")),
        "calls.create" => Some(("Calls", "calls")),
        _ => None,
    }
}

async fn read(claim: &Claim, sid: &str, from: &dyn Reader) -> Result<Answer, Miss> {
    let is_plain = sid.chars().all(|c| c.is_ascii_alphanumeric());
    let (name, _) = resource(claim).filter(|_| is_plain).ok_or(Miss::NotShown)?;
    let request = Request::new("GET", format!("{OWN_ACCOUNT}/{name}/{sid}.json"));
    let answer = ask(from, request).await?;
    answer.is_success().then_some(Answer { status: 201, ..answer }).ok_or(Miss::NotShown)
}

pub(super) async fn refresh(claim: &Claim, from: &dyn Reader) -> Result<Reading, Miss> {
    let answer = read(claim, claim.object.as_deref().ok_or(Miss::NotShown)?, from).await?;
    let (standing, actual) = standing(claim, &json(&answer));
    Ok(Reading { standing, actual, receipt: None, answer })
}

pub(super) async fn fetch(claim: &Claim, sid: &str, from: &dyn Reader) -> Result<Success, Invalid> {
    let missing = |_| Invalid(format!("Twilio shows no message or call `{sid}` for this send"));
    let answer = read(claim, sid, from).await.map_err(missing)?;
    let recipient = claim.movement.content.as_ref().map(|content| content.counterparty.token());
    if text(&json(&answer), "to") != recipient.as_deref() {
        return Err(Invalid(format!("`{sid}` went to another recipient")));
    }
    Ok(success(claim, answer))
}

/// Sends to one recipient share a read. No list filters by when a record was made, so only that
/// recipient's is short enough to show that a message has no twin.
pub(super) async fn search(claims: &[Claim], from: &dyn Reader) -> Vec<Found> {
    let (mut lists, mut found) = (BTreeMap::new(), Vec::new());
    for claim in claims {
        let Some(target) = list_of(claim) else {
            found.push(Err(Miss::NotShown));
            continue;
        };
        let list = match lists.entry(target) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let answer = ask(from, Request::new("GET", new.key())).await;
                new.insert(answer.map(|answer| json(&answer)))
            }
        };
        let list = list.as_ref().map_err(|miss| *miss);
        found.push(list.and_then(|list| shown_by(list, claim).ok_or(Miss::NotShown)));
    }
    found
}

fn list_of(claim: &Claim) -> Option<String> {
    let ((name, _), content) = resource(claim).zip(claim.movement.content.as_ref())?;
    let to: String =
        form_urlencoded::byte_serialize(content.counterparty.token().as_bytes()).collect();
    Some(format!("{OWN_ACCOUNT}/{name}.json?To={to}&PageSize=100"))
}

/// Only a lone message with the very text settles a send. Anything less is a hint.
fn shown_by(list: &Value, claim: &Claim) -> Option<Conclusion> {
    let ((_, key), content) = resource(claim).zip(claim.movement.content.as_ref())?;
    let is_near = |record: &&Value| {
        let made = text(record, "date_created").and_then(|date| rfc2822::parse(date).ok());
        let sent = claim.sent_at.timestamp().as_second();
        made.is_some_and(|made| MADE_WITHIN.contains(&(made.timestamp().as_second() - sent)))
            && text(record, "direction") == Some("outbound-api")
    };
    let near: Vec<&Value> = list.get(key)?.as_array()?.iter().filter(is_near).collect();
    let same: Vec<&Value> = near.iter().copied().filter(|own| has_content(own, content)).collect();
    if let [record] = same.as_slice() {
        return Some(Conclusion::Likely(success(claim, json_answer(201, record))));
    }
    let sids: Vec<&str> = near.iter().filter_map(|record| text(record, "sid")).collect();
    let hint =
        format!("Twilio lists these to the same recipient at that time: {}", sids.join(", "));
    (!sids.is_empty()).then_some(Conclusion::Hint(hint))
}

fn has_content(record: &Value, content: &Content) -> bool {
    let agrees = |parameter: &str, name: &str| {
        let recorded = text(record, name).map(|own| route::field(parameter, Digest::of([own])));
        content.field(parameter).map(|own| recorded.as_ref() == Some(own))
    };
    agrees("Body", "body") == Some(true)
        && agrees("From", "from") != Some(false)
        && agrees("MessagingServiceSid", "messaging_service_sid") != Some(false)
        && HIDES_CONTENT.iter().all(|name| content.field(name).is_none())
}
