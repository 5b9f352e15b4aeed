use std::cell::RefCell;

use bytes::Bytes;
use http::{Request, Response};
use onceward_core::{Secret, Time};
use onceward_scan::{Report, api::Api};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::pairs;

const SECRET: &str = "rk_test_read_only";

fn answer(status: u16, body: &Value) -> Response<Bytes> {
    Response::builder().status(status).body(body.to_string().into()).unwrap()
}

fn charge(id: &str) -> Value {
    json!({
        "id": id, "created": 1_780_000_000, "amount": 500, "amount_refunded": 0, "currency": "usd",
        "status": "succeeded", "captured": true, "customer": "cus_1", "metadata": {},
    })
}

fn page(id: &str, has_more: bool) -> Response<Bytes> {
    answer(200, &json!({"data": [charge(id)], "has_more": has_more}))
}

/// The last answer repeats. Gives each request's time on the paused clock, and its line.
async fn scan(answers: &[Response<Bytes>]) -> (Result<Value, String>, Vec<(u128, String)>) {
    let (start, requests) = (Instant::now(), RefCell::new(Vec::new()));
    let send = async |request: Request<()>| {
        let mut requests = requests.borrow_mut();
        let line = format!("{} {}", request.method(), request.uri());
        requests.push((start.elapsed().as_millis(), line));
        Ok(answers[requests.len().min(answers.len()) - 1].clone())
    };
    let api = Api { base_url: "http://127.0.0.1", secret: &Secret::new(SECRET), send };
    let history = api.read(Time(7000), Time::NEVER).await;
    (history.map(|own| json!(Report::of(&own))).map_err(|error| error.0), requests.take())
}

#[tokio::test(start_paused = true)]
async fn a_429_is_waited_out_and_its_page_is_read_again() {
    let limited = answer(429, &json!({}));
    let mut told = limited.clone();
    told.headers_mut().insert("retry-after", 7.into());
    let (report, requests) =
        scan(&[page("ch_2", true), limited.clone(), limited, told, page("ch_1", false)]).await;
    assert_eq!(pairs(&report.unwrap()["duplicates"]), ["ch_2 ch_1 replay"]);
    let first = "GET http://127.0.0.1/v1/charges?limit=100&created%5Bgte%5D=7";
    let again = [0, 500, 1500, 8500].map(|at| (at, format!("{first}&starting_after=ch_2")));
    assert_eq!(requests, [[(0, first.to_owned())].as_slice(), &again].concat());
}

#[tokio::test]
async fn a_guest_is_known_by_fingerprint_or_address() {
    let table = [
        ("payment_method_details", json!({"type": "card", "card": {"fingerprint": "Xt5E"}}), 1),
        ("billing_details", json!({"email": "g@example.com"}), 1),
        ("receipt_email", json!("g@example.com"), 1),
        ("billing_details", json!({"email": null}), 0),
    ];
    for (name, value, found) in table {
        let data = ["2", "1"].map(|n| {
            let mut own = charge(&format!("ch_{n}"));
            (own["customer"], own["payment_method"]) = (Value::Null, json!(format!("pm_{n}")));
            own[name] = value.clone();
            own
        });
        let (report, _) = scan(&[answer(200, &json!({"data": data, "has_more": false}))]).await;
        assert_eq!(pairs(&report.unwrap()["duplicates"]).len(), found, "{name}");
    }
}

#[tokio::test]
async fn an_odd_charge_is_named_and_the_rest_are_judged() {
    let mut data = ["ch_4", "ch_3", "ch_2", "ch_1"].map(charge);
    (data[0]["currency"], data[1]["amount"]) = (json!("dollars"), Value::Null);
    let (report, _) = scan(&[answer(200, &json!({"data": data, "has_more": false}))]).await;
    let report = report.unwrap();
    assert_eq!(pairs(&report["duplicates"]), ["ch_2 ch_1 replay"]);
    assert_eq!(report["odd_rows"]["count"], 2);
    assert!(report["odd_rows"]["named"][1].as_str().unwrap().starts_with("charge \"ch_3\""));
}

#[tokio::test(start_paused = true)]
async fn a_read_that_cannot_finish_gives_no_report() {
    let echo = json!({"error": {"message": format!("Bad {SECRET}")}});
    let table = [
        (answer(429, &echo), 13, "after 12 tries"),
        (answer(500, &echo), 6, "after 5 tries"),
        (answer(401, &echo), 2, "does not know this secret"),
        (answer(403, &echo), 2, "Read on Charges"),
        (answer(400, &echo), 2, "Bad [secret]"),
        (answer(200, &echo), 2, "not a list of charges"),
        (page("ch_2", true), 2, "does not move on"),
    ];
    for (second, count, cause) in table {
        let (report, requests) = scan(&[page("ch_2", true), second]).await;
        let message = report.unwrap_err();
        assert!(message.contains(cause) && !message.contains(SECRET), "{message}");
        assert_eq!(requests.len(), count, "{cause}");
    }
}
