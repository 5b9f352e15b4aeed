//! The `onceward` command.

mod admin_client;
mod commands;
mod demo;
mod doctor;
mod output;
mod policy_file;
mod policy_text;
mod secrets;
mod settings;
mod signals;

use std::process::ExitCode;

use clap::Parser;
use tracing::Level;

use crate::{commands::Command, settings::Settings};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A proxy that makes a retried payment move money once, and never past its cap.
#[derive(Parser)]
#[command(version, after_help = "New here? Try `onceward demo`.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    settings: Settings,
}

#[tokio::main]
async fn main() -> ExitCode {
    let Cli { command, mut settings } = Cli::parse();
    // The demo causes its faults on purpose, and a warning of each would break into its story.
    if matches!(command, Command::Demo(_)) && settings.log_level == Level::INFO {
        settings.log_level = Level::ERROR;
    }
    settings.start_logging();
    match command.run(&settings).await {
        Ok(code) => code,
        Err(error) if output::reader_has_gone(&error) => ExitCode::SUCCESS,
        Err(error) => {
            output::note(format_args!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}
