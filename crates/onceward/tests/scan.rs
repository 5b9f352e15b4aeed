//! `onceward scan` against the sandbox's API, and against an export of the same account.

#![cfg(test)]

use std::{fs, path::Path, process::Output};

use http::Request;
use http_body_util::{BodyExt, Full};
use onceward_sandbox::{Fault, FaultKind, Sandbox, Settings};
use onceward_server::{HttpClient, http_client};
use serde_json::{Value, json};
use tokio::process::Command;

const SECRET: &str = "rk_test_scan_me";

struct Account {
    sandbox: Sandbox,
    client: HttpClient,
    /// Oldest first.
    charges: Vec<Value>,
}

impl Account {
    async fn open() -> Self {
        let sandbox = Sandbox::start(([127, 0, 0, 1], 0).into()).await.unwrap();
        Self { sandbox, client: http_client().unwrap(), charges: Vec::new() }
    }

    async fn post(&self, path: &str, form: String) -> Value {
        let request = Request::post(format!("{}/v1/{path}", self.sandbox.url()))
            .header("authorization", format!("Bearer {SECRET}"))
            .header("content-type", "application/x-www-form-urlencoded");
        let answer = self.client.request(request.body(Full::from(form)).unwrap()).await.unwrap();
        serde_json::from_slice(&answer.into_body().collect().await.unwrap().to_bytes()).unwrap()
    }

    async fn charge(&mut self, order: u32) -> Value {
        let form = format!("amount=1999&currency=usd&customer=cus_1&metadata[order_id]={order}");
        let charge = self.post("charges", form).await;
        self.charges.push(charge.clone());
        charge["id"].clone()
    }

    fn move_clock_to(&self, clock_offset_seconds: i32) {
        self.sandbox.configure(Settings { clock_offset_seconds, ..Settings::default() });
    }

    fn export(&self, path: &Path) {
        let mut text = "id,Created date (UTC),Amount,Amount Refunded,Currency,Status,Customer ID,\
                        order_id (metadata)\n"
            .to_owned();
        for charge in self.charges.iter().rev() {
            let at = jiff::Timestamp::from_second(charge["created"].as_i64().unwrap()).unwrap();
            let (id, order) = (&charge["id"], &charge["metadata"]["order_id"]);
            let rest =
                if charge["refunded"] == true { "19.99,usd,Refunded" } else { "0.00,usd,Paid" };
            text += &format!("{id},{},19.99,{rest},cus_1,{order}\n", at.strftime("%F %T"));
        }
        fs::write(path, text).unwrap();
    }

    /// What the API's scan finds, which the export's must equal.
    async fn scanned_both_ways(&self) -> Value {
        let folder = tempfile::tempdir().unwrap();
        self.export(&folder.path().join("payments.csv"));
        let writes = self.sandbox.journal().requests.len();
        let from_api = report(scan(folder.path(), &["--base-url", &self.sandbox.url()]).await);
        assert_eq!(self.sandbox.journal().requests.len(), writes, "the scan wrote something");
        assert_eq!(report(scan(folder.path(), &["payments.csv"]).await), from_api);
        from_api
    }
}

async fn scan(folder: &Path, arguments: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_onceward"));
    command.current_dir(folder).env("STRIPE_SECRET_KEY", SECRET).args(["scan", "--json"]);
    command.args(arguments).output().await.unwrap()
}

fn report(output: Output) -> Value {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[tokio::test]
async fn planted_duplicates_are_found_from_the_api_and_from_csv_alike() {
    let mut account = Account::open().await;
    let mut firsts = Vec::new();
    for order in 1..=120 {
        firsts.push(account.charge(order).await);
    }
    let clean = account.scanned_both_ways().await;
    assert_eq!((&clean["payments"], &clean["duplicates"]), (&json!(120), &json!([])));

    account.move_clock_to(5);
    let retry = account.charge(120).await;
    account.move_clock_to(3600);
    let rerun = account.charge(1).await;
    let refunded = account.charge(2).await;
    account.post("refunds", format!("charge={}", refunded.as_str().unwrap())).await;
    account.charges.last_mut().unwrap()["refunded"] = json!(true);
    account.sandbox.inject([Fault::new(FaultKind::FailRead)]);

    let found = account.scanned_both_ways().await;
    let pair = |own: &Value| json!([own["id"], own["duplicate_of"], own["verdict"]]);
    let pairs = |list: &str| found[list].as_array().unwrap().iter().map(pair).collect::<Value>();
    assert_eq!(
        pairs("duplicates"),
        json!([[rerun, firsts[0], "hold"], [retry, firsts[119], "replay"]])
    );
    assert_eq!(pairs("refunded_duplicates"), json!([[refunded, firsts[1], "hold"]]));
    assert_eq!(found["currencies"][0]["owed"], json!({"count": 2, "amount": "39.98"}));
}

#[tokio::test]
async fn a_declined_attempt_matches_nothing() {
    let mut account = Account::open().await;
    account.sandbox.inject([Fault::new(FaultKind::Decline)]);
    account.charge(1).await;
    account.charge(1).await;
    let found = report(scan(&std::env::temp_dir(), &["--base-url", &account.sandbox.url()]).await);
    assert_eq!((&found["failed"], &found["duplicates"]), (&json!(1), &json!([])));
}

#[tokio::test]
async fn reports_are_written_but_never_over_the_export() {
    let folder = tempfile::tempdir().unwrap();
    let export = include_str!("../../scan/tests/samples/payments.csv");
    fs::write(folder.path().join("in.csv"), export).unwrap();
    let text_of = |name| fs::read_to_string(folder.path().join(name)).unwrap();

    report(scan(folder.path(), &["in.csv", "--csv", "out.csv", "--html", "out.html"]).await);
    assert!(text_of("out.csv").contains("ch_22") && text_of("out.html").contains("ch_22"));
    report(scan(folder.path(), &["in.csv", "--skip-mangled"]).await);
    assert!(!scan(folder.path(), &["in.csv", "--csv", "./in.csv"]).await.status.success());
    assert_eq!(text_of("in.csv"), export);
}
