//! Vendor traffic: authenticate, describe, admit, send, settle, answer.

mod body;
mod describer;
mod driver;
mod intake;
mod operator;
mod reply;
mod sending;
mod waiting;

use std::sync::Arc;

use hyper::body::Incoming;
use onceward_core::CallId;
use onceward_store::now;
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
        let reply = match intake::receive(node, id, request).await {
            Ok(received) => {
                let (vendor, (caller, reply)) = (received.vendor, oneshot::channel());
                node.tasks.spawn(Driver::new(node.clone(), received, caller).run());
                reply.await.unwrap_or_else(|_| Reply::interrupted(vendor))
            }
            Err((vendor, error)) => Reply::store_unavailable(vendor, &error),
        };
        reply.into_response(id)
    }
}
