//! What a billing library does: a catalogue, saved cards, Checkout, and a subscription's items.

use onceward_sandbox::MovementKind::Charge;
use serde_json::{Value, json};

use crate::client::{Client, INTENT};

const MONTHLY: &str = "currency=usd&unit_amount=1500&recurring[interval]=month";
const TEA: &str = "line_items[1][price_data][currency]=usd&line_items[1][price_data][unit_amount]=400\
    &line_items[1][price_data][product_data][name]=Tea&line_items[1][quantity]=2";

async fn read(client: &Client, collection: &str, id: &Value) -> Value {
    client.get(&format!("/v1/{collection}/{}", id.as_str().unwrap())).await.json
}

#[tokio::test]
async fn a_session_is_paid_once_for_its_total_in_each_mode() {
    let client = Client::start().await;
    let plan =
        format!("line_items[0][price]={}&{TEA}", client.post("/v1/prices", MONTHLY).await.id());
    let data = "subscription_data[metadata][number]=7";
    for (asked, total, made, status) in [
        (
            format!("mode=payment&{TEA}&payment_intent_data[metadata][number]=7"),
            800,
            "payment_intent",
            "succeeded",
        ),
        (format!("mode=subscription&{plan}&{data}"), 2300, "subscription", "active"),
        (
            format!("mode=subscription&{plan}&{data}&subscription_data[trial_period_days]=7"),
            800,
            "subscription",
            "trialing",
        ),
        ("mode=setup&setup_intent_data[metadata][number]=7".into(), 0, "setup_intent", "succeeded"),
    ] {
        let (id, before) =
            (client.post("/v1/checkout/sessions", &asked).await.id(), client.moved().len());
        client.sandbox.finish(&id, false).unwrap();
        assert_eq!(client.moved().len(), before);
        client.sandbox.finish(&id, true).unwrap();
        client.sandbox.finish(&id, true).unwrap_err();

        let session = read(&client, "checkout/sessions", &json!(id)).await;
        assert_eq!(
            (&session["status"], session["amount_total"].as_i64().unwrap_or(0)),
            (&json!("complete"), total)
        );
        assert_eq!(
            client.moved()[before..],
            Vec::from_iter((total > 0).then_some((Charge, total)))
        );
        let object = read(&client, &format!("{made}s"), &session[made]).await;
        assert_eq!(
            (&object["status"], &object["metadata"]),
            (&json!(status), &json!({"number": "7"}))
        );
        let lines = client
            .get(&format!("/v1/checkout/sessions/{id}/line_items"))
            .await
            .column("amount_total");
        assert_eq!(lines.iter().filter_map(Value::as_i64).sum::<i64>(), total);
    }
}

#[tokio::test]
async fn a_subscription_shows_its_items_as_they_change() {
    let client = Client::start().await;
    let basic = client.post("/v1/prices", MONTHLY).await.id();
    let pro = client.post("/v1/prices", &format!("{MONTHLY}&lookup_key=pro")).await.id();
    assert_eq!(
        client.get("/v1/prices?lookup_keys[]=pro&active=true").await.column("id"),
        [pro.as_str()]
    );
    let made =
        client.post("/v1/subscriptions", &format!("customer=cus_1&items[0][price]={basic}")).await;
    let (id, first) = (made.id(), &made.json["items"]["data"][0]);
    let days = (first["current_period_end"].as_i64().unwrap()
        - made.json["created"].as_i64().unwrap())
        / 86_400;
    assert!((28..=31).contains(&days));

    let added = client
        .post("/v1/subscription_items", &format!("subscription={id}&price={basic}&quantity=3"))
        .await
        .id();
    let swap = format!(
        "items[0][id]={}&items[0][price]={pro}&cancel_at_period_end=true",
        first["id"].as_str().unwrap()
    );
    let path = format!("/v1/subscriptions/{id}");
    let swapped = client.post(&path, &swap).await.json;
    let items = &swapped["items"]["data"];
    assert_eq!(
        [&items[0]["price"]["id"], &items[1]["quantity"], &swapped["cancel_at"]],
        [&json!(pro), &json!(3), &first["current_period_end"]]
    );
    client.post(&path, &format!("items[0][id]={added}&items[0][deleted]=true")).await.id();
    assert_eq!(
        client.get(&format!("/v1/subscription_items?subscription={id}")).await.column("id"),
        [first["id"].clone()]
    );
    assert_eq!(client.moved(), [(Charge, 1500)]);
}

#[tokio::test]
async fn a_setup_intent_saves_a_card_that_keeps_its_behaviour() {
    let client = Client::start().await;
    let customer = client.post("/v1/customers", "").await.id();
    let id = client.post("/v1/setup_intents", &format!("customer={customer}")).await.id();
    let confirm = format!("/v1/setup_intents/{id}/confirm");
    assert_eq!(client.post(&confirm, "payment_method=pm_card_chargeDeclined").await.status, 402);
    let waiting = client.post(&confirm, "payment_method=pm_card_authenticationRequired").await;
    assert_eq!(waiting.json["status"], "requires_action");
    client.sandbox.finish(&id, true).unwrap();

    let card = read(&client, "setup_intents", &json!(id)).await["payment_method"].clone();
    assert_eq!(
        client.get(&format!("/v1/customers/{customer}/payment_methods")).await.column("id"),
        std::slice::from_ref(&card)
    );
    let unattended = format!("{INTENT}&off_session=true&payment_method={}", card.as_str().unwrap());
    assert_eq!(
        client.post("/v1/payment_intents", &unattended).await.error(),
        (402, "authentication_required")
    );
}

#[tokio::test]
async fn balance_transactions_add_up_to_the_balance() {
    let client = Client::start().await;
    let intent = client.post("/v1/payment_intents", INTENT).await.id();
    let refund =
        client.post("/v1/refunds", &format!("payment_intent={intent}&amount=300")).await.json;
    let payout = client.post("/v1/payouts", "amount=700&currency=usd").await.id();
    client.post(&format!("/v1/payouts/{payout}/cancel"), "").await.id();

    assert_eq!(
        client.get("/v1/balance_transactions").await.column("amount"),
        [700, -700, -300, 1999]
    );
    assert_eq!(client.get("/v1/balance").await.json["available"][0]["amount"], 1699);
    assert_eq!(
        read(&client, "balance_transactions", &refund["balance_transaction"]).await["source"],
        refund["id"]
    );
}

#[tokio::test]
async fn a_search_matches_every_clause() {
    let client = Client::start().await;
    let ada = client.post("/v1/customers", "email=ada@example.test").await.id();
    client.post("/v1/customers", "email=ada@example.test&metadata[kind]=team").await.id();
    client.post("/v1/customers", "email=bo@example.test").await.id();
    let search = "/v1/customers/search?query=email:'Ada@example.test'+AND+-metadata['kind']:'team'";
    assert_eq!(client.get(search).await.column("id"), [ada]);
    assert_eq!(client.get("/v1/customers/search?query=email~'ada'").await.status, 400);
}
