//! The stand-ins for Twilio and Resend.

use base64::{Engine, engine::general_purpose::STANDARD};
use onceward_sandbox::{Fault, FaultKind, Settings};
use serde_json::{Value, json};

use crate::client::{Answer, Client};

const TOKEN: &str = "0123456789abcdef0123456789abcdef";
const SID: &str = "ACfedcba9876543210fedcba9876543210";
const TEXT: &str = "To=%2B14155552671&From=%2B15005550006&Body=Hello";

async fn twilio(client: &Client, request: &str, body: &str) -> Option<Answer> {
    let basic = format!("Basic {}", STANDARD.encode(format!("{SID}:{TOKEN}")));
    let request = request.replace('~', &format!("/2010-04-01/Accounts/{SID}"));
    client.send(&request, &[("authorization", &basic), ("idempotency-key", "k")], body).await
}

async fn resend(client: &Client, path: &str, header: (&str, &str), body: Value) -> Option<Answer> {
    let headers = [("authorization", "Bearer re_test_one"), ("user-agent", "test"), header];
    client.send(&format!("POST {path}"), &headers, &body.to_string()).await
}

fn email(to: &str) -> Value {
    json!({"from": "a@shop.test", "to": to, "bcc": ["c@shop.test"], "subject": "Hi"})
}

#[tokio::test]
async fn twilio_sends_again_whatever_the_key() {
    let client = Client::start().await;
    client.sandbox.inject([Fault::new(FaultKind::LoseAnswer)]);
    assert!(twilio(&client, "POST ~/Messages.json", TEXT).await.is_none());
    assert_eq!(twilio(&client, "POST ~/Messages.json", TEXT).await.unwrap().status, 201);
    assert_eq!(client.sandbox.journal().sends.len(), 2);
}

#[tokio::test]
async fn a_price_appears_later_and_includes_the_carriers_fee() {
    let client = Client::start().await;
    let settings = Settings { price_delay_seconds: 3_600, ..Settings::default() };
    client.sandbox.configure(settings.clone());
    let made = twilio(&client, "POST ~/Messages.json", TEXT).await.unwrap().json;
    let fetch = format!("GET {}", made["uri"].as_str().unwrap());
    assert_eq!(twilio(&client, &fetch, "").await.unwrap().json["price"], Value::Null);
    client.sandbox.configure(Settings { clock_offset_seconds: 3_600, ..settings });
    assert_eq!(twilio(&client, &fetch, "").await.unwrap().json["price"], "-0.01130");
    let listed = twilio(&client, "GET /v1/Messaging/Countries/US", "").await.unwrap().json;
    assert_eq!(listed["outbound_sms_prices"][1]["prices"][0]["current_price"], "0.00830");
}

#[tokio::test]
async fn twilio_has_both_kinds_of_link_and_shows_its_token() {
    let client = Client::start().await;
    for _ in 0..2 {
        twilio(&client, "POST ~/Messages.json", TEXT).await;
    }
    let first = twilio(&client, "GET ~/Messages.json?PageSize=1", "").await.unwrap().json;
    let next = format!("GET {}", first["next_page_uri"].as_str().unwrap());
    let last = twilio(&client, &next, "").await.unwrap().json;
    assert_ne!(first["messages"][0]["sid"], last["messages"][0]["sid"]);
    assert_eq!(last["next_page_uri"], Value::Null);
    let services = twilio(&client, "GET /v2/Services?PageSize=2", "").await.unwrap().json;
    let link = "https://verify.twilio.com/v2/Services?PageSize=2&Page=1";
    assert_eq!(services["meta"]["next_page_url"], link);
    assert_eq!(twilio(&client, "GET ~.json", "").await.unwrap().json["auth_token"], TOKEN);
    assert_eq!(twilio(&client, "GET ~0.json", "").await.unwrap().status, 401);
}

#[tokio::test]
async fn resend_sends_once_under_a_key() {
    let client = Client::start().await;
    let key = ("idempotency-key", "k");
    client.sandbox.inject([Fault::new(FaultKind::LoseAnswer)]);
    assert!(resend(&client, "/emails", key, email("b@shop.test")).await.is_none());
    let id = resend(&client, "/emails", key, email("b@shop.test")).await.unwrap().id();
    let other = resend(&client, "/emails", key, email("d@shop.test")).await.unwrap();
    assert_eq!((other.status, &other.json["name"]), (409, &json!("invalid_idempotent_request")));
    let sends = client.sandbox.journal().sends;
    assert_eq!((sends.len(), &*sends[0].id, sends[0].to.len()), (1, id.as_str(), 2));
}

#[tokio::test]
async fn only_a_permissive_batch_sends_its_valid_part() {
    let client = Client::start().await;
    for (mode, status, sent) in [("strict", 422, 0), ("permissive", 200, 1)] {
        let batch = json!([email("nobody"), email("b@shop.test")]);
        let answer = resend(&client, "/emails/batch", ("x-batch-validation", mode), batch).await;
        assert_eq!((answer.unwrap().status, client.sandbox.journal().sends.len()), (status, sent));
    }
}
