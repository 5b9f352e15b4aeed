//! Which account a request acts on.

use crate::client::{CHARGE, Client, SECRET};

#[tokio::test]
async fn either_header_names_one_connected_account() {
    let client = Client::start().await;
    for named in [
        ("stripe-account", "acct_X"),
        ("stripe-context", "acct_X"),
        ("stripe-context", "acct_platform/acct_X"),
    ] {
        let headers = [SECRET, ("idempotency-key", "k"), named];
        client.send("POST /v1/charges", &headers, CHARGE).await.unwrap().id();
    }
    let moved = client.sandbox.journal().movements;
    assert_eq!(moved.iter().map(|one| &*one.account).collect::<Vec<_>>(), ["acct_X"]);
}

#[tokio::test]
async fn a_restricted_key_shares_an_account_that_only_its_refusal_names() {
    let client = Client::start().await;
    let restricted = [("authorization", "Bearer rk_test_of_one")];
    let account = client.get("/v1/account").await.id();
    let refusal = client.send("GET /v1/account", &restricted, "").await.unwrap();
    assert_eq!(refusal.error(), (403, "invalid_request_error"));
    let message = refusal.json["error"]["message"].as_str().unwrap();
    assert!(message.contains(&format!("on account '{account}'")), "{message}");

    let charge = client.send("POST /v1/charges", &restricted, CHARGE).await.unwrap().id();
    assert_eq!(client.get("/v1/charges").await.column("id"), [charge]);
}
