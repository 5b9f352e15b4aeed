//! Runs a range of seeds, and prints what they covered.

use std::{
    io::{self, Write},
    process::ExitCode,
};

use clap::Parser;
use onceward_sim::{Bug, Tally, check, simulate};

/// Simulates Onceward under faults, and checks each history
#[derive(Parser)]
struct Arguments {
    /// The first seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many seeds to run. A run of one prints its history
    #[arg(long, default_value_t = 1)]
    histories: u64,
    /// Break the simulated nodes on purpose
    #[arg(long)]
    plant: Option<Bug>,
}

fn main() -> io::Result<ExitCode> {
    let Arguments { seed: first, histories, plant } = Arguments::parse();
    let (mut out, mut tally, mut failed) = (io::stdout().lock(), Tally::default(), 0_u64);
    for seed in first..first.saturating_add(histories) {
        let history = simulate(seed, plant);
        let judgement = check(&history);
        if histories == 1 {
            writeln!(out, "{history}")?;
        }
        for violation in &judgement.violations {
            writeln!(out, "seed {seed}: {violation}")?;
        }
        failed += u64::from(!judgement.violations.is_empty());
        tally.add(&history, &judgement);
    }
    writeln!(out, "{tally}{failed:>10}  histories with a violation")?;
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
