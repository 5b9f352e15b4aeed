//! Payments that one request does not settle.

use onceward_sandbox::{
    Fault, FaultKind,
    MovementKind::{Charge, Refund},
};
use serde_json::{Value, json};

use crate::client::{CHARGE, Client, INTENT, SECRET};

#[tokio::test]
async fn only_old_versions_show_the_uncaptured_part_as_refunded() {
    for (version, shown, refunds) in [
        ("2024-06-20", 799, vec![1200, 799]),
        ("2025-02-24.acacia", 799, vec![1200, 799]),
        ("2025-03-31.basil", 0, vec![1200]),
    ] {
        let client = Client::start().await;
        let headers = [SECRET, ("stripe-version", version)];
        let post = async |path: &str, body: &str| {
            client.send(&format!("POST /v1/{path}"), &headers, body).await.unwrap()
        };
        let intent = post("payment_intents", &format!("{INTENT}&capture_method=manual")).await.id();
        let capture = format!("payment_intents/{intent}/capture");
        let captured = post(&capture, "amount_to_capture=1200&expand[]=latest_charge").await;
        let charge = &captured.json["latest_charge"];
        assert_eq!(
            (&charge["amount_refunded"], &charge["refunded"]),
            (&json!(shown), &json!(false))
        );

        let refund =
            post("refunds", &format!("payment_intent={intent}&expand[]=charge")).await.json;
        assert_eq!(refund["amount"], 1200);
        assert_eq!(refund["charge"]["amount_refunded"], 1200 + shown);
        assert_eq!(refund["charge"]["refunded"], true);
        assert_eq!(client.get("/v1/refunds").await.column("amount"), refunds);
        assert_eq!(client.moved(), [(Charge, 1999), (Refund, 1200)]);
    }
}

#[tokio::test]
async fn a_declined_intent_can_still_be_paid() {
    for (fault, code) in [
        (FaultKind::Decline, "card_declined"),
        (FaultKind::AuthenticationRequired, "authentication_required"),
    ] {
        let client = Client::start().await;
        client.sandbox.inject([Fault::new(fault)]);
        let declined = client.post("/v1/payment_intents", INTENT).await;
        let intent = &declined.json["error"]["payment_intent"];
        assert_eq!(declined.error(), (402, code));
        assert_eq!(intent["status"], "requires_payment_method");
        let confirm = format!("/v1/payment_intents/{}/confirm", intent["id"].as_str().unwrap());
        let paid = client.post(&confirm, "payment_method=pm_card_visa").await;
        assert_eq!(
            (&paid.json["status"], client.moved()),
            (&json!("succeeded"), vec![(Charge, 1999)])
        );
    }
}

#[tokio::test]
async fn a_debit_or_a_challenge_waits_until_it_is_finished() {
    for (method, waiting, paid, status) in [
        ("pm_usBankAccount", "processing", true, "succeeded"),
        ("pm_usBankAccount", "processing", false, "requires_payment_method"),
        ("pm_card_threeDSecure2Required", "requires_action", true, "succeeded"),
        ("pm_card_threeDSecure2Required", "requires_action", false, "requires_payment_method"),
    ] {
        let client = Client::start().await;
        let asked = format!("{CHARGE}&confirm=true&payment_method={method}");
        let made = client.keyed("k", "/v1/payment_intents", &asked).await.unwrap();
        assert_eq!((&made.json["status"], client.moved()), (&json!(waiting), vec![]));

        let ending = json!({"payment_intent": made.id(), "paid": paid}).to_string();
        assert_eq!(client.post("/_sandbox/finish", &ending).await.status, 200);
        let now = client.get(&format!("/v1/payment_intents/{}", made.id())).await.json;
        assert_eq!((&now["status"], now["last_payment_error"].is_null()), (&json!(status), paid));
        assert_eq!(client.moved().len(), usize::from(paid));
        let event = client.get("/v1/events?limit=1").await.column("request");
        assert_eq!(event, [json!({"id": null, "idempotency_key": null})]);

        let replay = client.keyed("k", "/v1/payment_intents", &asked).await.unwrap();
        assert_eq!(replay.json["status"], waiting);
        assert!(client.sandbox.finish(&made.id(), paid).is_err());
    }
}

#[tokio::test]
async fn a_declined_subscription_is_incomplete_until_another_card_pays() {
    let client = Client::start().await;
    let card = "invoice_settings[default_payment_method]";
    let customer =
        client.post("/v1/customers", &format!("{card}=pm_card_chargeCustomerFail")).await.id();
    let price = client.post("/v1/prices", "currency=usd&unit_amount=1500").await.id();
    let asked = format!("customer={customer}&items[0][price]={price}");
    let strict = format!("{asked}&payment_behavior=error_if_incomplete");
    assert_eq!(client.post("/v1/subscriptions", &strict).await.error(), (402, "card_declined"));
    let first = client.post("/v1/subscriptions", &asked).await;
    assert_eq!((&first.json["status"], client.moved()), (&json!("incomplete"), vec![]));

    client.post(&format!("/v1/customers/{customer}"), &format!("{card}=pm_card_visa")).await.id();
    assert_eq!(client.post("/v1/subscriptions", &asked).await.json["status"], "active");
    let pay = format!("/v1/invoices/{}/pay", first.json["latest_invoice"].as_str().unwrap());
    client.post(&pay, "").await.id();
    assert_eq!(client.get("/v1/subscriptions").await.column("status"), ["active", "active"]);
    assert_eq!(client.moved(), [(Charge, 1500), (Charge, 1500)]);
}

#[tokio::test]
async fn an_invoice_item_is_on_a_draft_or_waits_for_the_next_invoice() {
    let client = Client::start().await;
    let item = async |more: &str| {
        client.post("/v1/invoiceitems", &format!("customer=cus_1&currency=usd&{more}")).await
    };
    let pending = item("amount=500").await;
    assert_eq!((pending.json["date"].is_i64(), &pending.json["created"]), (true, &Value::Null));
    let draft = client.post("/v1/invoices", "customer=cus_1").await.id();
    let total = async || client.get(&format!("/v1/invoices/{draft}")).await.json["total"].clone();
    let own =
        format!("/v1/invoiceitems/{}", item(&format!("amount=900&invoice={draft}")).await.id());
    assert_eq!(total().await, 900);
    assert_eq!(client.get("/v1/invoiceitems?pending=true").await.column("id"), [pending.id()]);
    client.post(&own, "amount=1000").await.id();
    assert_eq!(total().await, 1000);
    client.send(&format!("DELETE {own}"), &[SECRET], "").await.unwrap().id();
    assert_eq!((total().await, client.get(&own).await.status), (json!(0), 404));

    let next = "customer=cus_1&pending_invoice_items_behavior=include";
    assert_eq!(client.post("/v1/invoices", next).await.json["total"], 500);
    assert!(client.get("/v1/invoiceitems?pending=true").await.column("id").is_empty());
}
