use onceward_sandbox::{Fault, FaultKind, Journal};
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;

use crate::client::{CHARGE, Client, INTENT, SECRET};

#[tokio::test]
async fn the_journal_tells_each_write_and_each_movement() {
    let client = Client::start().await;
    let account = client.get("/v1/account").await.id();
    let faults =
        r#"{"faults":[{"kind":"429"},{"kind":"lose_answer","times":2},{"kind":"slow","ms":5}]}"#;
    assert_eq!(client.post("/_sandbox/faults", faults).await.status, 200);
    let body = format!("{INTENT}&metadata[order]=a+%26+b&description=Tea");
    for _ in 0..3 {
        client.keyed("k", "/v1/payment_intents", &body).await;
    }
    let intent = client.keyed("k", "/v1/payment_intents", &body).await.unwrap();

    let journal = client.send("GET /_sandbox/journal", &[], "").await.unwrap().json;
    let row = |request: &Value| {
        json!([request["fault"], request["status"], request["handling"], request["object_id"]])
    };
    let rows: Vec<Value> = journal["requests"].as_array().unwrap().iter().map(row).collect();
    let expected = [
        json!(["429", 429, "rejected", null]),
        json!(["lose_answer", 200, "executed", intent.id()]),
        json!(["lose_answer", 200, "replayed", intent.id()]),
        json!(["slow", 200, "replayed", intent.id()]),
    ];
    assert_eq!(rows, expected);
    let executed = &journal["requests"][1];
    assert_eq!(executed["params"]["metadata[order]"], "a & b");
    let movement = json!({
        "time_ms": executed["time_ms"], "request_id": executed["request_id"], "account": account,
        "kind": "charge", "id": intent.json["latest_charge"], "payment_intent": intent.id(), "reverses": null,
        "amount": 1999, "currency": "usd", "customer": "cus_1", "destination": null,
        "metadata": {"order": "a & b"}, "description": "Tea", "idempotency_key": "k",
    });
    assert_eq!(journal["movements"], json!([movement]));
    assert_eq!(serde_json::from_value::<Journal>(journal).unwrap(), client.sandbox.journal());
}

#[tokio::test]
async fn card_details_stay_out_of_the_journal() {
    let client = Client::start().await;
    let body =
        format!("{CHARGE}&source[number]=4000000000000002&source[cvc]=987&metadata[number]=7");
    assert_eq!(client.post("/v1/charges", &body).await.status, 402);
    let params = client.sandbox.journal().requests.remove(0).params;
    let values =
        ["source[number]", "source[cvc]", "metadata[number]"].map(|name| params.get(name).unwrap());
    assert_eq!(values, ["****", "****", "7"]);
}

#[tokio::test]
async fn settings_that_are_left_out_stay_until_a_reset() {
    let client = Client::start().await;
    client.post("/_sandbox/settings", r#"{"idempotency":false}"#).await;
    let settings = client.post("/_sandbox/settings", r#"{"latency_ms":1}"#).await;
    assert_eq!(settings.json["idempotency"], false);
    assert_eq!([client.charge("k").await, client.charge("k").await], [Some(200); 2]);
    assert_eq!(client.moved().len(), 2);

    client.sandbox.inject([Fault::new(FaultKind::LoseRequest)]);
    assert_eq!(client.post("/_sandbox/reset", "").await.status, 200);
    assert_eq!(client.sandbox.journal(), Journal::default());
    assert_eq!([client.charge("k").await, client.charge("k").await], [Some(200); 2]);
    assert_eq!(client.get("/v1/charges").await.column("id").len(), 1);
}

#[tokio::test]
async fn a_mistaken_control_request_names_its_mistake_and_changes_nothing() {
    let client = Client::start().await;
    for (path, body, cause) in [
        ("faults", r#"{"faults":[{"kind":"503"},{"kind":"explode"}]}"#, "explode"),
        ("faults", r#"{"faults":[{"kind":"503"},{"kind":"slow"}]}"#, "\"ms\""),
        ("faults", r#"{"faults":[{"kind":"503","count":2}]}"#, "count"),
        ("settings", r#"{"latency":5}"#, "latency_ms"),
        (
            "settings",
            r#"{"random_faults":{"seed":1,"rate":5,"faults":[{"kind":"503"}]}}"#,
            "0 to 1",
        ),
        ("settings", "{", "JSON"),
    ] {
        let answer = client.post(&format!("/_sandbox/{path}"), body).await;
        assert_eq!(answer.status, 400, "{body}");
        assert!(
            answer.json["error"]["message"].as_str().unwrap().contains(cause),
            "{}",
            answer.json
        );
    }
    assert_eq!(client.charge("k").await, Some(200));
}

#[tokio::test]
async fn dropping_the_sandbox_closes_its_connections() {
    let client = Client::start().await;
    client.sandbox.inject([Fault::slow(3_600_000)]);
    let mut waiting = client.open("POST /v1/charges", &[SECRET], CHARGE).await;
    client.get("/v1/balance").await;
    drop(client);
    assert_eq!(waiting.read(&mut [0]).await.unwrap(), 0);
}
