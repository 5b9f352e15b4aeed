//! Turns a request into a description that knows nothing of Resend.

use onceward_core::{Code, Description, Digest, Effect, Party, PartyKind, Price, Refusal, Request};
use serde_json::Value;

use super::{
    Resend, address,
    operations::{Class, SEND_BROADCAST, TABLE},
    outline::{self, Outline},
};
use crate::{
    Context,
    form::{self, malformed},
    look_ups::{LookUps, Stop},
    route::{self, IDEMPOTENCY_KEY, json},
};

const BATCH_VALIDATION: &str = "x-batch-validation";
const HEADERS: &[&str] = &["content-type", "user-agent", IDEMPOTENCY_KEY, BATCH_VALIDATION];
const ANYONE: [Party; 2] =
    [Party::Unbounded(PartyKind::Sender), Party::Unbounded(PartyKind::Recipient)];

/// Some SDKs join a base URL and a path with two slashes.
pub(super) fn plain_path(target: &str) -> &str {
    target.strip_prefix('/').filter(|rest| rest.starts_with('/')).unwrap_or(target)
}

/// A UUID. Paths such as /emails/receiving are endpoints of their own.
pub(super) fn is_id(text: &str) -> bool {
    text.len() == 36 && text.chars().all(|c| c.is_ascii_hexdigit() || c == '-')
}

pub(super) async fn fill_in(
    description: &mut Description,
    context: &Context<'_>,
) -> Result<Effect, Stop> {
    description.request.target = plain_path(&description.request.target).to_owned();
    let request = description.request.clone();
    let found = route::find(TABLE, &request).filter(|(_, ids)| ids.iter().all(|id| is_id(id)));
    let Some((operation, ids)) = found else {
        return Ok(route::unknown_endpoint(description, &Resend)?);
    };
    description.operation = Some(operation.name);
    description.sensitive = operation.sensitive.map(str::to_owned);
    route::keep_headers(&mut description.request, HEADERS)?;
    form::check_media_type(&request, form::JSON)?;
    let is_read = request.method == "GET";
    if !is_read && !request.query().is_empty() {
        return Err(malformed("Put every parameter in the body, and none in the query.").into());
    }
    description.digest =
        Digest::of([request.method.as_bytes(), request.target.as_bytes(), &request.body]);
    description.parties = match operation.class {
        Class::Email => return send(description, &outlines(&request, context, false)?, false),
        Class::Batch => return send(description, &outlines(&request, context, true)?, true),
        Class::NewBroadcast
            if !outlines(&request, context, false)?.iter().any(|own| own.says_send) =>
        {
            ANYONE.to_vec()
        }
        Class::NewBroadcast | Class::Broadcast => {
            description.operation = Some(SEND_BROADCAST);
            description.sensitive = Some("mails a whole segment, which cannot be counted".into());
            description.parties = ANYONE.to_vec();
            return Ok(route::sends(no_price(), None, None));
        }
        Class::ById if context.needs.destinations => {
            let read = Request::new("GET", format!("/emails/{}", ids.concat()));
            let email = LookUps::new(description, context).answer_to(read).await?;
            parties_of(&json(&email)).unwrap_or(ANYONE.to_vec())
        }
        Class::ById | Class::Anyone => ANYONE.to_vec(),
        Class::Setting => Vec::new(),
    };
    Ok(if is_read { Effect::Read } else { Effect::Write { target: None } })
}

fn outlines(
    request: &Request,
    context: &Context<'_>,
    is_batch: bool,
) -> Result<Vec<Outline>, Refusal> {
    let Some(spooled) = context.spooled else {
        return outline::read(&mut &*request.body, is_batch);
    };
    let mut body = spooled.open().map_err(|error| {
        let message =
            format!("Onceward could not read the body back from its disk: {error}. Retry.");
        Refusal::new(Code::StoreUnavailable, message)
    })?;
    outline::read(&mut body, is_batch)
}

fn send(description: &mut Description, emails: &[Outline], is_batch: bool) -> Result<Effect, Stop> {
    let first = emails.first().filter(|_| emails.iter().all(|email| !email.recipients.is_empty()));
    let first = first.ok_or_else(|| malformed("Each e-mail needs a recipient in `to`."))?;
    let request = &description.request;
    let fields = if is_batch {
        let validation = request.headers.get(BATCH_VALIDATION).unwrap_or("strict");
        let all = Digest::of(emails.iter().map(|email| email.digest().0));
        vec![route::field("batch", all.and(&[validation]))]
    } else {
        first.fields.iter().map(|(name, digest)| route::field(name, *digest)).collect()
    };
    description.client_key = route::client_key(request)?;
    description.digest = Digest::of(fields.iter().flat_map(|field| [&field.name, &field.value]));
    description.parties =
        emails.iter().flat_map(|email| parties(email.sender.as_ref(), &email.recipients)).collect();
    let count: usize = emails.iter().map(|email| email.recipients.len()).sum();
    let recipient = first.recipients.iter().min().map_or("", String::as_str);
    Ok(route::sends(no_price(), count.try_into().ok(), Some(route::message(recipient, fields))))
}

fn no_price() -> Price {
    Price::Unknown("Resend states no price for a send, so cap the key by count".to_owned())
}

fn parties(sender: Option<&String>, recipients: &[String]) -> Vec<Party> {
    let named = |kind, address: &String| Party::Named(kind, address.clone());
    let sender =
        sender.map_or(Party::Unbounded(PartyKind::Sender), |own| named(PartyKind::Sender, own));
    recipients.iter().map(|own| named(PartyKind::Recipient, own)).chain([sender]).collect()
}

/// Of an e-mail as Resend shows it.
pub(super) fn parties_of(email: &Value) -> Option<Vec<Party>> {
    let listed = |name| address::all(email.get(name).unwrap_or(&Value::Null));
    let recipients = [listed("to").filter(|to| !to.is_empty())?, listed("cc")?, listed("bcc")?];
    Some(parties(listed("from")?.first(), &recipients.concat()))
}
