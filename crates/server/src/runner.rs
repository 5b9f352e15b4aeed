//! Carries out a machine's commands. Every decision, and the order of the steps, is the machine's.

use std::sync::Arc;

use onceward_core::{
    Span,
    machine::{Command, Dispatch, Done, Failure, Input, Machine, Moment, SEND_WITHIN, Sent, Work},
};
use onceward_host::now;
use onceward_store::{Failed, Lock, Turn};

use crate::{
    node::{Node, vendor_of},
    proxy::{Conversation, Seat},
    reads,
    upstream::{Outgoing, SendError},
};

pub(crate) struct Runner {
    pub node: Arc<Node>,
    pub lock: Lock,
    /// Background work has none.
    pub conversation: Option<Conversation>,
}

impl Node {
    pub(crate) fn moment(&self) -> Moment {
        let millis = self.started.elapsed().as_millis();
        Moment { now: now(), uptime: Span(millis.try_into().unwrap_or(i64::MAX)) }
    }
}

impl Runner {
    /// In a task that outlives the caller's connection, so that what was sent is always recorded.
    pub(crate) async fn run(mut self: Box<Self>, mut machine: Machine) {
        let (mut input, mut seat) = (Input::Start, None);
        loop {
            if self.conversation.as_ref().is_some_and(Conversation::has_hung_up) {
                machine.hang_up();
            }
            let command = machine.handle(input, self.node.moment());
            if matches!(command, Command::Send(_) | Command::Answer { .. }) {
                seat = None;
            }
            let Some(result) = self.carry_out(command, &mut seat).await else { return };
            input = result;
        }
    }

    /// Rare steps are boxed, so that a call that waits for its vendor holds none of their memory.
    async fn carry_out(&mut self, command: Command, seat: &mut Option<Seat>) -> Option<Input> {
        let node = &*self.node;
        Some(match command {
            Command::Describe(account, needs) => {
                let describing = self.conversation.as_mut()?.describe_again(node, account, needs);
                Input::Described(Box::new(Box::pin(describing).await?))
            }
            Command::Commit(work) => Input::Committed(self.commit(work).await),
            Command::Send(dispatch) => Input::Sent(self.send(dispatch).await),
            Command::Refresh(account, claim, urgency) => {
                Input::Refreshed(Box::pin(reads::refresh(node, &account, &claim, urgency)).await)
            }
            Command::Search(account, claims, urgency) => Input::Searched(
                Box::pin(reads::search(node, &account, &claims, urgency.into())).await,
            ),
            Command::Wait(claim, span) => match node.waiting.wait(seat, claim, span.into()).await {
                Some(()) => Input::Woke,
                None => Input::TooManyWait,
            },
            Command::Pause(span) => {
                tokio::time::sleep(span.into()).await;
                Input::Woke
            }
            Command::Answer { reply, is_tracked } => Input::Answered {
                is_taken: self.conversation.as_mut()?.answer(reply, is_tracked).await,
            },
            Command::End => return None,
        })
    }

    async fn commit(&self, work: Work) -> Result<Done, Failure> {
        let claim = work.claim();
        let turn = match &self.conversation {
            _ if work.is_new_call() => Turn::NewCall,
            Some(conversation) if !conversation.is_answered() => Turn::Owed,
            _ => Turn::Leisure,
        };
        let result = self.node.store.decide(turn, self.lock, move |tx| work.run(tx, now())).await;
        claim.into_iter().for_each(|claim| self.node.waiting.wake(claim));
        result.map_err(|Failed { error, in_doubt }| {
            tracing::error!(%error, "a transaction failed");
            Failure { error, in_doubt }
        })
    }

    async fn send(&self, Dispatch { account, request, ticket }: Dispatch) -> Sent {
        let Ok(vendor) = vendor_of(&account) else { return Sent::Never };
        let spool = self.conversation.as_ref().and_then(Conversation::spool);
        let upstream_key = ticket.as_ref().map(|ticket| ticket.claim.upstream_key.as_str());
        let outgoing = Outgoing {
            request,
            spool,
            upstream_key,
            within: SEND_WITHIN.into(),
            is_own_read: false,
        };
        match self.node.upstream.send(vendor, &account, outgoing).await {
            Ok(answer) => Sent::Answered {
                outcome: ticket.map(|ticket| Box::new(vendor.outcome(&ticket, &answer))),
                request_id: vendor.request_id(&answer).map(str::to_owned),
                answer,
            },
            Err(error) => {
                tracing::warn!(account = account.name, %error, "the vendor gave no answer");
                match error {
                    SendError::NeverSent(_) => Sent::Never,
                    // The log has the library's own words. An operator gets plain ones.
                    SendError::Lost(_) => Sent::Lost(
                        "the request was sent, and the vendor's answer never arrived".into(),
                    ),
                }
            }
        }
    }
}
