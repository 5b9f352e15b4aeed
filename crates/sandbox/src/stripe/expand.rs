//! `expand[]`, which puts an object where its id was.

use super::{body::Body, books::Books, params::Params, row::Row};

/// Follows a path such as `data.latest_charge.customer`. An id of no stored object stays an id.
pub(super) fn expand(body: &mut Body, path: &[&str], books: &Books) {
    let Some((&field, rest)) = path.split_first() else { return };
    match body {
        Body::Object { row, expanded } => {
            if !expanded.iter().any(|(name, _)| name == field) {
                expanded.extend(linked(books, &**row, field).map(|body| (field.to_owned(), body)));
            }
            if let Some((_, body)) = expanded.iter_mut().find(|(name, _)| name == field) {
                expand(body, rest, books);
            }
        }
        Body::List { items, .. } if field == "data" => {
            items.iter_mut().for_each(|item| expand(item, rest, books));
        }
        Body::List { .. } | Body::Json(_) => {}
    }
}

/// What `field` of `row` expands to.
fn linked(books: &Books, row: &dyn Row, field: &str) -> Option<Body> {
    if field == "refunds" && books.charges.get(row.id()).is_ok() {
        let url = format!("/v1/charges/{}/refunds", row.id());
        return books
            .refunds
            .list(&url, &Params::default(), &[vec![("charge", row.id().clone())]])
            .ok();
    }
    let object = row.render();
    let id = object.get(field)?.as_str()?;
    match field {
        "customer" => books.customers.get(id).map(Body::of).ok(),
        "charge" | "latest_charge" => books.charges.get(id).map(Body::of).ok(),
        "payment_intent" => books.intents.get(id).map(Body::of).ok(),
        "transfer" => books.transfers.get(id).map(Body::of).ok(),
        "balance_transaction" => books.transactions.get(id).map(Body::of).ok(),
        "source" => (books.charges.get(id).map(Body::of))
            .or_else(|_| books.refunds.get(id).map(Body::of))
            .or_else(|_| books.transfers.get(id).map(Body::of))
            .or_else(|_| books.reversals.get(id).map(Body::of))
            .or_else(|_| books.payouts.get(id).map(Body::of))
            .or_else(|_| books.records.get(id).map(Body::of))
            .ok(),
        "invoice"
        | "latest_invoice"
        | "subscription"
        | "product"
        | "setup_intent"
        | "payment_method"
        | "default_payment_method" => books.records.get(id).map(Body::of).ok(),
        _ => None,
    }
}
