//! One method for each row of the table.

use std::{
    fs::{self, File},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    process::Command,
    sync::atomic::Ordering::Relaxed,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};

use crate::{
    distance, history,
    load::{Load, Target, Timings, Traffic},
    proxies::{Home, Nginx, Onceward},
    vendor::Vendor,
};

const CONNECTIONS: u32 = 128;
const WARM_UP: Duration = Duration::from_secs(1);
/// What the dashboard's pages and searches ask for.
const PAGES: &[&str] = &[
    "/overview",
    "/spend",
    "/keys",
    "/actions",
    "/reviews",
    "/reviews?kind=held",
    "/calls",
    "/calls?verdict=held",
    "/calls?would_be=held",
    "/calls?key=billing",
    "/calls?search=pi_none",
    "/calls?search=cus_regular",
    "/calls?search=cus_regular&verdict=held",
    "/calls?operation=refunds.create",
    "/calls?account=shop",
    "/calls?until=2020-01-01T00:00:00Z",
    "/reports/spend?by=minute",
    "/reports/spend?by=day",
    "/reports/spend?by=key",
    "/reports/spend?by=run",
    "/reports/duplicates",
    "/payments",
    "/payments?direction=out",
    "/payments?search=cus_nobody",
];
/// It sums a row for each customer who paid in the last 30 days.
const LARGEST_REPORT: &[&str] = &["/reports/spend?by=counterparty"];

pub(crate) struct Bench {
    pub vendor: Vendor,
    pub nginx: Nginx,
    pub binary: PathBuf,
    pub scratch: PathBuf,
    pub length: Duration,
    pub rows: Vec<[String; 4]>,
}

impl Bench {
    fn row(&mut self, workload: &str, measured: String, target: &str, is_met: Option<bool>) {
        eprintln!("{workload}: {measured}");
        let met = is_met.map_or("", |is_met| if is_met { "yes" } else { "no" });
        self.rows.push([workload.to_owned(), measured, target.to_owned(), met.to_owned()]);
    }

    fn ratio(&mut self, workload: &str, own: f64, (other, theirs): (&str, f64), target: f64) {
        let measured = format!("{:.2} × ({own:.0}/s; {other} {theirs:.0}/s)", own / theirs);
        self.row(workload, measured, &format!("≥ {target} ×"), Some(own / theirs >= target));
    }

    fn empty_home(&self) -> Result<Home> {
        Ok(Home {
            binary: self.binary.clone(),
            folder: tempfile::tempdir_in(&self.scratch)?.keep(),
            database_url: None,
        })
    }

    fn load(&self, traffic: Traffic, connections: u32) -> Load {
        Load { traffic, connections, length: self.length, rate: None }
    }

    async fn warm_and_bear(&self, proxy: &Onceward, load: Load) -> Result<Timings> {
        proxy.bear(Load { length: WARM_UP, ..load }, &self.vendor).await?;
        proxy.bear(load, &self.vendor).await
    }

    /// On a store of its own, whose ledger is then verified.
    async fn through_onceward(&self, home: &Home, load: Load) -> Result<Timings> {
        let timings = self.warm_and_bear(&home.serve(&self.vendor).await?, load).await?;
        home.verify().map(|()| timings)
    }

    async fn through_nginx(&self, load: Load) -> Result<Timings> {
        Load { length: WARM_UP, ..load }.run(&self.nginx.target).await?;
        load.run(&self.nginx.target).await
    }

    async fn beside_nginx(&mut self, workload: &str, traffic: Traffic, target: f64) -> Result<()> {
        let load = self.load(traffic, CONNECTIONS);
        let theirs = self.through_nginx(load).await?.per_second();
        let own = self.through_onceward(&self.empty_home()?, load).await?.per_second();
        self.ratio(workload, own, ("nginx", theirs), target);
        Ok(())
    }

    pub(crate) async fn reads(&mut self) -> Result<()> {
        self.beside_nginx("Reads, 128 connections", Traffic::Reads, 0.7).await
    }

    pub(crate) async fn storm(&mut self) -> Result<()> {
        self.beside_nginx("A retry storm, answered by replay", Traffic::Retries, 0.7).await
    }

    pub(crate) async fn payments(&mut self) -> Result<()> {
        self.beside_nginx("Distinct capped payments, SQLite", Traffic::Payments, 0.3).await
    }

    pub(crate) async fn latency(&mut self) -> Result<()> {
        let load = Load { length: self.length / 2, ..self.load(Traffic::Payments, 1) };
        let direct = load
            .run(&Target { address: self.vendor.address, ..self.nginx.target.clone() })
            .await?
            .percentile_us(50);
        let theirs = self.through_nginx(load).await?.percentile_us(50) - direct;
        let own =
            self.through_onceward(&self.empty_home()?, load).await?.percentile_us(50) - direct;
        let flush = fdatasync_us(&self.scratch)?;
        let allowed = 5.0 * theirs + 2.0 * flush;
        let measured = format!("adds {own:.0} µs (nginx {theirs:.0} µs; fdatasync {flush:.0} µs)");
        self.row(
            "The same, one connection, median",
            measured,
            &format!("≤ {allowed:.0} µs"),
            Some(own <= allowed),
        );
        Ok(())
    }

    pub(crate) async fn large(&mut self, folder: &Path, stored: u64) -> Result<()> {
        let home = Home { folder: folder.join(format!("store-of-{stored}")), ..self.empty_home()? };
        if !home.folder.exists() {
            let draft = self.empty_home()?;
            draft.serve(&self.vendor).await?;
            history::fill(&draft, stored).await?;
            fs::rename(&draft.folder, &home.folder)?;
        }
        history::point_at(&home, &self.vendor).await?;
        let proxy = home.serve(&self.vendor).await?;
        let (ready, idle) = (proxy.ready_after, proxy.megabytes("VmRSS")?);
        let measured = format!("{idle:.0} MB; ready in {} ms", ready.as_millis());
        self.row(
            "Idle, on the large store",
            measured,
            "≤ 30 MB; < 1 s",
            Some(idle <= 30.0 && ready.as_secs() < 1),
        );

        for (traffic, which) in [
            (Traffic::Payments, "new customers"),
            (Traffic::PaymentsOfOneCustomer, "the customer who has 100,000"),
        ] {
            let load = self.load(traffic, CONNECTIONS);
            let empty = self.through_onceward(&self.empty_home()?, load).await?.per_second();
            let own = self.warm_and_bear(&proxy, load).await?.per_second();
            self.ratio(
                &format!("Payments with {stored} stored, for {which}"),
                own,
                ("empty", empty),
                0.7,
            );
        }
        let steady = Load { rate: Some(500), ..self.load(Traffic::Payments, 64) };
        for (name, pages) in [
            ("Slowest page or search, on the large store", PAGES),
            ("Its report by counterparty", LARGEST_REPORT),
        ] {
            let slowest = slowest_page(&proxy, pages, self.length);
            let (timings, (took, page)) =
                tokio::try_join!(proxy.bear(steady, &self.vendor), slowest)?;
            let (took, p99) = (took.as_millis(), timings.percentile_us(99) / 1e3);
            let measured =
                format!("{took} ms ({page}); p99 of 500 payments/s meanwhile {p99:.1} ms");
            self.row(name, measured, "< 200 ms", Some(took < 200));
        }
        Ok(())
    }

    /// The database shares core 1 with the load, for both.
    pub(crate) async fn postgres(&mut self, database_url: Option<String>) -> Result<()> {
        let url =
            database_url.context("set BENCH_DATABASE_URL, or leave `postgres` out of --only")?;
        let pgbench = |arguments: &str| {
            let output = Command::new("taskset")
                .args(["-c", "0", "pgbench"])
                .args(arguments.split(' '))
                .arg(&url)
                .output()?;
            ensure!(
                output.status.success(),
                "pgbench: {}",
                String::from_utf8_lossy(&output.stderr)
            );
            Ok(String::from_utf8(output.stdout)?)
        };
        pgbench("-i -q -s 10")?;
        let report = pgbench(&format!("-N -c 16 -T {}", self.length.as_secs()))?;
        let tps = report
            .lines()
            .find_map(|line| line.strip_prefix("tps = ")?.split(' ').next()?.parse().ok());
        let home = Home { database_url: Some(url.clone()), ..self.empty_home()? };
        let own = self
            .through_onceward(&home, self.load(Traffic::Payments, CONNECTIONS))
            .await?
            .per_second();
        self.ratio(
            "Distinct capped payments, PostgreSQL",
            own,
            ("pgbench -N", tps.context("pgbench gave no rate")?),
            0.25,
        );
        Ok(())
    }

    /// One account's payments take turns under one lock, so each round trip under it counts.
    pub(crate) async fn distant(&mut self, database_url: Option<String>) -> Result<()> {
        let url =
            database_url.context("set BENCH_DATABASE_URL, or leave `distant` out of --only")?;
        for ms in [0, 2, 5] {
            let database_url = Some(distance::away(&url, Duration::from_millis(ms))?);
            let home = Home { database_url, ..self.empty_home()? };
            let load = self.load(Traffic::Payments, CONNECTIONS);
            let rate =
                self.warm_and_bear(&home.serve(&self.vendor).await?, load).await?.per_second();
            let workload = format!("The same, through a relay that adds {ms} ms");
            self.row(&workload, format!("{rate:.0}/s"), "", None);
        }
        Home { database_url: Some(url), ..self.empty_home()? }.verify()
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
            "≤ 250 MB",
            Some(peak <= 250.0),
        );
        Ok(())
    }

    pub(crate) async fn steady(&mut self) -> Result<()> {
        let (home, load) = (
            self.empty_home()?,
            Load { rate: Some(2_000), ..self.load(Traffic::Payments, CONNECTIONS) },
        );
        let timings = home.serve(&self.vendor).await?.bear(load, &self.vendor).await?;
        let measured = format!(
            "median {:.1} ms; p99 {:.1} ms",
            timings.percentile_us(50) / 1e3,
            timings.percentile_us(99) / 1e3
        );
        self.row("A fixed 2,000 payments a second", measured, "", None);
        let each = home.bytes_on_disk()? as f64 / timings.count() as f64;
        self.row(
            "Disk for each payment, with its 3 kB answer",
            format!("{:.1} kB", each / 1e3),
            "",
            None,
        );
        Ok(())
    }
}

async fn slowest_page(
    proxy: &Onceward,
    pages: &[&'static str],
    length: Duration,
) -> Result<(Duration, &'static str)> {
    let (began, mut slowest) = (Instant::now(), (Duration::ZERO, ""));
    for page in pages.iter().cycle().take_while(|_| began.elapsed() < length) {
        let asked = Instant::now();
        proxy.get(page).await?;
        slowest = slowest.max((asked.elapsed(), page));
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Ok(slowest)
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
