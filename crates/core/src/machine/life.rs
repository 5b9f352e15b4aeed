//! One call, from its arrival until all that came of it is on record.
//!
//! ```text
//!        +-- describe, read, wait, or resend and settle --+
//!        v                                                |
//!  -> admit ----------------------------------------------+
//!        +-> send -> settle -> answer -> record delivery
//!        +-------------------> answer -> record delivery
//! ```

use std::{mem, sync::Arc};

use super::{
    CALLER_WAITS_FOR_STORE, Command, Dispatch, Done, Failure, Input, LONGEST_WAIT, Moment, Outcome,
    Progress, Reply, Sent, Step, TICKET_LIFETIME, Ticket, Urgency, Work,
    excuses::{answer_lost, caller_gone, never_sent, too_many_wait, waited_in_vain},
};
use crate::{
    access::Account,
    calls::{Call, Effect, Refusal, Verdict},
    records::{Claim, Completion},
    rule::flow::Flows,
    storage::StoreError,
    values::{ClaimId, Request, Span, redact},
};

const RETRY_STORE_EVERY: Span = Span(250);
/// No runner hears when another node changes a claim, so a waiting call also looks by itself.
const FIRST_LOOK: Span = Span(5);
const SLOWEST_LOOK: Span = Span(250);

pub(super) struct Life {
    call: Arc<Call>,
    progress: Progress,
    phase: Phase,
    is_answered: bool,
    has_hung_up: bool,
    /// When it first had to wait for another call, by [`Moment::uptime`].
    waits_since: Option<Span>,
}

/// What the last command was for.
enum Phase {
    Idle,
    Admitting,
    Sending(Arc<Account>, Option<Arc<Ticket>>),
    Refreshing(Arc<Claim>),
    Searching(Arc<[Claim]>),
    /// Storing what a read showed.
    Learning,
    Recording(Box<Duty>),
    Answering(Afterwards),
}

/// A write about something that has happened. It is tried until it commits, or plainly cannot.
struct Duty {
    work: Work,
    /// By [`Moment::uptime`].
    began: Span,
    then: Then,
}

enum Then {
    Admit,
    /// Names the claim if the reply is its success, so that the delivery is then recorded.
    Answer(Reply, Option<ClaimId>),
    End,
}

enum Afterwards {
    Deliver(ClaimId),
    Record(Box<Duty>),
    End,
}

impl Life {
    pub(super) fn new(call: Call, flows: Arc<Flows>) -> Self {
        let (call, progress, phase) = (Arc::new(call), Progress::knowing(flows), Phase::Idle);
        Self { call, progress, phase, is_answered: false, has_hung_up: false, waits_since: None }
    }

    pub(super) fn hang_up(&mut self) {
        self.has_hung_up = true;
    }

    pub(super) fn handle(&mut self, input: Input, at: Moment) -> Command {
        match (mem::replace(&mut self.phase, Phase::Idle), input) {
            (Phase::Idle, Input::Start | Input::Woke)
            | (Phase::Learning, Input::Committed(Ok(_))) => self.admit(),
            (Phase::Idle, Input::Described(description)) => {
                Arc::make_mut(&mut self.call).description = *description;
                self.admit()
            }
            (Phase::Idle, Input::TooManyWait) => self.give_up(too_many_wait()),
            (Phase::Admitting, Input::Committed(Ok(Done::Admitted(step, _)))) => {
                self.take(step, at)
            }
            (Phase::Admitting | Phase::Learning, Input::Committed(Err(failure))) => {
                self.turn_away(failure, at)
            }
            (Phase::Refreshing(claim), Input::Refreshed(reading)) => {
                self.progress
                    .refreshed
                    .insert(claim.id, reading.as_ref().map(drop).map_err(|miss| *miss));
                let flows = self.progress.flows.clone();
                self.learn(
                    reading.ok().map(|reading| Work::Update(claim, Arc::new(reading), flows)),
                )
            }
            (Phase::Searching(claims), Input::Searched(found)) => {
                self.learn(Work::concluding(&claims, found))
            }
            (Phase::Sending(account, ticket), Input::Sent(sent)) => {
                self.heard(account, ticket, sent, at)
            }
            (Phase::Recording(duty), Input::Committed(Ok(_))) => self.go_on(duty.then, at),
            (Phase::Recording(duty), Input::Committed(Err(failure))) => {
                self.persist(duty, &failure.error, at)
            }
            (Phase::Recording(duty), Input::Woke)
            | (Phase::Answering(Afterwards::Record(duty)), Input::Answered { .. }) => {
                self.commit(duty)
            }
            (Phase::Answering(Afterwards::Deliver(claim)), Input::Answered { is_taken }) => {
                self.record(Work::Deliver(claim, is_taken.then_some(at.now)), Then::End, at)
            }
            // The runner gave an input that does not answer the last command. Background work takes
            // over any claim that this leaves in flight.
            _ => Command::End,
        }
    }

    fn admit(&mut self) -> Command {
        let may_pay =
            matches!(self.call.description.effect, Effect::Moves(_) | Effect::NeedsRead(_));
        if self.has_hung_up && may_pay {
            self.progress.gave_up = Some(Box::new(caller_gone()));
        }
        self.phase = Phase::Admitting;
        Command::Commit(Work::Admit(self.call.clone(), self.progress.clone()))
    }

    /// The next admission puts the refusal on record.
    fn give_up(&mut self, refusal: Refusal) -> Command {
        self.progress.gave_up = Some(Box::new(refusal));
        self.admit()
    }

    fn take(&mut self, step: Step, at: Moment) -> Command {
        self.progress.took(&step);
        let (phase, command) = match step {
            Step::Refuse(refusal) => {
                return self.go_on(Then::Answer(Reply::Own(refusal), None), at);
            }
            Step::Relay(answer) => {
                return self
                    .go_on(Then::Answer(Reply::Vendors(answer, Verdict::Refused), None), at);
            }
            Step::Replay { claim, answer, awaits_delivery } => {
                let reply = Reply::Vendors(answer, Verdict::Replayed);
                return self.go_on(Then::Answer(reply, awaits_delivery.then_some(claim)), at);
            }
            Step::Wait(claim) => return self.wait_for(claim, at),
            Step::Send(ticket) if self.has_hung_up => {
                return self.withdraw(ticket, caller_gone(), at);
            }
            // A node that froze may have been taken over, and its claim written off.
            Step::Send(ticket) if at.now.since(ticket.claim.last_sent_at) > TICKET_LIFETIME => {
                return self.withdraw(ticket, never_sent(), at);
            }
            Step::Send(ticket) => {
                dispatch(ticket.account.clone(), ticket.request.clone(), Some(ticket))
            }
            Step::Pass(account) => dispatch(account, self.call.description.request.clone(), None),
            Step::Describe { account, needs, .. } => {
                Arc::make_mut(&mut self.call).described_for = needs;
                (Phase::Idle, Command::Describe(account, needs))
            }
            Step::Refresh(account, claim, urgency) => {
                (Phase::Refreshing(claim.clone()), Command::Refresh(account, claim, urgency))
            }
            Step::Search(account, claim) => {
                let claims: Arc<[Claim]> = Arc::new([*claim]);
                (
                    Phase::Searching(claims.clone()),
                    Command::Search(account, claims, Urgency::Optional),
                )
            }
        };
        self.phase = phase;
        command
    }

    fn wait_for(&mut self, claim: ClaimId, at: Moment) -> Command {
        let waited = at.uptime - *self.waits_since.get_or_insert(at.uptime);
        if waited >= LONGEST_WAIT {
            return self.give_up(waited_in_vain());
        }
        Command::Wait(claim, waited.clamp(FIRST_LOOK, SLOWEST_LOOK))
    }

    fn learn(&mut self, work: Option<Work>) -> Command {
        let Some(work) = work else { return self.admit() };
        self.phase = Phase::Learning;
        Command::Commit(work)
    }

    fn heard(
        &mut self,
        account: Arc<Account>,
        ticket: Option<Arc<Ticket>>,
        sent: Sent,
        at: Moment,
    ) -> Command {
        let (reply, outcome, request_id) = match sent {
            Sent::Answered { answer, outcome, request_id } => {
                let outcome = outcome.map_or(Outcome::Unknown(String::new()), |own| *own);
                let verdict =
                    if outcome.was_replayed() { Verdict::Replayed } else { Verdict::Forwarded };
                (Reply::Vendors(answer, verdict), outcome, request_id)
            }
            Sent::Never => (Reply::Own(never_sent()), Outcome::NeverSent, None),
            Sent::Lost(why) => (Reply::Own(answer_lost()), Outcome::Unknown(why), None),
        };
        let object = outcome.object().map(str::to_owned).or_else(|| self.introduced_by(&reply));
        let (object, vendor_request_id) =
            (object.as_deref().map(redact), request_id.as_deref().map(redact));
        let completion = Completion { object, vendor_request_id, ..completion(&reply) };
        let Some(ticket) = ticket else {
            let work = Work::Finish(self.call.clone(), account, completion);
            // A write can change how the next call is judged, so it is recorded before it is
            // answered. A read cannot, so it is answered first.
            return match self.call.description.effect {
                Effect::Read => {
                    self.answer(reply, Afterwards::Record(Duty::new(work, Then::End, at)))
                }
                _ => self.record(work, Then::Answer(reply, None), at),
            };
        };
        // A resend repeats an earlier call's request. This call is admitted again, and then finds
        // that claim settled or still unknown.
        let then = match outcome {
            _ if ticket.is_resend() => Then::Admit,
            Outcome::Succeeded(_) => Then::Answer(reply, Some(ticket.claim.id)),
            _ => Then::Answer(reply, None),
        };
        self.record(Work::Settle(ticket, Arc::new(outcome), completion), then, at)
    }

    fn introduced_by(&self, reply: &Reply) -> Option<String> {
        let (Some(_), Reply::Vendors(answer, _)) = (self.call.description.introduces, reply) else {
            return None;
        };
        let customer: serde_json::Value = serde_json::from_slice(&answer.body).ok()?;
        customer.get("id")?.as_str().map(str::to_owned)
    }

    /// Gives back a ticket that was not used.
    fn withdraw(&mut self, ticket: Arc<Ticket>, why: Refusal, at: Moment) -> Command {
        let reply = Reply::Own(why);
        self.record(unsent(ticket, &reply), Then::Answer(reply, None), at)
    }

    fn turn_away(&mut self, failure: Failure, at: Moment) -> Command {
        let reply = Reply::Own(Refusal::from(&failure.error));
        let afterwards = match failure.in_doubt {
            Some(Done::Admitted(Step::Send(ticket), _)) => {
                Afterwards::Record(Duty::new(unsent(ticket, &reply), Then::End, at))
            }
            _ => Afterwards::End,
        };
        self.answer(reply, afterwards)
    }

    fn record(&mut self, work: Work, then: Then, at: Moment) -> Command {
        self.commit(Duty::new(work, then, at))
    }

    fn commit(&mut self, duty: Box<Duty>) -> Command {
        let work = duty.work.clone();
        self.phase = Phase::Recording(duty);
        Command::Commit(work)
    }

    /// After a failed commit. A payment's answer is kept back until it is on record, and a caller
    /// who has waited too long is told to retry. A plain write's answer is given at once.
    fn persist(&mut self, duty: Box<Duty>, error: &StoreError, at: Moment) -> Command {
        let is_hopeless = matches!(error, StoreError::Lasting(_));
        let is_late = is_hopeless || at.uptime - duty.began >= CALLER_WAITS_FOR_STORE;
        let reply = match (&duty.work, &duty.then) {
            _ if self.is_answered => None,
            (Work::Finish(..), Then::Answer(reply, _)) => Some(reply.clone()),
            _ => is_late.then(|| Reply::Own(error.into())),
        };
        match reply {
            Some(reply) if is_hopeless => self.answer(reply, Afterwards::End),
            Some(reply) => self.answer(reply, Afterwards::Record(duty)),
            None if is_hopeless => Command::End,
            None => {
                self.phase = Phase::Recording(duty);
                Command::Pause(RETRY_STORE_EVERY)
            }
        }
    }

    fn go_on(&mut self, then: Then, at: Moment) -> Command {
        match (then, self.is_answered) {
            (Then::Admit, false) => self.admit(),
            (Then::Answer(reply, claim), false) => {
                self.answer(reply, claim.map_or(Afterwards::End, Afterwards::Deliver))
            }
            (Then::Answer(_, Some(claim)), true) => {
                self.record(Work::Deliver(claim, None), Then::End, at)
            }
            (Then::Admit | Then::Answer(..), true) | (Then::End, _) => Command::End,
        }
    }

    fn answer(&mut self, reply: Reply, afterwards: Afterwards) -> Command {
        let is_tracked = matches!(afterwards, Afterwards::Deliver(_));
        (self.phase, self.is_answered) = (Phase::Answering(afterwards), true);
        Command::Answer { reply, is_tracked }
    }
}

impl Duty {
    fn new(work: Work, then: Then, at: Moment) -> Box<Self> {
        Box::new(Self { work, began: at.uptime, then })
    }
}

fn dispatch(
    account: Arc<Account>,
    request: Request,
    ticket: Option<Arc<Ticket>>,
) -> (Phase, Command) {
    let phase = Phase::Sending(account.clone(), ticket.clone());
    (phase, Command::Send(Dispatch { account, request, ticket }))
}

fn unsent(ticket: Arc<Ticket>, reply: &Reply) -> Work {
    Work::Settle(ticket, Arc::new(Outcome::NeverSent), completion(reply))
}

fn completion(reply: &Reply) -> Completion {
    let (status, code) = match reply {
        Reply::Vendors(answer, _) => (answer.status, None),
        Reply::Own(refusal) => (refusal.code.status(), Some(refusal.code)),
    };
    Completion { status: Some(status), code, ..Completion::default() }
}
