use super::*;

const CHARGE: &str = "charges amount=5&currency=usd&customer=cus_A&metadata[order]=1001";

fn search(line: &str, stripe: Value) -> String {
    crowds::told(&ready(Stripe.search(&[claim(line)], &Fake(stripe)))[0])
}

fn object(kind: &str, id: &str) -> Value {
    json!({
        "id": id, "object": kind, "created": SENT, "amount": 5, "currency": "usd", "customer": "cus_A",
        "metadata": {"order": "1001"},
    })
}

fn events(kind: &str, object: &Value, key: &str) -> Value {
    json!({"data": [{"id": "evt_1", "type": kind, "created": SENT, "data": {"object": object}, "request": {"idempotency_key": key}}]})
}

#[test]
fn an_event_under_the_payments_key_settles_it() {
    for (line, collection, kind, event) in [
        (CHARGE, "charges", "charge", "charge.succeeded"),
        (
            "subscriptions customer=cus_A",
            "subscriptions",
            "subscription",
            "customer.subscription.created",
        ),
        (
            "invoiceitems amount=5&currency=usd",
            "invoiceitems",
            "invoiceitem",
            "invoiceitem.created",
        ),
        (
            "credit_notes invoice=in_1&amount=5",
            "credit_notes",
            "credit_note",
            "credit_note.created",
        ),
        ("topups amount=5&currency=usd", "topups", "topup", "topup.created"),
    ] {
        let made = object(kind, "x_1");
        let stripe = |key| {
            json!({
                "/v1/events": events(event, &made, key),
                format!("/v1/{collection}"): {"data": [made]},
                format!("/v1/{collection}/x_1"): made,
            })
        };
        assert_eq!(
            ["own", "another"].map(|key| search(line, stripe(key))),
            ["made x_1", "unknown"],
            "{line}"
        );
    }
    let declined = events("charge.failed", &object("charge", "ch_1"), "own");
    assert_eq!(search(CHARGE, json!({"/v1/events": declined})), "failed");
}

#[test]
fn a_declined_intent_can_still_be_paid_unless_it_was_cancelled() {
    let table = "
        payment_failed requires_payment_method card_declined => declined pi_1
        payment_failed canceled card_declined => failed
        created requires_payment_method card_declined => declined pi_1
        created requires_payment_method none => unknown
    ";
    check(table, |case| {
        let [event, status, error] = case.split(' ').collect::<Vec<_>>()[..] else { panic!() };
        let mut intent = object("payment_intent", "pi_1");
        intent["status"] = json!(status);
        intent["last_payment_error"] = json!((error != "none").then(|| json!({"code": error})));
        let events = events(&format!("payment_intent.{event}"), &intent, "own");
        let stripe = json!({"/v1/events": events, "/v1/payment_intents/pi_1": intent});
        search("payment_intents amount=5&currency=usd&confirm=true", stripe)
    });
}

#[test]
fn without_events_only_one_match_with_a_reference_is_likely() {
    let (one, other) = (object("charge", "ch_1"), object("charge", "ch_2"));
    let stripe = |list: Value| json!({"/v1/events": 403, "/v1/charges": {"data": list}, "/v1/charges/ch_1": one});
    assert_eq!(search(CHARGE, stripe(json!([one]))), "likely ch_1");
    assert_eq!(search(CHARGE, stripe(json!([one, other]))), "hint");
    assert_eq!(search(CHARGE, stripe(json!([]))), "unknown");
    assert_eq!(search(&CHARGE.replace("amount=5", "amount=6"), stripe(json!([one]))), "unknown");
}

#[test]
fn each_list_is_read_in_its_own_terms_and_only_as_far_as_the_window() {
    let grant = json!({"amount": {"monetary": {"value": 5, "currency": "usd"}}});
    for (list, asked, own) in [
        ("invoiceitems", "amount=5&currency=usd&customer=cus_A", json!({"created": null})),
        (
            "billing/credit_grants",
            "amount[monetary][value]=5&amount[monetary][currency]=usd&customer=cus_A",
            grant,
        ),
        (
            "treasury/outbound_transfers",
            "amount=5&currency=usd&financial_account=fa_1&destination_payment_method=pm_1",
            json!({"destination_payment_method": "pm_1"}),
        ),
    ] {
        let made_at = |id, time: i64| {
            let mut made = object("any", id);
            (made["created"], made["date"]) = (json!(time), json!(time));
            made.as_object_mut().unwrap().extend(own.as_object().unwrap().clone());
            made
        };
        let page = [made_at("x_2", SENT + 3600), made_at("x_1", SENT), made_at("x_0", SENT - 3600)];
        let stripe = json!({
            format!("/v1/{list}"): {"data": page, "has_more": true},
            format!("/v1/{list}/x_1"): page[1],
        });
        let line = format!("{list} {asked}&metadata[order]=1001");
        assert_eq!(search(&line, stripe), "likely x_1", "{list}");
    }
}

#[test]
fn a_reversal_and_its_like_are_found_under_their_parent_and_not_among_older_ones() {
    for list in [
        "transfers/tr_1/reversals",
        "application_fees/fee_1/refunds",
        "customers/cus_A/balance_transactions",
    ] {
        let (made, mut old) = (object("any", "x_1"), object("any", "x_0"));
        old["created"] = json!(SENT - 3600);
        let stripe =
            json!({format!("/v1/{list}"): {"data": [made, old]}, format!("/v1/{list}/x_1"): made});
        assert_eq!(
            search(&format!("{list} amount=5&currency=usd&metadata[order]=1001"), stripe),
            "likely x_1"
        );
    }
}

#[test]
fn a_call_on_an_object_is_judged_by_what_became_of_it() {
    let table = "
        invoices/in_1/pay invoice paid => made in_1
        invoices/in_1/pay invoice open => unknown
        invoices/in_1/pay invoice void => failed
        invoices/in_1/finalize invoice open => made in_1
        invoices/in_1/finalize invoice draft => unknown
        invoices/in_1/void invoice void => made in_1
        checkout/sessions/cs_1/expire checkout.session expired => made cs_1
        payment_intents/pi_1/confirm payment_intent succeeded => made pi_1
        payment_intents/pi_1/confirm payment_intent requires_confirmation => unknown
        payment_intents/pi_1/verify_microdeposits payment_intent requires_action => unknown
    ";
    check(table, |case| {
        let [line, kind, status] = case.split(' ').collect::<Vec<_>>()[..] else { panic!() };
        let path = line.rsplit_once('/').unwrap().0;
        let id = path.rsplit('/').next();
        let now =
            json!({"id": id, "object": kind, "status": status, "amount": 5000, "currency": "usd"});
        search(line, json!({format!("/v1/{path}"): now}))
    });
}

#[test]
fn an_operators_object_has_to_fit_the_payment() {
    let stripe = Fake(json!({"/v1/charges/ch_1": object("charge", "ch_1")}));
    let fits = |line: &str, id| ready(Stripe.fetch(&claim(line), id, &stripe)).is_ok();
    assert!(fits(CHARGE, "ch_1"));
    assert!(!fits(CHARGE, "ch_none"));
    assert!(!fits(&CHARGE.replace("cus_A", "cus_B"), "ch_1"));
}
