//! `onceward review`.

use anyhow::{Result, bail, ensure};
use clap::{Args, Subcommand};
use onceward_core::ReviewKind;
use onceward_server::api::{
    BulkAction, BulkResults, KeyView, List, PreviewQuery, Rememberable, Remembered, ReviewAction,
    ReviewQuery, ReviewView, Reviewed,
};

use crate::{
    admin_client::{AdminClient, segment},
    output::{is_confirmed, note, or_dash, table, to_the_second},
    settings::Settings,
};

/// Items in one request. Acting on each may wait on a vendor, and many would make it time out.
const AT_ONCE: usize = 20;
const SEND: &str = "Send the oldest request of each now, as a payment of its own?";
const REFUND: &str = "Refund each of these in full? That cannot be undone.";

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
    /// held, replayed, suspected, unseen, unknown, reopened, approval or breaker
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
    /// A hold, a replay or a suspected payment was a duplicate
    ///
    /// A held request's next attempt, within 26 hours, gets the first payment's answer, unless its
    /// payer has paid that amount on consecutive days. A replay's requests can no longer be sent.
    Confirm(Judged),
    /// Let the next attempt at a held request through, once
    Release(Judged),
    /// Send an item's oldest replayed request now, as a payment of its own. This moves money
    ///
    /// The item stays open if it has more requests, or if no money moved.
    Send(Judged),
    /// Refund a suspected payment in full, once, as a duplicate. This moves money
    Refund(Items),
    /// The application knows of an unseen payment
    MarkSeen(Items),
    /// Let a request that waits for approval through, once
    Approve(Items),
    /// Turn down a request that waits for approval
    Deny(Items),
    /// An unknown payment went through, so its money stays counted
    Happened {
        #[command(flatten)]
        items: Items,
        /// The vendor's id for it. It must have been paid. With this, a retry gets its answer
        #[arg(long, value_name = "ID", conflicts_with = "every")]
        object: Option<String>,
    },
    /// An unknown payment did not go through, so a retry may make it. The vendor is asked first
    DidNotHappen(Items),
    /// Any other item has been dealt with. An unseen payment then counts as seen
    Close(Items),
}

#[derive(Args)]
struct Items {
    #[arg(value_name = "ITEM", required_unless_present = "every", conflicts_with = "every")]
    numbers: Vec<i64>,
    /// Every open item of this kind, as after a batch that ran twice
    #[arg(long, value_name = "KIND")]
    every: Option<ReviewKind>,
    /// With --every, only this key's items
    #[arg(long, requires = "every", conflicts_with = "numbers")]
    key: Option<String>,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

#[derive(Args)]
struct Judged {
    #[command(flatten)]
    items: Items,
    /// Answer for the item's whole flow from now on, and settle its other items that this covers
    #[arg(long, conflicts_with = "every")]
    remember: bool,
}

impl Review {
    pub(crate) async fn run(self, settings: &Settings, admin: &AdminClient) -> Result<()> {
        let (items, action) = match self.action.unwrap_or(Action::List(self.filter)) {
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
            Action::Confirm(Judged { items, remember }) => {
                (items, ReviewAction::Confirm { remember })
            }
            Action::Release(Judged { items, remember }) => {
                (items, ReviewAction::Release { remember })
            }
            Action::Send(Judged { items, remember }) => (items, ReviewAction::Send { remember }),
            Action::Refund(items) => (items, ReviewAction::Refund {}),
            Action::MarkSeen(items) => (items, ReviewAction::MarkSeen {}),
            Action::Approve(items) => (items, ReviewAction::Approve {}),
            Action::Deny(items) => (items, ReviewAction::Deny {}),
            Action::Happened { items, object } => (items, ReviewAction::Happened { object }),
            Action::DidNotHappen(items) => (items, ReviewAction::DidNotHappen {}),
            Action::Close(items) => (items, ReviewAction::Close {}),
        };
        let is_bulk = items.numbers.len() != 1;
        let numbers = match action.to_remember() {
            Some(action) => items.agreed_to_remember(admin, action).await?,
            None => items.agreed(admin, &action).await?,
        };
        match numbers.as_slice() {
            [item] if !is_bulk => {
                let done = admin.post(&format!("/reviews/{item}"), &action).await?;
                settings.show(&done, |Reviewed { review, remembered }| {
                    let summary = remembered.iter().flat_map(|own| &own.summary);
                    let outcome = resolved(*item, review.item.resolution.as_ref());
                    summary.fold(outcome, |all, line| format!("{all}\n{line}"))
                })
            }
            numbers => act_on_many(settings, admin, numbers, &action).await,
        }
    }
}

impl Items {
    /// Says how far the answer reaches, and asks if that is beyond this item or sends money.
    async fn agreed_to_remember(
        self,
        admin: &AdminClient,
        action: Rememberable,
    ) -> Result<Vec<i64>> {
        let [item] = self.numbers.as_slice() else {
            bail!("--remember takes one item, and settles the others that its answer covers");
        };
        if !self.yes {
            let preview: Remembered =
                admin.get(&format!("/reviews/{item}/preview"), &PreviewQuery { action }).await?;
            if preview.settled > 0 || action == Rememberable::Send {
                note(preview.summary.join("\n"));
                ensure!(is_confirmed("Go ahead?")?, "nothing was done; give --yes to go ahead");
            }
        }
        Ok(self.numbers)
    }

    /// Asks before money is sent, and before items that were not named are touched.
    async fn agreed(self, admin: &AdminClient, action: &ReviewAction) -> Result<Vec<i64>> {
        let (kind, question) = match (action, self.every) {
            (ReviewAction::Send { .. }, None) if !self.yes => (ReviewKind::Replayed, SEND),
            (ReviewAction::Refund {}, None) if !self.yes => (ReviewKind::Suspected, REFUND),
            (_, None) => return Ok(self.numbers),
            (ReviewAction::Send { .. }, Some(kind)) => (kind, SEND),
            (ReviewAction::Refund {}, Some(kind)) => (kind, REFUND),
            (_, Some(kind)) => (kind, "Go ahead with all of these?"),
        };
        let mut open = open_items(admin, kind).await?;
        if let Some(name) = &self.key {
            let key: KeyView = admin.get(&format!("/keys/{}", segment(name)), &()).await?;
            open.retain(|review| review.item.latest.key == key.id);
        }
        open.retain(|review| self.every.is_some() || self.numbers.contains(&review.cursor));
        let chosen: Vec<i64> = open.iter().map(|review| review.cursor).collect();
        if let Some(number) = self.numbers.iter().find(|number| !chosen.contains(number)) {
            let noun = if kind == ReviewKind::Replayed { "replay" } else { "suspected payment" };
            bail!(
                "item {number} is not an open {noun}; `onceward review --kind {kind}` lists them"
            );
        }
        if !self.yes && !chosen.is_empty() {
            note(listed(&List { data: open, has_more: false, next_cursor: None }));
            ensure!(is_confirmed(question)?, "nothing was done; give --yes to go ahead");
        }
        Ok(chosen)
    }
}

/// Oldest first.
async fn open_items(admin: &AdminClient, kind: ReviewKind) -> Result<Vec<ReviewView>> {
    let mut query = ReviewQuery {
        kind: Some(kind),
        after: Some(0),
        limit: Some(1_000),
        ..ReviewQuery::default()
    };
    let mut all = Vec::new();
    while query.after.is_some() {
        let page: List<ReviewView> = admin.get("/reviews", &query).await?;
        query.after = page.next_cursor;
        all.extend(page.data);
    }
    Ok(all)
}

async fn act_on_many(
    settings: &Settings,
    admin: &AdminClient,
    numbers: &[i64],
    action: &ReviewAction,
) -> Result<()> {
    let mut all = BulkResults::default();
    for some in numbers.chunks(AT_ONCE) {
        let bulk = BulkAction { items: some.to_vec(), action: action.clone() };
        all.results.extend(admin.post::<BulkResults>("/reviews", &bulk).await?.results);
    }
    settings.show(&all, |all| {
        let lines = all.results.iter().map(|result| match &result.error {
            Some(error) => format!("Item {} failed: {}.", result.item, error.message),
            None => resolved(result.item, result.resolution.as_ref()),
        });
        lines.reduce(|all, line| format!("{all}\n{line}")).unwrap_or("No such item is open.".into())
    })?;
    let failures = all.results.iter().filter(|result| result.error.is_some()).count();
    ensure!(failures == 0, "{failures} of {} items failed", numbers.len());
    Ok(())
}

fn resolved(item: i64, how: Option<&String>) -> String {
    match how {
        Some(how) => format!("Item {item} is resolved: {how}."),
        None => format!("Item {item} stays open: one of its requests was sent, and it has more."),
    }
}

fn listed(reviews: &List<ReviewView>) -> String {
    let rows = reviews.data.iter().map(|ReviewView { cursor, item }| {
        let concern = &item.latest;
        let mark = match &item.resolution {
            Some(how) => format!(" [resolved: {how}]"),
            None if concern.kind == ReviewKind::Held && !concern.can_be_released => {
                " [cannot be released: it needs a new Idempotency-Key]".into()
            }
            None => String::new(),
        };
        [
            cursor.to_string(),
            concern.kind.to_string(),
            to_the_second(concern.at),
            item.count.to_string(),
            or_dash(concern.amount.as_ref()),
            concern.object.clone().unwrap_or_else(|| or_dash(concern.claim)),
            format!("{}{mark}", concern.reason),
        ]
    });
    let more = reviews
        .next_cursor
        .map(|next| format!("\nThere are more: --before {next}"))
        .unwrap_or_default();
    table(
        ["ITEM", "KIND", "LATEST", "TIMES", "AMOUNT", "PAYMENT", "REASON"],
        rows,
        "Nothing to review.",
    ) + &more
}
