//! A caller of the proxy's own endpoint for agents, which gets no further without a live key.

use bytes::Bytes;
use http::request::Parts;
use http_body_util::Either;
use hyper::body::Incoming;
use onceward_core::{CallId, Digest, Refusal};
use onceward_host::now;
use onceward_vendors::Vendor;

use super::{Outflow, body::IN_MEMORY, intake, reply::Reply};
use crate::node::{Node, vendor_of};

#[derive(Clone, Copy)]
pub(crate) struct Visitor {
    pub credential: Digest,
    pub vendor: &'static dyn Vendor,
}

impl Visitor {
    /// Anyone else is refused, and recorded, as on any other path.
    pub(super) async fn of(node: &Node, credential: Option<Digest>) -> Option<Self> {
        let lineage = node.bearer(credential?).await.ok()?.live().ok()?;
        Some(Self { credential: credential?, vendor: vendor_of(&lineage.account).ok()? })
    }

    /// It takes a place among the calls under way, and gives that up for the call that may follow.
    pub(crate) async fn read_message(
        &self,
        node: &Node,
        head: &Parts,
        body: Incoming,
    ) -> Result<Bytes, http::Response<Outflow>> {
        let mut body = Either::Left(body);
        let read = async {
            let bearer = intake::identify(node, Some(self.credential), &body)
                .await
                .map_err(|error| Refusal::from(&error))?;
            let _place = intake::let_in(node, bearer, head).await?;
            node.bodies.read(&mut body, IN_MEMORY).await
        };
        read.await.map(|(message, _)| message).map_err(|refusal| {
            node.bodies.discard(body, &head.headers);
            Reply::refusal(self.vendor, &refusal)
                .into_response(CallId::new(now(), rand::random()), &node.room)
        })
    }
}
