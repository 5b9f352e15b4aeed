use onceward_sandbox::{Fault, Handling, Settings};

use crate::client::{CHARGE, Client, SECRET};

#[tokio::test]
async fn a_repeat_gets_the_first_answer_even_after_the_object_changed() {
    let client = Client::start().await;
    let first = client.keyed("k", "/v1/charges", CHARGE).await.unwrap();
    client.post(&format!("/v1/charges/{}", first.id()), "description=changed").await.id();
    let second = client
        .keyed("k", "/v1/charges", "customer=cus%5F1&currency=usd&amount=1999")
        .await
        .unwrap();
    assert_eq!(second.json, first.json);
    assert_eq!(
        [first.header("idempotent-replayed"), second.header("idempotent-replayed")],
        [None, Some("true")]
    );
    assert_eq!(
        [first.header("original-request"), second.header("original-request")],
        [first.header("request-id"); 2]
    );
    assert_ne!(second.header("request-id"), first.header("request-id"));
    assert_eq!(second.header("idempotency-key"), Some("k"));
    assert_eq!(client.moved().len(), 1);
}

#[tokio::test]
async fn a_key_is_tied_to_its_parameters_and_endpoint_and_has_a_length_limit() {
    let client = Client::start().await;
    let longest = "k".repeat(255);
    assert_eq!(client.charge(&longest).await, Some(200));
    for (key, path, body) in [
        (&longest, "/v1/charges", &*format!("{CHARGE}&description=x")),
        (&longest, "/v1/payment_intents", CHARGE),
        (&"k".repeat(256), "/v1/charges", CHARGE),
    ] {
        assert_eq!(
            client.keyed(key, path, body).await.unwrap().error(),
            (400, "idempotency_error")
        );
    }
    assert_eq!(client.moved().len(), 1);
}

#[tokio::test]
async fn failures_are_saved_only_if_the_endpoint_began_to_execute() {
    let client = Client::start().await;
    for (change, error, saved) in [
        ("source=tok_chargeDeclined", (402, "card_declined"), true),
        ("amount=49", (400, "amount_too_small"), true),
        ("amount=ten", (400, "parameter_invalid_integer"), false),
        ("currency=", (400, "parameter_missing"), false),
        ("colour=red", (400, "parameter_unknown"), false),
    ] {
        let body = format!("{CHARGE}&{change}");
        assert_eq!(client.keyed(change, "/v1/charges", &body).await.unwrap().error(), error);
        let again = client.keyed(change, "/v1/charges", &body).await.unwrap();
        assert_eq!((again.error(), again.header("idempotent-replayed").is_some()), (error, saved));
        assert_eq!(client.charge(change).await, Some(if saved { 400 } else { 200 }));
    }
}

#[tokio::test]
async fn a_key_is_in_flight_until_its_answer_is_due() {
    let client = Client::start().await;
    client.sandbox.inject([Fault::slow(3_600_000)]);
    let _waiting =
        client.open("POST /v1/charges", &[SECRET, ("idempotency-key", "k")], CHARGE).await;
    // Connections are served in turn on this one thread, but a round trip makes that certain.
    client.get("/v1/balance").await;
    let twin = client.keyed("k", "/v1/charges", CHARGE).await.unwrap();
    assert_eq!(
        (twin.error(), twin.header("stripe-should-retry")),
        ((409, "idempotency_key_in_use"), Some("true"))
    );
    assert_eq!(client.moved().len(), 1);

    client.sandbox.configure(Settings { latency_ms: 20, ..Settings::default() });
    assert_eq!([client.charge("other").await, client.charge("other").await], [Some(200); 2]);
    assert_eq!(client.sandbox.journal().requests.last().unwrap().handling, Handling::Replayed);
}

#[tokio::test]
async fn a_key_expires_after_a_day() {
    let client = Client::start().await;
    for (clock_offset_seconds, charges) in [(0, 1), (86_000, 1), (86_400, 2), (86_500, 2)] {
        client.sandbox.configure(Settings { clock_offset_seconds, ..Settings::default() });
        assert_eq!((client.charge("k").await, client.moved().len()), (Some(200), charges));
    }
}

#[tokio::test]
async fn with_idempotency_off_every_request_executes() {
    let client = Client::start().await;
    client.sandbox.configure(Settings { idempotency: false, ..Settings::default() });
    assert_eq!([client.charge("k").await, client.charge("k").await], [Some(200); 2]);
    assert_eq!(client.moved().len(), 2);
}

#[tokio::test]
async fn each_secret_and_connected_account_has_its_own_objects_and_keys() {
    let client = Client::start().await;
    let first = client.keyed("k", "/v1/charges", CHARGE).await.unwrap().id();
    let key = ("idempotency-key", "k");
    for headers in [
        &[key, ("authorization", "Bearer rk_test_two")][..],
        &[key, SECRET, ("stripe-account", "acct_1")],
    ] {
        assert_ne!(client.send("POST /v1/charges", headers, CHARGE).await.unwrap().id(), first);
        assert_eq!(
            client.send(&format!("GET /v1/charges/{first}"), headers, "").await.unwrap().status,
            404
        );
    }
}
