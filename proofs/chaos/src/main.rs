//! Real processes under load and faults, judged by the money that the sandbox saw move.
//!
//! Two fleets run side by side: three nodes on PostgreSQL with a standby, and one on SQLite.

mod books;
mod database;
mod finding;
mod fleet;
mod http;
mod judge;
mod load;
mod nemesis;
mod orders;
mod report;
mod shop;
mod store;

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
    sync::Arc,
    time::Instant,
};

use anyhow::{Context, Result, anyhow};
use clap::Parser;
use onceward_sandbox::{Fault, FaultKind, RandomFaults, Sandbox, Settings};
use rand::{SeedableRng, rngs::StdRng};

use crate::{
    fleet::Fleet, judge::History, load::Pace, nemesis::Strike, report::Report, shop::Shop,
    store::Store,
};

/// Kills, freezes and starves real Onceward processes under load, and checks the money.
#[derive(Parser)]
struct Options {
    /// The `onceward` binary
    binary: PathBuf,
    /// At least this many payments are made
    #[arg(long, default_value_t = 600, value_parser = clap::value_parser!(u32).range(200..))]
    payments: u32,
    /// How often a node gets `kill -9`. Each twenty bring a freeze, a crash of the database, and
    /// a failover from a killed primary and from a frozen one
    #[arg(long, default_value_t = 8)]
    kills: usize,
    /// Fixes the orders and the plan of faults, though not their timing
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Pay the sandbox directly, to see the checks fail
    #[arg(long)]
    bypass_proxy: bool,
}

/// One fleet, with its load and what is to befall it.
struct Trial {
    fleet: Fleet,
    shop: Arc<Shop>,
    plan: Vec<Strike>,
}

#[tokio::main]
async fn main() -> Result<ExitCode> {
    let options = Options::parse();
    let mut scratch = tempfile::Builder::new().prefix("onceward-chaos-").tempdir()?;
    let outcome = tokio::select! {
        outcome = run(&options, scratch.path()) => outcome,
        _ = tokio::signal::ctrl_c() => Err(anyhow!("interrupted")),
    };
    let has_passed = outcome.as_ref().is_ok_and(Report::has_passed);
    if !has_passed {
        scratch.disable_cleanup(true);
        eprintln!("The nodes' logs are in {}", scratch.path().display());
    }
    println!("{}", outcome?);
    Ok(if has_passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn vendor_faults(seed: u64) -> Settings {
    use FaultKind::*;
    let kinds = [LoseRequest, LoseAnswer, RateLimited, Unavailable, Decline, FailRead];
    let kinds = kinds.into_iter().chain([ErrorAfterCommit, UnavailableAfterCommit]);
    let faults = kinds.map(Fault::new).chain([Fault::slow(1_500)]).collect();
    // The latency keeps calls at the vendor, where a kill does most harm.
    let random_faults = Some(RandomFaults { seed, rate: 0.03, faults });
    Settings { latency_ms: 10, random_faults, ..Settings::default() }
}

async fn run(options: &Options, scratch: &Path) -> Result<Report> {
    let binary = options.binary.canonicalize().context("the binary was not found")?;
    let (started, sandbox) = (Instant::now(), Sandbox::start(([127, 0, 0, 1], 0).into()).await?);
    let prepare = async |store: Store, kills: usize| {
        let mut random = StdRng::seed_from_u64(options.seed.wrapping_mul(2) + store as u64);
        let fleet = Fleet::start(&binary, store, scratch).await?;
        let orders = orders::make(store, options.payments.div_ceil(2), &mut random);
        let shop = Shop::open(&fleet, orders, &sandbox.url(), options.bypass_proxy).await?.into();
        anyhow::Ok(Trial { fleet, shop, plan: nemesis::plan(store, kills, &mut random) })
    };
    let (mut shared, mut embedded) = tokio::try_join!(
        prepare(Store::Postgres, options.kills - options.kills / 4),
        prepare(Store::Sqlite, options.kills / 4),
    )?;

    sandbox.configure(vendor_faults(options.seed));
    let mut histories: [_; 2] = tokio::try_join!(shared.endure(), embedded.endure())?.into();
    sandbox.configure(Settings::default());

    let mut report = Report::new(options.seed);
    for (trial, histories) in [&mut shared, &mut embedded].into_iter().zip(&mut histories) {
        trial.examine(histories, &sandbox, &mut report).await?;
    }
    Ok(report.finish(&sandbox.journal(), options.payments, started.elapsed()))
}

impl Trial {
    async fn endure(&mut self) -> Result<Vec<History>> {
        let pace = Arc::new(Pace::default());
        let strikes =
            nemesis::carry_out(&self.plan, &mut self.fleet, &pace, self.shop.orders.len());
        Ok(tokio::try_join!(load::place_all(&self.shop, &pace), strikes)?.0)
    }

    async fn examine(
        &mut self,
        histories: &mut Vec<History>,
        sandbox: &Sandbox,
        report: &mut Report,
    ) -> Result<()> {
        eprintln!("{}: asking again for each acknowledged payment", self.fleet.store);
        *histories = load::ask_again(&self.shop, std::mem::take(histories)).await?;
        judge::add_movements(histories, &sandbox.journal());
        report.findings.extend(judge::findings(histories));
        let (flagged, findings) = books::balance(&self.fleet, histories).await?;
        report.findings.extend(findings.into_iter().chain(self.fleet.verify().await?));
        report.count(histories, &self.plan, flagged);
        self.fleet.stop().await
    }
}
