//! What a bank or a customer does to a waiting intent, with no request to the API.

use super::{
    call::Call, endpoints::intents, origin::Origin, params::Params, spaces::Stripe,
    version::API_VERSION,
};
use crate::world::{Locked, World};

pub(crate) fn finish(
    world: &Locked<World>,
    stripe: &Locked<Stripe>,
    id: &str,
    paid: bool,
) -> Result<(), String> {
    let mut world = world.lock();
    let mut stripe = stripe.lock();
    let owner = stripe.spaces.iter_mut().find(|(_, space)| space.books.intents.get(id).is_ok());
    let (caller, space) = owner.ok_or_else(|| format!("No account has the intent '{id}'."))?;
    let origin = Origin { time_ms: world.now_ms(), request_id: None, key: None };
    let mut call = Call {
        books: &mut space.books,
        account: &caller.account,
        origin: &origin,
        version: API_VERSION,
        path: "",
        id,
        params: &Params::default(),
        fault: None,
        movement: None,
    };
    intents::finish(&mut call, paid).map_err(|error| error.message.to_string())?;
    world.journal.movements.extend(call.movement);
    Ok(())
}
