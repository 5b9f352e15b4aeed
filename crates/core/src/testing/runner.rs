//! Carries out the machine's commands at once, and says in a word how the call ended.
//!
//! An outcome is `new`, `listed` (new, and suspected), `same #3`, `held #3`, a refusal's code, or
//! what the vendor did to a first send. Besides the vendor's faults, a caller `leaves` during its
//! first commit, will `hang up` before the answer, `stays` to wait, or finds the queue `crowded`.

use super::World;
use crate::{
    Call, ClaimId, Code, Effect, ReviewKind, Span, StoreError, Verdict,
    machine::{
        Command, Dispatch, Failure, Input, Machine, Miss, Moment, Outcome, Reply, Sent, Work,
    },
    testing::answer,
};

/// The store fails one kind of work, until a call has run for some time.
pub(crate) struct Outage {
    /// The name of a variant of [`Work`].
    pub work: String,
    pub error: StoreError,
    /// The commit happens, and only its acknowledgement is lost.
    pub commits: bool,
    pub until: Span,
}

impl World {
    pub(crate) fn drive(&mut self, call: &Call, fault: &str) -> String {
        let (mut machine, mut input) =
            (Machine::for_call(call.clone(), self.flows.clone()), Input::Start);
        let (mut at, mut replied) = (Moment { now: self.now, uptime: Span::ZERO }, None);
        for _ in 0..1_000 {
            input = match machine.handle(input, at) {
                Command::Describe(_, needs) if needs != call.described_for => {
                    return "described anew".into();
                }
                Command::Describe(..)
                    if matches!(call.description.effect, Effect::NeedsRead(_)) =>
                {
                    return "reads first".into();
                }
                Command::Describe(..) => {
                    self.vendor.reads += 1;
                    Input::Described(Box::new(call.description.clone()))
                }
                Command::Commit(work) => {
                    (fault == "leaves").then(|| machine.hang_up());
                    self.commit(&work, at.uptime)
                }
                Command::Send(dispatch) => Input::Sent(self.dispatch(call, dispatch, fault)),
                Command::Refresh(..) if fault == "down" => Input::Refreshed(Err(Miss::Unreadable)),
                Command::Refresh(_, claim, _) => Input::Refreshed(self.vendor.read(&claim)),
                Command::Search(..) if fault == "down" => {
                    Input::Searched(vec![Err(Miss::Unreadable)])
                }
                Command::Search(_, claims, _) => {
                    Input::Searched(claims.iter().map(|claim| self.vendor.search(claim)).collect())
                }
                Command::Wait(..) if fault == "crowded" => Input::TooManyWait,
                Command::Wait(claim, _) if !["stays", "leaves"].contains(&fault) => {
                    return format!("waits for #{}", claim.0);
                }
                Command::Wait(_, span) | Command::Pause(span) => {
                    self.now = self.now + span;
                    at = Moment { now: self.now, uptime: Span(at.uptime.0 + span.0) };
                    Input::Woke
                }
                Command::Answer { reply, .. } => {
                    assert!(replied.replace(reply).is_none(), "it was answered twice");
                    Input::Answered { is_taken: fault != "hang up" }
                }
                Command::End => return self.in_a_word(call, replied.unwrap(), fault),
            };
        }
        panic!("call {} does not end", call.id.0)
    }

    fn commit(&mut self, work: &Work, uptime: Span) -> Input {
        let is_hit =
            |own: &&Outage| uptime < own.until && format!("{work:?}").starts_with(&own.work);
        let mut run = || work.run(&mut self.tx, self.now).unwrap();
        Input::Committed(match self.outage.as_ref().filter(is_hit) {
            Some(Outage { error, commits, .. }) => {
                Err(Failure { error: error.clone(), in_doubt: commits.then(run) })
            }
            None => Ok(run()),
        })
    }

    fn dispatch(&mut self, call: &Call, dispatch: Dispatch, fault: &str) -> Sent {
        let name = format!("#{}", call.id.0);
        let outcome = dispatch.ticket.map(|ticket| self.vendor.send(&ticket, &name, fault));
        let mut answer = answer("", crate::Standing::Done);
        match &outcome {
            Some(Outcome::NeverSent) => return Sent::Never,
            Some(Outcome::Unknown(why)) => return Sent::Lost(why.clone()),
            Some(Outcome::Succeeded(success)) => answer = success.answer.clone().unwrap(),
            _ if !fault.is_empty() => answer.status = 400,
            _ => {}
        }
        Sent::Answered { answer, outcome: outcome.map(Box::new), request_id: None }
    }

    fn in_a_word(&self, call: &Call, reply: Reply, fault: &str) -> String {
        let id = ClaimId::from(call.id);
        match (reply, self.tx.claims.get(&id)) {
            (Reply::Vendors(answer, Verdict::Replayed), _) => {
                format!("same {}", String::from_utf8_lossy(&answer.body))
            }
            (Reply::Own(refusal), _)
                if matches!(refusal.code, Code::CallerGone | Code::StoreUnavailable) =>
            {
                refusal.code.to_string()
            }
            (Reply::Vendors(answer, _), Some(_)) if answer.is_success() => {
                let is_listed = self.tx.reviews.contains_key(&(id.into(), ReviewKind::Suspected));
                if is_listed { "listed" } else { "new" }.into()
            }
            (_, Some(claim)) => if claim.is_settled() { fault } else { "unknown" }.into(),
            (Reply::Vendors(_, Verdict::Refused), None) => "relayed".into(),
            (Reply::Vendors(..), None) => "passed".into(),
            (Reply::Own(refusal), None) if refusal.code == Code::PossibleDuplicate => {
                format!("held #{}", self.row(call.id.0).claim.unwrap().0)
            }
            (Reply::Own(refusal), None) => refusal.code.to_string(),
        }
    }
}
