//! Step 2: the earlier claims that could be this one, each with its ruling.

use std::{cmp::Reverse, collections::BTreeSet};

use super::{
    Comparison, Difference, Earlier, Index, Profile, Relation, Ruling, compare, identity,
    index::{LATE, late_tag},
    reference::Referent,
    ruling,
};
use crate::{
    access::Duplicates,
    calls::Kind,
    records::{Claim, Delivery, Identity, Standing, State},
    storage::{Tx, TxResult},
    values::{ClaimId, Digest, Span, Time},
};

/// How many claims a first look reads. A list that is any longer counts as crowded.
const FEW: usize = 8;
const GROWTH: usize = 8;
/// What more claims than this name in a day is a constant of the application, and no order.
const MOST_OF_AN_ORDER: usize = 64;
/// Not zero, since nodes' clocks can disagree about which of two requests came first.
const WAITS_FOR_LATER_ARRIVALS: Span = Span::seconds(2);

/// A request that is being judged.
pub(crate) struct Inquiry<'a> {
    pub index: &'a Index<'a>,
    pub identity: Option<Identity>,
    pub policy: &'a Duplicates,
    /// The claim that its key made, too long ago for the key to decide.
    pub same_key: Option<ClaimId>,
    pub now: Time,
}

/// An earlier claim that bears on the request.
pub(crate) struct Finding {
    pub claim: Claim,
    pub pair: Comparison,
    /// As if the claim were paid. It may be, once it has been read again.
    pub ruling: Ruling,
    /// What it would be had the application just received the claim's answer.
    pub ruling_once_seen: Ruling,
    pub by_identity: bool,
    /// The request confirms the very intent that this claim is about.
    pub is_same_intent: bool,
}

impl Finding {
    /// The ruling, given what has become of the claim.
    pub(crate) fn in_force(&self) -> Ruling {
        match self.claim.standing() {
            None | Some(Standing::Done | Standing::AwaitingPrice | Standing::Authorised) => {
                self.ruling
            }
            // 3-D Secure confirms one intent twice, and an abandoned attempt blocks no other.
            Some(Standing::AwaitingCustomer)
                if self.ruling == Ruling::Replay
                    && self.pair.relation == Relation::Repeat
                    && !self.is_same_intent =>
            {
                Ruling::Replay
            }
            Some(_) => Ruling::Forward,
        }
    }

    fn rank(&self) -> impl Ord + use<> {
        let is_whole = !self.pair.differences.iter().any(|d| matches!(d, Difference::LeftOut(_)));
        (self.ruling, is_whole, self.claim.seen_at().is_none(), self.claim.id)
    }
}

/// The strongest first. In a crowd it stops once nothing older could change the verdict.
pub(crate) fn findings(tx: &mut dyn Tx, inquiry: &Inquiry<'_>) -> TxResult<Vec<Finding>> {
    let mut search = Search { inquiry, examined: BTreeSet::new(), found: Vec::new() };
    if let Some(identity) = inquiry.identity {
        search.until_decided(tx, identity.digest, Time::EPOCH, usize::MAX)?;
    }
    // Under a policy's identity, claims that declared none still have to be compared.
    if !inquiry.identity.is_some_and(|identity| identity.from_header) && !search.has(Ruling::Hold) {
        search.by_content(tx)?;
    }
    search.found.sort_by_key(|finding| Reverse(finding.rank()));
    Ok(search.found)
}

struct Search<'a> {
    inquiry: &'a Inquiry<'a>,
    examined: BTreeSet<ClaimId>,
    found: Vec<Finding>,
}

impl Search<'_> {
    fn by_content(&mut self, tx: &mut dyn Tx) -> TxResult<()> {
        let Inquiry { index, policy: Duplicates { windows, .. }, now, same_key, .. } =
            *self.inquiry;
        let since = now - windows.reach(index.profile.names(Referent::Period));
        let newest = tx.filed(index.party, since, FEW)?;
        self.examine(tx, newest.iter().map(|(_, id)| *id))?;
        if newest.len() == FEW {
            let unseen = tx.unseen(&index.filing(), since)?;
            let late = tx.filed(late_tag(index.party), now - self.replay_window(), usize::MAX)?;
            self.examine(tx, late.into_iter().map(|(_, id)| id).chain(unseen).chain(same_key))?;
            self.in_crowded_group(tx, now - self.reach_once_seen())?;
        }
        let since = now - windows.other_same_order.max(windows.changed_same_order);
        index.order_tags().try_for_each(|tag| self.until_decided(tx, tag, since, MOST_OF_AN_ORDER))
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
            (true, windows.hold.max(windows.hold_refund)),
            (
                index.profile.references.iter().any(|own| own.referent.is_order()),
                windows.hold_same_order,
            ),
            (index.profile.names(Referent::Period), windows.hold_same_period),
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
        for most in look_sizes() {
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
                break;
            }
        }
        Ok(())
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
        for id in ids.into_iter().filter(|id| self.examined.insert(*id)) {
            let claim = tx.claim(id)?.filter(Claim::can_match);
            self.found.extend(claim.and_then(|claim| judge(claim, self.inquiry)));
        }
        Ok(())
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

pub(super) fn judge(claim: Claim, inquiry: &Inquiry<'_>) -> Option<Finding> {
    let Inquiry { index, policy, now, .. } = *inquiry;
    let by_identity = match (claim.identity, inquiry.identity) {
        (Some(first), Some(later)) if first.digest == later.digest => true,
        (Some(first), Some(later)) if Some(first.digest) != later.just_before => return None,
        _ => false,
    };
    let (first, later) = (Profile::of(&claim)?, index.profile);
    let pair = compare(&first, later, policy.trust_client_keys);
    let confirms = later.content.confirms.as_ref();
    let is_same_intent = confirms.is_some() && confirms == claim.object.as_ref();
    let replayable = is_same_intent || confirms.or(first.content.confirms.as_ref()).is_none();
    let rule = |since_seen: Option<Span>| match by_identity {
        true if replayable => identity::ruling(&first, later, &pair),
        true => Ruling::Hold,
        false => {
            let earlier = Earlier {
                since_sent: now.since(claim.sent_at),
                since_seen,
                is_unknown: !claim.is_settled(),
            };
            ruling(&pair, earlier, replayable, &policy.windows)
        }
    };
    let ruling_once_seen = rule(Some(Span::ZERO));
    let is_unlike = pair.relation > Relation::Doubtful && ruling_once_seen < Ruling::Hold;
    let ruling = if is_unlike && has_overtaken(&claim, later, now) {
        ruling_once_seen
    } else {
        rule(claim.seen_at().map(|at| now.since(at)))
    };
    let finding = Finding { claim, pair, ruling, ruling_once_seen, by_identity, is_same_intent };
    (ruling > Ruling::Forward).then_some(finding)
}

/// A request is no retry of one that arrived after it. Waiting for those too would starve it for as
/// long as its customer's other payments keep coming.
fn has_overtaken(claim: &Claim, waiting: &Profile<'_>, now: Time) -> bool {
    let is_under_way = matches!(
        claim.state,
        State::InFlight { .. } | State::Executed { delivery: Delivery::Pending { .. }, .. }
    );
    is_under_way
        && claim.arrived_at > waiting.arrived_at
        && now.since(waiting.arrived_at) > WAITS_FOR_LATER_ARRIVALS
}
