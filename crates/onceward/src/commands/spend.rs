//! `onceward spend`.

use anyhow::Result;
use clap::Args;
use onceward_server::api::{self, List, SpendQuery};

use crate::{
    admin_client::AdminClient,
    output::{or_dash, table, to_the_second},
    settings::Settings,
};

#[derive(Args)]
pub(crate) struct Spend {
    /// Only this key
    #[arg(long)]
    key: Option<String>,
    /// Only this account's keys
    #[arg(long)]
    account: Option<String>,
}

impl Spend {
    pub(crate) async fn run(self, settings: &Settings, admin: &AdminClient) -> Result<()> {
        settings.show(
            &admin
                .get(
                    "/spend",
                    &SpendQuery { key: self.key, account: self.account, ..SpendQuery::default() },
                )
                .await?,
            listed,
        )
    }
}

fn listed(spend: &List<api::Spend>) -> String {
    let rows = spend.data.iter().map(|row| {
        // A count has no unit here, since it may be of payments, messages or recipients.
        let unit = row.currency.as_ref().map(|code| format!(" {}", code.as_str().to_uppercase()));
        let unit = unit.unwrap_or_default();
        [
            row.key_name.clone().unwrap_or_else(|| format!("(account {})", row.account)),
            row.cap.as_ref().map_or("none (this month)".to_owned(), ToString::to_string),
            format!("{}{unit}", row.spent),
            or_dash(row.left.map(|left| format!("{left}{unit}"))),
            or_dash(row.forecast.map(|forecast| format!("{forecast}{unit}"))),
            or_dash(row.resets_at.map(to_the_second)),
        ]
    });
    table(
        ["KEY", "CAP", "SPENT OR RESERVED", "LEFT", "FORECAST", "RESETS"],
        rows,
        "No key has a cap, or has spent anything this month.",
    )
}
