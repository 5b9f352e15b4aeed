//! Vendor traffic: authenticate, describe, admit, send, settle, answer.

mod body;
mod conversation;
mod describer;
mod intake;
mod labels;
mod operator;
mod outflow;
mod reply;
mod waiting;

use std::{sync::Arc, time::Instant};

use hyper::body::Incoming;
use onceward_core::{CallId, Code, Digest};
use onceward_host::now;
use onceward_vendors::Vendor;
use tokio::sync::oneshot;

pub(crate) use self::{
    body::{Bodies, Spool},
    conversation::Conversation,
    operator::{OperatorCall, Prospect},
    waiting::{Seat, Waiting},
};
use self::{outflow::Outflow, reply::Reply};
use crate::{listener::Handler, node::Node};

#[derive(Clone)]
pub(crate) struct Proxy(pub Arc<Node>);

impl Handler for Proxy {
    type Body = Outflow;

    /// If the caller hangs up this future is dropped, and the runner's task goes on without it.
    async fn handle(&self, request: http::Request<Incoming>) -> http::Response<Outflow> {
        let (node, id) = (&self.0, CallId::new(now(), rand::random()));
        let (began, is_http1) = (Instant::now(), request.version() < http::Version::HTTP_2);
        let credential = intake::credential(request.headers());
        // Boxed, so that a call that waits for its vendor holds none of that memory.
        let (vendor, reply) = Box::pin(start(node, id, credential, request)).await;
        let mut reply = reply.await.unwrap_or_else(|_| Reply::interrupted(vendor));
        let (Reply { verdict, code, .. }, took) = (&reply, began.elapsed());
        if let (Some(credential), Some(Code::InvalidKey | Code::KeyRevoked | Code::KeyExpired)) =
            (credential, code)
        {
            node.credentials.forget_if_live(credential);
        }
        node.metrics.count(vendor.name(), *verdict, *code, took);
        tracing::debug!(call = %id, vendor = vendor.name(), %verdict, status = reply.answer.status, ms = took.as_secs_f64() * 1e3, "answered");
        // Closing the connection moves a client's next call to a node that is staying. It also frees
        // stripe-node, which never reads an answer that it retries, and cannot exit while that is open.
        if is_http1 && (node.leaving.is_cancelled() || code.is_some_and(Code::invites_retry)) {
            reply.answer.headers.set("connection", "close");
        }
        reply.into_response(id, &node.room)
    }
}

async fn start(
    node: &Arc<Node>,
    id: CallId,
    credential: Option<Digest>,
    request: http::Request<Incoming>,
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
