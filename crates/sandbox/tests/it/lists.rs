use onceward_sandbox::Settings;
use serde_json::json;

use crate::client::{CHARGE, Client, INTENT};

#[tokio::test]
async fn lists_are_newest_first_and_page_both_ways_under_a_filter() {
    let client = Client::start().await;
    let mut ids = Vec::new();
    for n in 0..12 {
        let body = format!(
            "amount={}&currency=usd&customer=cus_{}&transfer_group=g{}",
            100 + n,
            n % 2,
            n % 3
        );
        ids.push(client.post("/v1/charges", &body).await.id());
    }
    let cases: [(String, &[i64], bool); 8] = [
        (String::new(), &[111, 110, 109, 108, 107, 106, 105, 104, 103, 102], true),
        (format!("starting_after={}", ids[2]), &[101, 100], false),
        ("customer=cus_0&limit=3".into(), &[110, 108, 106], true),
        (format!("customer=cus_0&limit=3&starting_after={}", ids[6]), &[104, 102, 100], false),
        (format!("customer=cus_0&limit=2&ending_before={}", ids[2]), &[106, 104], true),
        (format!("customer=cus_0&limit=2&ending_before={}", ids[6]), &[110, 108], false),
        ("customer=cus_1&transfer_group=g0".into(), &[109, 103], false),
        ("customer=cus_9".into(), &[], false),
    ];
    for (query, amounts, has_more) in cases {
        let page = client.get(&format!("/v1/charges?{query}")).await;
        assert_eq!(page.column("amount"), amounts, "{query}");
        assert_eq!(
            [&page.json["has_more"], &page.json["url"]],
            [&json!(has_more), &json!("/v1/charges")],
            "{query}"
        );
    }
    assert_eq!(
        client.get("/v1/charges?starting_after=ch_none").await.error(),
        (400, "resource_missing")
    );
}

#[tokio::test]
async fn created_bounds_a_list() {
    let client = Client::start().await;
    for amount in [100, 200, 300] {
        client.sandbox.configure(Settings { clock_offset_seconds: amount, ..Settings::default() });
        client.post("/v1/charges", &format!("{CHARGE}&amount={amount}")).await.id();
    }
    let middle = client.get("/v1/charges").await.column("created").remove(1);
    let cases: [(&str, &[i64]); 5] = [
        ("", &[200]),
        ("[gt]", &[300]),
        ("[gte]", &[300, 200]),
        ("[lt]", &[100]),
        ("[lte]", &[200, 100]),
    ];
    for (bound, amounts) in cases {
        assert_eq!(
            client.get(&format!("/v1/charges?created{bound}={middle}")).await.column("amount"),
            amounts,
            "{bound}"
        );
    }
    assert!(
        client
            .get("/v1/charges?created[gt]=9999999999&created[lt]=1")
            .await
            .column("id")
            .is_empty()
    );
}

#[tokio::test]
async fn events_name_their_request_and_keep_the_object_as_it_was() {
    let client = Client::start().await;
    let intent = client.keyed("k", "/v1/payment_intents", INTENT).await.unwrap();
    client.post("/v1/refunds", &format!("payment_intent={}", intent.id())).await.id();

    let events = client.get("/v1/events?type=payment_intent.*").await;
    let request = json!({"id": intent.header("request-id"), "idempotency_key": "k"});
    assert_eq!(events.column("request"), [request.clone(), request]);
    assert_eq!(events.column("data")[0]["object"], intent.json);
    assert_eq!(events.column("data")[1]["object"]["status"], "requires_confirmation");

    let cases: [(&str, &[&str]); 6] = [
        ("limit=3", &["charge.refunded", "refund.created", "payment_intent.succeeded"]),
        ("type=*.succeeded", &["payment_intent.succeeded", "charge.succeeded"]),
        ("type=*fund*", &["charge.refunded", "refund.created"]),
        ("type=charge", &[]),
        (
            "types[]=charge.succeeded&types[]=refund.created",
            &["refund.created", "charge.succeeded"],
        ),
        ("created[lt]=1", &[]),
    ];
    for (query, types) in cases {
        assert_eq!(
            client.get(&format!("/v1/events?{query}")).await.column("type"),
            types,
            "{query}"
        );
    }
}
