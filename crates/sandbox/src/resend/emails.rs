//! Single e-mails and batches.

use serde::Deserialize;
use serde_json::{Value, json};

use super::replies::{invalid, new_id, not_found, ok};
use crate::{
    journal::{Sent, SentKind},
    messaging::{Reply, Visit},
    world::World,
};

const MOST_IN_TO: usize = 50;
const MOST_IN_BATCH: usize = 100;
const MOST_ATTACHMENT_BYTES: usize = 40 << 20;

#[derive(Deserialize)]
struct Email {
    from: Option<String>,
    to: Option<Addresses>,
    cc: Option<Addresses>,
    bcc: Option<Addresses>,
    subject: Option<String>,
    template: Option<Value>,
    attachments: Option<Vec<Attachment>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Addresses {
    One(String),
    Many(Vec<String>),
}

#[derive(Deserialize)]
struct Attachment {
    content: Option<Content>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Content {
    Base64(String),
    Numbers(Vec<u8>),
    /// A Node `Buffer`, as JSON.
    Buffer {
        data: Vec<u8>,
    },
}

impl Content {
    fn size(&self) -> usize {
        match self {
            Self::Base64(text) => text.trim_end_matches('=').len() * 3 / 4,
            Self::Numbers(data) | Self::Buffer { data } => data.len(),
        }
    }
}

impl Email {
    fn accept(self, visit: &Visit) -> Result<Sent, &'static str> {
        let [to, cc, bcc] = [self.to, self.cc, self.bcc].map(|addresses| match addresses {
            None => Vec::new(),
            Some(Addresses::One(address)) => vec![address],
            Some(Addresses::Many(addresses)) => addresses,
        });
        let attachments = self.attachments.iter().flatten();
        let attachment_bytes = attachments.flat_map(|file| &file.content).map(Content::size).sum();
        if self.template.is_none() && (self.from.is_none() || self.subject.is_none()) {
            return Err("Missing `from` or `subject` field.");
        }
        if !(1..=MOST_IN_TO).contains(&to.len()) {
            return Err("The `to` field takes 1 to 50 addresses.");
        }
        if attachment_bytes > MOST_ATTACHMENT_BYTES {
            return Err("An email may have 40 MB of attachments.");
        }
        let recipients = [to, cc, bcc].concat();
        // Resend turns away the domain that documentation uses.
        if recipients.iter().any(|to| !to.contains('@') || to.ends_with("@example.com")) {
            return Err("Invalid `to` field.");
        }
        let subject = self.subject.unwrap_or_default();
        Ok(Sent {
            from: self.from,
            attachment_bytes,
            ..visit.sent(SentKind::Email, &new_id(), recipients, &subject)
        })
    }
}

pub(super) fn send(world: &mut World, visit: &Visit, body: &[u8]) -> Result<Reply, Reply> {
    let email: Email = serde_json::from_slice(body).map_err(invalid)?;
    let sent = email.accept(visit).map_err(invalid)?;
    let reply = ok(json!({"id": sent.id}));
    world.journal.sends.push(sent);
    Ok(reply)
}

pub(super) fn batch(
    world: &mut World,
    visit: &Visit,
    body: &[u8],
    is_permissive: bool,
) -> Result<Reply, Reply> {
    let emails: Vec<Email> = serde_json::from_slice(body).map_err(invalid)?;
    if !(1..=MOST_IN_BATCH).contains(&emails.len()) {
        return Err(invalid("A batch takes 1 to 100 emails."));
    }
    let (mut accepted, mut errors) = (Vec::new(), Vec::new());
    for (index, email) in emails.into_iter().enumerate() {
        let has_files = email.attachments.as_ref().is_some_and(|files| !files.is_empty());
        match if has_files { Err("A batch cannot have attachments.") } else { email.accept(visit) }
        {
            Ok(sent) => accepted.push(sent),
            Err(message) if is_permissive => {
                errors.push(json!({"index": index, "message": message}))
            }
            Err(message) => return Err(invalid(message)),
        }
    }
    let data: Vec<Value> = accepted.iter().map(|sent| json!({"id": sent.id})).collect();
    world.journal.sends.extend(accepted);
    Ok(ok(if is_permissive {
        json!({"data": data, "errors": errors})
    } else {
        json!({"data": data})
    }))
}

pub(super) fn get(world: &World, visit: &Visit, id: &str) -> Result<Reply, Reply> {
    let mut own = world.journal.sends.iter().rev().filter(|sent| sent.account == visit.account);
    let sent = own.find(|sent| *sent.id == *id).ok_or_else(not_found)?;
    let email = json!({"object": "email", "id": id, "from": sent.from, "to": sent.to, "subject": sent.text, "last_event": "delivered"});
    Ok(ok(email))
}
