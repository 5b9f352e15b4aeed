//! Payouts. They stay pending, so that they can always be cancelled.

use crate::{
    journal::MovementKind,
    stripe::{
        body::Outcome,
        call::{Call, Store},
        endpoints::kept::{named, relabel},
        error::Error,
        ids::{derived_id, new_id},
        labels::Labels,
        objects::payout::Payout,
    },
};

pub(crate) fn create(call: &mut Call) -> Outcome {
    let (amount, currency) = call.params.money()?;
    let payout = call.books.payouts.put(Payout {
        id: new_id("po"),
        created: call.origin.seconds(),
        amount,
        currency,
        destination: call
            .params
            .text("destination")
            .unwrap_or_else(|| derived_id("ba", call.account).into()),
        method: call.params.choice("method", &["instant", "standard"])?.unwrap_or("standard"),
        canceled: false,
        labels: Labels::new(call.params)?,
    });
    call.credit("payout", &payout.id, &payout.currency, -amount);
    let movement =
        call.moved(MovementKind::Payout, &payout.id, amount, &payout.currency, &payout.labels);
    movement.destination = Some(payout.destination.clone());
    Ok(call.announce("payout.created", payout))
}

pub(crate) fn cancel(call: &mut Call) -> Outcome {
    let payout: Payout = named(call)?;
    if payout.canceled {
        return Err(Error::refused("Payouts can only be canceled while they are pending."));
    }
    call.credit("payout_cancel", &payout.id, &payout.currency, payout.amount);
    Ok(Payout { canceled: true, ..payout }.store(call, "payout.canceled"))
}

pub(crate) fn update(call: &mut Call) -> Outcome {
    relabel(call, "payout.updated", |payout: &mut Payout| &mut payout.labels)
}
