//! `onceward review`.

mod shown;

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Subcommand};
use onceward_core::{FlowId, ReviewKind};
use onceward_server::api::{
    BulkAction, BulkResults, ItemView, List, PreviewQuery, Rememberable, Remembered, ReviewAction,
    ReviewQuery, Reviewed,
};

use self::shown::{batches, described, listed};
use crate::{
    admin_client::AdminClient,
    output::{is_confirmed, note},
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
    #[command(flatten)]
    among: Among,
    /// Resolved items too
    #[arg(long)]
    all: bool,
    /// Items with a lower number than this
    #[arg(long, value_name = "ITEM")]
    before: Option<i64>,
    #[arg(long, short = 'n', default_value_t = 50)]
    limit: usize,
}

#[derive(Args, Default, PartialEq)]
struct Among {
    /// Only this key's items
    #[arg(long)]
    key: Option<String>,
    /// Only this flow's, by its id
    #[arg(long)]
    flow: Option<FlowId>,
    /// Only those whose request had this X-Agent-Run-Id
    #[arg(long)]
    run: Option<String>,
    /// Only this batch's, as `onceward review batches` names it
    #[arg(long)]
    batch: Option<String>,
    /// Only those with this in a customer, an id, an amount, a description or metadata
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
}

impl Among {
    fn query(self, kind: Option<ReviewKind>) -> ReviewQuery {
        let Self { key, flow, run, batch, search } = self;
        ReviewQuery { kind, key, flow, run, batch, search, ..ReviewQuery::default() }
    }
}

#[derive(Subcommand)]
enum Action {
    /// List the open items [default]
    List(Filter),
    /// Show one item's two requests side by side
    Show { item: i64 },
    /// List the items that came together, as from a job that ran twice, with their totals
    Batches(Among),
    /// A hold, a replay or a suspected payment was a duplicate
    ///
    /// A held request's next attempt, within 26 hours, gets the first payment's answer, unless its
    /// payer has paid that amount on consecutive days. A replay's requests are not sent.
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
    /// Take back a decision that moved no money, and open its item again
    Undo {
        #[arg(value_name = "ITEM", required = true)]
        numbers: Vec<i64>,
    },
}

#[derive(Args, Default)]
struct Items {
    #[arg(value_name = "ITEM", required_unless_present = "every", conflicts_with = "every")]
    numbers: Vec<i64>,
    /// Every open item of this kind, as after a batch that ran twice
    #[arg(long, value_name = "KIND")]
    every: Option<ReviewKind>,
    #[command(flatten)]
    among: Among,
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
            Action::List(Filter { kind, among, all, before, limit }) => {
                let query = ReviewQuery {
                    with_resolved: Some(all),
                    before,
                    limit: Some(limit),
                    ..among.query(kind)
                };
                return settings.show(&admin.get("/reviews", &query).await?, listed);
            }
            Action::Show { item } => {
                return settings
                    .show(&admin.get(&format!("/reviews/{item}"), &()).await?, described);
            }
            Action::Batches(among) => {
                return settings
                    .show(&admin.get("/reviews/batches", &among.query(None)).await?, batches);
            }
            Action::Undo { numbers } => {
                (Items { numbers, ..Items::default() }, ReviewAction::Undo {})
            }
            Action::Confirm(Judged { items, remember }) => {
                (items, ReviewAction::Confirm { remember })
            }
            Action::Release(Judged { items, remember }) => {
                (items, ReviewAction::Release { remember })
            }
            Action::Send(Judged { items, remember }) => {
                (items, ReviewAction::Send { remember, count: None })
            }
            Action::Refund(items) => (items, ReviewAction::Refund {}),
            Action::MarkSeen(items) => (items, ReviewAction::MarkSeen {}),
            Action::Approve(items) => (items, ReviewAction::Approve {}),
            Action::Deny(items) => (items, ReviewAction::Deny {}),
            Action::Happened { items, object } => (items, ReviewAction::Happened { object }),
            Action::DidNotHappen(items) => (items, ReviewAction::DidNotHappen {}),
            Action::Close(items) => (items, ReviewAction::Close {}),
        };
        ensure!(
            items.every.is_some() || items.among == Among::default(),
            "--key, --flow, --run, --batch and --search narrow --every; give that, or items' numbers alone"
        );
        let is_bulk = items.numbers.len() != 1;
        let chosen = match action.to_remember() {
            Some(word) => items.agreed_to_remember(admin, word, &action).await?,
            None => items.agreed(admin, &action).await?,
        };
        match chosen.as_slice() {
            [(item, count)] if !is_bulk => {
                let done =
                    admin.post(&format!("/reviews/{item}"), &counted(&action, *count)).await?;
                settings.show(&done, |Reviewed { review, remembered }| {
                    let summary = remembered.iter().flat_map(|own| &own.summary);
                    let outcome = resolved(*item, review.item.resolution.as_ref(), &action);
                    summary.fold(outcome, |all, line| format!("{all}\n{line}"))
                })
            }
            chosen => act_on_many(settings, admin, chosen, &action).await,
        }
    }
}

/// An item's number. For a send, also how many requests it had when it was shown.
type Chosen = (i64, Option<u64>);

fn counted(action: &ReviewAction, count: Option<u64>) -> ReviewAction {
    match *action {
        ReviewAction::Send { remember, .. } => ReviewAction::Send { remember, count },
        _ => action.clone(),
    }
}

fn chosen(item: &ItemView, action: &ReviewAction) -> Chosen {
    let is_open = item.review.item.resolution.is_none();
    let sends = is_open && matches!(action, ReviewAction::Send { .. });
    (item.review.cursor, sends.then_some(item.review.item.count))
}

impl Items {
    /// Says how far the answer reaches, and asks if that is beyond this item or sends money.
    async fn agreed_to_remember(
        self,
        admin: &AdminClient,
        word: Rememberable,
        action: &ReviewAction,
    ) -> Result<Vec<Chosen>> {
        let [number] = self.numbers.as_slice() else {
            bail!("--remember takes one item, and settles the others that its answer covers");
        };
        let item: ItemView = admin.get(&format!("/reviews/{number}"), &()).await?;
        if !self.yes {
            let query = PreviewQuery { action: word };
            let preview: Remembered =
                admin.get(&format!("/reviews/{number}/preview"), &query).await?;
            if preview.settled > 0 || word == Rememberable::Send {
                note(preview.summary.join("\n"));
                ensure!(is_confirmed("Go ahead?")?, "nothing was done; give --yes to go ahead");
            }
        }
        Ok(vec![chosen(&item, action)])
    }

    /// Asks before money is sent, and before items that were not named are touched.
    async fn agreed(self, admin: &AdminClient, action: &ReviewAction) -> Result<Vec<Chosen>> {
        let (kind, question) = match (action, self.every) {
            (ReviewAction::Send { .. }, None) if !self.yes => (ReviewKind::Replayed, SEND),
            (ReviewAction::Refund {}, None) if !self.yes => (ReviewKind::Suspected, REFUND),
            (_, None) => {
                return Ok(self.numbers.into_iter().map(|number| (number, None)).collect());
            }
            (ReviewAction::Send { .. }, Some(kind)) => (kind, SEND),
            (ReviewAction::Refund {}, Some(kind)) => (kind, REFUND),
            (_, Some(kind)) => (kind, "Go ahead with all of these?"),
        };
        let mut open = open_items(admin, self.among.query(Some(kind))).await?;
        open.retain(|item| self.every.is_some() || self.numbers.contains(&item.review.cursor));
        let all: Vec<Chosen> = open.iter().map(|item| chosen(item, action)).collect();
        if let Some(number) =
            self.numbers.iter().find(|number| all.iter().all(|own| own.0 != **number))
        {
            let noun = if kind == ReviewKind::Replayed { "replay" } else { "suspected payment" };
            bail!(
                "item {number} is not an open {noun}; `onceward review --kind {kind}` lists them"
            );
        }
        if !self.yes && !all.is_empty() {
            let total = shown::total(&open);
            note(listed(&List { data: open, has_more: false, next_cursor: None }));
            note(total);
            ensure!(is_confirmed(question)?, "nothing was done; give --yes to go ahead");
        }
        Ok(all)
    }
}

/// Oldest first.
async fn open_items(admin: &AdminClient, query: ReviewQuery) -> Result<Vec<ItemView>> {
    let mut query = ReviewQuery { after: Some(0), limit: Some(1_000), ..query };
    let mut all = Vec::new();
    while query.after.is_some() {
        let page: List<ItemView> = admin.get("/reviews", &query).await?;
        query.after = page.next_cursor;
        all.extend(page.data);
    }
    Ok(all)
}

async fn act_on_many(
    settings: &Settings,
    admin: &AdminClient,
    chosen: &[Chosen],
    action: &ReviewAction,
) -> Result<()> {
    let (mut all, mut outcome) = (BulkResults::default(), Ok(()));
    for some in chosen.chunk_by(|one, next| one.1 == next.1).flat_map(|run| run.chunks(AT_ONCE)) {
        let (items, count) =
            (some.iter().map(|own| own.0).collect(), some.first().and_then(|own| own.1));
        let bulk = BulkAction { items, action: counted(action, count) };
        outcome = admin
            .post("/reviews", &bulk)
            .await
            .map(|own: BulkResults| all.results.extend(own.results));
        if outcome.is_err() {
            break;
        }
    }
    // Also when it was cut short, since what was done stays done.
    settings.show(&all, |all| {
        let lines = all.results.iter().map(|result| match &result.error {
            Some(error) => format!("Item {} failed: {}.", result.item, error.message),
            None => resolved(result.item, result.resolution.as_ref(), action),
        });
        let none = if chosen.is_empty() { "No such item is open." } else { "" };
        lines.reduce(|all, line| format!("{all}\n{line}")).unwrap_or(none.into())
    })?;
    let (asked, failures) =
        (chosen.len(), all.results.iter().filter(|own| own.error.is_some()).count());
    let succeeded = all.results.len() - failures;
    outcome.with_context(|| {
        format!("it was cut short after {succeeded} of {asked} items succeeded; `onceward review` shows what is still open")
    })?;
    ensure!(failures == 0, "{failures} of {asked} items failed, and {succeeded} succeeded");
    Ok(())
}

fn resolved(item: i64, how: Option<&String>, action: &ReviewAction) -> String {
    match (how, action) {
        (Some(how), _) => format!("Item {item} is resolved: {how}."),
        (None, ReviewAction::Send { .. }) => {
            format!("Item {item} stays open: one of its requests was sent, and it has more.")
        }
        (None, _) => format!("Item {item} is open again."),
    }
}
