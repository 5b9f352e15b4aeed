//! `onceward report`.

use anyhow::Result;
use clap::{Args, ValueEnum};
use onceward_core::Time;
use onceward_core::spend::Measure;
use onceward_server::api::{self, ReportQuery};
use onceward_store::Grouping;

use super::log::moment;
use crate::{
    admin_client::AdminClient,
    output::{note, or_dash, table},
    settings::Settings,
};

#[derive(Args)]
pub(crate) struct Report {
    #[arg(long, value_enum, default_value = "key")]
    by: By,
    /// Replays and holds, and those that observe mode let through, in place of spend
    #[arg(long)]
    duplicates: bool,
    /// A calendar month in UTC, as 2026-10
    #[arg(long, conflicts_with_all = ["since", "until"])]
    month: Option<String>,
    /// Its whole day counts, in UTC. As 7d or 2026-10-01 [default: 30d]
    #[arg(long, value_parser = moment, value_name = "WHEN")]
    since: Option<Time>,
    /// Only days that start before this
    #[arg(long, value_parser = moment, value_name = "WHEN")]
    until: Option<Time>,
    /// Only this account
    #[arg(long)]
    account: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum By {
    Key,
    Run,
    Counterparty,
    Day,
}

impl Report {
    pub(crate) async fn run(self, settings: &Settings, admin: &AdminClient) -> Result<()> {
        let Self { by, duplicates, month, since, until, account } = self;
        let (by, title) = match by {
            By::Key => (Grouping::Key, "KEY"),
            By::Run => (Grouping::Run, "RUN"),
            By::Counterparty => (Grouping::Counterparty, "COUNTERPARTY"),
            By::Day => (Grouping::Day, "DAY"),
        };
        let path = if duplicates { "/reports/duplicates" } else { "/reports/spend" };
        let mut query =
            ReportQuery { by: Some(by), month, since, until, account, ..ReportQuery::default() };
        let mut report: api::Report = admin.get(path, &query).await?;
        while let Some(cursor) = report.rows.next_cursor {
            query.cursor = Some(cursor);
            let earlier = std::mem::replace(&mut report, admin.get(path, &query).await?);
            report.rows.data.splice(..0, earlier.rows.data);
            report.is_current &= earlier.is_current;
        }
        if !report.is_current {
            note("The newest calls are still being added up; run this again for them.");
        }
        settings.show(&report, |report| {
            let header = [title, "ACCOUNT", "WHAT", "COUNT", "AMOUNT"];
            table(header, report.rows.data.iter().map(cells), "Nothing in this period.")
        })
    }
}

fn cells(row: &api::ReportRow) -> [String; 5] {
    let what = match row.measure {
        Measure::In => "money in",
        Measure::Out => "money out",
        Measure::Replayed => "replayed",
        Measure::Held => "held",
        Measure::WouldBeReplayed => "would be replayed",
        Measure::WouldBeHeld => "would be held",
    };
    let group = or_dash(row.key_name.as_ref().or(row.group.as_ref()));
    [
        group,
        row.account.clone(),
        what.to_owned(),
        row.count.to_string(),
        or_dash(row.amount.as_ref()),
    ]
}
