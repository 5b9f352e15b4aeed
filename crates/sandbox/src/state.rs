//! All state. A vendor's own is locked only while the world is, so that the journal's order is
//! the order of execution.

use crate::{
    journal::Journal,
    resend::Resend,
    stripe::Stripe,
    twilio::Twilio,
    world::{Locked, World},
};

#[derive(Default)]
pub(crate) struct State {
    pub(crate) world: Locked<World>,
    pub(crate) stripe: Locked<Stripe>,
    pub(crate) twilio: Locked<Twilio>,
    pub(crate) resend: Locked<Resend>,
}

impl State {
    pub(crate) fn journal(&self) -> Journal {
        let world = self.world.lock();
        Journal { balance_changes: self.stripe.lock().balance_changes(), ..world.journal.clone() }
    }

    pub(crate) fn reset(&self) {
        let mut world = self.world.lock();
        *world = World::default();
        *self.stripe.lock() = Stripe::default();
        *self.twilio.lock() = Twilio::default();
        *self.resend.lock() = Resend::default();
    }
}
