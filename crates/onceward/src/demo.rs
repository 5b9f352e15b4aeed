//! A client with the classic bug, first straight to the sandbox and then through the real proxy.

mod traffic;

use anyhow::{Context, Result, ensure};
use http::{Request, header};
use http_body_util::{BodyExt, Full};
use onceward_core::Secret;
use onceward_sandbox::{Fault, FaultKind, Sandbox};
use onceward_server::{
    HttpClient,
    api::{AccountView, CallQuery, CallView, KeyView, List},
    http_client,
};
use serde_json::{Value, json};

pub(crate) use self::traffic::Business;
use crate::{admin_client::AdminClient, output::say};

const STRIPE_SECRET: &str = "sk_test_demo_shop";
const ATTEMPTS: u32 = 3;

pub(crate) struct Shop {
    client: HttpClient,
    base_url: String,
    secret: Secret,
}

fn order_form(customer: &str, order: u32, cents: u32) -> String {
    format!(
        "amount={cents}&currency=usd&customer={customer}&payment_method=pm_card_visa&confirm=true&metadata[order_id]={order}"
    )
}

fn fresh_key(prefix: &str) -> String {
    format!("{prefix}:{}", uuid::Builder::from_random_bytes(rand::random()).into_uuid())
}

impl Shop {
    /// The bug: each attempt makes a new idempotency key.
    async fn charge(&self, customer: &str, order: u32, cents: u32) -> Result<()> {
        for attempt in 1..=ATTEMPTS {
            let (form, key) = (order_form(customer, order, cents), fresh_key(customer));
            let answer = self.post("/v1/payment_intents", &form, &key, None).await;
            let (status, verdict, body) = match answer {
                Ok(answer) if answer.0 < 500 => answer,
                _ => {
                    say!("   attempt {attempt}: no answer, so the client retries with a new key")?;
                    continue;
                }
            };
            let what = body.get("id").or(body.pointer("/error/message")).and_then(Value::as_str);
            return say!("   attempt {attempt}: {status}{verdict} {}", what.unwrap_or_default());
        }
        Ok(())
    }

    async fn post(
        &self,
        path: &str,
        form: &str,
        key: &str,
        run: Option<&str>,
    ) -> Result<(u16, String, Value)> {
        let request = Request::post(format!("{}{path}", self.base_url))
            .header(header::AUTHORIZATION, format!("Bearer {}", self.secret.expose()))
            .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded")
            .header("idempotency-key", key);
        let request =
            run.into_iter().fold(request, |request, run| request.header("x-agent-run-id", run));
        let request = request.body(Full::new(form.to_owned().into()))?;
        let (head, body) = self.client.request(request).await?.into_parts();
        let verdict =
            head.headers.get("onceward-verdict").and_then(|verdict| verdict.to_str().ok());
        let verdict = verdict.map(|verdict| format!(" ({verdict})")).unwrap_or_default();
        Ok((
            head.status.as_u16(),
            verdict,
            serde_json::from_slice(&body.collect().await?.to_bytes())?,
        ))
    }
}

/// Prints what the sandbox's journal shows, and fails if that is not what the demo claims.
fn witness(sandbox: &Sandbox, customer: &str, claimed: usize) -> Result<()> {
    let journal = sandbox.journal();
    let own =
        journal.movements.iter().filter(|movement| movement.customer.as_deref() == Some(customer));
    let charges: Vec<String> = own
        .map(|charge| {
            format!(
                "{} for order {}",
                charge.id,
                charge.metadata.get("order_id").unwrap_or_default()
            )
        })
        .collect();
    let noun = if charges.len() == 1 { "charge" } else { "charges" };
    say!("   The sandbox's journal shows {} {noun}: {}\n", charges.len(), charges.join(", "))?;
    ensure!(charges.len() == claimed, "the demo expected {claimed}");
    Ok(())
}

/// Returns the scoped key that it made.
pub(crate) async fn play(
    sandbox: &Sandbox,
    proxy_url: &str,
    admin: &AdminClient,
) -> Result<Secret> {
    let account = json!({"name": "shop", "vendor": "stripe", "secret": STRIPE_SECRET, "base_url": sandbox.url()});
    admin.post::<AccountView>("/accounts", &account).await?;
    let caps = json!([{"amount": "150.00", "currency": "usd", "per": "month"}]);
    let key: KeyView =
        admin.post("/keys", &json!({"name": "billing", "account": "shop", "caps": caps})).await?;
    let scoped_key = key.secret.context("the new key has no secret")?;
    let direct = Shop {
        client: http_client()?,
        base_url: sandbox.url(),
        secret: Secret::new(STRIPE_SECRET),
    };
    let protected =
        Shop { client: http_client()?, base_url: proxy_url.to_owned(), secret: scoped_key.clone() };
    let lose_next_answer = || sandbox.inject([Fault::new(FaultKind::LoseAnswer)]);

    say!("1. Without Onceward. A 49.00 USD payment goes through, and its answer is lost.")?;
    lose_next_answer();
    direct.charge("cus_ada", 1001, 4_900).await?;
    witness(sandbox, "cus_ada", 2)?;

    say!("2. The same client and the same fault, through Onceward.")?;
    lose_next_answer();
    protected.charge("cus_bo", 1002, 4_900).await?;
    let latest: List<CallView> = admin.get("/calls", &CallQuery::default()).await?;
    say!(
        "   Onceward's reason: {}",
        latest.data.first().context("the log is empty")?.row.item.reason
    )?;
    witness(sandbox, "cus_bo", 1)?;

    say!("3. A real second order from that customer, at the same price, goes through.")?;
    protected.charge("cus_bo", 1003, 4_900).await?;
    witness(sandbox, "cus_bo", 2)?;

    say!("4. A bug tries to take 4,900.00 USD. The key's cap is 150.00 USD a month.")?;
    protected.charge("cus_bo", 1004, 490_000).await?;
    witness(sandbox, "cus_bo", 2)?;
    Ok(scoped_key)
}
