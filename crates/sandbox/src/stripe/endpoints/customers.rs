//! Customers.

use http::StatusCode;

use crate::{
    fields::Text,
    stripe::{
        body::{Body, Outcome},
        call::{Call, Store},
        cards::Card,
        error::Error,
        ids::new_id,
        labels::Labels,
        objects::customer::Customer,
    },
};

/// The `customer` of a payment. One that was never created is accepted; a deleted one is not.
pub(crate) fn payer(call: &Call) -> Result<Option<Text>, Error> {
    let Some(id) = call.params.get("customer") else { return Ok(None) };
    match call.books.customers.get(id) {
        Ok(customer) if customer.deleted => {
            Err(Error::no_such("customer", id).status(StatusCode::BAD_REQUEST).param("customer"))
        }
        _ => Ok(Some(id.into())),
    }
}

pub(crate) fn required(call: &Call) -> Result<Text, Error> {
    payer(call)?.ok_or_else(|| Error::missing_param("customer"))
}

/// What the customer owes on the next invoice. A credit is below zero.
pub(crate) fn balance(call: &Call, id: &str) -> i64 {
    call.books.customers.get(id).map_or(0, |customer| customer.balance)
}

pub(crate) fn adjust(call: &mut Call, id: &str, credit: i64) {
    if let Ok(customer) = call.books.customers.get(id) {
        let balance = customer.balance.saturating_sub(credit);
        call.books.customers.put(Customer { balance, ..Customer::clone(&customer) });
    }
}

/// The card that is tried when a payment names none.
pub(crate) fn card(call: &Call, id: &str) -> Card {
    let named = call.books.customers.get(id).ok().and_then(|customer| customer.card.clone());
    named.map_or_else(|| Card::on_file(id), |card| Card::named(&card))
}

fn named_card(call: &Call) -> Option<Text> {
    let names = ["invoice_settings[default_payment_method]", "default_source", "source"];
    names.iter().find_map(|name| call.params.text(name))
}

fn living(call: &Call) -> Result<Customer, Error> {
    let customer = call.books.customers.get(call.id)?;
    if customer.deleted {
        Err(Error::no_such("customer", call.id))
    } else {
        Ok(Customer::clone(&customer))
    }
}

pub(crate) fn create(call: &mut Call) -> Outcome {
    let customer = call.books.customers.put(Customer {
        id: new_id("cus"),
        created: call.origin.seconds(),
        balance: call.params.integer("balance")?.unwrap_or(0),
        card: named_card(call),
        labels: Labels::new(call.params)?,
        deleted: false,
    });
    Ok(call.announce("customer.created", customer))
}

pub(crate) fn update(call: &mut Call) -> Outcome {
    let mut customer = living(call)?;
    customer.balance = call.params.integer("balance")?.unwrap_or(customer.balance);
    customer.card = named_card(call).or(customer.card);
    customer.labels = customer.labels.updated(call.params)?;
    Ok(customer.store(call, "customer.updated"))
}

pub(crate) fn delete(call: &mut Call) -> Outcome {
    let customer = living(call)?;
    call.announce("customer.deleted", customer.clone().into());
    Ok(Body::of(call.books.customers.put(Customer { deleted: true, ..customer })))
}
