//! Sends an admitted call, and records what came of it however long the store takes to return.

use std::{sync::Arc, time::Duration};

use onceward_core::{
    Account, Answer, ClaimId, Code, Completion, Effect, Refusal, Request, Span, TxResult, Verdict,
    machine::{self, Outcome, Ticket},
    redact,
};
use onceward_host::now;
use onceward_store::{Hints, Session};
use tokio::time::{Instant, sleep};

use super::{driver::Driver, reply::Reply};
use crate::upstream::{Outgoing, SEND_WITHIN, SendError};

/// A node that froze for longer may have been taken over, and its payment written off.
const TICKET_LIFETIME: Span = Span::seconds(5);
/// After this the caller is told to retry, and recording goes on without it.
const CALLER_WAITS_FOR_STORE: Duration = Duration::from_secs(5);
const RETRY_STORE_EVERY: Duration = Duration::from_millis(250);

impl Driver {
    /// A read, or a write that moves no money.
    pub(super) async fn pass(&mut self, account: Arc<Account>) {
        let request = self.call.description.request.clone();
        let sent = self.send_upstream(&account, request, None).await;
        let (answer, completion) = self.answer_to(sent, None);
        let (call, code) = (self.call.clone(), completion.code);
        let finish =
            move |tx: &mut Session<'_>| machine::finish(tx, &call, &account, &completion, now());
        // The application's next call may depend on a write having been noted, but not on a read.
        let is_noted = matches!(self.call.description.effect, Effect::Write { .. })
            && self.node.store.write(self.lock, finish.clone()).await.is_ok();
        self.answer(Reply { code, ..self.presented(answer, Verdict::Forwarded) });
        if !is_noted {
            self.record(None, finish).await;
        }
    }

    pub(super) async fn send(&mut self, ticket: Box<Ticket>) {
        let Ticket { account, claim, request, .. } = &*ticket;
        let sent = if now().since(claim.last_sent_at) > TICKET_LIFETIME {
            Err(SendError::NeverSent("this server was stalled".into()))
        } else {
            let key = Some(claim.upstream_key.as_str());
            self.send_upstream(account, request.clone(), key).await
        };
        let outcome = match &sent {
            Ok(answer) => self.vendor.outcome(&ticket, answer),
            Err(SendError::NeverSent(_)) => Outcome::NeverSent,
            Err(SendError::Lost(why)) => Outcome::Unknown(why.clone()),
        };
        let (id, is_resend) = (claim.id, ticket.is_resend());
        let (answer, completion) = self.answer_to(sent, Some(&outcome));
        let code = completion.code;
        let must_deliver = self.settle(ticket, outcome, completion).await;
        if !is_resend {
            self.deliver(
                Reply { code, ..self.presented(answer, Verdict::Forwarded) },
                must_deliver.then_some(id),
            )
            .await;
        }
    }

    async fn send_upstream(
        &self,
        account: &Account,
        request: Request,
        upstream_key: Option<&str>,
    ) -> Result<Answer, SendError> {
        let spool = self.describer.as_ref().and_then(|describer| describer.spool.as_deref());
        let outgoing =
            Outgoing { request, spool, upstream_key, within: SEND_WITHIN, is_own_read: false };
        self.node.upstream.send(self.vendor, account, outgoing).await
    }

    /// For a claim whose commit reported a failure, and may have happened all the same.
    pub(super) async fn withdraw(&mut self, ticket: Box<Ticket>) {
        let code = Code::StoreUnavailable;
        let completion =
            Completion { status: Some(code.status()), code: Some(code), ..Completion::default() };
        self.settle(ticket, Outcome::NeverSent, completion).await;
    }

    async fn settle(
        &mut self,
        ticket: Box<Ticket>,
        outcome: Outcome,
        completion: Completion,
    ) -> bool {
        let id = ticket.claim.id;
        let must_deliver = self
            .record(Some(id), move |tx| machine::settle(tx, &ticket, &outcome, &completion, now()))
            .await;
        self.node.waiting.wake(id);
        must_deliver
    }

    /// Runs `work` until it commits, so it has to be safe to repeat.
    pub(super) async fn record<T, F>(&mut self, claim: Option<ClaimId>, work: F) -> T
    where
        T: Send + 'static,
        F: Fn(&mut Session<'_>) -> TxResult<T> + Send + Sync + 'static,
    {
        let (work, patience) = (Arc::new(work), Instant::now() + CALLER_WAITS_FOR_STORE);
        loop {
            let work = work.clone();
            let hints = Hints { can_wait: self.is_answered(), claim };
            match self.node.store.write_with(hints, self.lock, move |tx| work(tx)).await {
                Ok(result) => return result,
                Err(failed) if Instant::now() >= patience => self.fail(&failed.error),
                Err(_) => {}
            }
            sleep(RETRY_STORE_EVERY).await;
        }
    }

    /// The vendor's answer, or the proxy's word on why there is none.
    fn answer_to(
        &self,
        sent: Result<Answer, SendError>,
        outcome: Option<&Outcome>,
    ) -> (Answer, Completion) {
        let (answer, code) = match sent {
            Ok(answer) => (answer, None),
            Err(error) => {
                tracing::warn!(call = %self.call.id, %error, "the vendor gave no answer");
                let refusal = match error {
                    SendError::NeverSent(_) => Refusal::new(
                        Code::VendorUnreachable,
                        "Onceward could not reach the vendor. Nothing was sent. It is safe to retry.",
                    ),
                    SendError::Lost(_) => Refusal::new(
                        Code::OutcomeUnknown,
                        "The call was sent, and the vendor's answer was lost. Retry it with the same \
                         Idempotency-Key to get its result.",
                    ),
                };
                (self.vendor.refusal(&refusal), Some(refusal.code))
            }
        };
        let object = match outcome {
            Some(Outcome::Succeeded(success)) => success.object.as_deref().map(redact),
            _ => None,
        };
        let vendor_request_id = self.vendor.request_id(&answer).map(redact);
        let completion =
            Completion { status: Some(answer.status), code, object, vendor_request_id };
        (answer, completion)
    }
}
