use onceward_sandbox::MovementKind::{Charge, Payout, Refund, Reversal, Transfer};
use serde_json::json;

use crate::client::{CHARGE, Client, INTENT, SECRET};

const WRONG_STATE: (u16, &str) = (400, "payment_intent_unexpected_state");

#[tokio::test]
async fn a_customer_is_created_updated_and_deleted() {
    let client = Client::start().await;
    let id = client
        .post("/v1/customers", "email=a%40x.test&name=A&metadata[a]=1&metadata[b]=2")
        .await
        .id();
    let path = format!("/v1/customers/{id}");
    client.post(&path, "email=b%40x.test&name=&metadata[a]=&metadata[c]=3").await.id();
    let customer = client.get(&path).await.json;
    assert_eq!([&customer["object"], &customer["name"]], [&json!("customer"), &json!(null)]);
    assert_eq!(customer["metadata"], json!({"b": "2", "c": "3"}));
    assert!(client.get("/v1/customers?email=a%40x.test").await.column("id").is_empty());
    assert_eq!(client.get("/v1/customers?email=b%40x.test").await.column("id"), [&*id]);

    client.send(&format!("DELETE {path}"), &[SECRET], "").await.unwrap().id();
    assert_eq!(client.get(&path).await.json["deleted"], true);
    assert!(client.get("/v1/customers").await.column("id").is_empty());
    let charge = client.post("/v1/charges", &format!("{CHARGE}&customer={id}")).await;
    assert_eq!(charge.error(), (400, "resource_missing"));
}

#[tokio::test]
async fn an_authorised_charge_moves_once_and_is_refundable_up_to_its_capture() {
    let client = Client::start().await;
    let id = client.post("/v1/charges", &format!("{CHARGE}&capture=false")).await.id();
    let capture = format!("/v1/charges/{id}/capture");
    assert_eq!(client.post("/v1/refunds", &format!("charge={id}&amount=5")).await.status, 400);
    assert_eq!(client.post(&capture, "amount=2000").await.error(), (400, "amount_too_large"));
    let charge = client.post(&capture, "amount=1500").await.json;
    assert_eq!([&charge["object"], &charge["amount_captured"]], [&json!("charge"), &json!(1500)]);
    assert_eq!(client.post(&capture, "").await.error(), (400, "charge_already_captured"));
    assert_eq!(client.post("/v1/refunds", &format!("charge={id}")).await.json["amount"], 1500);
    assert_eq!(client.moved(), [(Charge, 1999), (Refund, 1500)]);
}

#[tokio::test]
async fn refunds_by_every_path_share_one_limit() {
    let client = Client::start().await;
    let intent = client.post("/v1/payment_intents", INTENT).await;
    let charge = format!("/v1/charges/{}", intent.json["latest_charge"].as_str().unwrap());
    let by_intent = format!("payment_intent={}", intent.id());
    assert_eq!(
        client.post(&format!("{charge}/refunds"), "amount=500").await.json["object"],
        "refund"
    );
    assert_eq!(
        client.post(&format!("{charge}/refund"), "amount=500").await.json["amount_refunded"],
        1000
    );
    assert_eq!(
        client.post("/v1/refunds", &format!("{by_intent}&amount=1000")).await.error(),
        (400, "amount_too_large")
    );
    client.post("/v1/refunds", &by_intent).await.id();
    assert_eq!(
        client.post("/v1/refunds", &by_intent).await.error(),
        (400, "charge_already_refunded")
    );
    assert_eq!(
        client.post("/v1/refunds", "charge=ch_none").await.error(),
        (404, "resource_missing")
    );
    assert_eq!(client.get(&charge).await.json["refunded"], true);
    assert_eq!(
        client.get(&format!("/v1/refunds?{by_intent}")).await.column("amount"),
        [999, 500, 500]
    );
    assert_eq!(client.moved(), [(Charge, 1999), (Refund, 500), (Refund, 500), (Refund, 999)]);
}

#[tokio::test]
async fn an_intent_moves_money_when_confirmed_and_not_again_when_captured() {
    let client = Client::start().await;
    let id = client
        .post("/v1/payment_intents", "amount=1000&currency=USD&capture_method=manual")
        .await
        .id();
    let path = format!("/v1/payment_intents/{id}");
    let (confirm, capture) = (format!("{path}/confirm"), format!("{path}/capture"));
    assert_eq!(client.post(&confirm, "").await.error(), WRONG_STATE);
    assert_eq!(
        client.post(&path, "amount=3000&payment_method=pm_1").await.json["status"],
        "requires_confirmation"
    );
    assert_eq!(client.post(&capture, "").await.error(), WRONG_STATE);
    assert_eq!(client.moved(), []);

    assert_eq!(client.post(&confirm, "").await.json["amount_capturable"], 3000);
    assert_eq!(client.post(&path, "amount=4000").await.error(), WRONG_STATE);
    assert_eq!(client.post("/v1/refunds", &format!("payment_intent={id}")).await.status, 400);
    let part = client.post(&capture, "amount_to_capture=1000&final_capture=false").await;
    assert_eq!(part.json["amount_capturable"], 2000);
    let intent = client.post(&capture, "amount_to_capture=500").await.json;
    assert_eq!(
        [&intent["status"], &intent["amount_received"], &intent["currency"]],
        [&json!("succeeded"), &json!(1500), &json!("usd")]
    );
    for action in ["confirm", "capture", "cancel"] {
        assert_eq!(client.post(&format!("{path}/{action}"), "").await.error(), WRONG_STATE);
    }
    assert_eq!(client.moved(), [(Charge, 3000)]);
}

#[tokio::test]
async fn a_cancelled_intent_cannot_be_captured() {
    let client = Client::start().await;
    let id =
        client.post("/v1/payment_intents", &format!("{INTENT}&capture_method=manual")).await.id();
    let intent = client
        .post(&format!("/v1/payment_intents/{id}/cancel"), "cancellation_reason=duplicate")
        .await
        .json;
    assert_eq!([&intent["status"], &intent["cancellation_reason"]], ["canceled", "duplicate"]);
    assert_eq!(
        client.post(&format!("/v1/payment_intents/{id}/capture"), "").await.error(),
        WRONG_STATE
    );
}

#[tokio::test]
async fn a_declined_intent_can_be_confirmed_with_another_card() {
    let client = Client::start().await;
    let body = format!("{INTENT}&payment_method=pm_card_visa_chargeDeclinedInsufficientFunds");
    let declined = client.post("/v1/payment_intents", &body).await;
    assert_eq!(declined.error(), (402, "card_declined"));
    let intent = &declined.json["error"]["payment_intent"];
    assert_eq!(intent["status"], "requires_payment_method");
    assert_eq!(intent["last_payment_error"]["decline_code"], "insufficient_funds");
    assert_eq!(client.moved(), []);

    let confirm = format!("/v1/payment_intents/{}/confirm", intent["id"].as_str().unwrap());
    assert_eq!(client.post(&confirm, "").await.error(), WRONG_STATE);
    assert_eq!(
        client.post(&confirm, "payment_method=pm_card_visa").await.json["status"],
        "succeeded"
    );
    assert_eq!(client.get("/v1/charges").await.column("status"), ["succeeded", "failed"]);
    assert_eq!(client.moved(), [(Charge, 1999)]);
}

#[tokio::test]
async fn three_d_secure_waits_for_a_customer_who_is_present() {
    let client = Client::start().await;
    let body = format!("{INTENT}&payment_method=pm_card_threeDSecure2Required");
    assert_eq!(client.post("/v1/payment_intents", &body).await.json["status"], "requires_action");
    let absent = client.post("/v1/payment_intents", &format!("{body}&off_session=true")).await;
    assert_eq!(absent.error(), (402, "authentication_required"));
    assert_eq!(client.moved(), []);
}

#[tokio::test]
async fn transfers_reversals_and_payouts_reach_the_balance() {
    let client = Client::start().await;
    let balance = async || client.get("/v1/balance").await.json["available"][0]["amount"].clone();
    client.post("/v1/charges", CHARGE).await.id();
    let transfer =
        client.post("/v1/transfers", "amount=900&currency=usd&destination=acct_1").await.id();
    let reversals = format!("/v1/transfers/{transfer}/reversals");
    assert_eq!(client.post(&reversals, "amount=300").await.json["object"], "transfer_reversal");
    assert_eq!(client.post(&reversals, "amount=601").await.status, 400);
    assert_eq!(balance().await, 1399);
    assert_eq!(client.post(&reversals, "").await.json["amount"], 600);
    assert_eq!(client.post(&reversals, "").await.status, 400);
    assert_eq!(client.get(&reversals).await.column("amount"), [600, 300]);
    let transfer = client.get(&format!("/v1/transfers/{transfer}")).await.json;
    assert_eq!([&transfer["object"], &transfer["reversed"]], [&json!("transfer"), &json!(true)]);

    let cancel = format!(
        "/v1/payouts/{}/cancel",
        client.post("/v1/payouts", "amount=999&currency=usd").await.id()
    );
    assert_eq!(balance().await, 1000);
    client.post(&cancel, "").await.id();
    assert_eq!(client.post(&cancel, "").await.status, 400);
    assert_eq!(balance().await, 1999);
    assert_eq!(client.get("/v1/payouts?status=canceled").await.column("object"), ["payout"]);
    assert!(client.get("/v1/payouts?status=pending").await.column("id").is_empty());
    assert_eq!(
        client.moved(),
        [(Charge, 1999), (Transfer, 900), (Reversal, 300), (Reversal, 600), (Payout, 999)]
    );
}

#[tokio::test]
async fn expand_replaces_ids_with_objects() {
    let client = Client::start().await;
    let customer = client.post("/v1/customers", "name=Ada").await.id();
    let body =
        format!("{INTENT}&customer={customer}&expand[]=latest_charge.customer&expand[]=customer");
    let intent = client.post("/v1/payment_intents", &body).await;
    assert_eq!(intent.json["customer"]["name"], "Ada");
    assert_eq!(intent.json["latest_charge"]["customer"]["name"], "Ada");
    client.post("/v1/refunds", &format!("payment_intent={}", intent.id())).await.id();
    let charges =
        client.get("/v1/charges?expand[0]=data.payment_intent&expand[1]=data.refunds").await;
    assert_eq!(charges.column("payment_intent")[0]["object"], "payment_intent");
    assert_eq!(charges.column("refunds")[0]["data"][0]["amount"], 1999);
}
