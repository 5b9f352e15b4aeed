//! `remember`: a word on one review item becomes its flow's answer, and settles the items like it.

use std::{collections::BTreeMap, sync::Arc};

use axum::{
    Json,
    extract::{Path, State},
};
use futures_util::future::join_all;
use onceward_core::{
    AccountId, Claim, Concern, FlowId, Guidance, ItemId, Pairing, Review, ReviewKind, Tx, TxResult,
    machine::{self, Resolution},
    rule::flow::{Flows, Judgement, Sketch},
};
use onceward_host::now;
use onceward_store::{Lock, Page, ReviewFilter, Session, Turn};

use super::{
    Admin, actions,
    error::{ApiError, ApiResult, Filter},
    flows::{self, Policies, counted},
    reviews::{not_for, numbered},
    sending,
};
use crate::{
    api::{PreviewQuery, Rememberable, Remembered, ReviewView},
    node::Node,
};

/// Payments wait behind an operator's writes, and get their turn between two lots of this many.
const SETTLED_AT_ONCE: usize = 100;
const READ_AT_ONCE: usize = 1_000;
const MOST_NUMBERS_SAID: usize = 10;
/// In the resolution of an item that no person looked at.
const BY_AN_ANSWER: &str = ", by the answer to item ";

/// A person's word on the two payments of one item.
#[derive(Clone)]
struct Word {
    number: i64,
    first: Claim,
    pairing: Pairing,
    judgement: Judgement,
}

/// An account's flows, once a word is in them.
struct Answered {
    flows: Flows,
    flow: FlowId,
    scope: Scope,
}

/// What an item of the flow has to fit.
#[derive(Clone, Copy)]
struct Scope {
    /// The item that the word was on.
    number: i64,
    account: AccountId,
    answer: Guidance,
    judgement: Judgement,
}

/// The flow's open items that an answer covers.
#[derive(Default)]
struct Covered {
    to_settle: Vec<(ItemId, ReviewKind)>,
    /// By number, with how many requests each has. Only a person sends those.
    to_send: BTreeMap<i64, u64>,
}

pub(super) async fn preview(
    State(admin): State<Admin>,
    Path(number): Path<i64>,
    Filter(PreviewQuery { action }): Filter<PreviewQuery>,
) -> ApiResult<Json<Remembered>> {
    let load = move |tx: &mut Session<'_>| {
        let review = numbered(tx, number)?;
        let word = Word::on(tx, &review, action)?;
        let answered = word.tried(tx)?;
        let mut covered = answered.covered(tx)?;
        let sends = action == Rememberable::Send && review.item.resolution.is_none();
        covered.to_send.entry(number).and_modify(|requests| *requests -= u64::from(sends));
        covered.to_send.retain(|_, requests| *requests > 0);
        let own =
            sends.then(|| format!("Item {number}'s oldest request is sent. This moves money."));
        let settles = others("settles", covered.to_settle.len(), word.judgement);
        let notes = own.into_iter().chain([settles]);
        Ok(answered.report(&word, covered.to_settle.len(), &covered, notes))
    };
    admin.node.look_at_length(load).await.map(Json)
}

/// The action and the answer are one transaction. The other items follow, and each stands alone.
pub(super) async fn act(
    node: &Arc<Node>,
    review: ReviewView,
    action: Rememberable,
) -> ApiResult<Remembered> {
    let own = review.clone();
    // Tried first, so that no money is sent for an answer that would be refused.
    let word = node
        .look(move |tx| Word::on(tx, &own, action).and_then(|word| word.tried(tx).and(Ok(word))))
        .await?;
    let ReviewView { cursor: number, item: Review { latest, resolution, .. } } = review.clone();
    let Concern { item, kind, account, .. } = latest;
    let sends = action == Rememberable::Send && resolution.is_none();
    let sent = if sends { Some(sending::send(node, &review).await?) } else { None };
    let own = word.clone();
    let record = move |tx: &mut Session<'_>| {
        let answered = own.tried(tx)?;
        match action {
            Rememberable::Send => sent.map_or(Ok(()), |sent| sent.record(tx)),
            Rememberable::Release => overrule(tx, item, kind, Resolution::Release),
            Rememberable::Confirm => overrule(tx, item, kind, Resolution::Confirm),
        }?;
        tx.change_flows(account, |flows| flows.remember(&own.first, &own.pairing, own.judgement))?;
        Ok(Arc::new(answered))
    };
    let answered = node.change_with_flows(Lock::Account(account), record).await?;

    let own = answered.clone();
    let (covered, mut trouble) = match node.look_at_length(move |tx| Ok(own.covered(tx)?)).await {
        Ok(covered) => (covered, None),
        Err(error) => (Covered::default(), Some(error)),
    };
    let mut settled = 0;
    for some in covered.to_settle.chunks(SETTLED_AT_ONCE) {
        let scope = answered.scope;
        let jobs = some.iter().map(|&(item, kind)| {
            node.store.decide(Turn::Operator, Lock::Account(account), move |tx| {
                scope.settle(tx, item, kind)
            })
        });
        for result in join_all(jobs).await {
            match result {
                Ok(is_settled) => settled += usize::from(is_settled),
                Err(failed) => trouble = Some(failed.error.into()),
            }
        }
        if trouble.is_some() {
            break;
        }
    }
    let answer = answered.scope.answer.in_words();
    let reach = serde_json::json!({"its flow's answer": answer, "other items settled": settled});
    actions::note_change(&serde_json::json!({}), &reach);
    let notes = [
        resolution
            .filter(|_| action == Rememberable::Send)
            .map(|_| format!("Nothing was sent, since item {number} was already resolved.")),
        Some(others("settled", settled, word.judgement)),
        trouble.map(|error| format!("The rest are still open: {}.", error.message)),
    ];
    Ok(answered.report(&word, settled, &covered, notes.into_iter().flatten()))
}

fn others(verb: &str, count: usize, judgement: Judgement) -> String {
    let how = match judgement {
        _ if count == 0 => return format!("This {verb} no other item."),
        Judgement::Separate => "as separate payments",
        Judgement::Same => "as duplicates, whose requests can no longer be sent from here",
    };
    format!("This also {verb} {} of the flow, {how}.", counted(count, "other open item"))
}

/// Resolves an open item, or one that only an earlier answer settled. A person's own word stands.
fn overrule(
    tx: &mut Session<'_>,
    item: ItemId,
    kind: ReviewKind,
    resolution: Resolution,
) -> ApiResult<()> {
    let is_an_answers = |own: &Review| own.resolution.iter().any(|how| how.contains(BY_AN_ANSWER));
    if let Some(settled) = tx.review(item, kind)?.filter(is_an_answers) {
        tx.put_review(&Review { resolution: None, ..settled })?;
    }
    Ok(machine::resolve(tx, item, kind, resolution, now())??)
}

impl Word {
    fn on(tx: &mut Session<'_>, review: &ReviewView, action: Rememberable) -> ApiResult<Self> {
        use ReviewKind::{Held, Replayed, Suspected};

        let Concern { kind, key, pairing, .. } = &review.item.latest;
        let judgement = match (action, kind) {
            (Rememberable::Release, Held) | (Rememberable::Send, Replayed) => Judgement::Separate,
            (Rememberable::Confirm, Held | Replayed | Suspected) => Judgement::Same,
            _ => return Err(not_for(*kind)),
        };
        let refusal = |why: &str| ApiError::invalid(format!("{why}; leave out `remember`"));
        let no_flow = || refusal("this item is not about two payments of one payer in a flow");
        let pairing = pairing.clone().ok_or_else(no_flow)?;
        let first = tx.claim(pairing.first)?;
        let first = first.ok_or_else(|| refusal("the first payment is no longer stored"))?;
        let request = Sketch::of_claim(&first).ok_or_else(no_flow)?;
        if let Some((name, _)) = Policies::default().answer_for(tx, *key, &request)? {
            return Err(ApiError::conflict(format!(
                "the policy of `{name}` answers this flow, and outranks review; change it there, or leave out `remember`"
            )));
        }
        Ok(Self { number: review.cursor, first, pairing, judgement })
    }

    /// Writes nothing.
    fn tried(&self, tx: &mut Session<'_>) -> ApiResult<Answered> {
        let Self { number, judgement, .. } = *self;
        let (account, mut flows) = (self.first.account, tx.flows(self.first.account)?);
        let flow =
            flows.remember(&self.first, &self.pairing, judgement).and_then(|id| flows.get(id));
        let (flow, answer) = flow.map(|flow| (flow.id, flow.guidance)).ok_or_else(|| {
            ApiError::conflict(
                "the account has no room for another flow, since each has an answer; undo one, or leave out `remember`",
            )
        })?;
        Ok(Answered { flows, flow, scope: Scope { number, account, answer, judgement } })
    }
}

impl Answered {
    fn covered(&self, tx: &mut Session<'_>) -> TxResult<Covered> {
        let (mut covered, mut policies) = (Covered::default(), Policies::default());
        let mut after = Some(0);
        while after.is_some() {
            let page = Page { before: None, after, limit: READ_AT_ONCE };
            let mut open = tx.reviews(&ReviewFilter::default(), page)?;
            after = open.last().map(|review| review.cursor);
            open.retain(|review| self.scope.covers(&review.item));
            let first_of = |review: &ReviewView| Some(review.item.latest.pairing.as_ref()?.first);
            let firsts = tx.claims(open.iter().filter_map(first_of))?;
            for review in &open {
                let Review { latest: Concern { item, kind, key, .. }, count, .. } = review.item;
                let first = first_of(review).and_then(|id| Sketch::of_claim(firsts.get(&id)?));
                let is_ours = |own: &Sketch<'_>| {
                    let flow = self.flows.of(own).filter(|flow| flow.id == self.flow);
                    flow.is_some_and(|flow| flow.guidance_for(own) == flow.guidance)
                };
                let Some(first) = first.filter(is_ours) else { continue };
                match self.scope.resolution_of(kind) {
                    _ if policies.answer_for(tx, key, &first)?.is_some() => {}
                    None => _ = covered.to_send.insert(review.cursor, count),
                    Some(_) if review.cursor == self.scope.number => {}
                    Some(_) => covered.to_settle.push((item, kind)),
                }
            }
        }
        Ok(covered)
    }

    fn report(
        &self,
        word: &Word,
        settled: usize,
        Covered { to_send, .. }: &Covered,
        notes: impl Iterator<Item = String>,
    ) -> Remembered {
        let (flow, answer) = (self.flow, self.scope.answer);
        let name = self.flows.get(flow).map(|own| flows::name(own, Some(&word.first)));
        let opening = format!("{}, from now on: {}", name.unwrap_or_default(), answer.in_words());
        let numbers: Vec<_> = to_send.keys().take(MOST_NUMBERS_SAID).map(i64::to_string).collect();
        let left = (!to_send.is_empty()).then(|| {
            format!(
                "Still unsent, and answered as retries: {} in {}. Send each yourself, as with `onceward review send {}`.",
                counted(to_send.values().sum::<u64>(), "request"),
                counted(to_send.len(), "item"),
                numbers.join(" ")
            )
        });
        let summary = [opening].into_iter().chain(notes).chain(left).collect();
        Remembered {
            flow,
            answer,
            settled,
            left_to_send: to_send.keys().copied().collect(),
            summary,
        }
    }
}

impl Scope {
    /// Only what the word itself said: an older part of the answer settles nothing unasked.
    fn covers(self, Review { latest, resolution, .. }: &Review) -> bool {
        let said = latest.pairing.as_ref().and_then(|pairing| self.answer.covers(pairing));
        resolution.is_none() && latest.account == self.account && said == Some(self.judgement)
    }

    /// Nothing where settling the item would take sending money.
    fn resolution_of(self, kind: ReviewKind) -> Option<Resolution> {
        match (self.judgement, kind) {
            (Judgement::Same, _) => Some(Resolution::Confirm),
            (Judgement::Separate, ReviewKind::Held) => Some(Resolution::Release),
            (Judgement::Separate, ReviewKind::Suspected) => Some(Resolution::Close),
            (Judgement::Separate, _) => None,
        }
    }

    /// The item is looked at again, since it may have been resolved or raised anew.
    fn settle(self, tx: &mut dyn Tx, item: ItemId, kind: ReviewKind) -> TxResult<bool> {
        let is_covered = tx.review(item, kind)?.is_some_and(|own| self.covers(&own));
        let Some(resolution) = self.resolution_of(kind).filter(|_| is_covered) else {
            return Ok(false);
        };
        let is_done = machine::resolve(tx, item, kind, resolution, now())?.is_ok();
        if let Some(mut review) = tx.review(item, kind)?.filter(|_| is_done) {
            review.resolution =
                review.resolution.map(|how| format!("{how}{BY_AN_ANSWER}{}", self.number));
            tx.put_review(&review)?;
        }
        Ok(is_done)
    }
}
