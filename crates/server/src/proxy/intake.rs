//! Turns an HTTP request into a call, within the limits on its size and on how long it may take.

use std::{sync::Arc, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use http::{HeaderMap, header::AUTHORIZATION, request::Parts};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body, Incoming};
use onceward_core::{
    Account, Call, CallId, Code, Credential, Description, Digest, Refusal, Request, StoreError,
};
use onceward_store::now;
use onceward_vendors::Vendor;
use tokio::sync::OwnedSemaphorePermit;

use crate::{
    api::KEY_PREFIX,
    listener::OverLimit,
    node::{Node, vendor_of},
    upstream::end_to_end,
};

const MOST_HEADERS: usize = 100;
const MOST_HEAD_BYTES: usize = 32 << 10;
const BODY_WITHIN: Duration = Duration::from_secs(30);
/// A client that is still writing sees a reset in place of its refusal, so some is read and dropped.
const MOST_DISCARDED_BYTES: usize = 16 << 20;
const DISCARD_WITHIN: Duration = Duration::from_secs(2);

pub(super) struct Received {
    pub call: Call,
    pub vendor: &'static dyn Vendor,
    /// Absent if the caller's key is not known.
    pub account: Option<Arc<Account>>,
    pub permit: Option<OwnedSemaphorePermit>,
}

pub(super) async fn receive(
    node: &Node,
    id: CallId,
    request: http::Request<Incoming>,
) -> Result<Received, (&'static dyn Vendor, StoreError)> {
    let (head, mut body) = request.into_parts();
    let (prefixed, target) =
        split_prefix(head.uri.path_and_query().map_or("", |target| target.as_str()));
    let guessed = prefixed.unwrap_or(onceward_vendors::DEFAULT);
    let credential = credential(&head.headers);
    let account = match credential {
        Some(hash) => node.account_of(hash).await.map_err(|error| (guessed, error))?,
        None => None,
    };
    let vendor =
        account.as_deref().map_or(Ok(guessed), vendor_of).map_err(|error| (guessed, error))?;
    let permit = node.calls.clone().try_acquire_owned().ok();

    let mut headers = end_to_end(&head.headers);
    headers.remove("authorization");
    // Stored answers are replayed to clients that may not take a compressed one.
    headers.remove("accept-encoding");
    let mut request = Request {
        method: head.method.to_string(),
        target: target.to_owned(),
        headers,
        body: Bytes::new(),
    };
    let read = match (&account, check_head(&head, permit.is_some())) {
        (None, _) => Err(Refusal::new(Code::InvalidKey, "The key is not known.")),
        (_, Err(refusal)) => Err(refusal),
        (Some(account), Ok(())) => {
            read_body(&mut body, vendor.body_limit()).await.map(|body| (account, body))
        }
    };
    let description = match read {
        Ok((account, body)) => {
            request.body = body;
            vendor.describe(request, account, &[])
        }
        Err(refusal) => {
            discard(body, &head.headers).await;
            Description::refused(request, refusal)
        }
    };
    let intent =
        head.headers.get("onceward-intent").map(|value| String::from_utf8_lossy(value.as_bytes()));
    let declared_intent = intent.filter(|intent| !intent.is_empty()).map(String::from);
    let call = Call {
        id,
        node: node.store.node(),
        arrived_at: now(),
        credential,
        declared_intent,
        description,
    };
    Ok(Received { call, vendor, account, permit })
}

/// `/stripe/v1/charges` is `/v1/charges`.
fn split_prefix(target: &str) -> (Option<&'static dyn Vendor>, &str) {
    let after = |vendor: &&'static dyn Vendor| {
        let rest = target.strip_prefix('/')?.strip_prefix(vendor.name())?;
        rest.starts_with('/').then_some((Some(*vendor), rest))
    };
    onceward_vendors::ALL.iter().find_map(after).unwrap_or((None, target))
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
    if !has_room || head.extensions.get::<OverLimit>().is_some() {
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

async fn read_body(body: &mut Incoming, limit: usize) -> Result<Bytes, Refusal> {
    let too_large =
        || Refusal::new(Code::RequestTooLarge, format!("A request's body may have {limit} bytes."));
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    match tokio::time::timeout(BODY_WITHIN, Limited::new(body, limit).collect()).await {
        Ok(Ok(whole)) => Ok(whole.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
        Ok(Err(_)) | Err(_) => Err(Refusal::new(
            Code::MalformedRequest,
            format!(
                "The request's body did not arrive whole within {} s. Send it again.",
                BODY_WITHIN.as_secs()
            ),
        )),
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
