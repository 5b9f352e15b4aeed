//! What one description reads from the vendor, and why describing may end early.

use std::sync::{
    Mutex, MutexGuard, PoisonError,
    atomic::{AtomicBool, Ordering},
};

use onceward_core::{Answer, Code, Description, Effect, Leniency, Refusal, Request};

use crate::Context;

/// A Checkout Session has 100 lines and 10 optional ones, and a line can take two reads.
const MOST_LOOK_UPS: usize = 256;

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
    has_failed: AtomicBool,
}

impl<'a> LookUps<'a> {
    pub(crate) fn new(description: &'a Description, context: &'a Context<'a>) -> Self {
        Self { context, description, made: Mutex::default(), has_failed: false.into() }
    }

    pub(crate) fn spares(&self, from: Leniency) -> bool {
        self.context.needs.leniency >= from
    }

    /// Nothing if the read fails, and the call's key is lenient enough to do without it. The call
    /// then waits for no further read that it can spare.
    pub(crate) async fn unless_spared(
        &self,
        read: Request,
        from: Leniency,
    ) -> Result<Option<Answer>, Stop> {
        if !self.spares(from) || !(self.context.may_look_up)(self.description) {
            return self.answer_to(read).await.map(Some);
        }
        let has_failed = self.has_failed.load(Ordering::Relaxed);
        let answer = if has_failed { None } else { self.answer_to(read).await.ok() };
        self.has_failed.store(answer.is_none(), Ordering::Relaxed);
        Ok(answer)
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
