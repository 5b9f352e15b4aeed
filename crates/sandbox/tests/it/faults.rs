use onceward_sandbox::{Fault, FaultKind, RandomFaults, Settings};

use crate::client::{CHARGE, Client, INTENT};

#[tokio::test]
async fn each_fault_has_its_answer_its_effect_and_its_answer_to_a_retry() {
    for (kind, first, charges, retry) in [
        (FaultKind::LoseRequest, None, 0, 200),
        (FaultKind::LoseAnswer, None, 1, 200),
        (FaultKind::RateLimited, Some(429), 0, 200),
        (FaultKind::Unavailable, Some(503), 0, 200),
        (FaultKind::ErrorAfterCommit, Some(500), 1, 500),
        (FaultKind::UnavailableAfterCommit, Some(503), 1, 200),
        (FaultKind::TimeoutAfterCommit, Some(408), 1, 200),
        (FaultKind::AuthenticationRequired, Some(402), 0, 402),
        (FaultKind::Decline, Some(402), 0, 402),
        (FaultKind::NeedsAction, Some(402), 0, 402),
    ] {
        let client = Client::start().await;
        client.sandbox.inject([Fault::new(kind)]);
        assert_eq!((client.charge("k").await, client.moved().len()), (first, charges), "{kind:?}");
        let answer = client.keyed("k", "/v1/charges", CHARGE).await.unwrap();
        assert_eq!(
            (answer.status, answer.header("stripe-should-retry")),
            (retry, Some("false")),
            "{kind:?}"
        );
        assert_eq!(client.moved().len(), usize::from(retry != 402), "{kind:?}");
        let faults: Vec<_> =
            client.sandbox.journal().requests.iter().map(|request| request.fault).collect();
        assert_eq!(faults, [Some(kind), None]);
    }
}

#[tokio::test]
async fn faults_are_taken_in_order_as_many_times_as_asked() {
    let client = Client::start().await;
    let never = Fault::new(FaultKind::Unavailable).times(0);
    client.sandbox.inject([
        never,
        Fault::new(FaultKind::LoseAnswer).times(2),
        Fault::new(FaultKind::RateLimited),
    ]);
    for expected in [None, None, Some(429), Some(200)] {
        assert_eq!(client.get("/v1/charges").await.status, 200);
        assert_eq!(client.charge("k").await, expected);
    }
    assert_eq!(client.moved().len(), 1);
}

#[tokio::test]
async fn a_fault_waits_for_a_request_that_it_fits() {
    let client = Client::start().await;
    client.sandbox.inject([
        Fault::new(FaultKind::FailRead),
        Fault::new(FaultKind::Unavailable).on_path("/v1/refunds"),
        Fault::new(FaultKind::NeedsAction),
    ]);
    client.post("/v1/customers", "").await.id();
    client.post("/v1/payment_intents", CHARGE).await.id();
    assert_eq!(client.post("/v1/payment_intents", INTENT).await.json["status"], "requires_action");
    assert_eq!(client.post("/v1/refunds", "charge=ch_1").await.status, 503);
    assert_eq!(
        [client.get("/v1/events").await.status, client.get("/v1/events").await.status],
        [500, 200]
    );
}

#[tokio::test]
async fn random_faults_follow_their_seed_and_rate() {
    let run = async |seed, rate| {
        let client = Client::start().await;
        let faults = vec![Fault::new(FaultKind::RateLimited), Fault::new(FaultKind::LoseAnswer)];
        client.sandbox.configure(Settings {
            random_faults: Some(RandomFaults { seed, rate, faults }),
            ..Settings::default()
        });
        let mut statuses = Vec::new();
        for _ in 0..40 {
            statuses.push(client.charge("k").await);
        }
        statuses
    };
    let statuses = run(1, 0.5).await;
    assert!([None, Some(200), Some(429)].iter().all(|status| statuses.contains(status)));
    assert_eq!(run(1, 0.5).await, statuses);
    assert_ne!(run(2, 0.5).await, statuses);
    assert_eq!(run(1, 0.0).await, [Some(200); 40]);
    assert!(!run(1, 1.0).await.contains(&Some(200)));
}
