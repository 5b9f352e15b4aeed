//! What one description reads from the vendor, and why describing may end early.

use std::sync::{Mutex, MutexGuard, PoisonError};

use onceward_core::{Answer, Code, Description, Effect, Refusal, Request};

use crate::Context;

const MOST_LOOK_UPS: usize = 32;

/// Describing ended early, with this effect.
pub(crate) struct Stop(pub Box<Effect>);

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self(Box::new(Effect::Refused(refusal)))
    }
}

pub(crate) struct LookUps<'a> {
    context: &'a Context<'a>,
    /// As far as it is known. It names the operation, and says whether that is sensitive.
    pub description: &'a Description,
    made: Mutex<Vec<(Request, Answer)>>,
}

impl<'a> LookUps<'a> {
    pub(crate) fn new(description: &'a Description, context: &'a Context<'a>) -> Self {
        Self { context, description, made: Mutex::default() }
    }

    /// A read is made once, so that a call's scope and its price come from the same object.
    pub(crate) async fn answer_to(&self, read: Request) -> Result<Answer, Stop> {
        if let Some((_, answer)) = self.made().iter().find(|(earlier, _)| *earlier == read) {
            return Ok(answer.clone());
        }
        if !(self.context.may_look_up)(self.description) {
            return Err(unread(read));
        }
        if self.made().len() >= MOST_LOOK_UPS {
            let message = "This call names too many objects to look up. Split it.";
            return Err(Refusal::new(Code::RequestTooLarge, message).into());
        }
        let Some(answer) = self.context.from.read(read.clone()).await else {
            return Err(unread(read));
        };
        self.made().push((read, answer.clone()));
        Ok(answer)
    }

    fn made(&self) -> MutexGuard<'_, Vec<(Request, Answer)>> {
        self.made.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn unread(read: Request) -> Stop {
    Stop(Box::new(Effect::NeedsRead(read)))
}
