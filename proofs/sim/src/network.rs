//! The way to the vendor and back, with all that goes wrong on it.

use std::rc::Rc;

use crate::{
    fault::Fault,
    history::{Call, Clearance, Event, Movement},
    plan::{Action, HOUR, MINUTE, Millis, SECOND},
    scheduler::Mailbox,
    vendor::{Record, Response, Status, Vendor},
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
pub(crate) async fn read<T>(world: &World, look: impl FnOnce(&Vendor) -> T) -> Option<T> {
    world.pause(LATENCY).await;
    let seen = look(&world.vendor.borrow());
    world.pause(LATENCY).await;
    (!world.strikes(Fault::ReadFails)).then_some(seen)
}

fn serve(world: &Rc<World>, parcel: &Parcel) -> Heard {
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

pub(crate) fn perform(world: &Rc<World>, parcel: &Parcel) -> Response {
    let (Parcel { request, key, clearance }, mut vendor) =
        (parcel.clone(), world.vendor.borrow_mut());
    let takes_a_card = matches!(
        request.action,
        Action::Charge | Action::Pay | Action::Confirm | Action::Authorise
    );
    let is_declined = takes_a_card && world.strikes(Fault::Declined);
    let left_unpaid = match request.action {
        Action::Pay if is_declined => Some(Status::Open),
        Action::Pay if world.strikes(Fault::Challenged) => Some(Status::Challenged),
        _ => None,
    };
    let cents_before = request.target.and_then(|id| vendor.records.get(id)).map(|own| own.cents);
    let response = match left_unpaid {
        Some(status) => Ok(vendor.make(&request, status, world.now())),
        None if is_declined => Err(402),
        None => vendor.apply(&request, world.now()),
    };
    if let Some(key) = key.filter(|_| is_declined || response.is_ok()) {
        vendor.events.insert(key, (world.now(), response.as_ref().ok().map(|record| record.id)));
    }
    let Ok(Record { id: object, cents, .. }) = response else { return response };
    let movement = Movement { request, clearance, object, cents, by_browser_after: left_unpaid };
    if left_unpaid.is_some() {
        world.spawn_run(pay_in_a_browser(world.clone(), movement));
    } else if movement.request.action != Action::Raise || cents_before != Some(cents) {
        world.log(Event::Moved(movement));
    }
    response
}

/// Unless the customer gives up.
async fn pay_in_a_browser(world: Rc<World>, movement: Movement) {
    world.pause(world.dice.pick([SECOND, MINUTE, HOUR])).await;
    let mut vendor = world.vendor.borrow_mut();
    if let Some(record) = vendor.records.get_mut(movement.object).filter(|_| world.dice.percent(60))
    {
        record.status = Status::Paid;
        world.log(Event::Moved(movement));
    }
}
