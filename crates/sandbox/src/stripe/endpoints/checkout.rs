//! Checkout Sessions, what paying one makes, and the billing portal's sessions.

use serde_json::{Value, json};

use crate::{
    control::CHECKOUT_PAGE,
    fields::Text,
    stripe::{
        body::{Body, Outcome},
        call::{Call, Store},
        endpoints::{customers, intents, payment_methods, prices, setup_intents, subscriptions},
        error::Error,
        ids::derived_id,
        objects::record::Record,
        params::Params,
        row::Row,
    },
};

const SESSION_SECONDS: i64 = 24 * 3600;
const SESSION: &str = "checkout.session";

/// Stripe has no event for this.
pub(crate) fn create(call: &mut Call) -> Outcome {
    let mode = call.params.choice("mode", &["payment", "setup", "subscription"])?;
    let sum = prices::lines(call, "line_items")?;
    let is_trial =
        subscriptions::trial_end(call, &call.params.under("subscription_data"))?.is_some();
    let lines = call.params.each("line_items");
    let mut session = call.new_record(SESSION, json!({
        "cancel_url": call.params.get("cancel_url"),
        "client_reference_id": call.params.get("client_reference_id"),
        "currency": sum.currency,
        "customer": customers::payer(call)?,
        "customer_email": call.params.get("customer_email"),
        "expires_at": call.params.integer("expires_at")?.unwrap_or(call.origin.seconds() + SESSION_SECONDS),
        "invoice": null,
        "mode": mode.ok_or_else(|| Error::missing_param("mode"))?,
        "payment_intent": null,
        "payment_status": if mode == Some("setup") { "no_payment_required" } else { "unpaid" },
        "setup_intent": null,
        "status": "open",
        "subscription": null,
        "success_url": call.params.get("success_url").or(call.params.get("return_url")),
    }))?;
    let (mut asked, mut due, mut items) = (call.params.to_map(), 0_i64, Vec::new());
    asked.retain(|name, _| !name.starts_with("line_items"));
    for (place, line) in lines.iter().enumerate() {
        let (price, quantity) =
            (prices::of_line(call, line)?, line.integer("quantity")?.unwrap_or(1));
        let recurs = price.is("type", "recurring");
        let amount = if recurs && is_trial {
            0
        } else {
            price.number("unit_amount").saturating_mul(quantity)
        };
        due = due.saturating_add(amount);
        // Kept where the subscription that paying makes will look for it.
        let list = if recurs { "items" } else { "add_invoice_items" };
        asked.insert(format!("subscription_data[{list}][{place}][price]"), price.id.to_string());
        asked.insert(format!("subscription_data[{list}][{place}][quantity]"), quantity.to_string());
        let id = format!("{}{place}", derived_id("li", &session.id));
        items.push(json!({"id": id, "object": "item", "amount_subtotal": amount, "amount_total": amount, "currency": price.currency(), "price": price.render(), "quantity": quantity}));
    }
    asked.insert("line_items".into(), Value::from(items).to_string());
    session.asked = asked.into();
    let (url, due) =
        (format!("http://{}{CHECKOUT_PAGE}{}", call.host, session.id), sum.currency.map(|_| due));
    let session = session.with(json!({"amount_subtotal": due, "amount_total": due, "url": url}));
    Ok(Body::of(call.books.records.put(session)))
}

/// On a single page.
pub(crate) fn line_items(call: &mut Call) -> Outcome {
    let items = call.record(SESSION, call.id)?.asked.get("line_items").unwrap_or_default();
    let data: Value = serde_json::from_str(&items).unwrap_or_default();
    Ok(Body::Json(json!({"object": "list", "data": data, "has_more": false, "url": call.path})))
}

pub(crate) fn expire(call: &mut Call) -> Outcome {
    let expired = open(call)?.with(json!({"status": "expired", "url": null}));
    Ok(expired.store(call, "checkout.session.expired"))
}

/// The session that the call names, if it can still be paid.
pub(crate) fn open(call: &Call) -> Result<Record, Error> {
    let session = call.record(SESSION, call.id)?.in_status(&["open"])?;
    if session.number("expires_at") <= call.origin.seconds() {
        return Err(Error::refused(format!("{} has expired.", session.id)));
    }
    Ok(session)
}

/// What the customer does on Stripe's page. After a decline the session stays open.
pub(crate) fn pay(call: &mut Call, card: &str) -> Outcome {
    let session = open(call)?;
    let asked: Params = session.asked.to_map().into_iter().collect();
    let made = |body: Body| body.object_id().cloned().unwrap_or_default();
    let is_guest =
        session.is("mode", "payment") && asked.get("customer_creation") != Some("always");
    let customer: Text = match session.text("customer") {
        Some(customer) => customer,
        None if is_guest => Text::default(),
        None => {
            let email =
                Params::default().with("email", asked.get("customer_email").unwrap_or_default());
            made(call.within(&email, customers::create)?)
        }
    };
    let card = payment_methods::entered(call, card, &customer).id;
    let terms = |data| asked.under(data).with("customer", &customer);
    let at_once = |params: Params| params.with("payment_method", &card).with("confirm", true);
    let result = if session.is("mode", "setup") {
        json!({"setup_intent": made(call.within(&at_once(terms("setup_intent_data")), setup_intents::create)?)})
    } else if session.is("mode", "payment") {
        let params = terms("payment_intent_data")
            .with("amount", session.number("amount_total"))
            .with("currency", session.currency());
        json!({"payment_intent": made(call.within(&at_once(params), intents::create)?), "payment_status": "paid"})
    } else {
        let params = terms("subscription_data")
            .with("default_payment_method", &card)
            .with("payment_behavior", "error_if_incomplete");
        let id = made(call.within(&params, subscriptions::create)?);
        let status =
            if session.number("amount_total") > 0 { "paid" } else { "no_payment_required" };
        json!({"invoice": call.record("subscription", &id)?.field("latest_invoice"), "subscription": id, "payment_status": status})
    };
    let customer = Some(customer).filter(|id| !id.is_empty());
    let complete =
        session.with(result).with(json!({"customer": customer, "status": "complete", "url": null}));
    Ok(complete.store(call, "checkout.session.completed"))
}

/// Its link leads nowhere.
pub(crate) fn create_portal_session(call: &mut Call) -> Outcome {
    let fields = json!({
        "customer": customers::required(call)?,
        "return_url": call.params.get("return_url"),
        "url": "https://sandbox.invalid/portal",
    });
    Ok(call
        .new_record("billing_portal.session", fields)?
        .store(call, "billing_portal.session.created"))
}
