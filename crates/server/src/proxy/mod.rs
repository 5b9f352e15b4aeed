//! Vendor traffic: authenticate, describe, admit, send, settle, answer.

mod body;
mod conversation;
mod describer;
mod intake;
mod labels;
mod operator;
mod outflow;
mod reply;
mod visitor;
mod waiting;

use std::{sync::Arc, time::Instant};

use http_body_util::Either;
use hyper::body::Incoming;
use onceward_core::{CallId, Code, Digest};
use onceward_host::now;
use onceward_vendors::Vendor;
use tokio::sync::oneshot;

use self::reply::Reply;
pub(crate) use self::{
    body::{Bodies, Inflow, Spool},
    conversation::Conversation,
    intake::RUN_ID,
    operator::{OperatorCall, Prospect},
    outflow::Outflow,
    visitor::Visitor,
    waiting::{Seat, Waiting},
};
use crate::{listener::Handler, mcp, node::Node};

#[derive(Clone)]
pub(crate) struct Proxy(pub Arc<Node>);

impl Handler for Proxy {
    type Body = Outflow;

    /// If the caller hangs up this future is dropped, and the runner's task goes on without it.
    async fn handle(&self, request: http::Request<Incoming>) -> http::Response<Outflow> {
        let (node, is_http1) = (&self.0, request.version() < http::Version::HTTP_2);
        let credential = intake::credential(request.headers());
        if request.uri().path().trim_end_matches('/') == mcp::PATH
            && let Some(visitor) = Visitor::of(node, credential).await
        {
            return Box::pin(mcp::answer(node, visitor, request)).await;
        }
        let (id, mut reply) = call(node, credential, request.map(Either::Left)).await;
        // Closing the connection moves a client's next call to a node that is staying. It also frees
        // stripe-node, which never reads an answer that it retries, and cannot exit while that is open.
        if is_http1 && (node.leaving.is_cancelled() || reply.code.is_some_and(Code::invites_retry))
        {
            reply.answer.headers.set("connection", "close");
        }
        reply.into_response(id, &node.room)
    }
}

/// The one road that every call takes.
pub(crate) async fn call(
    node: &Arc<Node>,
    credential: Option<Digest>,
    request: http::Request<Inflow>,
) -> (CallId, Reply) {
    let (id, began) = (CallId::new(now(), rand::random()), Instant::now());
    // Boxed, so that a call that waits for its vendor holds none of that memory.
    let (vendor, reply) = Box::pin(start(node, id, credential, request)).await;
    let reply = reply.await.unwrap_or_else(|_| Reply::interrupted(vendor));
    let (Reply { verdict, code, .. }, took) = (&reply, began.elapsed());
    if let (Some(credential), Some(Code::InvalidKey | Code::KeyRevoked | Code::KeyExpired)) =
        (credential, code)
    {
        node.credentials.forget_if_live(credential);
    }
    node.metrics.count(vendor.name(), *verdict, *code, took);
    tracing::debug!(call = %id, vendor = vendor.name(), %verdict, status = reply.answer.status, ms = took.as_secs_f64() * 1e3, "answered");
    (id, reply)
}

async fn start(
    node: &Arc<Node>,
    id: CallId,
    credential: Option<Digest>,
    request: http::Request<Inflow>,
) -> (&'static dyn Vendor, oneshot::Receiver<Reply>) {
    let (caller, reply) = oneshot::channel();
    match intake::receive(node, id, credential, request).await {
        Ok(received) => {
            let vendor = received.vendor;
            conversation::begin(node, received, caller);
            (vendor, reply)
        }
        Err((vendor, answer)) => {
            _ = caller.send(answer);
            (vendor, reply)
        }
    }
}
