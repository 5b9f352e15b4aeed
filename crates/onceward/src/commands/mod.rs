//! One module for each command, or family of commands.

mod accounts;
mod alerts;
mod apply;
mod cap_flags;
mod demo;
mod doctor;
mod drill;
pub(crate) mod events;
mod explain;
mod export;
mod flows;
mod keys;
mod log;
mod maintenance;
mod mcp;
mod payments;
mod policy_flags;
mod reconcile;
mod report;
mod review;
mod run;
mod sandbox;
mod scan;
mod serve;
mod spend;
mod stop;
mod suggest;
mod tokens;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Subcommand};
use onceward_server::api::Authority;

use crate::{
    Cli,
    admin_client::AdminClient,
    output::line,
    settings::{Settings, StoreSettings},
};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run the proxy and its admin API
    Serve(serve::Serve),
    /// Watch a double charge happen, and then not happen
    Demo(demo::Demo),
    /// Run an unmodified program with its vendor traffic sent through the proxy
    Run(run::Run),
    /// Serve an agent's MCP tools on standard input and output, under a scoped key
    Mcp(mcp::Mcp),
    /// Run a job or test command against the sandbox, with faults, to find double charges
    Drill(drill::Drill),
    /// Find past double charges in a Stripe account or its CSV export
    Scan(scan::Scan),
    /// Vendor accounts and their secrets
    #[command(subcommand)]
    Accounts(accounts::Accounts),
    /// Scoped keys, which applications hold in place of the vendor's secret
    #[command(subcommand)]
    Keys(keys::Keys),
    /// Make keys and caps match a TOML file, after showing the difference
    Apply(apply::Apply),
    /// Show what a request would get, and why, without sending it
    Explain(explain::Explain),
    /// What each key has spent against its caps
    Spend(spend::Spend),
    /// Every call, with its verdict and the reason
    Log(log::Log),
    /// Write the calls to standard output, as CSV or JSON Lines
    Export(export::Export),
    /// One row for each payment, with its payer, its state and the amount that moved
    Payments(payments::Payments),
    /// Compare a month's payments with Stripe's own records. By default, last month's
    Reconcile(reconcile::Reconcile),
    /// What moved, or what was a duplicate, by key, run, counterparty or day
    Report(report::Report),
    /// Holds, unknown outcomes and other things that a person should look at
    Review(review::Review),
    /// The places in your code that move money: what each has learned, and what it asks
    Flows(flows::Flows),
    /// Refuse all calls of a key, an account or everything
    Stop(stop::Target),
    /// Undo a stop
    Resume(stop::Target),
    /// The webhooks that hear of full caps and new review items
    #[command(subcommand)]
    Alerts(alerts::Alerts),
    /// Print a link that signs a browser in to the dashboard
    Dashboard,
    /// Named tokens for the dashboard and the admin API, and what each has done
    #[command(subcommand)]
    Tokens(tokens::Tokens),
    /// Check the store, the secrets' permissions, the clock and each vendor's secret
    Doctor(StoreSettings),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the root certificate for answering under the vendors' own host names
    Ca,
    /// Run stand-ins for the vendors, with faults on demand and a journal
    Sandbox(sandbox::Sandbox),
    #[command(flatten)]
    Maintenance(maintenance::Maintenance),
}

impl Command {
    pub(crate) async fn run(self, settings: &Settings) -> Result<ExitCode> {
        let admin = || AdminClient::find(settings);
        match self {
            Self::Serve(command) => command.run(settings).await,
            Self::Demo(command) => command.run().await,
            Self::Run(command) => return command.run(settings).await,
            Self::Mcp(command) => command.run().await,
            Self::Drill(command) => return command.run(settings).await,
            Self::Scan(command) => return command.run(settings).await,
            Self::Accounts(command) => command.run(settings, &admin()?).await,
            Self::Keys(command) => command.run(settings, &admin()?).await,
            Self::Spend(command) => command.run(settings, &admin()?).await,
            Self::Log(command) => command.run(settings, &admin()?).await,
            Self::Export(command) => command.run(settings, &admin()?).await,
            Self::Payments(command) => command.run(settings, &admin()?).await,
            Self::Reconcile(command) => return command.run(settings, &admin()?).await,
            Self::Report(command) => command.run(settings, &admin()?).await,
            Self::Dashboard => tokens::print_link(settings, &admin()?).await,
            Self::Tokens(command) => command.run(settings, &admin()?).await,
            Self::Review(command) => command.run(settings, &admin()?).await,
            Self::Flows(command) => command.run(settings, &admin()?).await,
            Self::Stop(target) => target.stop(settings, &admin()?).await,
            Self::Resume(target) => target.resume(settings, &admin()?).await,
            Self::Apply(command) => command.run(settings, &admin()?).await,
            Self::Explain(command) => command.run(settings, &admin()?).await,
            Self::Alerts(command) => command.run(settings, &admin()?).await,
            Self::Doctor(store) => doctor::run(settings, &store).await,
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "onceward", &mut script);
                line(String::from_utf8_lossy(&script))
            }
            Self::Ca => {
                let authority: Authority = admin()?.get("/authority", &()).await?;
                settings.show(&authority, |authority| authority.root_pem.trim_end().to_owned())
            }
            Self::Sandbox(command) => command.run().await,
            Self::Maintenance(command) => command.run(settings).await,
        }?;
        Ok(ExitCode::SUCCESS)
    }
}
