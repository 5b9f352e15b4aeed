//! `onceward review`.

use anyhow::Result;
use clap::{Args, Subcommand};
use onceward_core::ReviewKind;
use onceward_server::api::{List, ReviewAction, ReviewQuery, ReviewView};

use crate::{
    admin_client::AdminClient,
    output::{or_dash, table, to_the_second},
    settings::Settings,
};

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct Review {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    filter: Filter,
}

#[derive(Args)]
struct Filter {
    /// held, replayed, suspected, unseen, unknown or reopened
    #[arg(long)]
    kind: Option<ReviewKind>,
    /// Resolved items too
    #[arg(long)]
    all: bool,
    /// Items with a lower number than this
    #[arg(long, value_name = "ITEM")]
    before: Option<i64>,
    #[arg(long, short = 'n', default_value_t = 50)]
    limit: usize,
}

#[derive(Subcommand)]
enum Action {
    /// List the open items [default]
    List(Filter),
    /// An unknown payment went through, so its money stays counted
    Happened {
        item: i64,
        /// The vendor's id for it. With this, a retry gets the payment's answer
        #[arg(long, value_name = "ID")]
        object: Option<String>,
    },
    /// An unknown payment did not go through, so a retry may make it
    DidNotHappen { item: i64 },
    /// Any other item has been dealt with. An unseen payment then counts as seen
    Close { item: i64 },
}

impl Review {
    pub(crate) async fn run(self, settings: &Settings, admin: &AdminClient) -> Result<()> {
        let (item, action) = match self.action.unwrap_or(Action::List(self.filter)) {
            Action::List(Filter { kind, all, before, limit }) => {
                let query = ReviewQuery {
                    kind,
                    with_resolved: Some(all),
                    before,
                    limit: Some(limit),
                    ..ReviewQuery::default()
                };
                return settings.show(&admin.get("/reviews", &query).await?, listed);
            }
            Action::Happened { item, object } => (item, ReviewAction::Happened { object }),
            Action::DidNotHappen { item } => (item, ReviewAction::DidNotHappen),
            Action::Close { item } => (item, ReviewAction::Close),
        };
        let review: ReviewView = admin.post(&format!("/reviews/{item}"), &action).await?;
        settings.show(&review, |review| {
            format!("Item {item} is resolved: {}.", or_dash(review.item.resolution.as_ref()))
        })
    }
}

fn listed(reviews: &List<ReviewView>) -> String {
    let rows = reviews.data.iter().map(|ReviewView { cursor, item }| {
        let resolution =
            item.resolution.as_ref().map(|how| format!(" [resolved: {how}]")).unwrap_or_default();
        let concern = &item.latest;
        [
            cursor.to_string(),
            concern.kind.to_string(),
            to_the_second(concern.at),
            item.count.to_string(),
            or_dash(concern.amount.as_ref()),
            concern.object.clone().unwrap_or_else(|| concern.payment.to_string()),
            format!("{}{resolution}", concern.reason),
        ]
    });
    let oldest = reviews.data.last().filter(|_| reviews.has_more);
    let more = oldest
        .map(|oldest| format!("\nThere are more: --before {}", oldest.cursor))
        .unwrap_or_default();
    table(
        ["ITEM", "KIND", "LATEST", "TIMES", "AMOUNT", "PAYMENT", "REASON"],
        rows,
        "Nothing to review.",
    ) + &more
}
