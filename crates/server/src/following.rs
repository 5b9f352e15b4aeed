//! Follows each account's events, a page at a time. A node takes a page by putting off its due time,
//! and its result counts only if no other node has moved on meanwhile.

use std::{
    collections::BTreeSet,
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use onceward_core::{
    Account, AccountId, Blindness, Following, Look, Sighting, Span, Time, Tx, TxResult,
    machine::{self, Road, Urgency},
};
use onceward_host::now;
use onceward_store::{Lock, Session};
use quick_cache::sync::Cache;
use tokio::time::timeout;

use crate::{
    node::{Node, vendor_of},
    reads::AccountReader,
    worker,
};

const LOOK_EVERY: Duration = Duration::from_secs(1);
/// Longer than a read can take.
const TAKEN_FOR: Span = Span::minutes(1);
/// A pass begins with the newest events, which retries need most. The rest can follow a start.
const SERVES_WITHIN: Duration = Duration::from_secs(60);

/// A payment is judged on events that are at most twice this old, if the vendor answers in time.
const MOST_LAG: Duration = Duration::from_secs(45);
const PAYMENT_WAITS: Duration = Duration::from_millis(1_500);
const MOST_REMEMBERED: usize = 1_000;

/// When this node last made sure that each account's events are fresh.
pub(crate) struct Freshness(Cache<AccountId, Instant>);

impl Default for Freshness {
    fn default() -> Self {
        Self(Cache::new(MOST_REMEMBERED))
    }
}

/// A quiet account is looked at seldom. Its next payment earns the read that it then waits for.
pub(crate) async fn catch_up_before_paying(node: &Arc<Node>, account: AccountId) {
    let Freshness(checked) = &node.freshness;
    if checked.get(&account).is_some_and(|at| at.elapsed() < MOST_LAG) {
        return;
    }
    checked.remove_if(&account, |at| at.elapsed() >= MOST_LAG);
    let own = node.clone();
    let look = async move {
        if let Ok(following) = own.store.read(move |tx| tx.following(account)).await
            && following.trouble.is_none()
            && following.lag(now()).is_some_and(|lag| Duration::from(lag) > MOST_LAG)
        {
            _ = catch_up(&own, account, now(), false).await;
        }
    };
    let shared = checked.get_or_insert_async(&account, async {
        _ = timeout(PAYMENT_WAITS, worker::spawn(node, look)).await;
        Ok::<_, Infallible>(Instant::now())
    });
    _ = Box::pin(shared).await;
}

pub(crate) async fn run(node: Arc<Node>) {
    let due = || async { node.store.read(|tx| tx.accounts_to_follow(now())).await.ok() };
    let pages = |account| {
        let own = node.clone();
        async move {
            while let Ok(Some(following)) = read_page(&own, account, None).await
                && following.due_at <= Some(now())
            {}
        }
    };
    worker::for_each_account(&node, LOOK_EVERY, due, pages).await;
}

/// Reads the events until `wanted`, and with `past` what is left to import. It ends early if the vendor fails.
pub(crate) async fn catch_up(
    node: &Node,
    account: AccountId,
    wanted: Time,
    past: bool,
) -> TxResult<Following> {
    loop {
        let Some(following) = read_page(node, account, Some(wanted)).await? else { continue };
        let is_done = following.has_reached(wanted) && !(past && following.is_importing());
        if is_done || following.trouble.is_some() {
            return Ok(following);
        }
    }
}

/// A restored store has forgotten what came after its backup, and nothing shows that it was restored.
pub(crate) async fn catch_up_before_serving(node: &Node) -> TxResult<()> {
    let mut followed = node.store.read(|tx| tx.all_following()).await?;
    followed.retain(|(_, own)| own.read_until.is_some() && own.trouble != Some(Blindness::Refused));
    let each = followed.iter().map(|&(account, _)| async move {
        let result = timeout(SERVES_WITHIN, catch_up(node, account, now(), false)).await;
        if !result.is_ok_and(|own| own.is_ok_and(|own| own.trouble.is_none())) {
            tracing::warn!(
                %account,
                "its events are not all read, so the rule may not know its latest payments; run `onceward accounts sync`"
            );
        }
    });
    join_all(each).await;
    Ok(())
}

/// Nothing if another node has the page. With `wanted`, it is read whether or not it is due.
async fn read_page(
    node: &Node,
    id: AccountId,
    wanted: Option<Time>,
) -> TxResult<Option<Following>> {
    let take = move |tx: &mut Session<'_>| {
        let mut following = tx.following(id)?;
        let is_put_off = |at: Time| at > now() && at <= now() + Following::LONGEST_WAIT;
        if wanted.is_none() && following.due_at.is_some_and(is_put_off) {
            return Ok(None);
        }
        let look = following.next_look(wanted, now());
        following.due_at = Some(now() + TAKEN_FOR);
        tx.put_following(id, &following)?;
        Ok(Some((tx.account(id)?, look, following.reads)))
    };
    let Some((account, look, reads)) = node.store.write(Lock::Account(id), take).await? else {
        return Ok(None);
    };
    let vendor = vendor_of(&account)?;
    let reader = AccountReader::new(node, vendor, &account, Urgency::Background.into());
    let (page, flows) = (vendor.look(&look, &reader).await, node.flows_of(Some(id)));
    let record = move |tx: &mut Session<'_>| {
        let (mut following, account) = (tx.following(id)?, tx.account(id)?);
        if following.reads != reads {
            return Ok(None);
        }
        match &page {
            Ok(page) => {
                machine::take_in(tx, &account, &flows, (&page.sightings, Road::Page), now())?;
                let payments = new_payments(&page.sightings, &look, following.read_until);
                following.note_page(&look, page.next.clone(), payments, now());
            }
            Err(why) => following.note_failure(*why, now()),
        }
        let is_followed = following
            .trouble
            .is_none_or(|why| why == Blindness::Unreachable && account.is_followed);
        if is_followed != account.is_followed {
            tx.put_account(&Account { is_followed, ..Account::clone(&account) })?;
        }
        tx.put_following(id, &following)?;
        Ok(Some(following))
    };
    Ok(node.store.write(Lock::Account(id), record).await?)
}

/// Each once, though it has several events and the passes overlap.
fn new_payments(sightings: &[Sighting], look: &Look, read_until: Option<Time>) -> usize {
    let since = read_until.filter(|own| *own < look.until).unwrap_or(look.since);
    let moved = sightings.iter().filter(|own| own.standing.was_paid()).flat_map(|own| &own.money);
    let ids = moved.filter(|own| own.at >= since - Span::seconds(1)).map(|own| &own.id);
    BTreeSet::from_iter(ids).len()
}
