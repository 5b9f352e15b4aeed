//! Subscriptions, invoices and the adjustments around them.

use onceward_sandbox::MovementKind::{Charge, Refund, Topup};
use serde_json::json;

use crate::client::{Client, INTENT, SECRET};

const MONTHLY: &str = "currency=usd&unit_amount=1500&recurring[interval]=month";

#[tokio::test]
async fn a_first_invoice_bills_what_its_preview_showed() {
    let client = Client::start().await;
    let price = client.post("/v1/prices", MONTHLY).await.id();
    let customer = client.post("/v1/customers", "balance=-200").await.id();
    client
        .post("/v1/invoiceitems", &format!("customer={customer}&amount=500&currency=usd"))
        .await
        .id();

    let item = "subscription_details[items][0]";
    let asked = format!("customer={customer}&{item}[price]={price}&{item}[quantity]=2");
    let preview = client.post("/v1/invoices/create_preview", &asked).await;
    assert_eq!((&preview.json["amount_due"], client.moved()), (&json!(3300), vec![]));

    let asked = format!("customer={customer}&items[0][price]={price}&items[0][quantity]=2");
    client.post("/v1/subscriptions", &asked).await.id();
    client.post("/v1/subscriptions", &format!("{asked}&trial_period_days=7")).await.id();
    assert_eq!(client.moved(), [(Charge, 3300)]);
    assert_eq!(client.get(&format!("/v1/customers/{customer}")).await.json["balance"], 0);
}

#[tokio::test]
async fn an_invoice_is_paid_once_and_credited_up_to_its_total() {
    let client = Client::start().await;
    let invoice = client.post("/v1/invoices", "customer=cus_1").await.id();
    let item = format!("customer=cus_1&invoice={invoice}&amount=900&currency=usd");
    client.post("/v1/invoiceitems", &item).await.id();
    let pay = format!("/v1/invoices/{invoice}/pay");
    assert_eq!(client.post(&pay, "payment_method=pm_card_chargeDeclined").await.status, 402);
    assert_eq!(client.post(&pay, "").await.json["status"], "paid");
    assert_eq!(client.post(&pay, "").await.status, 400);
    assert_eq!(client.post(&format!("/v1/invoices/{invoice}/void"), "").await.status, 400);

    let note = format!("invoice={invoice}&amount=500&refund_amount=500");
    assert_eq!(client.get(&format!("/v1/credit_notes/preview?{note}")).await.json["amount"], 500);
    client.post("/v1/credit_notes", &note).await.id();
    assert_eq!(client.post("/v1/credit_notes", &note).await.status, 400);
    assert_eq!(client.moved(), [(Charge, 900), (Refund, 500)]);
}

#[tokio::test]
async fn an_authorisation_grows_by_increment_and_by_overcapture_on_request() {
    let client = Client::start().await;
    let overcapture = "&payment_method_options[card][request_overcapture]=if_available";
    for (option, status) in [("", 400), (overcapture, 200)] {
        let asked = format!("{INTENT}&capture_method=manual{option}");
        let path = format!(
            "/v1/payment_intents/{}",
            client.post("/v1/payment_intents", &asked).await.id()
        );
        let raised = client.post(&format!("{path}/increment_authorization"), "amount=2500").await;
        assert_eq!(raised.json["amount_capturable"], 2500);
        let captured = client.post(&format!("{path}/capture"), "amount_to_capture=2800").await;
        assert_eq!(captured.status, status);
    }
}

#[tokio::test]
async fn fees_are_refunded_up_to_their_amount_and_top_ups_are_journalled() {
    let client = Client::start().await;
    client.post("/v1/payment_intents", &format!("{INTENT}&application_fee_amount=300")).await.id();
    let fee = client.get("/v1/application_fees").await.column("id").remove(0);
    let path = format!("/v1/application_fees/{}/refunds", fee.as_str().unwrap());
    for (body, status) in [("amount=100", 200), ("", 200), ("", 400)] {
        assert_eq!(client.post(&path, body).await.status, status);
    }
    assert_eq!(client.get(&path).await.column("amount"), [200, 100]);
    client.post("/v1/topups", "amount=700&currency=usd").await.id();
    assert_eq!(client.moved(), [(Charge, 1999), (Refund, 100), (Refund, 200), (Topup, 700)]);
}

#[tokio::test]
async fn a_checkout_session_expires_once() {
    let client = Client::start().await;
    let price = client.post("/v1/prices", MONTHLY).await.id();
    let asked = format!("mode=subscription&line_items[0][price]={price}&line_items[0][quantity]=3");
    let session = client.post("/v1/checkout/sessions", &asked).await;
    assert_eq!(session.json["amount_total"], 4500);
    let expire = format!("/v1/checkout/sessions/{}/expire", session.id());
    assert_eq!(client.post(&expire, "").await.json["status"], "expired");
    assert_eq!(client.post(&expire, "").await.status, 400);
}

#[tokio::test]
async fn an_upload_shows_its_size() {
    let client = Client::start().await;
    let part = |name, value| {
        format!("--b\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{value}\r\n")
    };
    let body = part("purpose", "dispute_evidence") + &part("file", "é\r\n") + "--b--\r\n";
    let headers = [SECRET, ("content-type", "multipart/form-data; boundary=b")];
    let file = client.send("POST /v1/files", &headers, &body).await.unwrap().json;
    assert_eq!((&file["purpose"], &file["size"]), (&json!("dispute_evidence"), &json!(4)));
}
