//! `onceward reconcile`.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Args;
use onceward_core::{
    Money, Time,
    reconcile::{Difference, Discrepancy, Line, Sum},
};
use onceward_host::now;
use onceward_server::api::{AccountView, List, ReconcileQuery, Reconciled, Reconciliation};

use super::payments::Period;
use crate::{
    admin_client::AdminClient,
    output::{note, or_dash, table, to_the_second},
    settings::Settings,
};

/// The exit status for a difference. 1 means that it could not compare, and 2 wrong usage.
const DIFFERS: u8 = 3;

#[derive(Args)]
pub(crate) struct Reconcile {
    #[command(flatten)]
    period: Period,
    /// Only this account [default: each Stripe account]
    #[arg(long)]
    account: Option<String>,
    /// Compare this connected account's balance in place of the account's own
    #[arg(long, value_name = "ID", requires = "account")]
    connected_account: Option<String>,
}

impl Reconcile {
    pub(crate) async fn run(self, settings: &Settings, admin: &AdminClient) -> Result<ExitCode> {
        let Self { period: Period { month, since, until }, account, connected_account } = self;
        let until = until.or(since.map(|_| now()));
        let names = match account {
            Some(name) => vec![name],
            None => {
                let all: List<AccountView> = admin.get("/accounts", &()).await?;
                let of_stripe = all.data.into_iter().filter(|own| own.vendor == "stripe");
                of_stripe.map(|own| own.name).collect()
            }
        };
        ensure!(
            !names.is_empty(),
            "there is no Stripe account; see `onceward accounts add --help`"
        );
        let mut all = Vec::new();
        for account in names.into_iter().map(Some) {
            let (month, connected_account) = (month.clone(), connected_account.clone());
            let query = ReconcileQuery { account, connected_account, month, since, until };
            all.push(until_done(admin, &query).await?);
        }
        settings.show(&all, |all| Vec::from_iter(all.iter().map(in_words)).join("\n\n"))?;
        let agrees = all.iter().flat_map(|own| &own.result).all(|own| own.unexplained == 0);
        Ok(if agrees { ExitCode::SUCCESS } else { DIFFERS.into() })
    }
}

async fn until_done(admin: &AdminClient, query: &ReconcileQuery) -> Result<Reconciliation> {
    loop {
        let answer: Reconciliation = admin.get("/reconciliation", query).await?;
        if answer.result.is_some() {
            return Ok(answer);
        }
        note(format_args!("{}: {} pages read so far", answer.account, answer.reads));
    }
}

fn in_words(Reconciliation { account, since, until, result, .. }: &Reconciliation) -> String {
    let mut parts =
        vec![format!("{account}, from {} to {}", to_the_second(*since), to_the_second(*until))];
    if let Some(Reconciled { comparison, unexplained, other, has_whole_balance }) = result {
        let header = ["WAY", "AT THE VENDOR", "LISTED", "MATCHED", "OUTSIDE THE PROXY"];
        parts.push(table(header, comparison.lines.iter().map(line), "No money moved."));
        let others = other
            .iter()
            .map(|own| [own.category.clone(), own.direction.to_string(), sum(&own.sum)]);
        parts.push(table(["NOT A PAYMENT", "WAY", "AT THE VENDOR"], others, ""));
        if !has_whole_balance {
            parts.push("The balance could not be read, so fees and disputes are left out.".into());
        }
        let header = ["OBJECT", "PAYMENT", "WAY", "AT THE VENDOR", "LISTED", "DIFFERENCE"];
        parts.push(table(header, comparison.differences.iter().map(difference), ""));
        parts.push(match unexplained {
            0 => "The books agree.".to_owned(),
            1 => "1 difference is not explained.".to_owned(),
            count => format!("{count} differences are not explained."),
        });
    }
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

fn sum(Sum { count, amount }: &Sum) -> String {
    format!("{amount} ({count})")
}

fn line(Line { direction, vendor, listed, matched, outside }: &Line) -> [String; 5] {
    [direction.to_string(), sum(vendor), sum(listed), sum(matched), sum(outside)]
}

fn difference(own: &Difference) -> [String; 6] {
    let side = |money: &Option<Money>, at: Option<Time>| {
        let day = |at: Time| at.timestamp().strftime("%Y-%m-%d");
        or_dash(at.map(|at| format!("{} on {}", or_dash(money.as_ref()), day(at))))
    };
    let cause = match own.cause {
        Discrepancy::OtherPeriod => "explained: one side has it in another period",
        Discrepancy::AmountDiffers => "the amounts differ",
        Discrepancy::NotAtVendor => "the vendor has no such payment",
        Discrepancy::NotListed => "it is not in the list",
        Discrepancy::ListedTwice => "it is listed twice",
        Discrepancy::OutcomeUnknown => "its outcome is unknown; see `onceward review`",
    };
    [
        or_dash(own.object.as_ref()),
        or_dash(own.payment),
        own.direction.to_string(),
        side(&own.vendor, own.vendor_at),
        side(&own.listed, own.listed_at),
        cause.to_owned(),
    ]
}
