//! Transfers to connected accounts, and their reversals.

use crate::{
    journal::MovementKind,
    stripe::{
        body::{Body, Outcome},
        call::{Call, Store},
        endpoints::kept::{named, relabel},
        error::Error,
        ids::new_id,
        labels::Labels,
        objects::transfer::{REVERSALS_SHOWN, Reversal, Transfer},
    },
};

pub(crate) fn create(call: &mut Call) -> Outcome {
    let (amount, currency) = call.params.money()?;
    let transfer = call.books.transfers.put(Transfer {
        id: new_id("tr"),
        created: call.origin.seconds(),
        amount,
        currency,
        destination: call.params.required("destination")?.into(),
        source_transaction: call.params.text("source_transaction"),
        labels: Labels::new(call.params)?,
        reversed: 0,
        reversal_count: 0,
        latest_reversals: Vec::new(),
    });
    call.credit("transfer", &transfer.id, &transfer.currency, -amount);
    let movement = call.moved(
        MovementKind::Transfer,
        &transfer.id,
        amount,
        &transfer.currency,
        &transfer.labels,
    );
    movement.destination = Some(transfer.destination.clone());
    Ok(call.announce("transfer.created", transfer))
}

pub(crate) fn reverse(call: &mut Call) -> Outcome {
    let asked = call.params.amount("amount")?;
    let labels = Labels::new(call.params)?;
    let mut transfer: Transfer = named(call)?;
    let remaining = transfer.amount - transfer.reversed;
    let amount = asked.unwrap_or(remaining);
    if remaining == 0 {
        return Err(Error::refused(format!("Transfer {} is already fully reversed.", call.id)));
    }
    if amount > remaining {
        let message = format!(
            "Reversal amount ({amount}) is greater than unreversed amount on transfer ({remaining})."
        );
        return Err(Error::refused(message).code("amount_too_large").param("amount"));
    }
    let reversal = call.books.reversals.put(Reversal {
        id: new_id("trr"),
        created: call.origin.seconds(),
        amount,
        currency: transfer.currency.clone(),
        transfer: transfer.id.clone(),
        labels,
    });
    call.credit("transfer_refund", &reversal.id, &transfer.currency, amount);
    let movement = call.moved(
        MovementKind::Reversal,
        &reversal.id,
        amount,
        &reversal.currency,
        &reversal.labels,
    );
    movement.destination = Some(transfer.destination.clone());
    movement.reverses = Some(transfer.id.clone());
    transfer.reversed += amount;
    transfer.reversal_count += 1;
    transfer.latest_reversals.truncate(REVERSALS_SHOWN - 1);
    transfer.latest_reversals.insert(0, reversal.clone());
    transfer.store(call, "transfer.reversed");
    Ok(Body::of(reversal))
}

pub(crate) fn update(call: &mut Call) -> Outcome {
    relabel(call, "transfer.updated", |transfer: &mut Transfer| &mut transfer.labels)
}

pub(crate) fn list_reversals(call: &mut Call) -> Outcome {
    let transfer = call.books.transfers.get(call.id)?;
    call.books.reversals.list(call.path, call.params, &[vec![("transfer", transfer.id.clone())]])
}
