//! Onceward, alone on core 0.

use std::{
    fs,
    net::SocketAddr,
    path::PathBuf,
    process::Command,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::{
    load::{Load, Target, Timings},
    process::{MEASURED_CORE, Running, TOKEN, ask, await_listener, free_address, pinned},
    vendor::{CENTS, Vendor},
};

pub(crate) const KEY: &str = "billing";

/// Where a node keeps its state.
#[derive(Clone)]
pub(crate) struct Home {
    pub binary: PathBuf,
    pub folder: PathBuf,
    pub database_url: Option<String>,
    /// Further variables.
    pub settings: Vec<(&'static str, PathBuf)>,
}

pub(crate) struct Onceward {
    process: Running,
    admin: SocketAddr,
    pub target: Target,
    pub ready_after: Duration,
}

impl Home {
    fn command(&self, verb: &str) -> Command {
        let mut command = pinned(MEASURED_CORE, &self.binary);
        command.envs(self.settings.iter().cloned());
        command.arg(verb).env("ONCEWARD_DATA_DIR", &self.folder).env("ONCEWARD_ADMIN_TOKEN", TOKEN);
        if let Some(url) = &self.database_url {
            command.env("ONCEWARD_DATABASE_URL", url).env("ONCEWARD_MASTER_KEY", "be".repeat(32));
        }
        command.env("ONCEWARD_LOG_LEVEL", "warn").env_remove("STRIPE_SECRET_KEY");
        command
    }

    pub(crate) async fn start(&self) -> Result<Onceward> {
        let (address, admin, began) = (free_address()?, free_address()?, Instant::now());
        let listen = ["--listen", &address.to_string(), "--admin-listen", &admin.to_string()];
        let process = Running(self.command("serve").args(listen).spawn()?);
        await_listener(admin).await?;
        ask(admin, "GET", "/healthz", "").await?;
        let target = Target { address, secret: "".into() };
        Ok(Onceward { process, admin, target, ready_after: began.elapsed() })
    }

    pub(crate) async fn serve(&self, vendor: &Vendor) -> Result<Onceward> {
        self.serve_before(&format!("http://{}", vendor.address)).await
    }

    /// With one account and one capped key, which it makes if the store has none.
    pub(crate) async fn serve_before(&self, base_url: &str) -> Result<Onceward> {
        let mut proxy = self.start().await?;
        proxy.target.secret = match proxy.secret_from(&format!("/keys/{KEY}/rotate"), "").await {
            Ok(secret) => secret,
            Err(_) => {
                let account =
                    json!({"vendor": "stripe", "secret": "sk_test_bench", "base_url": base_url});
                proxy.add_account("shop", account).await?;
                let caps = json!([{"amount": "1000000000.00", "currency": "usd", "per": "month"}]);
                proxy.add_key(json!({"name": KEY, "account": "shop", "caps": caps})).await?
            }
        };
        Ok(proxy)
    }

    pub(crate) fn verify(&self) -> Result<()> {
        ensure!(self.command("verify").status()?.success(), "the totals differ from the ledger");
        Ok(())
    }

    pub(crate) fn bytes_on_disk(&self) -> Result<u64> {
        fs::read_dir(&self.folder)?.map(|entry| Ok(entry?.metadata()?.len())).sum()
    }
}

impl Onceward {
    pub(crate) async fn get(&self, path: &str) -> Result<Value> {
        ask(self.admin, "GET", &format!("/api/v1{path}"), "").await
    }

    async fn secret_from(&self, path: &str, body: &str) -> Result<Arc<str>> {
        let key = ask(self.admin, "POST", &format!("/api/v1{path}"), body).await?;
        Ok(key.get("secret").and_then(Value::as_str).context("the key has no secret")?.into())
    }

    pub(crate) async fn add_account(&self, name: &str, mut account: Value) -> Result<()> {
        account
            .as_object_mut()
            .context("an account is an object")?
            .insert("name".into(), name.into());
        ask(self.admin, "POST", "/api/v1/accounts", &account.to_string()).await.map(drop)
    }

    pub(crate) async fn add_key(&self, key: Value) -> Result<Arc<str>> {
        self.secret_from("/keys", &key.to_string()).await
    }

    /// Fails unless the vendor made, and the ledger counted, exactly the payments that were owed.
    pub(crate) async fn bear(&self, load: Load, vendor: &Vendor) -> Result<Timings> {
        let (made_before, spent_before) =
            (vendor.counts.payments.load(Relaxed), self.cents_spent().await?);
        let timings = load.run(&self.target).await?;
        let owed = timings.owed;
        let (made, spent) = (
            vendor.counts.payments.load(Relaxed) - made_before,
            self.cents_spent().await? - spent_before,
        );
        ensure!(
            (made, spent) == (owed, owed * CENTS),
            "{owed} payments were owed, {made} made and {spent} cents counted"
        );
        Ok(timings)
    }

    /// Until the list of payments and the reports have taken in every call.
    pub(crate) async fn await_books(&self) -> Result<()> {
        while self.get("/reports/spend?by=day").await?.get("is_current") != Some(&true.into()) {}
        Ok(())
    }

    /// Runs a command of this node's command line, and returns how long that took.
    pub(crate) async fn time(&self, home: &Home, arguments: &str) -> Result<Duration> {
        let (mut words, began) = (arguments.split(' '), Instant::now());
        let mut command = home.command(words.next().unwrap_or_default());
        command.args(words).env("ONCEWARD_ADMIN_URL", format!("http://{}", self.admin));
        let output = tokio::task::spawn_blocking(move || command.output()).await??;
        ensure!(
            output.status.success(),
            "{arguments}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(began.elapsed())
    }

    async fn cents_spent(&self) -> Result<u64> {
        let spend = self.get("/spend").await?;
        Ok(spend
            .pointer("/data/0/spent")
            .and_then(Value::as_str)
            .context("there is no spend")?
            .replace('.', "")
            .parse()?)
    }

    /// `VmRSS` for now, or `VmHWM` for the peak.
    pub(crate) fn megabytes(&self, measure: &str) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.0.id()))?;
        let kilobytes =
            status.lines().find_map(|line| line.strip_prefix(measure)?.split_whitespace().nth(1));
        Ok(kilobytes.context("the process shows no memory")?.parse::<f64>()? * 1024.0 / 1e6)
    }
}
