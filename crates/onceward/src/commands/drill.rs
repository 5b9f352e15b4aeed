//! `onceward drill`.

use std::{fs::File, path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, bail};
use clap::{Args, value_parser};
use onceward_drill::{Ending, Error, Outcome, Report};
use onceward_vendors::{Vendor, stripe::Stripe};

use super::run::child::{self, Child};
use crate::{
    output::{note, reader_has_gone},
    settings::Settings,
};

/// The exit status of a drill that proved nothing. It skips 2, which means wrong usage.
const INCONCLUSIVE: u8 = 3;

#[derive(Args)]
pub(crate) struct Drill {
    /// Also write the report to this file, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// How many answers under each payment's first key fail. It must outlast the SDK's own retries
    #[arg(long, default_value_t = 6, value_parser = value_parser!(u32).range(1..), value_name = "N")]
    failures: u32,
    #[command(flatten)]
    child: Child,
}

impl Drill {
    pub(crate) async fn run(self, settings: &Settings) -> Result<ExitCode> {
        // The file is created first, so that a wrong path fails at once and an old report cannot
        // pass for this run's.
        let junit = self.junit.map(|path| {
            File::create(&path).with_context(|| format!("{} cannot be written", path.display()))
        });
        let junit = junit.transpose()?;
        let Child { key_env, program, arguments } = self.child;
        let mut environment = child::environment_without_secrets(settings)?;
        let variable = key_env.as_deref().unwrap_or(Stripe.secret_variable());
        environment.set(variable, onceward_drill::Drill::SECRET);

        let drill =
            onceward_drill::Drill { program, arguments, environment, failures: self.failures };
        let report = match drill.run(|faults| note(format_args!("onceward: {faults}…"))).await {
            Ok(Ending::Finished(report)) => report,
            Ok(Ending::Interrupted) => bail!("the drill was stopped by a signal"),
            Err(Error::Redirect(error)) => return child::as_a_shell_would(error.into()),
            Err(error @ Error::Sandbox(_)) => return Err(error.into()),
        };
        if let Some(file) = junit {
            report.write_junit(file).context("the JUnit report could not be written")?;
        }
        // `onceward drill … | head` must still fail on a duplicate.
        match settings.show(&report, Report::to_string) {
            Err(error) if !reader_has_gone(&error) => Err(error),
            Ok(()) | Err(_) => Ok(match report.outcome {
                Outcome::Passed => ExitCode::SUCCESS,
                Outcome::Duplicates => ExitCode::FAILURE,
                Outcome::Inconclusive => INCONCLUSIVE.into(),
            }),
        }
    }
}
