//! The caller's own account and balance.

use serde_json::{Value, json};

use crate::stripe::{
    body::{Body, Outcome},
    call::Call,
    objects::account,
};

pub(crate) fn retrieve(call: &mut Call) -> Outcome {
    Ok(Body::Json(account::render(call.account)))
}

pub(crate) fn balance(call: &mut Call) -> Outcome {
    let funds = |currency: &str, amount: i64| json!({"amount": amount, "currency": currency, "source_types": {"card": amount}});
    let balances = call.books.balance.iter();
    let (available, pending): (Vec<Value>, Vec<Value>) =
        balances.map(|(currency, &amount)| (funds(currency, amount), funds(currency, 0))).unzip();
    Ok(Body::Json(
        json!({"object": "balance", "available": available, "pending": pending, "livemode": false}),
    ))
}
