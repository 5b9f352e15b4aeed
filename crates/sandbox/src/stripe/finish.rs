//! What a bank or a customer does, with no request to the API.

use super::{
    call::Call,
    endpoints::{checkout, intents, setup_intents},
    error::Error,
    origin::Origin,
    params::Params,
    spaces::Stripe,
    version::API_VERSION,
};
use crate::{
    fields::Text,
    world::{Locked, World},
};

/// What the page of an open Checkout Session needs.
pub(crate) struct Checkout {
    pub(crate) amount: i64,
    pub(crate) currency: Text,
    pub(crate) success_url: Option<String>,
}

/// Ends the wait of an intent, or pays a Checkout Session.
pub(crate) fn finish(
    world: &Locked<World>,
    stripe: &Locked<Stripe>,
    id: &str,
    paid: bool,
) -> Result<(), String> {
    act_on(world, stripe, id, |call| match id.split('_').next() {
        Some("cs") if paid => checkout::pay(call, "pm_card_visa").map(drop),
        // A decline is what was asked for.
        Some("cs") => {
            checkout::open(call).map(|_| drop(checkout::pay(call, "pm_card_chargeDeclined")))
        }
        Some("seti") => setup_intents::finish(call, paid),
        _ => intents::finish(call, paid),
    })
}

pub(crate) fn open_checkout(
    world: &Locked<World>,
    stripe: &Locked<Stripe>,
    id: &str,
) -> Result<Checkout, String> {
    let session = act_on(world, stripe, id, |call| checkout::open(call))?;
    let success_url =
        session.text("success_url").map(|url| url.replace("{CHECKOUT_SESSION_ID}", id));
    Ok(Checkout {
        amount: session.number("amount_total"),
        currency: session.currency(),
        success_url,
    })
}

fn act_on<T>(
    world: &Locked<World>,
    stripe: &Locked<Stripe>,
    id: &str,
    act: impl FnOnce(&mut Call) -> Result<T, Error>,
) -> Result<T, String> {
    let mut world = world.lock();
    let mut stripe = stripe.lock();
    let owner = stripe.spaces.iter_mut().find(|(_, space)| {
        space.books.intents.get(id).is_ok() || space.books.records.get(id).is_ok()
    });
    let (caller, space) =
        owner.ok_or_else(|| format!("No account has the intent or session '{id}'."))?;
    let origin = Origin { time_ms: world.now_ms(), request_id: None, key: None };
    let mut call = Call {
        books: &mut space.books,
        account: &caller.account,
        origin: &origin,
        version: API_VERSION,
        host: "",
        path: "",
        id,
        params: &Params::default(),
        fault: None,
        movement: None,
    };
    let result = act(&mut call).map_err(|error| error.message.to_string());
    world.journal.movements.extend(call.movement);
    result
}
