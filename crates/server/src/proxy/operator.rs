//! Calls that an operator makes in a key's name: for real, or to see what they would get.

use std::sync::Arc;

use onceward_core::{
    Account, Answer, AuditRow, Call, CallId, Caller, ClaimId, FlowId, KeyId, Lineage, Request,
    TxResult, Verdict,
    machine::{Command, Done, Input, Machine, Miss, Urgency},
    rule::{
        Profile,
        flow::{Flows, Sketch},
    },
};
use onceward_host::now;
use tokio::sync::oneshot;

use super::{conversation, describer::Describer, intake::Received, reply::Reply};
use crate::node::{Node, vendor_of};

pub(crate) struct OperatorCall {
    pub key: KeyId,
    pub account: Arc<Account>,
    pub request: Request,
    pub declared_intent: Option<String>,
}

/// What a call would get.
pub(crate) enum Prospect {
    /// With the flow that the request is of.
    Decided(Box<AuditRow>, Option<FlowId>),
    /// It would wait for this claim, or have it read again, and then be judged.
    Depends(Option<ClaimId>),
}

impl OperatorCall {
    /// It passes every check that the key's own call would, and is on record like one.
    pub(crate) async fn send(self, node: &Arc<Node>) -> TxResult<(CallId, Verdict, Answer)> {
        let (call, describer) = self.described(node).await?;
        let (id, vendor, (caller, reply)) = (call.id, describer.vendor, oneshot::channel());
        let received = Received {
            call,
            vendor,
            account: Some(describer.account.id),
            describer: Some(describer),
            origin: String::new(),
            permit: None,
        };
        conversation::begin(node, received, caller);

        let reply = reply.await.unwrap_or_else(|_| Reply::interrupted(vendor));
        Ok((id, reply.verdict, reply.answer))
    }

    /// Writes nothing, and sends the vendor nothing but the look-ups that price the call.
    pub(crate) async fn rehearse(self, node: &Node) -> TxResult<Prospect> {
        let key = self.key;
        let (call, mut describer) = self.described(node).await?;
        let flows = node.flows_of(Some(describer.account.id));
        let flow = flow_of(&call, key, &flows);
        let (mut machine, mut input) = (Machine::for_call(call, flows), Input::Start);
        loop {
            input = match machine.handle(input, node.moment()) {
                Command::Commit(work) => {
                    match node.store.read(move |tx| tx.rehearse(|tx| work.run(tx, now()))).await? {
                        Done::Admitted(_, Some(row)) => return Ok(Prospect::Decided(row, flow)),
                        done => Input::Committed(Ok(done)),
                    }
                }
                Command::Describe(account, needs) => {
                    (describer.account, describer.needs) = (account, needs);
                    Input::Described(Box::new(describer.describe(node, None).await))
                }
                Command::Wait(claim, _) => return Ok(Prospect::Depends(Some(claim))),
                Command::Refresh(_, claim, Urgency::Required) => {
                    return Ok(Prospect::Depends(Some(claim.id)));
                }
                // Other earlier claims are judged as they are stored.
                Command::Refresh(..) => Input::Refreshed(Err(Miss::Unreadable)),
                Command::Search(..) => Input::Searched(Vec::new()),
                Command::Send(_) | Command::Pause(_) | Command::Answer { .. } | Command::End => {
                    return Ok(Prospect::Depends(None));
                }
            };
        }
    }

    async fn described(self, node: &Node) -> TxResult<(Call, Describer)> {
        let Self { key, account, request, declared_intent } = self;
        let lineage = node.store.read(move |tx| Lineage::of(tx, key)).await?;
        let (vendor, needs) = (vendor_of(&account)?, lineage.needs());
        let describer = Describer { vendor, account, request, spool: None, needs };
        let call = Call {
            id: CallId::new(now(), rand::random()),
            node: node.store.node(),
            arrived_at: now(),
            caller: Caller::Operator(key),
            declared_intent,
            run_id: None,
            description: describer.describe(node, Some(&lineage)).await,
            described_for: needs,
        };
        Ok((call, describer))
    }
}

fn flow_of(
    Call { description, arrived_at, .. }: &Call,
    key: KeyId,
    flows: &Flows,
) -> Option<FlowId> {
    let content = description.movement()?.content.as_ref()?;
    let profile = Profile::new(content, description.client_key.as_ref(), key, *arrived_at);
    Some(flows.of(&Sketch::of(&profile)?)?.id)
}
