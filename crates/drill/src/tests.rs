//! Scripted jobs, through the real relay and sandbox.

use std::net::Ipv4Addr;

use onceward_core::{Headers, Request};
use onceward_sandbox::Sandbox;
use onceward_vendors::stripe::Stripe;
use serde_json::Value;

use crate::{
    Answered, Faults, Outcome, Pass, Report, Verdict, judge::judge, payments::Payments,
    relay::Relay,
};

const FAILURES: u32 = 3;
const SALE: &str = "amount=1999&currency=usd&payment_method=pm_card_visa";
const UUIDS: [&str; 2] =
    ["0b9f6a52-7c1e-4d3a-9f60-2a8c5e7d1b34", "e41c8d07-35ab-4f92-8c16-7d90b3a2f5e8"];

struct Job(Relay);

impl Job {
    /// The object, if a success came back.
    async fn post(&self, path: &str, key: &str, form: &str) -> Option<Value> {
        let mut headers = Headers::default();
        headers.set("authorization", "Bearer sk_test_job");
        headers.set("content-type", "application/x-www-form-urlencoded");
        if !key.is_empty() {
            headers.set("idempotency-key", key);
        }
        let (target, body) = (format!("/v1/{path}"), form.to_owned().into());
        let request = Request { headers, body, ..Request::new("POST", target) };
        let answer = self.0.exchange(&Stripe, request).await.unwrap()?;
        answer.is_success().then(|| serde_json::from_slice(&answer.body).unwrap())
    }

    async fn pay(&self, key: &str, more: &str) -> Option<Value> {
        let form = format!("{SALE}&customer=cus_A&confirm=true&{more}");
        self.post("payment_intents", key, &form).await
    }

    /// Stops at the first success.
    async fn retry(&self, attempts: &[(&str, &str)]) {
        for (key, more) in attempts {
            if self.pay(key, more).await.is_some() {
                return;
            }
        }
    }
}

async fn pass(faults: Faults, clean: Option<&Pass>, script: &impl AsyncFn(&Job)) -> Pass {
    let sandbox = Sandbox::start((Ipv4Addr::LOCALHOST, 0).into()).await.unwrap();
    let job = Job(Relay::new(sandbox.url(), Payments::new(faults, FAILURES)));
    script(&job).await;
    judge(faults, 0, &job.0.payments().groups, &sandbox.journal(), clean)
}

async fn drill(script: impl AsyncFn(&Job)) -> Report {
    let clean = pass(Faults::None, None, &script).await;
    let lost = pass(Faults::LostAnswers, Some(&clean), &script).await;
    let failed = pass(Faults::ServerErrors, Some(&clean), &script).await;
    Report::of(vec![clean, lost, failed])
}

fn verdicts(pass: &Pass) -> Vec<Verdict> {
    pass.payments.iter().map(|payment| payment.verdict).collect()
}

#[tokio::test]
async fn each_way_to_change_a_key_is_named_with_its_fix() {
    let [one, two] = UUIDS.map(|uuid| format!("cus_A:{uuid}"));
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_millis();
    let [early, late] = [now, now + 5].map(|clock| format!("cus_A:{clock}"));
    for (first, second, change, fix) in [
        (UUIDS[0], UUIDS[1], "made up anew", "Choose the key"),
        (&one, &two, "UUID part", "random UUID"),
        (&early, &late, "clock reading", "the time"),
        ("order-7-attempt-1", "order-7-attempt-2", "attempt counter", "attempt's number"),
        ("", "", "no Idempotency-Key", "Send an Idempotency-Key"),
        ("9f2c41d7aa", "03be77c1f4", "disagree", "in one place"),
    ] {
        let report = drill(async |job| job.retry(&[(first, ""), (second, "")]).await).await;
        assert_eq!(report.outcome, Outcome::Duplicates, "{change}");
        assert_eq!(verdicts(&report.passes[0]), [Verdict::Once]);
        for pass in &report.passes[1..] {
            assert_eq!(verdicts(pass), [Verdict::Duplicate], "{change}");
            let payment = &pass.payments[0];
            assert_eq!(payment.excess.as_ref().unwrap().minor, 1999);
            assert!(payment.attempts[1].changes[0].contains(change), "{payment}");
            assert!(payment.fix.as_ref().unwrap().contains(fix), "{payment}");
        }
    }
}

#[tokio::test]
async fn what_changed_is_named_by_its_place_as_in_a_flow() {
    let [one, two] = UUIDS.map(|uuid| format!("collect:{uuid}"));
    let report = drill(async |job| job.retry(&[(&one, ""), (&two, "")]).await).await;
    let changes = &report.passes[1].payments[0].attempts[1].changes;
    assert_eq!(changes.last().unwrap(), "it changed part 2 of 2 in the Idempotency-Key");
}

#[tokio::test]
async fn a_stable_key_gets_through_once_the_failures_are_spent() {
    let report = drill(async |job| job.retry(&[("collect-7", ""); 9]).await).await;
    assert_eq!(report.outcome, Outcome::Passed);
    let answers = report.passes[1].payments[0].attempts.iter().map(|attempt| attempt.answered);
    let lost = Answered::Lost;
    assert_eq!(answers.collect::<Vec<_>>(), [lost, lost, lost, Answered::Truly]);
}

#[tokio::test]
async fn real_second_orders_are_not_duplicates() {
    for orders in [
        [(UUIDS[0], "metadata[order_id]=1"), (UUIDS[1], "metadata[order_id]=2")],
        [("ride:88", ""), ("ride:88:tip", "")],
        [("9f2c41d7aa", ""), ("03be77c1f4", "")],
        [
            ("a", "metadata[order]=1&description=Deposit"),
            ("b", "metadata[order]=1&description=Rest"),
        ],
    ] {
        let report = drill(async |job| {
            for (key, more) in orders {
                job.pay(key, more).await;
            }
        });
        let report = report.await;
        assert_eq!(report.outcome, Outcome::Passed, "{report}");
    }
}

#[tokio::test]
async fn a_second_order_at_the_same_price_meets_faults_of_its_own() {
    let report = drill(async |job| {
        job.retry(&[("collect-1", "metadata[order]=1"); 4]).await;
        job.retry(&UUIDS.map(|key| (key, "metadata[order]=2"))).await;
    });
    assert_eq!(verdicts(&report.await.passes[1]), [Verdict::Once, Verdict::Duplicate]);
}

#[tokio::test]
async fn a_retry_with_other_parameters_is_found_by_comparing_passes() {
    let attempts = [(UUIDS[0], "metadata[row]=41"), (UUIDS[1], "metadata[row]=42")];
    let report = drill(async |job| job.retry(&attempts).await).await;
    assert_eq!(verdicts(&report.passes[1]), [Verdict::Duplicate]);
    assert!(report.to_string().contains("metadata[row] differs"), "{report}");
}

#[tokio::test]
async fn a_new_intent_for_each_confirm_is_a_duplicate() {
    let report = drill(async |job| {
        for _ in 0..2 {
            let form = format!("{SALE}&customer=cus_A");
            let intent = job.post("payment_intents", "", &form).await.unwrap();
            let path = format!("payment_intents/{}/confirm", intent["id"].as_str().unwrap());
            if job.post(&path, "", "").await.is_some() {
                break;
            }
        }
    });
    assert_eq!(verdicts(&report.await.passes[1]), [Verdict::Duplicate]);
}

#[tokio::test]
async fn a_refund_excuses_a_second_charge_only_if_it_is_whole_and_comes_first() {
    for (is_first, amount, verdict) in [
        (true, 1999, Verdict::Once),
        (true, 500, Verdict::Duplicate),
        (false, 1999, Verdict::Duplicate),
    ] {
        let script = async |job: &Job| {
            let id = job.pay(UUIDS[0], "").await.unwrap()["id"].as_str().unwrap().to_owned();
            let refund = format!("payment_intent={id}&amount={amount}");
            if is_first {
                job.post("refunds", "", &refund).await.unwrap();
            }
            job.pay(UUIDS[1], "").await.unwrap();
            if !is_first {
                job.post("refunds", "", &refund).await.unwrap();
            }
        };
        assert_eq!(verdicts(&pass(Faults::None, None, &script).await), [verdict, Verdict::Once]);
    }
}

#[tokio::test]
async fn calls_that_move_no_money_prove_nothing() {
    let declined = "amount=1999&currency=usd&confirm=true&payment_method=pm_card_chargeDeclined";
    for (form, why) in [(SALE, "no payment call"), (declined, "No payment succeeded")] {
        let report = drill(async |job| drop(job.post("payment_intents", "", form).await)).await;
        assert_eq!(report.outcome, Outcome::Inconclusive);
        assert!(report.passes[0].inconclusive.as_ref().unwrap().contains(why));
    }
}

#[tokio::test]
async fn the_commands_text_stays_text() {
    let attempts = [(UUIDS[0], ""), (UUIDS[1], "metadata[%1B<b>%26%0A]=1")];
    let report = drill(async |job| job.retry(&attempts).await).await;
    assert!(report.to_string().contains("metadata[\u{fffd}<b>&\u{fffd}]"), "{report}");
    let mut xml = Vec::new();
    report.write_junit(&mut xml).unwrap();
    assert!(String::from_utf8(xml).unwrap().contains("metadata[\u{fffd}&lt;b&gt;&amp;\u{fffd}]"));
}
