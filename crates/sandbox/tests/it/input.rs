use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::client::{CHARGE, Client, INTENT, SECRET};

#[tokio::test]
async fn a_test_secret_is_the_same_account_in_every_sandbox_and_scheme() {
    let account = Client::start().await.get("/v1/account").await;
    assert!(account.id().starts_with("acct_"));
    assert_eq!(account.json["object"], "account");
    let client = Client::start().await;
    let ask = async |value| {
        client.send("GET /v1/account", &[("authorization", value)], "").await.unwrap()
    };
    for same in ["bearer sk_test_one", "Basic c2tfdGVzdF9vbmU6", "Basic sk_test_one"] {
        assert_eq!(ask(same).await.id(), account.id());
    }
    assert_ne!(ask("Bearer sk_test_two").await.id(), account.id());
    assert_eq!(client.get("/v1/balance").await.json["livemode"], false);
}

#[tokio::test]
async fn any_other_secret_is_refused_and_not_repeated() {
    let client = Client::start().await;
    for value in [
        "",
        "Bearer",
        "Bearer rk_test_Oncewardhidden",
        "Bearer sk_live_hidden",
        "Digest sk_test_one",
    ] {
        let answer =
            client.send("POST /v1/charges", &[("authorization", value)], CHARGE).await.unwrap();
        assert_eq!(answer.error(), (401, "invalid_request_error"));
        assert!(!answer.json.to_string().contains("hidden"));
    }
    let journal = client.sandbox.journal();
    assert_eq!((journal.requests.len(), journal.movements.len()), (5, 0));
}

#[tokio::test]
async fn input_past_a_limit_is_refused() {
    let client = Client::start().await;
    let many_keys: String = (0..51).map(|n| format!("&metadata[{n}]=x")).collect();
    for (extra, status) in [
        (
            format!(
                "&description={}",
                "x".repeat((2 << 20) + 1 - CHARGE.len() - "&description=".len())
            ),
            413,
        ),
        ("&description=x".repeat(5000), 400),
        (many_keys, 400),
        (format!("&metadata[a]={}", "x".repeat(501)), 400),
        ("&amount=1000000000000".to_owned(), 400),
        ("&expand[]=a.b.c.d.e".to_owned(), 400),
    ] {
        assert_eq!(
            client.post("/v1/charges", &format!("{CHARGE}{extra}")).await.status,
            status,
            "{extra:.40}"
        );
    }
    let json = client
        .send("POST /v1/charges", &[SECRET, ("content-type", "application/json")], CHARGE)
        .await;
    assert_eq!(json.unwrap().status, 400);
    assert_eq!(client.post("/v1/charges/", CHARGE).await.status, 404);
    assert_eq!(client.moved(), []);
}

#[tokio::test]
async fn odd_values_always_get_an_answer() {
    let client = Client::start().await;
    let intent =
        client.post("/v1/payment_intents", &format!("{INTENT}&capture_method=manual")).await.id();
    let charge = client.post("/v1/charges", CHARGE).await.id();
    let requests = [
        (
            "GET /v1/events".to_owned(),
            "limit created created[gt] type types[] starting_after ending_before",
        ),
        (
            "GET /v1/charges".to_owned(),
            "limit created[lte] customer starting_after ending_before expand[]",
        ),
        (
            format!("POST /v1/charges?{CHARGE}"),
            "amount currency source capture metadata metadata[] metadata[[ expand[]",
        ),
        (format!("POST /v1/refunds?charge={charge}"), "amount charge payment_intent reason"),
        (
            format!("POST /v1/payment_intents/{intent}/capture?final_capture=false"),
            "amount_to_capture expand[]",
        ),
    ];
    let values = [
        "",
        "0",
        "1",
        "-1",
        "9223372036854775807",
        "-9223372036854775808",
        "%FF",
        "%",
        "é*é",
        "**",
        "..",
        "[",
        &charge,
    ];
    let mut random = StdRng::seed_from_u64(1);
    for _ in 0..500 {
        let (request, names) = requests.choose(&mut random).unwrap();
        let names: Vec<&str> = names.split(' ').collect();
        let pairs: Vec<String> = (0..random.random_range(1..3))
            .map(|_| {
                format!(
                    "{}={}",
                    names.choose(&mut random).unwrap(),
                    values.choose(&mut random).unwrap()
                )
            })
            .collect();
        let answer = client.send(request, &[SECRET], &pairs.join("&")).await;
        assert!(answer.is_some_and(|answer| answer.status < 500), "{request} {pairs:?}");
    }
}
