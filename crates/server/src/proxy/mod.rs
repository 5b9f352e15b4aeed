//! Vendor traffic: authenticate, describe, admit, send, settle, answer.

mod body;
mod describer;
mod driver;
mod intake;
mod operator;
mod reply;
mod sending;
mod waiting;

use std::{sync::Arc, time::Instant};

use hyper::body::Incoming;
use onceward_core::{CallId, Code};
use onceward_host::now;
use onceward_vendors::Vendor;
use tokio::sync::oneshot;

pub(crate) use self::{
    body::{MOST_LARGE_BODIES, Spool},
    operator::{OperatorCall, Prospect},
    waiting::Waiting,
};
use self::{
    driver::Driver,
    reply::{Reply, ReplyBody},
};
use crate::{listener::Handler, node::Node};

#[derive(Clone)]
pub(crate) struct Proxy(pub Arc<Node>);

impl Handler for Proxy {
    type Body = ReplyBody;

    /// If the caller hangs up this future is dropped, and the driver's task goes on without it.
    async fn handle(&self, request: http::Request<Incoming>) -> http::Response<ReplyBody> {
        let (node, id) = (&self.0, CallId::new(now(), rand::random()));
        let (began, is_http1) = (Instant::now(), request.version() < http::Version::HTTP_2);
        // Boxed, so that a call that waits for its vendor holds none of that memory.
        let (vendor, reply) = Box::pin(start(node, id, request)).await;
        let mut reply = reply.await.unwrap_or_else(|_| Reply::interrupted(vendor));
        let (Reply { verdict, code, .. }, took) = (&reply, began.elapsed());
        node.metrics.count(vendor.name(), *verdict, *code, took);
        tracing::debug!(call = %id, vendor = vendor.name(), %verdict, status = reply.answer.status, ms = took.as_secs_f64() * 1e3, "answered");
        // A client that is told so does not send its next call on a connection that is about to close.
        // And stripe-node leaves an answer that it retries unread, which would keep its process alive.
        if is_http1 && (node.leaving.is_cancelled() || code.is_some_and(Code::invites_retry)) {
            reply.answer.headers.set("connection", "close");
        }
        reply.into_response(id)
    }
}

async fn start(
    node: &Arc<Node>,
    id: CallId,
    request: http::Request<Incoming>,
) -> (&'static dyn Vendor, oneshot::Receiver<Reply>) {
    let (caller, reply) = oneshot::channel();
    match intake::receive(node, id, request).await {
        Ok(received) => {
            let vendor = received.vendor;
            node.tasks.spawn(Box::new(Driver::new(node.clone(), received, caller)).run());
            (vendor, reply)
        }
        Err((vendor, error)) => {
            _ = caller.send(Reply::store_unavailable(vendor, &error));
            (vendor, reply)
        }
    }
}
