//! Step 2: the earlier claims that could be this one, each with its ruling.

use std::collections::BTreeSet;

use super::{
    Basis, Finding, Ground, Index, Ruling,
    finding::judge,
    flow::{Flows, Reach, Sketch},
    index::{LATE, late_tag},
    reference::Referent,
};
use crate::{
    access::{Duplicates, Mode},
    calls::Kind,
    records::Identity,
    storage::{Tx, TxResult},
    values::{ClaimId, Digest, Span, Time},
};

/// How many claims a first look reads. A list that is any longer counts as crowded.
const FEW: usize = 8;
const GROWTH: usize = 8;
/// What more claims than this name in a day is a constant of the application, and no order.
const MOST_OF_AN_ORDER: usize = 64;
/// How far a crowd that no cover thins is read from its newest. Beyond that, only twins are found.
const MOST_OF_A_CROWD: usize = 64;
/// An order may have been offered a hundred times, and each would cost a read. The newest are likeliest.
const MOST_OFFERS_READ: usize = 3;
/// A payer with this many payments inside their flow's cadence has a pace of their own.
const OWN_PACE: usize = 4;

/// A request that is being judged.
pub(crate) struct Inquiry<'a> {
    pub index: &'a Index<'a>,
    pub identity: Option<Identity>,
    pub policy: &'a Duplicates,
    /// The claim that its key made, too long ago for the key to decide.
    pub same_key: Option<ClaimId>,
    pub now: Time,
    pub flows: &'a Flows,
    /// Absent where no flow applies.
    pub sketch: Option<&'a Sketch<'a>>,
    pub reach: &'a Reach,
}

/// The strongest first. In a crowd it stops once nothing older could change the verdict.
pub(crate) fn findings(tx: &mut dyn Tx, inquiry: &Inquiry<'_>) -> TxResult<Vec<Finding>> {
    let mut search = Search { inquiry, examined: BTreeSet::new(), found: Vec::new() };
    if let Some(identity) = inquiry.identity {
        search.until_decided(tx, identity.digest, Time::EPOCH, usize::MAX)?;
    }
    if inquiry.index.profile.is_an_offer {
        search.by_order(tx)?;
    } else if !inquiry.identity.is_some_and(|identity| identity.from_header)
        && !search.has(Ruling::Hold)
    {
        // Under a policy's identity, claims that declared none still have to be compared.
        search.by_content(tx)?;
        search.by_order(tx)?;
    }
    let by_cadence = |own: &Finding| own.basis == Some(Basis::Cadence);
    if search.found.iter().filter(|own| by_cadence(own) && own.in_force() > Ruling::Forward).count()
        >= OWN_PACE
    {
        search.found.retain(|own| !by_cadence(own));
    }
    // What was held does not turn into the retry of another payment that happens to look like it.
    if search
        .found
        .iter()
        .any(|own| own.ground == Ground::EarlierHold && own.in_force() == Ruling::Hold)
    {
        search.found.retain(|own| own.ruling < Ruling::Replay || own.ground != Ground::Likeness);
    }
    search.found.sort_by_key(Finding::rank);
    let mut offers = 0..;
    let is_open =
        |own: &Finding| own.claim.movement.offer.is_some() && own.in_force() == Ruling::Forward;
    search.found.retain(|own| !is_open(own) || offers.next() < Some(MOST_OFFERS_READ));
    Ok(search.found)
}

struct Search<'a> {
    inquiry: &'a Inquiry<'a>,
    examined: BTreeSet<ClaimId>,
    found: Vec<Finding>,
}

impl Search<'_> {
    fn by_content(&mut self, tx: &mut dyn Tx) -> TxResult<()> {
        let Inquiry { index, policy: Duplicates { windows, .. }, now, same_key, reach, .. } =
            *self.inquiry;
        if index.profile.content.kind == Kind::Usage {
            // Its payer has thousands, of which only these can show a retry.
            let unseen = tx.unseen(&index.filing(), now - windows.replay_unseen)?;
            self.examine(tx, unseen)?;
            return self.until_decided(tx, index.usage_tag(), now - windows.reach(false), FEW);
        }
        let cold = windows.reach(index.profile.names(Referent::Period));
        let since = now - cold.max(self.further_reach());
        let lasts = now - windows.hold_same_reference();
        let is_named = !reach.references.is_empty();
        // A payment from before its flow had learned the reference has no tag for it.
        for tag in index.learned_tags(reach).into_iter().chain(is_named.then(|| index.twin_tag())) {
            self.until_decided(tx, tag, lasts, FEW)?;
        }
        index.aliases.iter().try_for_each(|tag| self.until_decided(tx, *tag, since, FEW))?;
        let newest = tx.filed(index.party, since, FEW)?;
        self.examine(tx, newest.iter().map(|(_, id)| *id))?;
        if newest.len() == FEW {
            let unseen = tx.unseen(&index.filing(), since)?;
            let late = tx.filed(late_tag(index.party), now - self.replay_window(), usize::MAX)?;
            self.examine(tx, late.into_iter().map(|(_, id)| id).chain(unseen).chain(same_key))?;
            self.in_crowded_group(tx, now - self.reach_once_seen())?;
        }
        Ok(())
    }

    fn by_order(&mut self, tx: &mut dyn Tx) -> TxResult<()> {
        let Inquiry { index, policy: Duplicates { windows, .. }, now, .. } = *self.inquiry;
        let reaches = [
            windows.other_same_order,
            windows.changed_same_order,
            windows.changed_same_id,
            windows.hold_same_order,
        ];
        let since = now - reaches.into_iter().fold(Span::ZERO, Span::max);
        index.order_tags().try_for_each(|tag| self.until_decided(tx, tag, since, MOST_OF_AN_ORDER))
    }

    /// Where its flow or its kind reaches beyond the usual windows.
    fn further_reach(&self) -> Span {
        let Inquiry { index, policy, reach, .. } = *self.inquiry;
        let is_a_subscription = index.profile.content.kind == Kind::Subscription;
        reach
            .span
            .max(is_a_subscription.then_some(policy.windows.hold_subscription))
            .unwrap_or(Span::ZERO)
    }

    fn is_message(&self) -> bool {
        self.inquiry.index.profile.content.kind == Kind::Message
    }

    fn replay_window(&self) -> Span {
        let windows = &self.inquiry.policy.windows;
        if self.is_message() { windows.replay_message } else { windows.replay }
    }

    /// How old a claim that was seen in good time can be, and still be replayed or cause a hold.
    fn reach_once_seen(&self) -> Span {
        let Inquiry { index, policy: Duplicates { windows, .. }, .. } = *self.inquiry;
        let holds = [
            (true, windows.hold.max(windows.hold_refund).max(windows.hold_again)),
            (
                index.profile.references.iter().any(|own| own.referent.is_order()),
                windows.hold_same_order,
            ),
            (index.profile.names(Referent::Period), windows.hold_same_period),
            (true, self.further_reach()),
        ];
        let applying = holds.into_iter().filter(|(applies, _)| *applies && !self.is_message());
        applying.map(|(_, window)| window).fold(Span(self.replay_window().0 + LATE.0), Span::max)
    }

    /// Reads the shortest list that covers the group, or else the group from its newest.
    fn in_crowded_group(&mut self, tx: &mut dyn Tx, since: Time) -> TxResult<()> {
        let Inquiry { index, policy, now, .. } = *self.inquiry;
        let covers = index.covers(policy.trust_client_keys);
        // Whatever is older, and can still be replayed, is unseen or late, and has been examined.
        let replayable_since = now - self.replay_window() - LATE;
        for most in look_sizes().take_while(|most| *most <= MOST_OF_A_CROWD) {
            for cover in &covers {
                if let Some(all) = whole_lists(tx, cover, since, most)? {
                    return self.examine(tx, all);
                }
            }
            let newest = tx.filed(index.group, since, most)?;
            self.examine(tx, newest.iter().map(|(_, id)| *id))?;
            let is_past_replays = newest.last().is_some_and(|(at, _)| *at < replayable_since);
            let enough = if is_past_replays { Ruling::Hold } else { Ruling::Replay };
            if newest.len() < most || self.has(enough) {
                return Ok(());
            }
        }
        self.until_decided(tx, index.twin_tag(), since, FEW)
    }

    fn until_decided(
        &mut self,
        tx: &mut dyn Tx,
        tag: Digest,
        since: Time,
        limit: usize,
    ) -> TxResult<()> {
        for most in look_sizes().take_while(|most| *most <= limit) {
            let newest = tx.filed(tag, since, most)?;
            self.examine(tx, newest.iter().map(|(_, id)| *id))?;
            if newest.len() < most || self.has(Ruling::Hold) {
                break;
            }
        }
        Ok(())
    }

    fn has(&self, at_least: Ruling) -> bool {
        self.found.iter().any(|finding| finding.in_force() >= at_least)
    }

    fn examine(&mut self, tx: &mut dyn Tx, ids: impl IntoIterator<Item = ClaimId>) -> TxResult<()> {
        let mut repeated = Vec::new();
        for id in ids.into_iter().filter(|id| self.examined.insert(*id)) {
            let Some(claim) = tx.claim(id)? else { continue };
            // Enforcing would never have sent it, and would have stopped at the one that it repeats.
            match claim.would_repeat.filter(|_| self.inquiry.policy.mode == Mode::Observe) {
                Some((first, _)) => repeated.push(first),
                None if claim.can_match() => self.found.extend(judge(claim, self.inquiry)),
                None => {}
            }
        }
        if repeated.is_empty() { Ok(()) } else { self.examine(tx, repeated) }
    }
}

fn look_sizes() -> impl Iterator<Item = usize> {
    std::iter::successors(Some(FEW), |most| most.checked_mul(GROWTH))
}

/// Absent if any of the lists has `most` entries or more.
fn whole_lists(
    tx: &mut dyn Tx,
    tags: &[Digest],
    since: Time,
    most: usize,
) -> TxResult<Option<Vec<ClaimId>>> {
    let mut all = Vec::new();
    for tag in tags {
        let list = tx.filed(*tag, since, most)?;
        if list.len() == most {
            return Ok(None);
        }
        all.extend(list.into_iter().map(|(_, id)| id));
    }
    Ok(Some(all))
}
