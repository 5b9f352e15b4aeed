//! One method for each row of the table.

use std::{
    fs::File,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    process::Command,
    sync::atomic::Ordering::Relaxed,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};

use crate::{
    distance,
    load::{Load, NEW_SHARE, Target, Timings, Traffic},
    nginx::{Hop, Nginx},
    node::{Home, Onceward},
    vendor::Vendor,
};

pub(crate) const CONNECTIONS: u32 = 128;
const WARM_UP: Duration = Duration::from_secs(1);

pub(crate) struct Bench {
    pub vendor: Vendor,
    pub nginx: Nginx,
    pub binary: PathBuf,
    pub baseline: PathBuf,
    pub scratch: PathBuf,
    pub length: Duration,
    pub rows: Vec<[String; 4]>,
}

/// Calls a second.
pub(crate) struct Rates {
    pub answered: f64,
    /// Counting the time until the books have taken them in, too.
    pub with_books: f64,
}

impl Bench {
    pub(crate) fn row(
        &mut self,
        workload: &str,
        measured: String,
        target: &str,
        is_met: Option<bool>,
    ) {
        eprintln!("{workload}: {measured}");
        let met = is_met.map_or("", |is_met| if is_met { "yes" } else { "no" });
        self.rows.push([workload.to_owned(), measured, target.to_owned(), met.to_owned()]);
    }

    pub(crate) fn ratio(
        &mut self,
        workload: &str,
        own: f64,
        (other, theirs): (&str, f64),
        target: f64,
    ) {
        let measured = format!("{:.2} × ({own:.0}/s; {other} {theirs:.0}/s)", own / theirs);
        self.row(workload, measured, &format!("≥ {target} ×"), Some(own / theirs >= target));
    }

    pub(crate) fn empty_home(&self) -> Result<Home> {
        Ok(Home {
            binary: self.binary.clone(),
            folder: tempfile::tempdir_in(&self.scratch)?.keep(),
            database_url: None,
            settings: Vec::new(),
        })
    }

    pub(crate) fn load(&self, traffic: Traffic, connections: u32) -> Load {
        Load { traffic, connections, length: self.length, rate: None }
    }

    pub(crate) async fn warm_and_bear(&self, proxy: &Onceward, load: Load) -> Result<Timings> {
        proxy.bear(Load { length: WARM_UP, ..load }, &self.vendor).await?;
        proxy.bear(load, &self.vendor).await
    }

    fn baseline_home(&self) -> Result<Home> {
        Ok(Home { binary: self.baseline.clone(), ..self.empty_home()? })
    }

    pub(crate) async fn rates(&self, home: &Home, load: Load) -> Result<Rates> {
        let proxy = home.serve(&self.vendor).await?;
        proxy.bear(Load { length: WARM_UP, ..load }, &self.vendor).await?;
        proxy.await_books().await?;
        let began = Instant::now();
        let timings = proxy.bear(load, &self.vendor).await?;
        proxy.await_books().await?;
        let with_books = timings.count() as f64 / began.elapsed().as_secs_f64();
        Ok(Rates { answered: timings.per_second(), with_books })
    }

    /// On a store of its own, whose ledger is then verified.
    async fn verified_rates(&self, home: &Home, load: Load) -> Result<Rates> {
        let rates = self.rates(home, load).await?;
        home.verify().map(|()| rates)
    }

    async fn through_nginx(&self, load: Load) -> Result<Timings> {
        let target = Target::direct(self.nginx.address);
        Load { length: WARM_UP, ..load }.run(&target).await?;
        load.run(&target).await
    }

    async fn beside_nginx(
        &mut self,
        workload: &str,
        traffic: Traffic,
        target: f64,
    ) -> Result<Rates> {
        let load = self.load(traffic, CONNECTIONS);
        let theirs = self.through_nginx(load).await?.per_second();
        let own = self.verified_rates(&self.empty_home()?, load).await?;
        self.ratio(workload, own.with_books, ("nginx", theirs), target);
        Ok(own)
    }

    pub(crate) async fn reads(&mut self) -> Result<()> {
        self.beside_nginx("Reads, 128 connections", Traffic::Reads, 0.5).await.map(drop)
    }

    pub(crate) async fn storm(&mut self) -> Result<()> {
        self.beside_nginx("A retry storm, answered by replay", Traffic::Retries, 0.5)
            .await
            .map(drop)
    }

    pub(crate) async fn payments(&mut self) -> Result<()> {
        let workload = "Distinct capped payments, SQLite";
        let own = self.beside_nginx(workload, Traffic::Payments, 0.16).await?;
        let old =
            self.rates(&self.baseline_home()?, self.load(Traffic::Payments, CONNECTIONS)).await?;
        self.ratio("The same, beside 0.1.0", own.with_books, ("0.1.0", old.with_books), 2.0);
        let measured = format!("{:.0}/s; 0.1.0 {:.0}/s", own.answered, old.answered);
        self.row("The same, while the books fall behind", measured, "", None);
        Ok(())
    }

    pub(crate) async fn one_customer(&mut self) -> Result<()> {
        for (traffic, orders) in [
            (Traffic::PaymentsOfOneCustomer, "serial"),
            (Traffic::RandomOrdersOfOneCustomer, "random"),
        ] {
            let load = self.load(traffic, CONNECTIONS);
            let own = self.verified_rates(&self.empty_home()?, load).await?.with_books;
            let old = self.rates(&self.baseline_home()?, load).await?.with_books;
            let measured = format!("{:.2} × ({own:.0}/s; 0.1.0 {old:.0}/s)", own / old);
            self.row(
                &format!("One customer's equal payments, with {orders} order ids"),
                measured,
                "",
                None,
            );
        }
        Ok(())
    }

    pub(crate) async fn latency(&mut self) -> Result<()> {
        let load = Load { length: self.length / 2, ..self.load(Traffic::Payments, 1) };
        let direct = load.run(&Target::direct(self.vendor.address)).await?.percentile_us(50);
        let added = async |home: Home| {
            let proxy = home.serve(&self.vendor).await?;
            anyhow::Ok(self.warm_and_bear(&proxy, load).await?.percentile_us(50) - direct)
        };
        let (own, old) = (added(self.empty_home()?).await?, added(self.baseline_home()?).await?);
        let (ratio, flush) = (own / old, fdatasync_us(&self.scratch)?);
        let measured =
            format!("{ratio:.2} × ({own:.0} µs; 0.1.0 {old:.0} µs; fdatasync {flush:.0} µs)");
        self.row("A lone payment's added time, median", measured, "≤ 0.5 ×", Some(ratio <= 0.5));
        Ok(())
    }

    /// The database shares core 1 with the load. One account's payments take turns under one lock,
    /// so each round trip under it counts.
    pub(crate) async fn postgres(&mut self, database_url: Option<String>) -> Result<()> {
        let server =
            database_url.context("set BENCH_DATABASE_URL, or leave `postgres` out of --only")?;
        // After a quiet hour the planner knows that the tables are small, and may choose to scan them.
        for (ms, was_quiet, target) in [(0, false, 3.0), (0, true, 3.0), (5, false, 20.0)] {
            let rate = async |home: Home| {
                let (url, distance) = (new_database(&server)?, Duration::from_millis(ms));
                let away = if ms == 0 { url.clone() } else { distance::away(&url, distance)? };
                let proxy =
                    Home { database_url: Some(away), ..home.clone() }.serve(&self.vendor).await?;
                if was_quiet {
                    psql(&url, "VACUUM ANALYZE")?;
                }
                let load = self.load(Traffic::Payments, if ms == 0 { CONNECTIONS } else { 64 });
                let rate = self.warm_and_bear(&proxy, load).await?.per_second();
                Home { database_url: Some(url), ..home }.verify().map(|()| rate)
            };
            let (own, old) = (rate(self.empty_home()?).await?, rate(self.baseline_home()?).await?);
            let when = if was_quiet { ", just vacuumed" } else { "" };
            self.ratio(
                &format!("One account on PostgreSQL, {ms} ms away{when}"),
                own,
                ("0.1.0", old),
                target,
            );
        }
        Ok(())
    }

    pub(crate) async fn tls(&mut self) -> Result<()> {
        let [certificate, key] =
            ["localhost.pem", "localhost.key"].map(|name| self.scratch.join(name));
        let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \
                       -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE";
        let mut openssl = Command::new("openssl");
        openssl
            .args(request.split_whitespace())
            .arg("-out")
            .arg(&certificate)
            .arg("-keyout")
            .arg(&key);
        ensure!(openssl.output()?.status.success(), "openssl made no certificate");
        let vendor =
            Nginx::start(&self.scratch, self.vendor.address, Hop::EndsTls(&certificate, &key))
                .await?;
        let settings = vec![
            ("SSL_CERT_FILE", certificate.clone()),
            ("ONCEWARD_TLS_CERT", certificate),
            ("ONCEWARD_TLS_KEY", key),
        ];
        let load = self.load(Traffic::Payments, CONNECTIONS);
        let plain = self.rates(&self.empty_home()?, load).await?.answered;
        let base_url = format!("https://localhost:{}", vendor.address.port());
        let mut proxy = Home { settings, ..self.empty_home()? }.serve_before(&base_url).await?;
        let caller = Nginx::start(&self.scratch, proxy.target.address, Hop::BeginsTls).await?;
        proxy.target.address = caller.address;
        let own = self.warm_and_bear(&proxy, load).await?.per_second();
        let measured = format!("{:.2} × ({own:.0}/s; plain {plain:.0}/s)", own / plain);
        self.row("Payments with TLS on both sides", measured, "", None);
        Ok(())
    }

    pub(crate) async fn waiting(&mut self) -> Result<()> {
        let proxy = self.empty_home()?.serve(&self.vendor).await?;
        self.vendor.counts.delay_ms.store(2_000, Relaxed);
        let calls = proxy.bear(self.load(Traffic::Payments, 5_000), &self.vendor).await?.count();
        self.vendor.counts.delay_ms.store(0, Relaxed);
        let peak = proxy.megabytes("VmHWM")?;
        let measured = format!("{peak:.0} MB at most; no error in {calls} calls");
        self.row(
            "5,000 calls waiting on a vendor that takes 2 s",
            measured,
            "≤ 200 MB",
            Some(peak <= 200.0),
        );
        Ok(())
    }

    pub(crate) async fn steady(&mut self) -> Result<()> {
        let (home, load) = (
            self.empty_home()?,
            Load { rate: Some(2_000), ..self.load(Traffic::Payments, CONNECTIONS) },
        );
        let proxy = home.serve(&self.vendor).await?;
        let timings = proxy.bear(load, &self.vendor).await?;
        proxy.await_books().await?;
        drop(proxy);
        let measured = format!(
            "median {:.1} ms; p99 {:.1} ms",
            timings.percentile_us(50) / 1e3,
            timings.percentile_us(99) / 1e3
        );
        self.row("A fixed 2,000 payments a second", measured, "", None);
        let each = home.bytes_on_disk()? as f64 / (timings.count() as f64 * NEW_SHARE);
        self.row(
            "Disk for each payment, with its 3 kB answer",
            format!("{:.1} kB", each / 1e3),
            "≤ 2.5 kB",
            Some(each <= 2_500.0),
        );
        Ok(())
    }
}

fn psql(url: &str, sql: &str) -> Result<()> {
    let done = Command::new("psql").args([url, "-c", sql]).output()?;
    ensure!(done.status.success(), "psql: {}", String::from_utf8_lossy(&done.stderr));
    Ok(())
}

/// Returns its URL.
fn new_database(server: &str) -> Result<String> {
    let name = format!("bench_{:x}", rand::random::<u64>());
    psql(server, &format!("CREATE DATABASE {name}"))?;
    let (start, _) = server.rsplit_once('/').context("the database URL names no database")?;
    Ok(format!("{start}/{name}"))
}

/// The median, after overwriting one page, on the stores' own disk.
fn fdatasync_us(folder: &Path) -> Result<f64> {
    let file = File::create(folder.join("flushed"))?;
    let flush = |_| {
        file.write_all_at(&[1; 4096], 0)?;
        let began = Instant::now();
        file.sync_data().map(|()| began.elapsed())
    };
    Ok(Timings::of((0..1_000).map(flush).collect::<Result<_, _>>()?, Duration::ZERO)
        .percentile_us(50))
}
