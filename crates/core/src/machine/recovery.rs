//! Background work on an account. It only reads from the vendor, since a resend could make a
//! payment that the application has given up on.

use std::sync::Arc;

use super::{Chores, Command, Done, Input, Urgency, Work};
use crate::{records::Claim, rule::flow::Flows, values::AccountId};

pub(super) struct Recovery {
    account: AccountId,
    flows: Arc<Flows>,
    /// What this round has yet to read. `open` is read from its end.
    chores: Option<Chores>,
}

impl Recovery {
    pub(super) fn new(account: AccountId, flows: Arc<Flows>) -> Self {
        Self { account, flows, chores: None }
    }

    /// Whatever fails is simply due again later.
    pub(super) fn handle(&mut self, input: Input) -> Command {
        let work = match (input, &mut self.chores) {
            (Input::Start, _) => Some(Work::Attend(self.account)),
            (Input::Committed(Ok(Done::Attended(chores))), _) => {
                self.chores = Some(chores);
                None
            }
            (Input::Committed(Ok(_)), _) => None,
            (Input::Searched(found), Some(chores)) => {
                Work::concluding(&std::mem::take(&mut chores.unknown), found)
            }
            (Input::Refreshed(reading), Some(chores)) => {
                let read = chores.open.pop().zip(reading.ok());
                read.map(|(claim, reading)| {
                    Work::Update(claim, Arc::new(reading), self.flows.clone())
                })
            }
            _ => return Command::End,
        };
        work.map_or_else(|| self.next_read(), Command::Commit)
    }

    fn next_read(&self) -> Command {
        let Some(Chores { account, unknown, open }) = &self.chores else { return Command::End };
        if !unknown.is_empty() {
            return Command::Search(account.clone(), unknown.clone(), Urgency::Background);
        }
        let refresh = |claim: &Arc<Claim>| {
            Command::Refresh(account.clone(), claim.clone(), Urgency::Background)
        };
        open.last().map_or(Command::End, refresh)
    }
}
