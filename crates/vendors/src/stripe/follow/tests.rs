//! Objects in the shapes of old and new API versions.

use onceward_core::{Cause, Sighting};
use serde_json::{Value, json};

use super::sighting::{in_event, in_events, in_list};

fn object(kind: &str, fields: &str) -> Value {
    let mut object = json!({"object": kind, "id": "own", "amount": 500, "currency": "usd", "created": 1000, "customer": "cus"});
    let fields: serde_json::Map<_, _> = serde_json::from_str(&format!("{{{fields}}}")).unwrap();
    object.as_object_mut().unwrap().extend(fields);
    object
}

fn told(seen: &Sighting) -> String {
    let money = seen.money.as_ref().map(|own| {
        let how = if own.movement.content.is_some() { "compared" } else { "automatic" };
        format!("{} {how}", own.movement.money().unwrap().minor)
    });
    let words = [seen.object.clone(), seen.standing.to_string()];
    Vec::from_iter(words.into_iter().chain(money).chain(seen.ties.clone())).join(" ")
}

#[test]
fn each_shape_gives_its_payment_once() {
    let table = r#"
        charge           | "status": "succeeded"                                              | own done 500 compared
        charge           | "status": "paid"                                                   | own done 500 compared
        charge           | "payment_intent": "pi", "captured": false, "amount_captured": 0    | pi authorised 500 compared
        charge           | "payment_intent": "pi", "amount_captured": 300                     | pi done 300 compared
        charge           | "amount_captured": 300, "amount_refunded": 200, "refunded": false  | own done 300 compared
        charge           | "captured": false, "refunded": true                                | own cancelled 500 compared
        charge           | "captured": true, "refunded": true                                 | own undone 500 compared
        charge           | "status": "pending"                                                | own processing 500 compared
        charge           | "status": "failed", "payment_method_details": {"type": "card"}     | own declined 500 compared
        charge           | "status": "failed", "payment_method_details": {"type": "sepa_debit"} | own cancelled 500 compared
        charge           | "invoice": "in"                                                    | own done 500 automatic in
        charge           | "payment_intent": "pi", "description": "Subscription update"       | pi done 500 automatic
        charge           | "amount": "much"                                                   | own done
        refund           | "charge": "ch", "status": "failed"                                 | own cancelled 500 compared
        transfer         | "destination": "acct", "description": "Payment for Invoice"        | own done 500 compared
        transfer         | "destination": "acct", "source_transaction": "ch", "transfer_group": "group_pi" | own done 500 automatic ch
        payout           | "automatic": true                                                  | own done 500 automatic
        payout           | "automatic": false, "status": "canceled"                           | own cancelled 500 compared
        invoice          | "status": "paid", "payment_intent": "pi", "charge": "ch"           | own done pi ch
        invoice          | "status": "paid"                                                   | own done
        invoice_payment  | "invoice": "in", "payment": {"payment_intent": "pi"}               | in idle pi
        checkout.session | "status": "complete", "payment_status": "unpaid", "payment_intent": "pi" | own processing pi
        customer         |                                                                    |"#;
    for line in table.lines().skip(1) {
        let cells = Vec::from_iter(line.split('|').map(str::trim));
        let seen = in_list(&object(cells[0], cells[1]));
        assert_eq!(Vec::from_iter(seen.iter().map(told)).join(", "), cells[2], "{line}");
    }
}

#[test]
fn only_the_event_of_its_making_names_an_objects_request() {
    let keyed = json!({"id": "req", "idempotency_key": "key"});
    for (request, created, wanted) in [
        (keyed.clone(), 1001, "key"),
        (keyed, 5000, "nobody"),
        (json!("req"), 1000, "no key"),
        (json!({"id": null, "idempotency_key": null}), 1000, "nobody"),
        (Value::Null, 1000, "nobody"),
    ] {
        let data = json!({"object": object("refund", r#""charge": "ch""#)});
        let event =
            json!({"created": created, "request": request, "account": "acct", "data": data});
        let seen = in_event(&event).remove(0);
        let cause = match &seen.cause {
            Cause::Request(key) => key.as_ref().map_or("no key", |own| &own.text),
            Cause::NoRequest => "nobody",
        };
        assert_eq!((cause, seen.history.as_str()), (wanted, "acct"), "{event}");
    }
}

#[test]
fn a_charge_that_an_invoice_on_its_page_names_is_not_compared() {
    let objects = [
        object("charge", r#""payment_intent": "pi_1""#),
        object("charge", r#""payment_intent": "pi_2""#),
        object("invoice_payment", r#""invoice": "in", "payment": {"payment_intent": "pi_1"}"#),
    ];
    let seen = in_events(&objects.map(|own| json!({"data": {"object": own}})));
    assert_eq!(
        [told(&seen[0]), told(&seen[1])],
        ["pi_1 done 500 automatic", "pi_2 done 500 compared"]
    );
}

#[test]
fn what_an_old_capture_leaves_out_is_no_refund() {
    let refund = |id| json!({"object": "refund", "id": id, "amount": 40, "currency": "usd", "charge": "ch_1"});
    let events = [
        ("charge.captured", "req_1", json!({})),
        ("refund.created", "req_1", refund("re_1")),
        ("refund.created", "req_2", refund("re_2")),
    ];
    let event = |(kind, id, object)| json!({"type": kind, "request": {"id": id}, "data": {"object": object}});
    let seen = in_events(&events.map(event));
    assert_eq!([&seen[0], &seen[1]].map(|own| own.standing.as_str()), ["cancelled", "done"]);
}
