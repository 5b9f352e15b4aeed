//! Payment methods. A test card such as `pm_card_visa` becomes one of its own when it is attached.

use serde_json::json;

use crate::stripe::{
    body::{Body, Outcome},
    call::{Call, Store},
    cards::{Behaviour, Card},
    endpoints::customers,
    error::Error,
    objects::record::Record,
};

const METHOD: &str = "payment_method";

fn unsaved(call: &Call, kind: &str, customer: Option<&str>) -> Record {
    let card = json!({"brand": "visa", "country": "US", "exp_month": 12, "exp_year": 2099, "funding": "credit", "last4": "4242"});
    let details = json!({"address": null, "email": null, "name": null, "phone": null});
    let fields = json!({"billing_details": details, "card": (kind == "card").then_some(card), "customer": customer, "type": kind});
    Record::new(METHOD, call.origin.seconds(), fields)
}

/// Stores a new method that behaves as this test card does. `customer` may be empty.
pub(crate) fn entered(call: &mut Call, test_card: &str, customer: &str) -> Record {
    let mut method = unsaved(call, "card", Some(customer).filter(|id| !id.is_empty()));
    // A card's behaviour is read from the end of its id.
    if !matches!(Card::named(test_card).behaviour, Behaviour::Pays) {
        method.id =
            format!("{}_{}", method.id, test_card.rsplit('_').next().unwrap_or_default()).into();
    }
    call.books.records.put(method.clone());
    method
}

/// Gives a customer the method of this id, or a new one for a test card.
pub(crate) fn attached(call: &mut Call, id: &str, customer: &str) -> Result<Record, Error> {
    let method = if id.starts_with("pm_card_") {
        entered(call, id, customer)
    } else {
        call.record(METHOD, id)?
    };
    let method = method.with(json!({"customer": customer}));
    method.clone().store(call, "payment_method.attached");
    Ok(method)
}

pub(crate) fn create(call: &mut Call) -> Outcome {
    let mut method = unsaved(call, call.params.required("type")?, None);
    method.labels = method.labels.updated(call.params)?;
    Ok(Body::of(call.books.records.put(method)))
}

/// Also shows the cards that charges name and nobody created: test cards, and each customer's own.
pub(crate) fn retrieve(call: &mut Call) -> Outcome {
    let owner = call.id.strip_prefix("card_").map(|rest| format!("cus_{rest}"));
    let method = call.record(METHOD, call.id).or_else(|missing| {
        let owner = owner.as_deref().filter(|id| call.books.customers.get(id).is_ok());
        let mut method = unsaved(call, "card", owner);
        method.id = call.id.into();
        if owner.is_some() || call.id.starts_with("pm_card_") { Ok(method) } else { Err(missing) }
    })?;
    Ok(Body::of(method.into()))
}

pub(crate) fn attach(call: &mut Call) -> Outcome {
    let customer = customers::required(call)?;
    attached(call, call.id, &customer).map(|method| Body::of(method.into()))
}

pub(crate) fn detach(call: &mut Call) -> Outcome {
    let method = call.record(METHOD, call.id)?;
    Ok(method.with(json!({"customer": null})).store(call, "payment_method.detached"))
}
