//! The application: its accounts and keys, and one attempt at a payment.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use ::http::Request;
use anyhow::{Context, Result, bail};
use rand::seq::IndexedRandom;
use serde_json::json;
use tokio::sync::watch;

use crate::{
    fleet::Fleet,
    http::{self, text},
    orders::{ACCOUNTS, Key, Order},
};

pub(crate) struct Shop {
    pub orders: Vec<Order>,
    secrets: BTreeMap<Key, String>,
    addresses: watch::Receiver<Vec<String>>,
}

/// What the application learns from one attempt.
pub(crate) enum Heard {
    Paid(String),
    /// The proxy sent nothing, and named this object as the order's payment.
    Held(String),
    OverCap,
    TryAgain,
}

impl Shop {
    pub(crate) async fn open(
        fleet: &Fleet,
        orders: Vec<Order>,
        vendor: &str,
        bypass_proxy: bool,
    ) -> Result<Self> {
        let secret_of = |account| format!("sk_test_{}{account}", fleet.store);
        for account in 0..ACCOUNTS {
            let (name, secret) = (format!("shop-{account}"), secret_of(account));
            let new =
                json!({"name": name, "vendor": "stripe", "secret": secret, "base_url": vendor});
            fleet.admin("/accounts", Some(new)).await?;
        }
        let mut secrets = BTreeMap::new();
        for key in orders.iter().map(|order| order.key).collect::<BTreeSet<_>>() {
            let dollars = (key.cap_cents() / 100).to_string();
            let caps = json!([{"amount": dollars, "currency": "usd", "per": "lifetime"}]);
            let account = format!("shop-{}", key.account);
            let new = json!({"name": key.name(), "account": account, "caps": caps});
            let scoped = text(&fleet.admin("/keys", Some(new)).await?, "/secret").to_owned();
            secrets.insert(key, if bypass_proxy { secret_of(key.account) } else { scoped });
        }
        let addresses = match bypass_proxy {
            true => watch::channel(vec![vendor.to_owned()]).1,
            false => fleet.healthy.subscribe(),
        };
        Ok(Self { orders, secrets, addresses })
    }

    /// An answer that no fault of this run can explain is an error.
    pub(crate) async fn attempt(&self, order: &Order, idempotency_key: u128) -> Result<Heard> {
        let mut addresses = self.addresses.clone();
        let address =
            addresses.wait_for(|all| !all.is_empty()).await?.choose(&mut rand::rng()).cloned();
        let (path, form) = order.request();
        let request = Request::post(format!("{}{path}", address.context("no node is healthy")?))
            .header("content-type", "application/x-www-form-urlencoded")
            .header("idempotency-key", uuid::Uuid::from_u128(idempotency_key).to_string());
        let secret = self.secrets.get(&order.key).context("an order has no key")?;
        // Some hang up on a frozen node, and some outwait it.
        let patience = Duration::from_secs(if rand::random_ratio(1, 3) { 3 } else { 30 });
        let Ok((status, body)) = http::send(request, secret, form, patience).await else {
            return Ok(Heard::TryAgain);
        };
        Ok(match (status, text(&body, "/error/code"), text(&body, "/error/duplicate_of")) {
            (200, ..) => Heard::Paid(text(&body, "/id").to_owned()),
            (403, "spend_cap_exceeded", _) => Heard::OverCap,
            (403, "possible_duplicate", unknown) if unknown.starts_with("pay_") => Heard::TryAgain,
            (403, "possible_duplicate", object) => Heard::Held(object.to_owned()),
            (402 | 409 | 429 | 500.., ..) => Heard::TryAgain,
            _ => bail!("order {} was answered {status} {body}", order.reference),
        })
    }
}
