//! Turns an HTTP request into a call, within the limits on its size and on how long it may take.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderMap, header::AUTHORIZATION, request::Parts};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use onceward_core::{
    AccountId, Call, CallId, Caller, Code, Credential, Description, Digest, Needs, Refusal,
    Request, StoreError,
};
use onceward_host::now;
use onceward_vendors::Vendor;
use tokio::sync::OwnedSemaphorePermit;

use super::{body, describer::Describer};
use crate::{
    api::KEY_PREFIX,
    credentials::Bearer,
    listener::Arrival,
    node::{Node, vendor_of},
    upstream::end_to_end,
};

const RUN_ID: &str = "x-agent-run-id";
const MOST_HEADERS: usize = 100;
const MOST_HEAD_BYTES: usize = 32 << 10;
/// A client that is still writing sees a reset in place of its refusal, so some is read and dropped.
const MOST_DISCARDED_BYTES: usize = 16 << 20;
const DISCARD_WITHIN: Duration = Duration::from_secs(2);

pub(super) struct Received {
    pub call: Call,
    pub vendor: &'static dyn Vendor,
    /// Absent if the caller's key is not known.
    pub account: Option<AccountId>,
    /// Absent if the call was refused before its vendor's module could read it.
    pub describer: Option<Describer>,
    /// The base URL that the caller used.
    pub origin: String,
    pub permit: Option<OwnedSemaphorePermit>,
}

pub(super) async fn receive(
    node: &Node,
    id: CallId,
    request: http::Request<Incoming>,
) -> Result<Received, (&'static dyn Vendor, StoreError)> {
    let (head, mut body) = request.into_parts();
    let (guessed, prefix, target) =
        route(head.uri.path_and_query().map_or("", |target| target.as_str()));
    let credential = credential(&head.headers);
    let bearer = match credential {
        Some(hash) => node.bearer(hash).await.map_err(|error| (guessed, error))?,
        None => Bearer::Unknown,
    };
    let account = bearer.lineage().map(|lineage| &lineage.account);
    let vendor = account
        .map_or(Ok(guessed), |account| vendor_of(account))
        .map_err(|error| (guessed, error))?;
    let account = account.map(|account| account.id);
    let permit = node.calls.clone().try_acquire_owned().ok();

    let mut request = Request {
        headers: end_to_end(&head.headers),
        ..Request::new(head.method.as_str(), target)
    };
    // Stored answers are replayed to clients that may not take a compressed one.
    ["authorization", "accept-encoding", RUN_ID]
        .iter()
        .for_each(|name| request.headers.remove(name));
    let read = match (bearer.live(), check_head(&head, permit.is_some())) {
        (Err(refusal), _) | (_, Err(refusal)) => Err(refusal),
        (Ok(lineage), Ok(())) => {
            body::read(&mut body, vendor.body_limit(target), &node.large_bodies)
                .await
                .map(|read| (lineage, read))
        }
    };
    let (description, describer) = match read {
        Ok((lineage, (bytes, spool))) => {
            let (account, needs) = (lineage.account.clone(), lineage.needs());
            (request.body, request.large_body) = (bytes, spool.as_ref().map(|spool| spool.body));
            let describer = Describer { vendor, account, request, spool, needs, reads: Vec::new() };
            (describer.describe().await, Some(describer))
        }
        Err(refusal) => {
            discard(body, &head.headers).await;
            (Description::refused(request, refusal), None)
        }
    };
    let call = Call {
        id,
        node: node.store.node(),
        arrived_at: now(),
        caller: credential.map_or(Caller::Anonymous, Caller::Holder),
        declared_intent: header(&head, "onceward-intent").map(str::to_owned),
        run_id: header(&head, RUN_ID).map(str::to_owned),
        description,
        described_for: describer.as_ref().map_or(Needs::default(), |describer| describer.needs),
    };
    Ok(Received { call, vendor, account, describer, origin: origin(&head, vendor, prefix), permit })
}

fn header<'a>(head: &'a Parts, name: &str) -> Option<&'a str> {
    str::from_utf8(head.headers.get(name)?.as_bytes()).ok().filter(|value| !value.is_empty())
}

/// The vendor that a target seems to be for, its prefix, and the rest: `/stripe/v1/charges` is `/v1/charges`.
fn route(target: &str) -> (&'static dyn Vendor, &str, &str) {
    let mut vendors = onceward_vendors::ALL.iter().copied();
    let prefixed = vendors.clone().find_map(|vendor| {
        let rest = target
            .strip_prefix('/')?
            .strip_prefix(vendor.name())
            .filter(|rest| rest.starts_with('/'))?;
        Some((vendor, target.strip_suffix(rest)?, rest))
    });
    // The default vendor claims the most, so it is asked last.
    prefixed.unwrap_or_else(|| {
        (
            vendors.rfind(|vendor| vendor.claims(target)).unwrap_or(onceward_vendors::DEFAULT),
            "",
            target,
        )
    })
}

/// A caller that asked for the vendor's own host is being redirected, and knows of no prefix.
fn origin(head: &Parts, vendor: &dyn Vendor, prefix: &str) -> String {
    let host =
        head.uri.authority().map(|own| own.as_str()).or(header(head, "host")).unwrap_or_default();
    if vendor.hosts().contains(&host.trim_end_matches(":443")) {
        return format!("https://{host}");
    }
    let is_tls = head.extensions.get::<Arrival>().is_some_and(|arrival| arrival.is_tls)
        || header(head, "x-forwarded-proto") == Some("https");
    format!("{}://{host}{prefix}", if is_tls { "https" } else { "http" })
}

/// A scoped key comes as a Bearer token, as either half of Basic, or bare after `Basic`.
fn credential(headers: &HeaderMap) -> Option<Digest> {
    let (scheme, given) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    let decoded = match scheme.to_ascii_lowercase().as_str() {
        "bearer" => None,
        "basic" => {
            BASE64_STANDARD.decode(given.trim()).ok().and_then(|pair| String::from_utf8(pair).ok())
        }
        _ => return None,
    };
    let mut parts = decoded.as_deref().unwrap_or(given).trim().split(':');
    parts.find(|part| part.starts_with(KEY_PREFIX)).map(Credential::hash)
}

fn check_head(head: &Parts, has_room: bool) -> Result<(), Refusal> {
    let target = head.uri.path_and_query().map_or("", |target| target.as_str());
    let bytes: usize =
        head.headers.iter().map(|(name, value)| name.as_str().len() + value.len()).sum();
    if !has_room || head.extensions.get::<Arrival>().is_some_and(|arrival| arrival.is_over_limit) {
        let message = "This Onceward server has as many connections and calls as it takes. Nothing \
                       was sent. Retry shortly, or add a node.";
        Err(Refusal::new(Code::RateLimited, message))
    } else if head.headers.len() > MOST_HEADERS || bytes + target.len() > MOST_HEAD_BYTES {
        let message = format!(
            "A request may have {MOST_HEADERS} headers, of {MOST_HEAD_BYTES} bytes with its URL."
        );
        Err(Refusal::new(Code::RequestTooLarge, message))
    } else if !target.starts_with('/') {
        Err(Refusal::new(
            Code::MalformedRequest,
            "Onceward is not a tunnel. Use its address as the base URL.",
        ))
    } else if head.headers.values().any(|value| str::from_utf8(value.as_bytes()).is_err()) {
        Err(Refusal::new(Code::MalformedRequest, "A header is not UTF-8. Keep headers to ASCII."))
    } else {
        Ok(())
    }
}

async fn discard(body: Incoming, headers: &HeaderMap) {
    // A client that asks first has sent nothing yet, and reading would tell it to go on.
    if !headers.contains_key(http::header::EXPECT) {
        let mut body = Limited::new(body, MOST_DISCARDED_BYTES);
        _ = tokio::time::timeout(DISCARD_WITHIN, async {
            while let Some(Ok(_)) = body.frame().await {}
        })
        .await;
    }
}
