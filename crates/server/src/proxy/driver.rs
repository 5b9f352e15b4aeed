//! Does the steps that admission asks for, in a task that outlives the caller's connection.

use std::{sync::Arc, time::Duration};

use onceward_core::{
    Account, Answer, Call, Caller, ClaimId, Code, Effect, Refusal, StoreError, TxResult, Verdict,
    machine::{self, Progress, Step},
};
use onceward_host::now;
use onceward_store::{Failed, Lock};
use onceward_vendors::{Presentation, Vendor};
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use super::{describer::Describer, intake::Received, reply::Reply, waiting::Wait};
use crate::{
    node::Node,
    recovery::{AccountReader, Pace},
};

/// Less than the time after which other calls take a delivery to have failed.
const TAKEN_WITHIN: Duration = Duration::from_secs(4);

pub(super) struct Driver {
    pub node: Arc<Node>,
    pub vendor: &'static dyn Vendor,
    pub call: Arc<Call>,
    pub lock: Lock,
    progress: Progress,
    pub describer: Option<Describer>,
    origin: String,
    wait: Option<Wait>,
    /// Absent once the caller has been answered.
    caller: Option<oneshot::Sender<Reply>>,
    _permit: Option<OwnedSemaphorePermit>,
}

impl Driver {
    pub(super) fn new(node: Arc<Node>, received: Received, caller: oneshot::Sender<Reply>) -> Self {
        Self {
            node,
            vendor: received.vendor,
            call: Arc::new(received.call),
            lock: received.account.map_or(Lock::Nothing, Lock::Account),
            progress: Progress::default(),
            describer: received.describer,
            origin: received.origin,
            wait: None,
            caller: Some(caller),
            _permit: received.permit,
        }
    }

    pub(super) async fn run(mut self: Box<Self>) {
        while !self.is_answered() {
            if let Err(error) = self.step().await {
                self.fail(&error);
            }
        }
    }

    async fn step(&mut self) -> TxResult<()> {
        let (call, progress) = (self.call.clone(), self.progress.clone());
        let step = match self
            .node
            .store
            .write(self.lock, move |tx| machine::admit(tx, &call, &progress, now()))
            .await
        {
            Ok(step) => step,
            Err(Failed { error, in_doubt: Some(Step::Send(ticket)) }) => {
                self.fail(&error);
                Box::pin(self.withdraw(ticket)).await;
                return Ok(());
            }
            Err(failed) => return Err(failed.error),
        };
        self.progress.took(&step);
        if !matches!(step, Step::Wait(_) | Step::Refresh(..) | Step::Search(..)) {
            self.wait = None;
        }
        match step {
            Step::Refuse(refusal) => self.answer(Reply::refusal(self.vendor, &refusal)),
            Step::Relay(answer) => self.answer(self.presented(answer, Verdict::Refused)),
            Step::Replay { claim, mut answer, awaits_delivery } => {
                answer.headers.remove("date");
                self.deliver(
                    self.presented(answer, Verdict::Replayed),
                    awaits_delivery.then_some(claim),
                )
                .await;
            }
            Step::Pass(account) => self.pass(account).await,
            Step::Send(ticket) => self.send(ticket).await,
            Step::Describe(_) | Step::Read(..) => Box::pin(self.describe_again(step)).await,
            Step::Refresh(account, claim) => {
                let reader = self.reader(&account, Pace::Foreground);
                self.node.shared_reads.once(claim.id, Box::pin(reader.refresh(*claim))).await?;
            }
            Step::Search(account, claim) => {
                let reader = self.reader(&account, Pace::Foreground);
                self.node.shared_reads.once(claim.id, Box::pin(reader.search(*claim))).await?;
            }
            Step::Wait(claim) => self.wait_for(claim).await,
        }
        Ok(())
    }

    fn reader<'a>(&'a self, account: &'a Account, pace: Pace) -> AccountReader<'a> {
        AccountReader { node: &self.node, vendor: self.vendor, account, pace }
    }

    async fn describe_again(&mut self, step: Step) {
        let (Some(describer), call) = (&mut self.describer, Arc::make_mut(&mut self.call)) else {
            return;
        };
        if let (Step::Describe(_), Caller::Holder(credential)) = (&step, call.caller) {
            self.node.forget(credential);
        }
        describer.follow(&self.node, step, call).await;
    }

    /// An answer of the vendor's, as this caller should get it.
    pub(super) fn presented(&self, mut answer: Answer, verdict: Verdict) -> Reply {
        let (request, client_key) =
            (&self.call.description.request, self.call.description.client_key.as_ref());
        let to = Presentation {
            request,
            client_key,
            is_replay: verdict == Verdict::Replayed,
            origin: &self.origin,
        };
        self.vendor.present(&mut answer, &to);
        Reply::new(answer, verdict)
    }

    async fn wait_for(&mut self, claim: ClaimId) {
        if let Err(refusal) = self.node.waiting.wait(&mut self.wait, claim).await {
            self.give_up(refusal);
        } else if self.caller.as_ref().is_some_and(oneshot::Sender::is_closed) {
            // Going on could make a payment that the application has given up on.
            let message =
                "The caller hung up while this call waited for an earlier one. Nothing was sent.";
            self.give_up(Refusal::new(Code::OutcomeUnknown, message));
        }
    }

    /// The next admission puts the refusal on record.
    fn give_up(&mut self, refusal: Refusal) {
        Arc::make_mut(&mut self.call).description.effect = Effect::Refused(refusal);
    }

    pub(super) fn is_answered(&self) -> bool {
        self.caller.is_none()
    }

    pub(super) fn fail(&mut self, error: &StoreError) {
        if !self.is_answered() {
            self.answer(Reply::store_unavailable(self.vendor, error));
        }
    }

    pub(super) fn answer(&mut self, reply: Reply) {
        if let Some(caller) = self.caller.take() {
            _ = caller.send(reply);
        }
    }

    /// Answers, and then records whether the application received this payment's success.
    pub(super) async fn deliver(&mut self, reply: Reply, claim: Option<ClaimId>) {
        let Some(claim) = claim else { return self.answer(reply) };
        let (taken, was_taken) = oneshot::channel();
        self.answer(Reply { taken: Some(taken), ..reply });
        let delivered_at =
            matches!(tokio::time::timeout(TAKEN_WITHIN, was_taken).await, Ok(Ok(()))).then(now);
        self.record(Some(claim), move |tx| machine::deliver(tx, claim, delivered_at, now())).await;
        self.node.waiting.wake(claim);
    }
}
