//! The whole life of a call, and of background recovery, as a state machine with no I/O.
//!
//! A runner gives a [`Machine`] an [`Input`], carries out the [`Command`] that comes back, and gives
//! it the result as the next input. The server, the simulation and the tests are such runners.
//!
//! Whatever is decided is decided in a transaction, a piece of [`Work`]. It may be run again after
//! a rollback, so it keeps no state of its own. An operator's decisions are transactions too.

mod admission;
mod attend;
mod deliver;
mod excuses;
mod life;
mod made_key;
mod operator;
mod outside;
mod pairs;
mod protocol;
mod recovery;
mod refund;
mod review;
mod settle;
mod timing;
mod update;
mod work;

use std::sync::Arc;

pub use admission::{Progress, Step, Ticket, admit, check_keys, finish, may_look_up, unknown_key};
pub use attend::{Chores, attend};
pub use deliver::deliver;
pub use made_key::refund_key;
pub(crate) use operator::SENT_ON_ITS_OWN;
pub use operator::{Resolution, resolve, sent, undo, vouch, write_off};
pub use outside::{Road, take_in};
pub use protocol::{Command, Dispatch, Input, Miss, Moment, Reply, Sent, Urgency};
pub use refund::{check_refund, note_refund, originals};
pub use settle::{Conclusion, Outcome, Success, conclude, settle};
pub use timing::*;
pub use update::{Reading, update};
pub use work::{Done, Failure, Work};

use self::{life::Life, recovery::Recovery};

use crate::{calls::Call, rule::flow::Flows, values::AccountId};

pub struct Machine(Role);

enum Role {
    Call(Life),
    Recovery(Recovery),
}

impl Machine {
    pub fn for_call(call: Call, flows: Arc<Flows>) -> Self {
        Self(Role::Call(Life::new(call, flows)))
    }

    /// One round of background work on an account's claims that are due.
    pub fn for_recovery(account: AccountId, flows: Arc<Flows>) -> Self {
        Self(Role::Recovery(Recovery::new(account, flows)))
    }

    /// The first input is [`Input::Start`], and each later one is the result of the last command.
    pub fn handle(&mut self, input: Input, at: Moment) -> Command {
        match &mut self.0 {
            Role::Call(life) => life.handle(input, at),
            Role::Recovery(recovery) => recovery.handle(input),
        }
    }

    /// Can come at any time. What has been sent is still followed to its end.
    pub fn hang_up(&mut self) {
        if let Role::Call(life) = &mut self.0 {
            life.hang_up();
        }
    }
}

#[cfg(test)]
mod tests;
