//! `onceward log`.

use std::{collections::BTreeSet, time::Duration};

use anyhow::Result;
use clap::Args;
use jiff::civil::Date;
use onceward_core::{CallId, Invalid, Span, Time, Verdict, machine::LONGEST_SEND};
use onceward_host::now;
use onceward_server::api::{CallQuery, CallView, List};

use crate::{
    admin_client::AdminClient,
    output::{line, or_dash, table, to_the_second},
    settings::Settings,
};

const POLL_EVERY: Duration = Duration::from_millis(500);
/// On PostgreSQL a row can appear after one with a higher cursor. So `--follow` keeps reading rows
/// again until they are this old.
const SETTLES_WITHIN: Span = Span::seconds(3);
const PAGE: usize = 1_000;

/// The flags that choose which calls are shown.
#[derive(Args)]
pub(super) struct Filter {
    /// Only this key's calls
    #[arg(long)]
    key: Option<String>,
    /// Only this account's calls
    #[arg(long)]
    account: Option<String>,
    /// forwarded, replayed, held or refused
    #[arg(long)]
    verdict: Option<Verdict>,
    /// Calls that observe mode forwarded, and enforcing would have replayed or held
    #[arg(long, value_name = "VERDICT")]
    would_be: Option<Verdict>,
    /// As payment_intents.create
    #[arg(long)]
    operation: Option<String>,
    /// Calls that made, or were matched with, this object of the vendor's
    #[arg(long, value_name = "ID")]
    object: Option<String>,
    /// The call with this Onceward-Request-Id
    #[arg(long)]
    id: Option<CallId>,
    /// A counterparty, a run, an object, a payment (pay_…) for its attempts, or an idempotency key:
    /// the application's, or the one that the vendor saw
    #[arg(long, value_name = "ID")]
    search: Option<String>,
    /// As 2h, 2026-10-01 or 2026-10-01T09:30:00Z
    #[arg(long, value_parser = moment, value_name = "WHEN")]
    since: Option<Time>,
    /// Only calls before this
    #[arg(long, value_parser = moment, value_name = "WHEN")]
    until: Option<Time>,
}

#[derive(Args)]
pub(crate) struct Log {
    #[command(flatten)]
    filter: Filter,
    /// How many of the newest calls to show
    #[arg(long, short = 'n', default_value_t = 50)]
    limit: usize,
    /// Go on printing calls as they end. With --json, one object a line
    #[arg(long, short)]
    follow: bool,
}

impl Filter {
    pub(super) fn query(self) -> CallQuery {
        let Self { key, account, verdict, would_be, operation, object, id, search, since, until } =
            self;
        CallQuery {
            id,
            key,
            account,
            verdict,
            would_be,
            operation,
            object,
            search,
            since,
            until,
            ..CallQuery::default()
        }
    }
}

pub(super) fn moment(text: &str) -> Result<Time, Invalid> {
    let midnight = || {
        format!("{}T00:00Z", text.parse::<Date>().ok().filter(|_| text.len() == 10)?).parse().ok()
    };
    let found = text
        .parse()
        .ok()
        .or_else(|| text.parse::<Span>().ok().map(|ago| now() - ago))
        .or_else(midnight);
    found.ok_or_else(|| Invalid("write 2h, 2026-10-01 or 2026-10-01T09:30:00Z".into()))
}

impl Log {
    pub(crate) async fn run(self, settings: &Settings, admin: &AdminClient) -> Result<()> {
        let Self { filter, limit, follow } = self;
        let mut query = filter.query();
        let mut newest = List::<CallView> { data: Vec::new(), has_more: true, next_cursor: None };
        while newest.has_more && newest.data.len() < limit.max(1) {
            query.before = newest.data.last().map(|call| call.row.cursor);
            query.limit = Some((limit.max(1) - newest.data.len()).min(PAGE));
            let page: List<CallView> = admin.get("/calls", &query).await?;
            newest.data.extend(page.data);
            newest.has_more = page.has_more;
        }
        newest.data.reverse();
        if follow {
            let after = newest.data.first().map_or(0, |oldest| oldest.row.cursor - 1);
            return keep_printing(
                settings,
                admin,
                CallQuery { before: None, limit: Some(PAGE), ..query },
                after,
            )
            .await;
        }
        let header =
            ["TIME", "KEY", "OPERATION", "AMOUNT", "VERDICT", "STATUS", "OBJECT", "REASON"];
        settings
            .show(&newest, |calls| table(header, calls.data.iter().map(cells), "No calls match."))
    }
}

async fn keep_printing(
    settings: &Settings,
    admin: &AdminClient,
    mut query: CallQuery,
    mut done_until: i64,
) -> Result<()> {
    let mut printed = BTreeSet::new();
    loop {
        let (mut is_all_done, mut has_more) = (true, true);
        query.after = Some(done_until);
        while has_more {
            let page: List<CallView> = admin.get("/calls", &query).await?;
            for call in &page.data {
                let (cursor, age) = (call.row.cursor, now().since(call.row.item.at));
                let has_ended = call.row.item.completion.status.is_some() || age > LONGEST_SEND;
                if has_ended && printed.insert(cursor) {
                    line(if settings.json {
                        serde_json::to_string(call)?
                    } else {
                        cells(call).join("  ")
                    })?;
                }
                is_all_done &= has_ended && age > SETTLES_WITHIN;
                done_until = if is_all_done { cursor } else { done_until };
                query.after = Some(cursor);
            }
            has_more = page.has_more;
        }
        printed.retain(|cursor| *cursor > done_until);
        tokio::time::sleep(POLL_EVERY).await;
    }
}

fn cells(call: &CallView) -> [String; 8] {
    let row = &call.row.item;
    let would_be = row.would_be.map(|verdict| format!(" (would be {verdict})")).unwrap_or_default();
    let code = row.completion.code.map(|code| format!(" {code}")).unwrap_or_default();
    [
        to_the_second(row.at),
        or_dash(call.key_name.as_ref()),
        row.operation.clone().unwrap_or_else(|| format!("{} {}", row.method, row.path)),
        or_dash(row.amount.as_ref()),
        format!("{}{would_be}", row.verdict),
        format!("{}{code}", or_dash(row.completion.status)),
        or_dash(row.completion.object.as_ref()),
        row.reason.clone(),
    ]
}
