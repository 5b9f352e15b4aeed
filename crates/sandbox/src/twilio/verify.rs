//! Verify: one-time codes. Any service SID works, and three are listed.

use std::collections::HashMap;

use http::StatusCode;
use serde_json::{Value, json};

use super::{
    errors::{not_found, required},
    paging::Page,
};
use crate::{
    fields::Text,
    form::Form,
    journal::SentKind,
    messaging::{Reply, Visit, random_hex},
    world::World,
};

/// By account, service and recipient.
pub(super) type Verifications = HashMap<(Text, String, String), Verification>;

pub(super) struct Verification {
    sid: String,
    code: String,
    channel: String,
}

impl Verification {
    fn render(&self, visit: &Visit, service: &str, to: &str, is_approved: bool) -> Value {
        json!({
            "sid": self.sid,
            "service_sid": service,
            "account_sid": visit.account,
            "to": to,
            "channel": self.channel,
            "status": if is_approved { "approved" } else { "pending" },
            "valid": is_approved,
        })
    }
}

pub(super) fn services(visit: &Visit, form: &Form) -> Reply {
    let services = (1..=3)
        .map(|number| json!({"sid": format!("VA{number:032}"), "account_sid": visit.account}));
    Page::of(services, form).absolute("services", "https://verify.twilio.com/v2/Services")
}

/// Starting a pending verification again sends its code again.
pub(super) fn start(
    world: &mut World,
    verifications: &mut Verifications,
    visit: &Visit,
    service: &str,
    form: &Form,
) -> Result<Reply, Reply> {
    let (to, channel) = (required(form, "To", 60200)?, required(form, "Channel", 60200)?);
    let key = (visit.account.clone(), service.to_owned(), to.to_owned());
    let pending = verifications.entry(key).or_insert_with(|| Verification {
        sid: format!("VE{}", random_hex()),
        code: format!("{:06}", rand::random_range(0..1_000_000)),
        channel: channel.to_owned(),
    });
    let sent = visit.sent(SentKind::Verification, &pending.sid, vec![to.to_owned()], &pending.code);
    world.journal.sends.push(sent);
    Ok(Reply::executed(StatusCode::CREATED, pending.render(visit, service, to, false)))
}

pub(super) fn check(
    verifications: &mut Verifications,
    visit: &Visit,
    service: &str,
    form: &Form,
) -> Result<Reply, Reply> {
    let (to, code) = (required(form, "To", 60200)?, required(form, "Code", 60200)?);
    let key = (visit.account.clone(), service.to_owned(), to.to_owned());
    let pending = verifications.get(&key).ok_or_else(not_found)?;
    let is_approved = pending.code == code;
    let reply =
        Reply::executed(StatusCode::CREATED, pending.render(visit, service, to, is_approved));
    if is_approved {
        verifications.remove(&key);
    }
    Ok(reply)
}
