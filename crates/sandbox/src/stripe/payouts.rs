//! Payouts. They stay pending, so that they can always be cancelled.

use serde_json::{Value, json};

use super::{
    body::Outcome,
    call::Call,
    derived_id,
    error::Error,
    kept::{Kept, named, relabel},
    labels::{Labels, shape},
    new_id,
    table::Row,
};
use crate::{MovementKind, Text};

const SECONDS_TO_ARRIVE: i64 = 2 * 24 * 60 * 60;

#[derive(Clone)]
pub(super) struct Payout {
    id: Text,
    created: i64,
    amount: i64,
    currency: Text,
    destination: Text,
    method: &'static str,
    canceled: bool,
    labels: Labels,
}

impl Payout {
    fn status(&self) -> &'static str {
        if self.canceled { "canceled" } else { "pending" }
    }
}

impl Row for Payout {
    fn id(&self) -> &Text {
        &self.id
    }

    fn created(&self) -> i64 {
        self.created
    }

    fn filters(&self) -> Vec<(&'static str, Option<Text>)> {
        vec![
            ("destination", Some(self.destination.clone())),
            ("status", Some(self.status().into())),
        ]
    }

    fn render(&self) -> Value {
        let fields = json!({
            "id": self.id,
            "created": self.created,
            "amount": self.amount,
            "arrival_date": self.created + SECONDS_TO_ARRIVE,
            "balance_transaction": derived_id("txn", &self.id),
            "currency": self.currency,
            "destination": self.destination,
            "method": self.method,
            "status": self.status(),
        });
        self.labels.render(shape!("payout"), fields)
    }
}

pub(super) fn create(call: &mut Call) -> Outcome {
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
    call.books.credit(&payout.currency, -amount);
    let movement =
        call.moved(MovementKind::Payout, &payout.id, amount, &payout.currency, &payout.labels);
    movement.destination = Some(payout.destination.clone());
    Ok(call.announce("payout.created", payout))
}

pub(super) fn cancel(call: &mut Call) -> Outcome {
    let payout: Payout = named(call)?;
    if payout.canceled {
        return Err(Error::refused("Payouts can only be canceled while they are pending."));
    }
    call.books.credit(&payout.currency, payout.amount);
    Ok(Payout { canceled: true, ..payout }.store(call, "payout.canceled"))
}

pub(super) fn update(call: &mut Call) -> Outcome {
    relabel(call, "payout.updated", |payout: &mut Payout| &mut payout.labels)
}
