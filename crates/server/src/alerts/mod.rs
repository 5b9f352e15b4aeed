//! Alerts reach webhooks at least once: they are stored with what caused them, gathered into a
//! message in an outbox, and sent until they arrive.

mod message;

use std::{sync::Arc, time::Duration};

use onceward_core::{Digest, Span, Tx, TxResult};
use onceward_host::now;
use onceward_store::{Letter, Lock, Session, Webhook};
use tokio::{task::JoinSet, time::sleep};

pub(crate) use self::message::{Message, new_signing_secret, post};
use crate::node::Node;

const LOOK_EVERY: Duration = Duration::from_secs(1);
/// Alerts are gathered into one message until none has come for `QUIET_FOR`, or the first is
/// `LONGEST_GATHERING` old.
const QUIET_FOR: Span = Span::seconds(5);
const LONGEST_GATHERING: Span = Span::minutes(2);
/// In one transaction. It is kept small, since payments can be queued behind it.
const ALERTS_AT_ONCE: usize = 200;
const LETTERS_AT_ONCE: usize = 20;
/// How long a node has a message to itself. It outlasts an attempt, so two nodes do not both send
/// it.
const LEASE: Span = Span::seconds(30);
const SOONEST_RETRY: Span = Span::seconds(2);
const GIVE_UP_AFTER: Span = Span::days(3);

pub(crate) async fn run(node: Arc<Node>) {
    loop {
        sleep(LOOK_EVERY).await;
        // While the store is away, calls and the health check say so.
        _ = gather(&node).await;
        _ = deliver(&node).await;
    }
}

/// A batch at a time, each added to a draft that is itself in the store.
async fn gather(node: &Node) -> TxResult<()> {
    let is_ripe = node.store.write(Lock::Nothing, |tx| {
        let is_ripe = |(oldest, newest)| {
            now().since(newest) >= QUIET_FOR
                || now().since(oldest) >= LONGEST_GATHERING
                || newest > now() + QUIET_FOR
        };
        Ok(tx.waiting_alerts_span()?.is_some_and(is_ripe))
    });
    if is_ripe.await? {
        while node.store.write(Lock::Registry, gather_some).await? {}
    }
    Ok(())
}

/// Returns whether more are waiting.
fn gather_some(tx: &mut Session<'_>) -> TxResult<bool> {
    let mut draft = Message::load_draft(tx)?;
    for alert in tx.take_alerts(ALERTS_AT_ONCE)? {
        // An alert is dropped if its review item has been resolved meanwhile, as by a retry.
        let item = alert.review.map(|(item, kind)| tx.review(item, kind)).transpose()?;
        if item.is_none_or(|item| item.is_some_and(|item| item.resolution.is_none())) {
            draft.add(&alert);
        }
    }
    // Alerts that have only just come are left for the next message, or a steady stream would delay
    // this one for ever.
    let has_more =
        tx.waiting_alerts_span()?.is_some_and(|(oldest, _)| now().since(oldest) >= QUIET_FOR);
    if !has_more {
        let message = std::mem::take(&mut draft);
        for webhook in tx.webhooks()?.into_iter().filter(|_| !message.is_empty()) {
            tx.put_letter(&letter(&message, &webhook), now())?;
        }
    }
    draft.save_draft(tx)?;
    Ok(has_more)
}

pub(crate) fn letter(message: &Message, to: &Webhook) -> Letter {
    let (id, body) = (Digest(rand::random()), message.body_for(to, now()));
    Letter { id, webhook: to.name.clone(), body, written_at: now(), last_error: None }
}

async fn deliver(node: &Arc<Node>) -> TxResult<()> {
    let take = node.store.write(Lock::Registry, |tx| {
        let letters = tx.letters_due(now(), LETTERS_AT_ONCE)?;
        letters.iter().try_for_each(|letter| tx.put_letter(letter, now() + LEASE))?;
        Ok((if letters.is_empty() { Vec::new() } else { tx.webhooks()? }, letters))
    });
    let ((webhooks, letters), mut attempts) = (take.await?, JoinSet::new());
    for letter in letters {
        let to = webhooks.iter().find(|webhook| webhook.name == letter.webhook).cloned();
        attempts.spawn(attempt(node.clone(), to, letter));
    }
    attempts.join_all().await.into_iter().collect()
}

async fn attempt(node: Arc<Node>, to: Option<Webhook>, letter: Letter) -> TxResult<()> {
    let last_error = match to {
        Some(to) => post(&node.upstream.pooled, &to, &letter).await.err(),
        None => None,
    };
    let age = now().since(letter.written_at);
    let confirmed = node.upstream.witness.confirmed();
    let gives_up = confirmed.is_some_and(|time| time.since(letter.written_at) >= GIVE_UP_AFTER);
    if let Some(error) = &last_error {
        tracing::warn!(webhook = letter.webhook, %error, gave_up = gives_up, "an alert did not arrive");
    }
    let letter = Letter { last_error, ..letter };
    let note = node.store.write(Lock::Registry, move |tx| match letter.last_error {
        Some(_) if !gives_up => {
            tx.put_letter(&letter, now() + age.clamp(SOONEST_RETRY, Span::hours(1)))
        }
        _ => tx.remove_letter(letter.id),
    });
    Ok(note.await?)
}
