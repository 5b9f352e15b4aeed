//! One earlier claim, judged against a request.

use std::cmp::Reverse;

use super::{
    Basis, Comparison, Difference, Earlier, Inquiry, Object, Profile, Relation, Ruling, compare,
    flow::{Bearing, Sketch},
    identity, learned_ruling, ruling, usage,
};
use crate::{
    access::{Mode, Windows},
    calls::Kind,
    records::{Claim, Hold, Pairing, Place, Standing, State, Word},
    values::{ClaimId, ItemId, Span, Time, redact},
};

/// Not zero, since nodes' clocks can disagree about which of two requests came first.
const WAITS_FOR_LATER_ARRIVALS: Span = Span::seconds(2);

/// A little less, so that a clock that is off cannot let a repeat reach a vendor that has forgotten.
const VENDOR_KEEPS_A_KEY: Span = Span::hours(23);

/// An earlier claim that bears on the request.
pub(crate) struct Finding {
    pub claim: Claim,
    pub pair: Comparison,
    /// As if the claim were paid. It may be, once it has been read again.
    pub ruling: Ruling,
    /// What it would be had the application just received the claim's answer.
    pub ruling_once_seen: Ruling,
    pub ground: Ground,
    pub object: Object,
    pub bearing: Bearing,
    pub basis: Option<Basis>,
    /// Absent where no flow could learn from the two.
    pub pairing: Option<Pairing>,
}

/// What says that the two are one payment.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ground {
    /// Their parameters and their timing.
    Likeness,
    Identity,
    /// A request like this one was held against the claim before.
    EarlierHold,
    /// And an operator confirmed that it was a duplicate.
    Confirmation,
    /// The claim is dated after the present, so its age is not known.
    WrongClock,
}

impl Finding {
    /// The ruling, given what has become of the claim.
    pub(crate) fn in_force(&self) -> Ruling {
        match self.claim.standing() {
            // A double click gets one challenge. A second confirm is how 3-D Secure ends.
            Some(Standing::AwaitingCustomer)
                if self.ruling == Ruling::Replay
                    && self.pair.relation == Relation::Repeat
                    && self.object == Object::Made =>
            {
                Ruling::Replay
            }
            Some(standing) if !standing.is_paid() => Ruling::Forward,
            None if self.claim.state == State::WrittenOff => Ruling::Forward,
            Some(_) | None => self.ruling,
        }
    }

    /// The request leaves out nothing that the claim has.
    fn is_whole(&self) -> bool {
        !self.pair.differences.iter().any(|own| matches!(own, Difference::LeftOut(_)))
    }

    /// Sorts the strongest first.
    pub(crate) fn rank(&self) -> impl Ord + use<> {
        let is_unseen = self.claim.seen_at().or(self.claim.would_be_seen_at).is_none();
        Reverse((self.ruling, self.is_whole(), is_unseen, self.claim.id))
    }
}

impl Inquiry<'_> {
    /// The review item of this request, were it held against that claim.
    pub(crate) fn item_against(&self, claim: ClaimId) -> ItemId {
        let identity =
            self.identity.filter(|own| own.from_header).map(|own| own.digest.to_string());
        let essence = self.index.profile.essence();
        essence.and(&[&claim.to_string(), &identity.unwrap_or_default()]).into()
    }

    /// What has been said of each earlier hold of this request against the claim.
    fn words_on(&self, claim: &Claim, pair: &Comparison) -> Vec<Word> {
        let is_own = |hold: &&Hold| {
            if hold.is_alike() {
                pair.relation <= Relation::Doubtful
            } else {
                hold.item == self.item_against(claim.id)
            }
        };
        claim.holds.iter().filter(is_own).map(|hold| hold.word).collect()
    }

    /// Whether both declare one identity. Nothing if they declare two, and so are two payments.
    fn shares_identity(&self, claim: &Claim) -> Option<bool> {
        let Some((first, later)) = claim.identity.zip(self.identity) else { return Some(false) };
        let is_across_a_boundary = Some(first.digest) == later.just_before
            && self.now.since(claim.sent_at) < identity::boundary(self.policy, self.now);
        let is_shared = first.digest == later.digest;
        (is_shared || is_across_a_boundary).then_some(is_shared)
    }
}

/// Nothing if it has no bearing. One that its flow lets through, against the cold rule, has.
pub(super) fn judge(claim: Claim, inquiry: &Inquiry<'_>) -> Option<Finding> {
    let Inquiry { index, policy, now, .. } = *inquiry;
    let by_identity = inquiry.shares_identity(&claim)?;
    let (first, later) = (Profile::of(&claim)?, index.profile);
    let pair = compare(&first, later, policy.trust_client_keys);
    let object = object_of(&claim, &first, later)?;
    let words = inquiry.words_on(&claim, &pair);
    let has_held = words.iter().any(|word| *word != Word::Released);
    let is_confirmed = pair.is_for_the_same
        && object != Object::Another
        && !pair.differences.contains(&Difference::ScopedKey)
        && words.iter().any(|word| matches!(word, Word::Confirmed { until } if now < *until));
    let is_from_the_future =
        claim.seen_at().unwrap_or(claim.sent_at).max(claim.sent_at).is_clearly_after(now);

    let sketch = inquiry.sketch.filter(|_| !by_identity);
    let bearing =
        sketch.map(|own| inquiry.flows.bearing((&first, own), &pair, policy)).unwrap_or_default();
    let seen_at =
        claim.seen_at().or(claim.would_be_seen_at.filter(|_| policy.mode == Mode::Observe));

    let rule = |since_seen: Option<Span>| {
        let (since_sent, is_unknown) = (now.since(claim.sent_at), !claim.is_settled());
        let earlier = Earlier { since_sent, since_seen, is_unknown, has_held, object };
        let (found, basis) = match object {
            _ if !by_identity && pair.kind == Kind::Usage => {
                (usage::ruling(&claim, (&first, later), &pair, earlier, &policy.windows), None)
            }
            _ if first.is_an_offer || later.is_an_offer => {
                (offer_ruling(&pair, later, since_sent, &policy.windows), None)
            }
            _ if !by_identity => learned_ruling(&pair, earlier, &policy.windows, &bearing),
            Object::Another => (Ruling::Hold, None),
            Object::Made | Object::Named => (identity::ruling(&first, later, &pair), None),
        };
        let basis = basis.filter(|_| {
            found > Ruling::Forward || ruling(&pair, earlier, &policy.windows) >= Ruling::Hold
        });
        let (found, ground) = match found {
            Ruling::Replay if by_identity => (found, Ground::Identity),
            Ruling::Replay | Ruling::Hold if is_from_the_future => {
                (Ruling::Hold, Ground::WrongClock)
            }
            Ruling::Hold if is_confirmed => (Ruling::Replay, Ground::Confirmation),
            _ if by_identity => (found, Ground::Identity),
            Ruling::Hold if has_held => (found, Ground::EarlierHold),
            _ => (found, Ground::Likeness),
        };
        (found, ground, basis)
    };
    let once_seen = rule(Some(Span::ZERO));
    let is_unlike = pair.relation > Relation::Doubtful && once_seen.0 < Ruling::Hold;
    let (ruling, ground, basis) = if is_unlike && has_overtaken(&claim, later, now) {
        once_seen
    } else {
        rule(seen_at.map(|at| now.since(at)))
    };
    (ruling > Ruling::Forward || basis.is_some()).then_some(())?;
    let both = sketch.filter(|_| pair.one_payer).zip(Sketch::of(&first));
    let pairing = both.map(|(later, first)| Pairing {
        first: claim.id,
        gap: now.since(seen_at.unwrap_or(claim.sent_at)),
        was_seen: seen_at.is_some() || claim.is_under_way(),
        is_for_the_same_sum: pair.is_one_sum,
        is_changed: bearing.is_changed(&pair),
        shares_a_reference: bearing.shares_a_reference(&pair),
        crosses_flows: bearing.crosses_flows,
        changes: first.changes_in(later).into_iter().map(redacted).collect(),
    });
    let ruling_once_seen = once_seen.0;
    Some(Finding { claim, pair, ruling, ruling_once_seen, ground, object, bearing, basis, pairing })
}

fn redacted(place: Place) -> Place {
    Place { field: redact(&place.field), ..place }
}

/// Nothing where the vendor itself keeps the request from repeating the claim, or nothing was paid.
fn object_of(claim: &Claim, first: &Profile<'_>, later: &Profile<'_>) -> Option<Object> {
    let is_named = later.content.confirms.is_some() && later.content.confirms == claim.object;
    if first.is_partial || later.is_an_offer {
        let has_its_key = claim.origin.is_some()
            && later.client_key.is_some_and(|own| Some(own) == claim.client_key.as_ref())
            && later.arrived_at.since(claim.sent_at) < VENDOR_KEEPS_A_KEY;
        // The proxy has no answer that would fit.
        return (claim.standing().is_some() && !is_named && !has_its_key)
            .then_some(Object::Another);
    }
    Some(match (&first.content.confirms, &later.content.confirms) {
        (None, None) => Object::Made,
        _ if is_named => Object::Named,
        _ => Object::Another,
    })
}

/// An order may be offered any number of times, until its payer has paid it.
fn offer_ruling(pair: &Comparison, later: &Profile<'_>, age: Span, within: &Windows) -> Ruling {
    // Without an amount, only equal lines show that the sum is the same.
    let closest = if later.content.amount.is_some() { Relation::Other } else { Relation::Doubtful };
    let is_one_sale =
        pair.one_payer && pair.one_order && pair.is_one_sum && pair.relation <= closest;
    if is_one_sale && age < within.hold_same_order { Ruling::Hold } else { Ruling::Forward }
}

/// A request is no retry of one that arrived after it. Waiting for those too would starve it for as
/// long as its customer's other payments keep coming.
fn has_overtaken(claim: &Claim, waiting: &Profile<'_>, now: Time) -> bool {
    claim.is_under_way()
        && claim.arrived_at > waiting.arrived_at
        && now.since(waiting.arrived_at) > WAITS_FOR_LATER_ARRIVALS
}
