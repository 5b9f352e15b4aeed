//! Messages and calls, whose price appears some time after they are made.

use std::collections::HashMap;

use http::StatusCode;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    errors::{invalid, not_found, required},
    paging::Page,
    prices,
};
use crate::{
    fields::Text,
    form::Form,
    journal::{Sent, SentKind},
    messaging::{Reply, Visit, random_hex},
    world::World,
};

const MOST_BODY_CHARACTERS: usize = 1_600;
const MMS_MICROS: u64 = 22_000;
/// How long a call lasts, unless its `TimeLimit` cuts it short.
const CALL_SECONDS: u64 = 90;

/// By account and kind, oldest first.
pub(super) type Sends = HashMap<(Text, SentKind), Vec<Record>>;

pub(super) struct Record {
    sent: Sent,
    service: Option<String>,
    /// A message's segments, or a call's seconds.
    length: u64,
    priced_at_ms: i64,
    is_scheduled: bool,
    is_cancelled: bool,
}

impl Record {
    fn render(&self, now_ms: i64) -> Value {
        let Sent { kind, id, account, .. } = &self.sent;
        let is_priced = now_ms >= self.priced_at_ms && !self.is_scheduled;
        let status = match kind {
            _ if self.is_cancelled => "canceled",
            _ if self.is_scheduled => "scheduled",
            SentKind::Call if is_priced => "completed",
            _ if is_priced => "delivered",
            _ if self.service.is_some() => "accepted",
            _ => "queued",
        };
        let created = Timestamp::from_millisecond(self.sent.time_ms).unwrap_or_default();
        let created = created.strftime("%a, %d %b %Y %H:%M:%S +0000").to_string();
        let (resource, own) = if *kind == SentKind::Call {
            ("Calls", vec![("duration", json!(is_priced.then(|| self.length.to_string())))])
        } else {
            let segments = if status == "accepted" { 0 } else { self.length };
            let own = vec![
                ("body", json!(self.sent.text)),
                ("num_segments", json!(segments.to_string())),
                ("messaging_service_sid", json!(self.service)),
                ("date_sent", json!(is_priced.then_some(&created))),
            ];
            ("Messages", own)
        };
        let price = format!("-{}", prices::dollars(self.sent.price_micros));
        let shared = [
            ("sid", json!(id)),
            ("account_sid", json!(account)),
            ("to", json!(self.sent.to.first())),
            ("from", json!(self.sent.from)),
            ("status", json!(status)),
            ("direction", json!("outbound-api")),
            ("date_created", json!(created)),
            ("price", json!(is_priced.then_some(price))),
            ("price_unit", json!("USD")),
            ("uri", json!(format!("/2010-04-01/Accounts/{account}/{resource}/{id}.json"))),
        ];
        shared.into_iter().chain(own).collect()
    }
}

pub(super) fn message(
    world: &mut World,
    sends: &mut Sends,
    visit: &Visit,
    form: &Form,
) -> Result<Reply, Reply> {
    let to = recipient(form)?;
    form.get("MessagingServiceSid").map_or_else(|| required(form, "From", 21603), Ok)?;
    let has_media = form.get("MediaUrl").is_some();
    let body = match form.get("ContentSid") {
        Some(_) => "The text of a template",
        None if has_media => form.get("Body").unwrap_or_default(),
        None => required(form, "Body", 21602)?,
    };
    if body.chars().count() > MOST_BODY_CHARACTERS {
        return Err(invalid(21617, "The message body exceeds the 1600 character limit."));
    }
    let (rate, segments) = (prices::to(to), prices::segments(body));
    let (prefix, price_micros) = if has_media {
        ("MM", MMS_MICROS)
    } else {
        ("SM", segments * (rate.segment + rate.carrier_fee))
    };
    let id = format!("{prefix}{}", random_hex());
    let sent = visit.sent(SentKind::Message, &id, vec![to.to_owned()], body);
    Ok(create(world, sends, Sent { price_micros, ..sent }, segments, form))
}

pub(super) fn call(
    world: &mut World,
    sends: &mut Sends,
    visit: &Visit,
    form: &Form,
) -> Result<Reply, Reply> {
    let to = recipient(form)?;
    required(form, "From", 21213)?;
    let script = form.get("Twiml").or(form.get("ApplicationSid"));
    script.map_or_else(|| required(form, "Url", 21205), Ok)?;
    let limit = form.get("TimeLimit").map_or(Ok(CALL_SECONDS), str::parse);
    let seconds = limit.map_err(|_| invalid(20001, "Invalid TimeLimit."))?.min(CALL_SECONDS);
    let price_micros = seconds.div_ceil(60) * prices::to(to).minute;
    let sent = visit.sent(SentKind::Call, &format!("CA{}", random_hex()), vec![to.to_owned()], "");
    Ok(create(world, sends, Sent { price_micros, ..sent }, seconds, form))
}

fn recipient(form: &Form) -> Result<&str, Reply> {
    match required(form, "To", 21604)? {
        // Twilio's own test number for a bad recipient.
        "+15005550001" => Err(invalid(21211, "The 'To' number is not a valid phone number.")),
        to => Ok(to),
    }
}

fn create(world: &mut World, sends: &mut Sends, sent: Sent, length: u64, form: &Form) -> Reply {
    let sent = Sent { from: form.get("From").map(str::to_owned), ..sent };
    let record = Record {
        service: form.get("MessagingServiceSid").map(str::to_owned),
        length,
        priced_at_ms: sent.time_ms + i64::from(world.settings().price_delay_seconds) * 1000,
        is_scheduled: form.get("SendAt").is_some(),
        is_cancelled: false,
        sent: sent.clone(),
    };
    // The answer to a creation never has a price.
    let reply = Reply::executed(StatusCode::CREATED, record.render(i64::MIN));
    sends.entry((sent.account.clone(), sent.kind)).or_default().push(record);
    world.journal.sends.push(sent);
    reply
}

fn find<'a>(
    sends: &'a mut Sends,
    visit: &Visit,
    kind: SentKind,
    sid: &str,
) -> Result<&'a mut Record, Reply> {
    let records = sends.get_mut(&(visit.account.clone(), kind));
    records.into_iter().flatten().rev().find(|record| *record.sent.id == *sid).ok_or_else(not_found)
}

pub(super) fn fetch(
    sends: &mut Sends,
    visit: &Visit,
    kind: SentKind,
    sid: &str,
) -> Result<Reply, Reply> {
    Ok(Reply::executed(StatusCode::OK, find(sends, visit, kind, sid)?.render(visit.time_ms)))
}

/// Only the cancelling of a scheduled message has an effect.
pub(super) fn update(
    sends: &mut Sends,
    visit: &Visit,
    kind: SentKind,
    sid: &str,
    form: &Form,
) -> Result<Reply, Reply> {
    let record = find(sends, visit, kind, sid)?;
    record.is_cancelled |= record.is_scheduled && form.get("Status") == Some("canceled");
    Ok(Reply::executed(StatusCode::OK, record.render(visit.time_ms)))
}

pub(super) fn list(sends: &Sends, visit: &Visit, kind: SentKind, path: &str, form: &Form) -> Reply {
    let fits = |name, own: Option<&String>| {
        form.get(name).is_none_or(|wanted| own.is_some_and(|own| own == wanted))
    };
    let records = sends.get(&(visit.account.clone(), kind)).into_iter().flatten();
    let found = records
        .rev()
        .filter(|record| {
            fits("To", record.sent.to.first()) && fits("From", record.sent.from.as_ref())
        })
        .map(|record| record.render(visit.time_ms));
    Page::of(found, form).relative(if kind == SentKind::Call { "calls" } else { "messages" }, path)
}
