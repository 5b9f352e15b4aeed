//! The two proxies, each alone on core 0.

use std::{
    fs,
    net::{SocketAddr, TcpListener},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::atomic::Ordering::Relaxed,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use crate::{
    load::{Load, Target, Timings},
    vendor::{CENTS, Vendor},
    wire::{Link, request},
};

const TOKEN: &str = "bench-admin-token";
pub(crate) const KEY: &str = "billing";

/// Ended by SIGTERM, so that nginx takes its worker with it and Onceward closes its store.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = Command::new("kill").arg(self.0.id().to_string()).status();
        _ = self.0.wait();
    }
}

fn pinned(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new("taskset");
    command.args(["-c", "0"]).arg(program).stdout(Stdio::null());
    command
}

fn free_address() -> Result<SocketAddr> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?)
}

async fn await_success(address: SocketAddr, path: &str) -> Result<()> {
    let began = Instant::now();
    while began.elapsed() < Duration::from_secs(30) {
        if ask(address, "GET", path, "").await.is_ok() {
            return Ok(());
        }
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    bail!("nothing answered at {address}")
}

async fn ask(address: SocketAddr, method: &str, path: &str, body: &str) -> Result<Value> {
    let mut link = Link::to(address).await?;
    link.send(request(method, path, TOKEN, "", body).as_bytes()).await?;
    let answer = link.receive().await?;
    ensure!(answer.is_success(), "{method} {path}: {}", String::from_utf8_lossy(answer.body));
    Ok(serde_json::from_slice(answer.body).unwrap_or_default())
}

pub(crate) struct Nginx {
    _process: Running,
    pub target: Target,
}

impl Nginx {
    pub(crate) async fn start(folder: &Path, vendor: &Vendor) -> Result<Self> {
        let (address, upstream, path) = (free_address()?, vendor.address, folder.display());
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path {path}/{kind};"));
        let config = format!(
            "daemon off; worker_processes 1; pid {path}/nginx.pid; events {{ worker_connections 4096; }}
             http {{
               access_log {path}/access.log combined buffer=64k; keepalive_requests 100000000; {}
               upstream vendor {{ server {upstream}; keepalive 256; keepalive_requests 100000000; }}
               server {{
                 listen {address} backlog=4096;
                 location / {{ proxy_pass http://vendor; proxy_http_version 1.1; proxy_set_header Connection \"\"; }}
               }}
             }}",
            temporary.join(" ")
        );
        fs::write(folder.join("nginx.conf"), config)?;
        let process = Running(
            pinned("/usr/sbin/nginx")
                .args(["-e", "stderr", "-c"])
                .arg(folder.join("nginx.conf"))
                .spawn()?,
        );
        await_success(address, "/")
            .await
            .context("nginx did not start; install Debian's nginx-light")?;
        Ok(Self { _process: process, target: Target { address, secret: "sk_test_bench".into() } })
    }
}

/// Where a node keeps its state.
#[derive(Clone)]
pub(crate) struct Home {
    pub binary: PathBuf,
    pub folder: PathBuf,
    pub database_url: Option<String>,
}

pub(crate) struct Onceward {
    process: Running,
    admin: SocketAddr,
    pub target: Target,
    pub ready_after: Duration,
}

impl Home {
    fn command(&self, verb: &str) -> Command {
        let mut command = pinned(&self.binary);
        command.arg(verb).env("ONCEWARD_DATA_DIR", &self.folder).env("ONCEWARD_ADMIN_TOKEN", TOKEN);
        if let Some(url) = &self.database_url {
            command.env("ONCEWARD_DATABASE_URL", url).env("ONCEWARD_MASTER_KEY", "be".repeat(32));
        }
        command.env("ONCEWARD_LOG_LEVEL", "warn").env_remove("STRIPE_SECRET_KEY");
        command
    }

    /// With one account at `vendor` and one capped key, which it makes if the store has none.
    pub(crate) async fn serve(&self, vendor: &Vendor) -> Result<Onceward> {
        let (address, admin, began) = (free_address()?, free_address()?, Instant::now());
        let listen = ["--listen", &address.to_string(), "--admin-listen", &admin.to_string()];
        let process = Running(self.command("serve").args(listen).spawn()?);
        await_success(admin, "/healthz").await?;
        let (ready_after, rotate) = (began.elapsed(), format!("/api/v1/keys/{KEY}/rotate"));
        let key = match ask(admin, "POST", &rotate, "").await {
            Ok(key) => key,
            Err(_) => {
                let base_url = format!("http://{}", vendor.address);
                let account = json!({"name": "shop", "vendor": "stripe", "secret": "sk_test_bench", "base_url": base_url});
                ask(admin, "POST", "/api/v1/accounts", &account.to_string()).await?;
                let caps = json!([{"amount": "1000000000.00", "currency": "usd", "per": "month"}]);
                ask(
                    admin,
                    "POST",
                    "/api/v1/keys",
                    &json!({"name": KEY, "account": "shop", "caps": caps}).to_string(),
                )
                .await?
            }
        };
        let secret =
            key.get("secret").and_then(Value::as_str).context("the key has no secret")?.into();
        Ok(Onceward { process, admin, target: Target { address, secret }, ready_after })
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
    pub(crate) fn time(&self, home: &Home, arguments: &str) -> Result<Duration> {
        let (mut words, began) = (arguments.split(' '), Instant::now());
        let mut command = home.command(words.next().unwrap_or_default());
        command.args(words).env("ONCEWARD_ADMIN_URL", format!("http://{}", self.admin));
        let output = command.output()?;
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
