//! Calls that an operator makes in a key's name: for real, or to see what they would get.

use std::sync::Arc;

use onceward_core::{
    Account, Answer, AuditRow, Call, CallId, Caller, KeyId, Needs, Request, TxResult, Verdict,
    machine::{self, Progress, Step},
};
use onceward_host::now;
use tokio::sync::oneshot;

use super::{describer::Describer, driver::Driver, intake::Received, reply::Reply};
use crate::node::{Node, vendor_of};

pub(crate) struct OperatorCall {
    pub key: KeyId,
    pub account: Arc<Account>,
    pub request: Request,
    pub declared_intent: Option<String>,
}

/// What a call would get.
pub(crate) enum Prospect {
    Decided(Box<AuditRow>),
    /// It would wait for this payment, or have it settled, and then be judged.
    Depends(String),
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
        node.tasks.spawn(Box::new(Driver::new(node.clone(), received, caller)).run());
        // The application is not the one who hears of it, so a success stays unseen.
        let reply = reply.await.unwrap_or_else(|_| Reply::interrupted(vendor));
        Ok((id, reply.verdict, reply.answer))
    }

    /// Writes nothing, and sends the vendor nothing but the look-ups that price the call.
    pub(crate) async fn rehearse(self, node: &Node) -> TxResult<Prospect> {
        let (mut call, mut describer) = self.described(node).await?;
        let mut progress = Progress::default();
        loop {
            let (own, so_far) = (call.clone(), progress.clone());
            let decided = node
                .store
                .read(move |tx| tx.rehearse(|tx| machine::decide(tx, &own, &so_far, now())));
            let (step, row) = decided.await?;
            progress.took(&step);
            match (step, row) {
                (_, Some(row)) => return Ok(Prospect::Decided(Box::new(row))),
                (Step::Wait(claim), _) => return Ok(Prospect::Depends(claim.to_string())),
                // Earlier payments are judged as they are stored.
                (step, None) => describer.follow(node, step, &mut call).await,
            }
        }
    }

    async fn described(self, node: &Node) -> TxResult<(Call, Describer)> {
        let Self { key, account, request, declared_intent } = self;
        let (vendor, needs) = (vendor_of(&account)?, Needs::default());
        let describer =
            Describer { vendor, account, request, spool: None, needs, reads: Vec::new() };
        let call = Call {
            id: CallId::new(now(), rand::random()),
            node: node.store.node(),
            arrived_at: now(),
            caller: Caller::Operator(key),
            declared_intent,
            run_id: None,
            description: describer.describe().await,
            described_for: needs,
        };
        Ok((call, describer))
    }
}
