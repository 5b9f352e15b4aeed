//! Customers.

use http::StatusCode;
use serde_json::{Value, json};

use super::{
    body::{Body, Outcome},
    call::Call,
    error::Error,
    kept::Kept,
    labels::{Labels, shape},
    new_id,
    table::Row,
};
use crate::Text;

#[derive(Clone)]
pub(super) struct Customer {
    id: Text,
    created: i64,
    balance: i64,
    labels: Labels,
    deleted: bool,
}

impl Row for Customer {
    fn id(&self) -> &Text {
        &self.id
    }

    fn created(&self) -> i64 {
        self.created
    }

    fn filters(&self) -> Vec<(&'static str, Option<Text>)> {
        vec![("email", self.labels.text("email"))]
    }

    fn listed(&self) -> bool {
        !self.deleted
    }

    fn render(&self) -> Value {
        if self.deleted {
            return json!({"id": self.id, "object": "customer", "deleted": true});
        }
        self.labels.render(
            shape!("customer"),
            json!({"id": self.id, "created": self.created, "balance": self.balance}),
        )
    }
}

/// The `customer` of a payment. One that was never created is accepted; a deleted one is not.
pub(super) fn payer(call: &Call) -> Result<Option<Text>, Error> {
    let Some(id) = call.params.get("customer") else { return Ok(None) };
    match call.books.customers.get(id) {
        Ok(customer) if customer.deleted => {
            Err(Error::no_such("customer", id).status(StatusCode::BAD_REQUEST).param("customer"))
        }
        _ => Ok(Some(id.into())),
    }
}

pub(super) fn required(call: &Call) -> Result<Text, Error> {
    payer(call)?.ok_or_else(|| Error::missing_param("customer"))
}

/// What the customer owes on the next invoice. A credit is below zero.
pub(super) fn balance(call: &Call, id: &str) -> i64 {
    call.books.customers.get(id).map_or(0, |customer| customer.balance)
}

pub(super) fn adjust(call: &mut Call, id: &str, credit: i64) {
    if let Ok(customer) = call.books.customers.get(id) {
        let balance = customer.balance.saturating_sub(credit);
        call.books.customers.put(Customer { balance, ..Customer::clone(&customer) });
    }
}

fn living(call: &Call) -> Result<Customer, Error> {
    let customer = call.books.customers.get(call.id)?;
    if customer.deleted {
        Err(Error::no_such("customer", call.id))
    } else {
        Ok(Customer::clone(&customer))
    }
}

pub(super) fn create(call: &mut Call) -> Outcome {
    let customer = call.books.customers.put(Customer {
        id: new_id("cus"),
        created: call.origin.seconds(),
        balance: call.params.integer("balance")?.unwrap_or(0),
        labels: Labels::new(call.params)?,
        deleted: false,
    });
    Ok(call.announce("customer.created", customer))
}

pub(super) fn update(call: &mut Call) -> Outcome {
    let mut customer = living(call)?;
    customer.balance = call.params.integer("balance")?.unwrap_or(customer.balance);
    customer.labels = customer.labels.updated(call.params)?;
    Ok(customer.store(call, "customer.updated"))
}

pub(super) fn delete(call: &mut Call) -> Outcome {
    let customer = living(call)?;
    call.announce("customer.deleted", customer.clone().into());
    Ok(Body::of(call.books.customers.put(Customer { deleted: true, ..customer })))
}
