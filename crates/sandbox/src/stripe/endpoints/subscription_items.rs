//! A subscription's items. Changing them bills nothing, since there are no prorations.

use jiff::{Span, Timestamp, tz::TimeZone};
use serde_json::{Value, json};

use crate::stripe::{
    body::{Body, Outcome},
    call::{Call, Store},
    endpoints::prices,
    error::Error,
    objects::record::Record,
    params::Params,
    row::Row,
};

const ITEM: &str = "subscription_item";

/// The item that `line` asks for, not stored yet: a new one, or the next version of the one it names.
pub(crate) fn asked_for(
    call: &mut Call,
    subscription: &Record,
    line: &Params,
) -> Result<Record, Error> {
    let now = call.origin.seconds();
    let mut item = match line.get("id") {
        Some(id) => Some(call.record(ITEM, id)?)
            .filter(|item| item.is("subscription", &subscription.id))
            .ok_or_else(|| Error::no_such(ITEM, id))?,
        None => Record::new(
            ITEM,
            now,
            json!({"current_period_start": now, "quantity": 1, "subscription": subscription.id, "tax_rates": []}),
        ),
    };
    if line.get("id").is_none()
        || line.top_names().any(|name| ["price", "plan", "price_data"].contains(&name))
    {
        let price = prices::of_line(call, line)?;
        let trial_end = subscription.field("trial_end").as_i64().filter(|end| *end > now);
        let end =
            trial_end.or(period_end(item.number("current_period_start"), price.field("recurring")));
        item = item.with(
            json!({"price": price.render(), "plan": as_plan(&price), "current_period_end": end}),
        );
    }
    item.labels = item.labels.updated(line)?;
    if let Some(quantity) = line.integer("quantity")? {
        item = item.with(json!({"quantity": quantity}));
    }
    Ok(if line.flag("deleted")? == Some(true) { item.with(json!({"deleted": true})) } else { item })
}

fn period_end(start: i64, recurring: &Value) -> Option<i64> {
    let count = recurring.get("interval_count")?.as_i64()?;
    let span = match recurring.get("interval")?.as_str()? {
        "day" => Span::new().try_days(count),
        "week" => Span::new().try_weeks(count),
        "month" => Span::new().try_months(count),
        _ => Span::new().try_years(count),
    };
    let start = Timestamp::from_second(start).ok()?.to_zoned_datetime(TimeZone::UTC);
    Some(start.checked_add(span.ok()?).ok()?.timestamp().as_second())
}

/// The older view of a price, which an item still shows.
fn as_plan(price: &Record) -> Value {
    let plan = json!({"object": "plan", "amount": price.field("unit_amount")});
    price.clone().with(plan).with(price.field("recurring").clone()).render()
}

/// Stores the items, and gives the subscription as it then is.
pub(crate) fn save(call: &mut Call, subscription: Record, items: Vec<Record>) -> Record {
    for item in items {
        call.books.records.put(item);
    }
    let own = call.books.records.tagged(&("subscription", subscription.id.clone()));
    let data: Vec<Value> = own.filter(|own| own.is("object", ITEM)).map(Row::render).collect();
    let url = format!("/v1/subscription_items?subscription={}", subscription.id);
    subscription
        .with(json!({"items": {"object": "list", "data": data, "has_more": false, "url": url}}))
}

fn change(call: &mut Call, subscription: &str, line: &Params) -> Outcome {
    let subscription = call.record("subscription", subscription)?;
    let item = asked_for(call, &subscription, line)?;
    save(call, subscription, vec![item.clone()]).store(call, "customer.subscription.updated");
    Ok(Body::of(item.into()))
}

pub(crate) fn create(call: &mut Call) -> Outcome {
    change(call, call.params.required("subscription")?, call.params)
}

pub(crate) fn update(call: &mut Call) -> Outcome {
    let subscription = call.record(ITEM, call.id)?.text("subscription").unwrap_or_default();
    change(call, &subscription, &call.params.clone().with("id", call.id))
}

pub(crate) fn delete(call: &mut Call) -> Outcome {
    let subscription = call.record(ITEM, call.id)?.text("subscription").unwrap_or_default();
    change(call, &subscription, &Params::default().with("id", call.id).with("deleted", true))?;
    Ok(Body::Json(json!({"id": call.id, "object": ITEM, "deleted": true})))
}
