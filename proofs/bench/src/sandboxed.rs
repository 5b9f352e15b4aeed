//! The workloads that need a vendor with a memory, for which the binary's own sandbox stands in.

use std::{net::SocketAddr, time::Instant};

use anyhow::{Context, Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::{
    load::{FORM, Timings, new_customer, new_key},
    node::Onceward,
    process::{OTHER_CORE, Running, await_listener, free_address, pinned},
    wire::{Link, request},
    workloads::Bench,
};

const CALLS: usize = 1_000;
const STRIPE: &str = "sk_test_bench";
const TWILIO: &str = "00000000000000000000000000000000";
const RESEND: &str = "re_test_bench";

/// Makes a request from a secret and a turn's number.
type Ask<'a> = &'a dyn Fn(&str, usize) -> String;

fn post(path: &str, secret: &str, kind: &str, body: &str) -> String {
    let headers = format!("Content-Type: {kind}\r\nIdempotency-Key: {}\r\n", new_key());
    request("POST", path, secret, &headers, body)
}

fn charge(secret: &str, turn: usize) -> String {
    let form =
        format!("amount=500&currency=usd&customer={}&metadata[order_id]={turn}", new_customer());
    post("/v1/charges", secret, FORM, &form)
}

fn text(secret: &str, turn: usize) -> String {
    let path = format!("/2010-04-01/Accounts/AC{TWILIO}/Messages.json");
    let form = format!("From=%2B12025550100&To=%2B1415555{turn:04}&Body=Your+order+has+shipped");
    let basic = format!("Basic {}", BASE64_STANDARD.encode(format!("AC{TWILIO}:{secret}")));
    post(&path, secret, FORM, &form).replace(&format!("Bearer {secret}"), &basic)
}

fn email(secret: &str, turn: usize) -> String {
    let (to, html) =
        (format!("reader{turn}@mail.example"), "<p>Thank you for your order.</p>".repeat(300));
    let body =
        json!({"from": "receipts@shop.example", "to": to, "subject": "Receipt", "html": html});
    post("/emails", secret, "application/json", &body.to_string())
}

/// One after the other. Returns their times, and the last answer.
async fn call(
    address: SocketAddr,
    secret: &str,
    ask: Ask<'_>,
    calls: usize,
) -> Result<(Timings, Value)> {
    let (mut link, mut took, mut last) = (Link::to(address).await?, Vec::new(), Vec::new());
    for turn in 0..calls {
        let (text, began) = (ask(secret, turn), Instant::now());
        link.send(text.as_bytes()).await?;
        let answer = link.receive().await?;
        took.push(began.elapsed());
        ensure!(answer.is_success(), "{}", String::from_utf8_lossy(answer.body));
        answer.body.clone_into(&mut last);
    }
    Ok((Timings::of(took, Default::default()), serde_json::from_slice(&last)?))
}

async fn make(sandbox: SocketAddr, path: &str, form: &str) -> Result<String> {
    let (_, made) = call(sandbox, STRIPE, &|secret, _| post(path, secret, FORM, form), 1).await?;
    Ok(made.get("id").and_then(Value::as_str).context("it has no id")?.to_owned())
}

impl Bench {
    pub(crate) async fn sandboxed(&mut self) -> Result<()> {
        let (sandbox, mut command) = (free_address()?, pinned(OTHER_CORE, &self.binary));
        let _process =
            Running(command.args(["sandbox", "--listen", &sandbox.to_string()]).spawn()?);
        await_listener(sandbox).await?;
        self.lone_calls(&self.empty_home()?.start().await?, sandbox).await?;
        for payments in [2_000, 20_000] {
            self.import(sandbox, payments).await?;
        }
        Ok(())
    }

    async fn lone_calls(&mut self, proxy: &Onceward, sandbox: SocketAddr) -> Result<()> {
        let monthly =
            "currency=usd&unit_amount=900&recurring[interval]=month&product_data[name]=Pro";
        let (price, mut customers) = (make(sandbox, "/v1/prices", monthly).await?, Vec::new());
        for _ in 0..CALLS {
            customers.push(make(sandbox, "/v1/customers", "source=tok_visa").await?);
        }
        let subscribe = |secret: &str, turn: usize| {
            let customer = customers.get(turn).map_or("", String::as_str);
            post(
                "/v1/subscriptions",
                secret,
                FORM,
                &format!("customer={customer}&items[0][price]={price}"),
            )
        };
        let base_url = format!("http://{sandbox}");
        for (vendor, secret) in [("stripe", STRIPE), ("twilio", TWILIO), ("resend", RESEND)] {
            let sid = (vendor == "twilio").then(|| format!("AC{TWILIO}"));
            let account = json!({"vendor": vendor, "secret": secret, "base_url": base_url, "account_sid": sid});
            proxy.add_account(vendor, account).await?;
        }
        let money = json!([{"amount": "1000000.00", "currency": "usd", "per": "month"}]);
        let count = json!([{"count": 1_000_000, "per": "month"}]);
        let kinds: [(_, _, _, _, Ask<'_>); 4] = [
            ("charge", ("stripe", STRIPE), "charges.create", &money, &charge),
            ("subscription", ("stripe", STRIPE), "subscriptions.create", &money, &subscribe),
            ("text", ("twilio", TWILIO), "messages.create", &money, &text),
            ("e-mail", ("resend", RESEND), "emails.send", &count, &email),
        ];
        for (name, (account, secret), operation, caps, ask) in kinds {
            let key = json!({"name": name, "account": account, "allow": [operation], "caps": caps});
            let key = proxy.add_key(key).await?;
            let own = call(proxy.target.address, &key, ask, CALLS).await?.0.percentile_us(50);
            let direct = call(sandbox, secret, ask, CALLS).await?.0.percentile_us(50);
            self.row(
                &format!("A lone {name} under a cap, median"),
                format!("adds {:.0} µs", own - direct),
                "",
                None,
            );
        }
        Ok(())
    }

    async fn import(&mut self, sandbox: SocketAddr, payments: usize) -> Result<()> {
        let (secret, home) = (format!("{STRIPE}{payments}"), self.empty_home()?);
        call(sandbox, &secret, &charge, payments).await?;
        let proxy = home.start().await?;
        let account =
            json!({"vendor": "stripe", "secret": secret, "base_url": format!("http://{sandbox}")});
        proxy.add_account("shop", account).await?;
        let month = onceward_host::now().to_string();
        let import = proxy.time(&home, "accounts sync shop").await?.as_secs_f64();
        let reconcile =
            proxy.time(&home, &format!("reconcile --month {month:.7}")).await?.as_secs_f64();
        let run = proxy.time(&home, "run --cap 1usd/day -- true").await?.as_millis();
        let measured =
            format!("import {import:.1} s; `reconcile` {reconcile:.1} s; `run` starts in {run} ms");
        self.row(&format!("An account with {payments} payments"), measured, "", None);
        Ok(())
    }
}
