//! A call's connection to its caller, and the request as the caller sent it.

use std::sync::Arc;

use onceward_core::{
    Account, Caller, ClientKey, Description, Needs, Request, Verdict,
    machine::{self, Machine, TAKEN_WITHIN},
};
use onceward_store::Lock;
use onceward_vendors::{Presentation, Vendor};
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use super::{Spool, describer::Describer, intake::Received, reply::Reply};
use crate::{node::Node, runner::Runner};

pub(crate) struct Conversation {
    vendor: &'static dyn Vendor,
    caller: Caller,
    request: Request,
    client_key: Option<ClientKey>,
    describer: Option<Describer>,
    origin: String,
    /// Absent once the caller has been answered.
    line: Option<oneshot::Sender<Reply>>,
    _permit: Option<OwnedSemaphorePermit>,
}

/// Starts a machine for the call, which answers on `line`.
pub(super) fn begin(node: &Arc<Node>, received: Received, line: oneshot::Sender<Reply>) {
    let Received { call, vendor, account, describer, origin, permit } = received;
    let conversation = Conversation {
        vendor,
        caller: call.caller,
        request: call.description.request.clone(),
        client_key: call.description.client_key.clone(),
        describer,
        origin,
        line: Some(line),
        _permit: permit,
    };
    let lock = account.map_or(Lock::Nothing, Lock::Account);
    let runner = Runner { node: node.clone(), lock, conversation: Some(conversation) };
    node.tasks.spawn(Box::new(runner).run(Machine::for_call(call, node.flows_of(account))));
}

impl Conversation {
    pub(crate) fn is_answered(&self) -> bool {
        self.line.is_none()
    }

    pub(crate) fn has_hung_up(&self) -> bool {
        self.line.as_ref().is_some_and(oneshot::Sender::is_closed)
    }

    pub(crate) fn spool(&self) -> Option<&Spool> {
        self.describer.as_ref()?.spool.as_deref()
    }

    /// Nothing for a call that was refused before it could be described at all.
    pub(crate) async fn describe_again(
        &mut self,
        node: &Node,
        account: Arc<Account>,
        needs: Needs,
    ) -> Option<Description> {
        let describer = self.describer.as_mut()?;
        if let Caller::Holder(credential) = self.caller
            && (needs != describer.needs || account != describer.account)
        {
            node.forget(credential);
        }
        (describer.account, describer.needs) = (account, needs);
        Some(describer.describe(node, None).await)
    }

    /// Returns whether the connection took the answer, if that `is_tracked`.
    pub(crate) async fn answer(&mut self, reply: machine::Reply, is_tracked: bool) -> bool {
        let (taken, was_taken) = is_tracked.then(oneshot::channel).unzip();
        let reply = Reply { taken, ..self.presented(reply) };
        if let Some(line) = self.line.take() {
            _ = line.send(reply);
        }
        let Some(was_taken) = was_taken else { return false };
        matches!(tokio::time::timeout(TAKEN_WITHIN.into(), was_taken).await, Ok(Ok(())))
    }

    fn presented(&self, reply: machine::Reply) -> Reply {
        let (mut answer, verdict) = match reply {
            machine::Reply::Own(refusal) => return Reply::refusal(self.vendor, &refusal),
            machine::Reply::Vendors(answer, verdict) => (answer, verdict),
        };
        let (request, client_key) = (&self.request, self.client_key.as_ref());
        let is_replay = verdict == Verdict::Replayed;
        if is_replay {
            answer.headers.remove("date");
        }
        self.vendor.present(
            &mut answer,
            &Presentation { request, client_key, is_replay, origin: &self.origin },
        );
        Reply::new(answer, verdict)
    }
}
