//! The workloads on the large store.

use std::{
    fs,
    path::Path,
    time::{Duration, Instant},
};

use anyhow::Result;

use crate::{
    history,
    load::{Load, Traffic},
    node::{Home, KEY, Onceward},
    workloads::{Bench, CONNECTIONS},
};

/// What the dashboard's pages and searches ask for.
const PAGES: &[&str] = &[
    "/overview",
    "/spend",
    "/keys",
    "/actions",
    "/reviews",
    "/reviews?kind=held",
    "/reviews?search=cus_nobody",
    "/flows",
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
    "/reports/spend?by=counterparty",
    "/reports/duplicates",
    "/payments",
    "/payments?direction=out",
    "/payments?key=billing&state=refunded",
    "/payments?search=cus_regular",
    "/payments?search=cus_nobody",
];

impl Bench {
    /// It is filled once, and kept.
    async fn large_home(&self, folder: &Path, stored: u64) -> Result<Home> {
        let home = Home { folder: folder.join(format!("store-of-{stored}")), ..self.empty_home()? };
        if !home.folder.exists() {
            let draft = self.empty_home()?;
            draft.serve(&self.vendor).await?;
            history::fill(&draft, stored).await?;
            fs::rename(&draft.folder, &home.folder)?;
        }
        history::point_at(&home, &self.vendor).await.map(|()| home)
    }

    pub(crate) async fn large(&mut self, folder: &Path, stored: u64) -> Result<()> {
        let home = self.large_home(folder, stored).await?;
        let proxy = home.serve(&self.vendor).await?;
        let (ready, idle) = (proxy.ready_after.as_millis(), proxy.megabytes("VmRSS")?);
        self.row(
            "Idle, on the large store",
            format!("{idle:.0} MB; ready in {ready} ms"),
            "",
            None,
        );
        drop(proxy);
        for (traffic, which) in [
            (Traffic::Payments, "new customers"),
            (Traffic::PaymentsOfOneCustomer, "the customer who has 100,000"),
        ] {
            let load = self.load(traffic, CONNECTIONS);
            let empty = self.rates(&self.empty_home()?, load).await?.with_books;
            let own = self.rates(&home, load).await?.with_books;
            let workload = format!("Payments with {stored} stored, for {which}");
            self.ratio(&workload, own, ("empty", empty), 0.7);
        }
        Ok(())
    }

    pub(crate) async fn pages(&mut self, folder: &Path, stored: u64) -> Result<()> {
        let proxy = self.large_home(folder, stored).await?.serve(&self.vendor).await?;
        let steady = Load { rate: Some(500), ..self.load(Traffic::Payments, 64) };
        proxy.await_books().await?;
        let quiet = self.warm_and_bear(&proxy, steady).await?.percentile_us(99) / 1e3;
        let (took, page) = slowest_page(&proxy, PAGES.iter()).await?;
        self.page_row(
            "Slowest first load of a page, report or search on the large store",
            took,
            page,
        );
        let end = Instant::now() + self.length;
        let slowest =
            slowest_page(&proxy, PAGES.iter().cycle().take_while(|_| Instant::now() < end));
        let (timings, (took, page)) = tokio::try_join!(proxy.bear(steady, &self.vendor), slowest)?;
        self.page_row("Slowest later load, beside 500 payments/s", took, page);
        let p99 = timings.percentile_us(99) / 1e3;
        let measured = format!("{:.1} × ({p99:.1} ms; quiet {quiet:.1} ms)", p99 / quiet);
        self.row("p99 of 500 payments/s meanwhile", measured, "≤ 2 ×", Some(p99 <= 2.0 * quiet));
        Ok(())
    }

    fn page_row(&mut self, workload: &str, took: Duration, page: &str) {
        let took = took.as_millis();
        self.row(workload, format!("{took} ms ({page})"), "< 200 ms", Some(took < 200));
    }

    pub(crate) async fn chores(&mut self, folder: &Path, stored: u64) -> Result<()> {
        let home = self.large_home(folder, stored).await?;
        let (proxy, copy) = (home.serve(&self.vendor).await?, self.scratch.join("backup.db"));
        proxy.await_books().await?;
        let month = onceward_host::now() - onceward_core::Span::days(90);
        for (name, command) in [
            ("`keys suggest`", format!("keys suggest {KEY}")),
            ("A month's export", format!("payments --export --month {:.7}", month.to_string())),
            ("`verify`", "verify".into()),
            ("`backup`", format!("backup {}", copy.display())),
        ] {
            let took = proxy.time(&home, &command).await?.as_secs_f64();
            self.row(&format!("{name}, on the large store"), format!("{took:.1} s"), "", None);
        }
        Ok(fs::remove_file(copy)?)
    }
}

async fn slowest_page(
    proxy: &Onceward,
    pages: impl Iterator<Item = &&'static str>,
) -> Result<(Duration, &'static str)> {
    let mut slowest = (Duration::ZERO, "");
    for page in pages {
        let asked = Instant::now();
        proxy.get(page).await?;
        if asked.elapsed() > Duration::from_millis(100) {
            eprintln!("{page}: {} ms", asked.elapsed().as_millis());
        }
        slowest = slowest.max((asked.elapsed(), page));
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Ok(slowest)
}
