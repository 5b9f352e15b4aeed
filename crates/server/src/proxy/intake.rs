//! Turns an HTTP request into a call, within the limits on its size and on how long it may take.

use std::{sync::Arc, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderMap, header::AUTHORIZATION, request::Parts};
use onceward_core::{
    AccountId, Call, CallId, Caller, Code, Credential, Description, Digest, Lineage, Mode,
    Movement, Needs, Refusal, Request, TxResult, redact,
};
use onceward_host::now;
use onceward_vendors::Vendor;
use tokio::{sync::OwnedSemaphorePermit, time::timeout};

use super::{Inflow, body, describer::Describer, labels, reply::Reply};
use crate::{
    credentials::Bearer,
    following::catch_up_before_paying,
    is_key_secret,
    listener::Arrival,
    node::{Node, vendor_of},
    turnaways::Turnaway,
    upstream::end_to_end,
};

pub(crate) const RUN_ID: &str = "x-agent-run-id";
const MOST_HEADERS: usize = 100;
const MOST_HEAD_BYTES: usize = 32 << 10;
/// A call keeps its place for a moment after its answer, so its caller's next one may have to wait.
const PLACE_WITHIN: Duration = Duration::from_millis(500);
/// Of each text in the audit row of a call that was turned away.
const MOST_SAMPLED_CHARS: usize = 200;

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

/// An error is the answer to a call that goes no further.
pub(super) async fn receive(
    node: &Arc<Node>,
    id: CallId,
    credential: Option<Digest>,
    request: http::Request<Inflow>,
) -> Result<Received, (&'static dyn Vendor, Reply)> {
    let (head, mut body) = request.into_parts();
    let (guessed, prefix, target) =
        route(head.uri.path_and_query().map_or("", |target| target.as_str()));
    let unavailable = |error| (guessed, Reply::store_unavailable(guessed, &error));
    let bearer = identify(node, credential, &body).await.map_err(unavailable)?;
    let known = bearer.lineage().cloned();
    let vendor =
        known.as_ref().map_or(Ok(guessed), |own| vendor_of(&own.account)).map_err(unavailable)?;
    let account = known.as_ref().map(|lineage| lineage.account.id);

    let mut request = Request {
        headers: end_to_end(&head.headers),
        ..Request::new(head.method.as_str(), target)
    };
    // `accept-encoding` goes too: an answer may be replayed to a client that cannot decompress it.
    ["authorization", "accept-encoding", RUN_ID]
        .iter()
        .for_each(|name| request.headers.remove(name));
    let mut run_id = header(&head, RUN_ID).map(str::to_owned);
    let (permit, read) = match let_in(node, bearer, &head).await {
        Ok((lineage, permit)) => {
            let read = async {
                check_head(&head)?;
                Ok((lineage, node.bodies.read(&mut body, vendor.body_limit(target)).await?))
            };
            (Some(permit), read.await)
        }
        Err(refusal) => {
            let key = known.as_ref().map(|lineage| &*lineage.key);
            if node.turnaways.note(key, refusal.code) == Turnaway::Counted {
                node.bodies.discard(body, &head.headers);
                return Err((vendor, Reply::refusal(vendor, &refusal)));
            }
            request = Request::new(&sampled(&request.method), sampled(request.path()));
            run_id = run_id.as_deref().map(sampled);
            (None, Err(refusal))
        }
    };
    let (description, describer) = match read {
        Ok((lineage, (bytes, spool))) => {
            let (account, needs) = (lineage.account.clone(), lineage.needs());
            (request.body, request.large_body) = (bytes, spool.as_ref().map(|spool| spool.body));
            let is_ascii = spool.as_ref().map_or(request.body.is_ascii(), |spool| spool.is_ascii);
            labels::drop_idle(&mut request.headers, is_ascii);
            let describer = Describer { vendor, account, request, spool, needs };
            let description = describer.describe(node, Some(&lineage)).await;
            if depends_on_events(&lineage, &description) {
                catch_up_before_paying(node, lineage.account.id).await;
            }
            (description, Some(describer))
        }
        Err(refusal) => {
            node.bodies.discard(body, &head.headers);
            (Description::refused(request, refusal), None)
        }
    };
    let call = Call {
        id,
        node: node.store.node(),
        arrived_at: now(),
        caller: credential.map_or(Caller::Anonymous, Caller::Holder),
        declared_intent: header(&head, "onceward-intent").map(str::to_owned),
        run_id,
        description,
        described_for: describer.as_ref().map_or(Needs::default(), |describer| describer.needs),
    };
    Ok(Received { call, vendor, account, describer, origin: origin(&head, vendor, prefix), permit })
}

/// Whether a payment that was made elsewhere could have this call held.
fn depends_on_events(lineage: &Lineage, description: &Description) -> bool {
    let is_compared = |own: &Movement| own.content.is_some() || own.offer.is_some();
    lineage.account.is_followed
        && lineage.duplicates().mode == Mode::Enforce
        && description.history.is_empty()
        && description.movement().is_some_and(is_compared)
}

/// A key that was revoked since it was last read must not get to fill memory, so it is read again
/// before a body that could.
pub(super) async fn identify(
    node: &Node,
    credential: Option<Digest>,
    body: &Inflow,
) -> TxResult<Bearer> {
    let Some(credential) = credential else { return Ok(Bearer::Unknown) };
    if !body::is_small(body) {
        node.credentials.forget_if_live(credential);
    }
    node.bearer(credential).await
}

/// A call needs a live key, and a place among the calls under way.
pub(super) async fn let_in(
    node: &Node,
    bearer: Bearer,
    head: &Parts,
) -> Result<(Arc<Lineage>, OwnedSemaphorePermit), Refusal> {
    let lineage = bearer.live()?;
    let is_over_limit = head.extensions.get::<Arrival>().is_some_and(|own| own.is_over_limit);
    if !is_over_limit
        && let Ok(Ok(permit)) = timeout(PLACE_WITHIN, node.calls.clone().acquire_owned()).await
    {
        return Ok((lineage, permit));
    }
    let message = "This Onceward server has as many connections and calls as it takes. Nothing \
                   was sent. Retry shortly, or add a node.";
    Err(Refusal::new(Code::RateLimited, message))
}

/// Redacted before it is cut, since half of a secret would not be recognised.
fn sampled(text: &str) -> String {
    redact(text).chars().take(MOST_SAMPLED_CHARS).collect()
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
    // The default vendor's paths overlap with others', so the list is searched from its end.
    prefixed.unwrap_or_else(|| {
        (
            vendors.rfind(|vendor| vendor.claims(target)).unwrap_or(onceward_vendors::DEFAULT),
            "",
            target,
        )
    })
}

/// The base URL for links in an answer. A caller that named the vendor's own host was redirected
/// here, and keeps that host with no prefix.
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
pub(super) fn credential(headers: &HeaderMap) -> Option<Digest> {
    let (scheme, given) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    let decoded = match scheme.to_ascii_lowercase().as_str() {
        "bearer" => None,
        "basic" => {
            BASE64_STANDARD.decode(given.trim()).ok().and_then(|pair| String::from_utf8(pair).ok())
        }
        _ => return None,
    };
    let mut parts = decoded.as_deref().unwrap_or(given).trim().split(':');
    parts.find(|part| is_key_secret(part)).map(Credential::hash)
}

fn check_head(head: &Parts) -> Result<(), Refusal> {
    let target = head.uri.path_and_query().map_or("", |target| target.as_str());
    let bytes: usize =
        head.headers.iter().map(|(name, value)| name.as_str().len() + value.len()).sum();
    if head.headers.len() > MOST_HEADERS || bytes + target.len() > MOST_HEAD_BYTES {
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
