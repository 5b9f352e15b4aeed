//! `onceward payments`.

use anyhow::Result;
use clap::Args;
use onceward_core::{Direction, PaymentState, Time, books::Initiator};
use onceward_server::api::{self, PaymentQuery, PaymentRow};

use super::log::moment;
use crate::{
    admin_client::AdminClient,
    output::{note, or_dash, table, to_the_second},
    settings::Settings,
};

#[derive(Args)]
pub(crate) struct Payments {
    /// The whole of a payer's id, the vendor's id for a payment, or Onceward's
    search: Option<String>,
    #[command(flatten)]
    period: Period,
    /// Only this account
    #[arg(long)]
    account: Option<String>,
    /// Only this key
    #[arg(long)]
    key: Option<String>,
    /// proxy, outside, or vendor for what the vendor did by itself
    #[arg(long)]
    origin: Option<Initiator>,
    /// paid, refunded, pending, authorised, unpaid, no_money, cancelled, failed or unknown
    #[arg(long)]
    state: Option<PaymentState>,
    /// in or out
    #[arg(long)]
    direction: Option<Direction>,
    /// How many of the newest to show
    #[arg(long, short = 'n', default_value_t = 50, conflicts_with = "export")]
    limit: usize,
    /// Write all of them, oldest first, as CSV. With --json, as JSON Lines
    #[arg(long)]
    export: bool,
}

#[derive(Args)]
pub(super) struct Period {
    /// A calendar month in UTC, as 2026-10
    #[arg(long, conflicts_with_all = ["since", "until"])]
    pub month: Option<String>,
    /// As 7d, 2026-10-01 or 2026-10-01T09:30:00Z
    #[arg(long, value_parser = moment, value_name = "WHEN")]
    pub since: Option<Time>,
    /// Only what is before this
    #[arg(long, value_parser = moment, value_name = "WHEN")]
    pub until: Option<Time>,
}

impl Payments {
    pub(crate) async fn run(self, settings: &Settings, admin: &AdminClient) -> Result<()> {
        let Self { search, period, account, key, origin, state, direction, limit, export } = self;
        let Period { month, since, until } = period;
        let (cursor, limit) = (None, (!export).then_some(limit));
        let query = PaymentQuery {
            account,
            key,
            origin,
            state,
            direction,
            search,
            month,
            since,
            until,
            cursor,
            limit,
        };
        if export {
            let ending = if settings.json { "jsonl" } else { "csv" };
            return admin.download(&format!("/exports/payments.{ending}"), &query).await;
        }
        let list: api::Payments = admin.get("/payments", &query).await?;
        settings.show(&list, |list| {
            let header = ["TIME", "PAYER", "FROM", "STATE", "WAY", "MOVED", "OBJECT", "FLOW"];
            table(header, list.rows.data.iter().map(cells), "No payment matches.")
        })?;
        if !list.is_current {
            note("The newest calls are still being listed; run this again for them.");
        } else if list.rows.has_more {
            note("There are older ones. --export writes them all.");
        }
        Ok(())
    }
}

fn cells(view: &PaymentRow) -> [String; 8] {
    let payment = &view.row.item;
    [
        to_the_second(payment.at),
        or_dash(payment.payer.as_ref()),
        view.key_name.clone().unwrap_or_else(|| format!("({})", payment.origin)),
        payment.state.as_str().replace('_', " "),
        payment.direction.to_string(),
        or_dash(view.moved.as_ref().filter(|_| payment.state.has_moved())),
        payment.object.clone().unwrap_or_else(|| payment.id.to_string()),
        view.flow_name.clone().unwrap_or_else(|| payment.operation.clone()),
    ]
}
