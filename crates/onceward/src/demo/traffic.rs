//! A made-up business that fills the dashboard. All of it is real calls to the sandbox.

use std::time::Duration;

use anyhow::{Context, Result};
use onceward_core::Secret;
use onceward_sandbox::{Fault, FaultKind, Sandbox};
use onceward_server::{
    api::{AccountView, KeyView},
    http_client,
};
use rand::{
    distr::{Alphanumeric, SampleString},
    random_range,
};
use serde_json::{Value, json};

use super::{Shop, fresh_key, order_form};
use crate::admin_client::AdminClient;

const ACCOUNT: &str = "storefront";
const STRIPE_SECRET: &str = "sk_test_demo_storefront";
const SUBSCRIBERS: [&str; 8] = [
    "cus_Q7mWx2",
    "cus_R3kd9A",
    "cus_T8vNe4",
    "cus_U2hYc6",
    "cus_V5pLs1",
    "cus_W9gBz3",
    "cus_X4tFj7",
    "cus_Y6nDq5",
];
/// As many as a flow needs before it asks a question.
const TEAMS: u32 = 10;
const INTENTS: &str = "/v1/payment_intents";
/// The demo's shop stops after this order, which takes it about an hour.
const LAST_ORDER: u32 = 900;
const BETWEEN_ORDERS: Duration = Duration::from_secs(4);

/// It has a sandbox of its own, so that its faults and payments stay out of the visitor's way.
pub(crate) struct Business {
    sandbox: Sandbox,
    checkout: Shop,
    renewals: Shop,
    payouts: Shop,
    legacy: Shop,
    seats: Shop,
    orders: u32,
}

impl Business {
    /// Trades until there is something on every page.
    pub(crate) async fn open(
        sandbox: Sandbox,
        proxy_url: &str,
        admin: &AdminClient,
    ) -> Result<Self> {
        let account = json!({"name": ACCOUNT, "vendor": "stripe", "secret": STRIPE_SECRET, "base_url": sandbox.url()});
        admin.post::<AccountView>("/accounts", &account).await?;
        let shop =
            async |name: &str, (amount, per): (&str, &str), (part, policy): (&str, Value)| {
                let caps = json!([{"amount": amount, "currency": "usd", "per": per}]);
                let new = json!({"name": name, "account": ACCOUNT, "caps": caps, part: policy});
                let secret = admin
                    .post::<KeyView>("/keys", &new)
                    .await?
                    .secret
                    .context("the new key has no secret")?;
                anyhow::Ok(Shop { client: http_client()?, base_url: proxy_url.to_owned(), secret })
            };
        let approval = json!([{"amount": "1000", "currency": "usd"}]);
        let mut business = Self {
            checkout: shop("checkout", ("75000", "day"), ("approval_above", approval)).await?,
            renewals: shop("renewals", ("450", "month"), ("duplicates", json!({}))).await?,
            payouts: shop(
                "seller-payouts",
                ("5000", "hour"),
                ("allow", json!(["transfers.create"])),
            )
            .await?,
            legacy: shop(
                "legacy-app",
                ("10000", "week"),
                ("duplicates", json!({"mode": "observe"})),
            )
            .await?,
            seats: shop(
                "team-seats",
                ("2000", "month"),
                ("duplicates", json!({"windows": {"replay_bare": "0s"}})),
            )
            .await?,
            sandbox,
            orders: 0,
        };
        for _ in 0..24 {
            business.take_an_order().await?;
        }
        business.sell_seats().await?;
        business.charge_by_hand(admin).await?;
        business.have_a_bad_day().await.map(|()| business)
    }

    pub(crate) async fn keep_trading(mut self) {
        while self.orders < LAST_ORDER {
            tokio::time::sleep(BETWEEN_ORDERS).await;
            // It fails only while the demo is closing.
            _ = self.take_an_order().await;
        }
    }

    async fn take_an_order(&mut self) -> Result<()> {
        self.orders += 1;
        let (number, cents) = (self.orders, random_range(12..140) * 100 - 1);
        // Each order has a new customer, since one who ordered twice within minutes would be listed
        // for review.
        let customer = &format!("cus_{}", Alphanumeric.sample_string(&mut rand::rng(), 6));
        let form = order_form(customer, 20_000 + number, cents) + "&description=Online+order";
        let shop = if number % 7 == 3 { &self.legacy } else { &self.checkout };
        let attempts = if number % 21 == 3 || number % 20 == 11 { 2 } else { 1 };
        if number % 20 == 11 {
            self.sandbox.inject([Fault::new(FaultKind::LoseAnswer)]);
        }
        for _ in 0..attempts {
            shop.post(INTENTS, &form, &fresh_key(customer), None).await?;
        }
        if number % 8 == 0 {
            let form = format!(
                "amount={cents}&currency=usd&destination=acct_seller{}&transfer_group=order-{number}",
                number % 3
            );
            self.payouts
                .post("/v1/transfers", &form, &fresh_key("transfer"), Some("payouts-daily"))
                .await?;
        }
        Ok(())
    }

    /// Each team buys two seats, and nothing tells the payments apart. So their flow asks.
    async fn sell_seats(&self) -> Result<()> {
        for team in (1..=TEAMS).flat_map(|team| [team; 2]) {
            let form =
                format!("amount=1200&currency=usd&customer=cus_Team{team}&description=Team+seat");
            self.seats.post("/v1/charges", &form, &fresh_key("seat"), None).await?;
        }
        Ok(())
    }

    /// Someone in support charges a paid order again, with the account's own secret.
    async fn charge_by_hand(&self, admin: &AdminClient) -> Result<()> {
        let (base_url, secret) = (self.sandbox.url(), Secret::new(STRIPE_SECRET));
        let support = Shop { client: http_client()?, base_url, secret };
        let form = order_form("cus_D4nYb6", 29_001, 12_900) + "&description=Online+order";
        self.checkout.post(INTENTS, &form, &fresh_key("order"), None).await?;
        // The vendor's times are whole seconds, and this one has to be the later.
        tokio::time::sleep(Duration::from_secs(1)).await;
        support.post(INTENTS, &form, &fresh_key("support"), None).await?;
        admin.post::<Value>(&format!("/accounts/{ACCOUNT}/sync"), &json!({})).await.map(drop)
    }

    /// A renewal batch that runs twice, a large order, and two answers that never arrive.
    async fn have_a_bad_day(&self) -> Result<()> {
        for (run, customers) in [("renewals-a", 8), ("renewals-b", 3)] {
            for customer in SUBSCRIBERS.iter().take(customers) {
                let form = format!(
                    "amount=4900&currency=usd&customer={customer}&payment_method=pm_card_visa&confirm=true\
                     &description=Pro+plan&metadata[run_id]={run}"
                );
                self.renewals.post(INTENTS, &form, &fresh_key(customer), Some(run)).await?;
            }
        }
        let troubles = [
            ("cus_A1rKv8", 248_000, None),
            ("cus_B7sMw2", 18_900, Some(FaultKind::ErrorAfterCommit)),
            ("cus_C3eHx9", 6_400, Some(FaultKind::LoseRequest)),
        ];
        for (order, (customer, cents, fault)) in (30_001..).zip(troubles) {
            self.sandbox
                .inject(fault.map(|kind| Fault { path: Some(INTENTS.into()), ..Fault::new(kind) }));
            self.checkout
                .post(INTENTS, &order_form(customer, order, cents), &fresh_key(customer), None)
                .await?;
        }
        Ok(())
    }
}
