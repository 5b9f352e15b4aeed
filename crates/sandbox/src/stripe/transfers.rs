//! Transfers to connected accounts, and their reversals.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    body::{Body, Outcome},
    call::Call,
    derived_id,
    error::Error,
    kept::{Kept, named, relabel},
    labels::{Labels, shape},
    new_id,
    table::Row,
};
use crate::{MovementKind, Text};

const REVERSALS_SHOWN: usize = 10;

#[derive(Clone)]
pub(super) struct Transfer {
    id: Text,
    created: i64,
    amount: i64,
    currency: Text,
    destination: Text,
    source_transaction: Option<Text>,
    labels: Labels,
    reversed: i64,
    reversal_count: usize,
    /// Newest first.
    latest_reversals: Vec<Arc<Reversal>>,
}

pub(super) struct Reversal {
    id: Text,
    created: i64,
    amount: i64,
    currency: Text,
    transfer: Text,
    labels: Labels,
}

impl Row for Transfer {
    fn id(&self) -> &Text {
        &self.id
    }

    fn created(&self) -> i64 {
        self.created
    }

    fn filters(&self) -> Vec<(&'static str, Option<Text>)> {
        vec![
            ("destination", Some(self.destination.clone())),
            ("transfer_group", self.labels.text("transfer_group")),
        ]
    }

    fn render(&self) -> Value {
        let reversals: Vec<Value> =
            self.latest_reversals.iter().map(|reversal| reversal.render()).collect();
        let fields = json!({
            "id": self.id,
            "created": self.created,
            "amount": self.amount,
            "amount_reversed": self.reversed,
            "balance_transaction": derived_id("txn", &self.id),
            "currency": self.currency,
            "destination": self.destination,
            "destination_payment": derived_id("py", &self.id),
            "reversals": {
                "object": "list",
                "data": reversals,
                "has_more": self.reversal_count > REVERSALS_SHOWN,
                "total_count": self.reversal_count,
                "url": format!("/v1/transfers/{}/reversals", self.id),
            },
            "reversed": self.reversed == self.amount,
            "source_transaction": self.source_transaction,
        });
        self.labels.render(shape!("transfer"), fields)
    }
}

impl Row for Reversal {
    fn id(&self) -> &Text {
        &self.id
    }

    fn created(&self) -> i64 {
        self.created
    }

    fn filters(&self) -> Vec<(&'static str, Option<Text>)> {
        vec![("transfer", Some(self.transfer.clone()))]
    }

    fn render(&self) -> Value {
        let fields = json!({
            "id": self.id,
            "created": self.created,
            "amount": self.amount,
            "balance_transaction": derived_id("txn", &self.id),
            "currency": self.currency,
            "destination_payment_refund": derived_id("pyr", &self.id),
            "transfer": self.transfer,
        });
        self.labels.render(shape!("transfer_reversal"), fields)
    }
}

pub(super) fn create(call: &mut Call) -> Outcome {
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
    call.books.credit(&transfer.currency, -amount);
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

pub(super) fn reverse(call: &mut Call) -> Outcome {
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
    call.books.credit(&transfer.currency, amount);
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

pub(super) fn update(call: &mut Call) -> Outcome {
    relabel(call, "transfer.updated", |transfer: &mut Transfer| &mut transfer.labels)
}

pub(super) fn list_reversals(call: &mut Call) -> Outcome {
    let transfer = call.books.transfers.get(call.id)?;
    call.books.reversals.list(call.path, call.params, &[vec![("transfer", transfer.id.clone())]])
}
