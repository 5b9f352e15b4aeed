//! What happens in an account, whoever does it: its events, its webhooks, and the lists of its past.

mod sighting;
mod signature;
#[cfg(test)]
mod tests;

use onceward_core::{Account, Blindness, Headers, Invalid, Look, Sighting, Source, Time};
use serde_json::Value;

use super::objects::{self, escape, id_of, text};
use crate::{Page, Reader, ask};

/// The lists that show money moving. A transfer's reversals come with it.
const LISTS: &[&str] = &["charges", "refunds", "transfers", "payouts"];

pub(super) async fn look(look: &Look, from: &dyn Reader) -> Result<Page, Blindness> {
    let (list, after) = match look.after.as_deref().and_then(|own| own.split_once(' ')) {
        Some(place) => place,
        None if look.source == Source::Events => ("events", ""),
        None => ("charges", ""),
    };
    let [since, until] = [look.since, look.until].map(|own| own.timestamp().as_second());
    let mut target = format!("/v1/{list}?created[gte]={since}&created[lte]={until}&limit=100");
    if !after.is_empty() {
        target = format!("{target}&starting_after={}", escape(after));
    }
    let answer = ask(from, objects::get(target, "", None)).await.or(Err(Blindness::Unreachable))?;
    let page = objects::json(&answer);
    let entries = match (page.get("data").and_then(Value::as_array), look.source) {
        (Some(entries), _) => entries.as_slice(),
        (None, Source::Events) if answer.status == 403 => return Err(Blindness::Refused),
        // A secret that may not read payouts can still import its charges.
        (None, Source::Lists) if !answer.is_success() => &[],
        (None, _) => return Err(Blindness::Unreachable),
    };
    let last =
        entries.last().and_then(id_of).filter(|_| page.get("has_more") == Some(&Value::Bool(true)));
    let next_list = LISTS.iter().skip_while(|own| **own != list).nth(1);
    let next = last.map(|id| format!("{list} {id}")).or(next_list.map(|own| format!("{own} ")));
    let sightings = match look.source {
        Source::Events => sighting::in_events(entries),
        Source::Lists => entries.iter().flat_map(sighting::in_list).collect(),
    };
    Ok(Page { sightings, next })
}

pub(super) fn hear(
    account: &Account,
    is_live: bool,
    headers: &Headers,
    body: &[u8],
    now: Time,
) -> Result<Vec<Sighting>, Invalid> {
    signature::check(
        &account.event_secrets,
        headers.get("stripe-signature").unwrap_or_default(),
        body,
        now,
    )?;
    let event: Value = serde_json::from_slice(body).unwrap_or_default();
    if text(&event, "object") != Some("event") {
        return Err(Invalid(
            "this is no snapshot event; choose that payload style for the endpoint".into(),
        ));
    }
    // A live endpoint for connected accounts gets their test events too.
    let is_its_mode = event.get("livemode").and_then(Value::as_bool) == Some(is_live);
    Ok(if is_its_mode { sighting::in_event(&event) } else { Vec::new() })
}
