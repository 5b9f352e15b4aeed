//! The way to the vendor and back, with all that goes wrong on it.

use std::rc::Rc;

use crate::{
    fault::Fault,
    history::{Call, Clearance, Event, Movement},
    plan::{Action, MINUTE, Millis},
    scheduler::Mailbox,
    vendor::{Response, Vendor},
    world::World,
};

const LATENCY: Millis = 100;

#[derive(Clone)]
pub(crate) struct Parcel {
    pub request: Rc<Call>,
    pub key: Option<String>,
    /// For the journal alone.
    pub clearance: Option<Rc<Clearance>>,
}

#[derive(Clone)]
pub(crate) struct Heard {
    pub response: Response,
    pub was_replayed: bool,
}

/// What has left goes on, whatever becomes of its sender.
pub(crate) fn send(world: &Rc<World>, parcel: Parcel) -> Rc<Mailbox<Heard>> {
    let line = Mailbox::new();
    let (own, back) = (world.clone(), line.clone());
    world.scheduler.spawn(None, async move {
        if own.strikes(Fault::RequestLost) {
            return;
        }
        own.pause(if own.strikes(Fault::RequestDelayed) { 4 * MINUTE } else { LATENCY }).await;
        let heard = serve(&own, &parcel);
        own.pause(LATENCY).await;
        if !own.strikes(Fault::AnswerLost) {
            back.put(&own.scheduler, heard);
        }
    });
    line
}

/// What a read shows may be out of date by the time that it arrives.
pub(crate) async fn read<T>(world: &World, look: impl FnOnce(&Vendor) -> Option<T>) -> Option<T> {
    world.pause(LATENCY).await;
    let seen = look(&world.vendor.borrow());
    world.pause(LATENCY).await;
    seen.filter(|_| !world.strikes(Fault::ReadFails))
}

fn serve(world: &World, parcel: &Parcel) -> Heard {
    let fresh = |response| Heard { response, was_replayed: false };
    if world.strikes(Fault::RateLimited) {
        return fresh(Err(429));
    }
    let key = parcel.key.as_deref().filter(|_| world.plan.vendor_idempotency);
    if let Some(response) =
        key.and_then(|key| world.vendor.borrow().saved(key, &parcel.request, world.now()))
    {
        return Heard { response, was_replayed: true };
    }
    let response = if world.strikes(Fault::Saved500BeforeMoving) {
        Err(500)
    } else {
        let response = perform(world, parcel);
        if world.strikes(Fault::Saved500AfterMoving) { Err(500) } else { response }
    };
    key.inspect(|key| world.vendor.borrow_mut().save(key, &parcel.request, world.now(), &response));
    fresh(response)
}

pub(crate) fn perform(world: &World, parcel: &Parcel) -> Response {
    let (Parcel { request, key, clearance }, mut vendor) =
        (parcel.clone(), world.vendor.borrow_mut());
    let takes_a_card =
        matches!(request.action, Action::Charge | Action::Confirm | Action::Authorise);
    let is_declined = takes_a_card && world.strikes(Fault::Declined);
    let cents_before = request.target.and_then(|id| vendor.records.get(id)).map(|own| own.cents);
    let response = if is_declined { Err(402) } else { vendor.apply(&request, world.now()) };
    if let Some(key) = key.filter(|_| is_declined || response.is_ok()) {
        vendor.events.insert(key, (world.now(), response.as_ref().ok().map(|record| record.id)));
    }
    if let Ok(record) = &response
        && (request.action != Action::Raise || cents_before != Some(record.cents))
    {
        let (object, cents) = (record.id, record.cents);
        world.log(Event::Moved(Movement { request, clearance, object, cents }));
    }
    response
}
