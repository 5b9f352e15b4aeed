//! Measures Onceward beside nginx as a plain proxy. `docs/performance.md` gives the method.

mod distance;
mod history;
mod large;
mod load;
mod nginx;
mod node;
mod process;
mod sandboxed;
mod vendor;
mod wire;
mod workloads;

use std::{path::PathBuf, process::Command, time::Duration};

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use comfy_table::{Table, presets::ASCII_MARKDOWN};

use crate::{
    nginx::{Hop, Nginx},
    process::OTHER_CORE,
    vendor::Vendor,
    workloads::Bench,
};

#[derive(Parser)]
struct Options {
    /// A release build of onceward
    binary: PathBuf,
    /// A release build of version 0.1.0, which some targets are measured against
    #[arg(long)]
    baseline: PathBuf,
    /// Where the stores go. The large one is kept there for the next run
    #[arg(long, default_value = "target/bench")]
    folder: PathBuf,
    /// The length of each measurement
    #[arg(long, default_value_t = 10)]
    seconds: u64,
    /// The size of the large store
    #[arg(long, default_value_t = 5_000_000)]
    stored: u64,
    /// A server on which to make databases, for the PostgreSQL workloads
    #[arg(long, env = "BENCH_DATABASE_URL", hide_env_values = true)]
    database_url: Option<String>,
    /// [default: all]
    #[arg(long, value_delimiter = ',')]
    only: Vec<Workload>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Workload {
    Reads,
    Storm,
    Payments,
    OneCustomer,
    Latency,
    Large,
    Pages,
    Chores,
    Postgres,
    Waiting,
    Steady,
    Tls,
    Sandbox,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let options = Options::parse();
    let pin = Command::new("taskset")
        .args(["-apc", OTHER_CORE, &std::process::id().to_string()])
        .output()?;
    ensure!(pin.status.success(), "the benchmark needs two cores");
    rlimit::increase_nofile_limit(u64::MAX)?;
    std::fs::create_dir_all(&options.folder)?;
    let folder = options.folder.canonicalize()?;
    let (scratch, vendor) = (tempfile::tempdir_in(&folder)?, Vendor::start()?);
    let mut bench = Bench {
        nginx: Nginx::start(scratch.path(), vendor.address, Hop::Plain).await?,
        vendor,
        binary: options.binary,
        baseline: options.baseline,
        scratch: scratch.path().to_owned(),
        length: Duration::from_secs(options.seconds),
        rows: Vec::new(),
    };
    for workload in Workload::value_variants()
        .iter()
        .filter(|own| options.only.is_empty() || options.only.contains(own))
    {
        match workload {
            Workload::Reads => bench.reads().await,
            Workload::Storm => bench.storm().await,
            Workload::Payments => bench.payments().await,
            Workload::OneCustomer => bench.one_customer().await,
            Workload::Latency => bench.latency().await,
            Workload::Large => bench.large(&folder, options.stored).await,
            Workload::Pages => bench.pages(&folder, options.stored).await,
            Workload::Chores => bench.chores(&folder, options.stored).await,
            Workload::Postgres => bench.postgres(options.database_url.clone()).await,
            Workload::Waiting => bench.waiting().await,
            Workload::Tls => bench.tls().await,
            Workload::Sandbox => bench.sandboxed().await,
            Workload::Steady => bench.steady().await,
        }?;
    }
    let mut table = Table::new();
    println!(
        "{}",
        table
            .load_style(ASCII_MARKDOWN)
            .set_header(["Workload", "Measured", "Target", "Met"])
            .add_rows(bench.rows)
    );
    Ok(())
}
