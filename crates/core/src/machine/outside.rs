//! Takes in what happened at the vendor. A payment that did not cross the proxy becomes a claim, so
//! that the rule and the books know it. One that did is read again if it has changed.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    KEY_LIFETIME,
    admission::{claim_under_key, with_known_email},
    made_key::{maker_of, refund_key},
    pairs::{likenesses, list_repeats},
    update::claims_on,
};
use crate::{
    access::{Account, Direction},
    calls::{Field, Movement},
    records::{
        Alert, Cause, Claim, Delivery, Moved, Origin, PaymentState, ReviewKind, Sighting, Standing,
        State,
    },
    rule::{Index, Profile, flow::Flows, object_tag, tags_at_sending},
    storage::{Tx, TxResult},
    values::{CallId, ClaimId, Span, Time},
};

/// A session's webhook, which says what order a charge is for, follows the charge's within this.
const WEBHOOKS_AGREE_WITHIN: Span = Span::seconds(10);

/// How sightings have come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Road {
    /// A page has a payment's events together.
    Page,
    Webhook,
}

/// Safe to repeat, in any order.
pub fn take_in(
    tx: &mut dyn Tx,
    account: &Account,
    flows: &Flows,
    (sightings, road): (&[Sighting], Road),
    now: Time,
) -> TxResult<()> {
    // A session comes first, since it says what its charge is for. An intent only adds to its charge.
    // A page has the newest event first, and the oldest one names the request that made its object.
    let mut sightings = Vec::from_iter(sightings.iter().rev());
    sightings.sort_by_key(|own| match &own.money {
        Some(money) => (1, money.at),
        None => (if own.ties.is_empty() { 2 } else { 0 }, Time::EPOCH),
    });
    let named = sightings.iter().filter(|own| !own.order.is_empty());
    let orders = named.flat_map(|own| own.ties.iter().map(|tie| (tie.as_str(), &*own.order)));
    let mut intake = Intake { tx, account, flows, road, orders: orders.collect(), now };
    sightings.into_iter().try_for_each(|seen| intake.take(seen))
}

/// The proxy's own claim has turned out to be about an object that was first seen from outside.
pub(super) fn own_up(
    tx: &mut dyn Tx,
    account: &Account,
    own: &Claim,
    object: &str,
) -> TxResult<()> {
    for mut claim in claims_on(tx, account, object)? {
        if let Some(origin @ Origin { part_of: None, .. }) = &mut claim.origin {
            origin.part_of = Some(own.id);
            tx.put_claim(&claim)?;
            tx.note_change(claim.subject)?;
            tx.note_change(own.subject)?;
        }
    }
    Ok(())
}

/// How far along it is. A sighting can be stale, so it only ever moves a claim further.
fn stage(standing: Standing) -> u8 {
    match standing {
        Standing::Idle | Standing::AwaitingCustomer | Standing::Declined => 0,
        Standing::Processing | Standing::Authorised => 1,
        Standing::Done | Standing::AwaitingPrice => 2,
        Standing::Undone | Standing::Cancelled => 3,
    }
}

fn is_news(old: Standing, new: Standing) -> bool {
    stage(new) > stage(old) || (old, new) == (Standing::Processing, Standing::Declined)
}

struct Intake<'a> {
    tx: &'a mut dyn Tx,
    account: &'a Account,
    flows: &'a Flows,
    road: Road,
    /// By the object that pays each.
    orders: BTreeMap<&'a str, &'a [Field]>,
    now: Time,
}

impl Intake<'_> {
    /// A session's charge shows little of the order that the session named. Its claim has all of
    /// that, and its sighting some.
    fn with_order(&self, session: Option<&Claim>, object: &str, charge: &Movement) -> Movement {
        let mut movement = charge.clone();
        let Some(content) = &mut movement.content else { return movement };
        match session.and_then(|own| own.movement.offer.as_ref()) {
            Some(offer) => content.fields.clone_from(&offer.fields),
            None => {
                content.fields.extend_from_slice(self.orders.get(object).unwrap_or(&&[][..]));
                content.fields.sort_by(|own, other| own.name.cmp(&other.name));
                content.fields.dedup_by(|own, other| own.name == other.name);
            }
        }
        movement
    }

    fn take(&mut self, seen: &Sighting) -> TxResult<()> {
        let (mut own, mut parent) = (None, None);
        for mut claim in claims_on(self.tx, self.account, &seen.object)? {
            if claim.origin.is_some() {
                if claim.client_key.is_none() && seen.cause.key().is_some() && seen.money.is_none()
                {
                    self.tx.put_claim(&Claim { client_key: seen.cause.key().cloned(), ..claim })?;
                }
            } else if claim.object.as_ref() != Some(&seen.object) {
                parent = Some(claim);
            } else if !matches!(claim.state, State::Failed { .. } | State::WrittenOff) {
                self.hear_of_own(&mut claim, seen)?;
                own = Some(claim);
            }
        }
        if own.is_none() && !seen.order.is_empty() {
            seen.ties.iter().try_for_each(|tie| self.name_the_order(None, tie))?;
        }
        let Some(money) = &seen.money else { return Ok(()) };
        let id = ClaimId::new(money.at, u128::from_be_bytes(self.account.salt.and(&[&money.id]).0));
        match (self.tx.claim(id)?, own) {
            (Some(mut known), own) => {
                self.learn_cause(&mut known, seen, money)?;
                self.advance(known, seen.standing, money)?;
                own.map_or(Ok(()), |own| own_up(self.tx, self.account, &own, &seen.object))
            }
            (None, None) if seen.standing.was_paid() => self.adopt(id, seen, money, parent),
            // It is filed nowhere. It only keeps a late event from showing the payment as made.
            (None, None) if seen.standing == Standing::Cancelled => {
                let movement = Arc::new(Movement { content: None, ..money.movement.clone() });
                self.tx.put_claim(&self.claim_for(id, seen, money, movement, None))
            }
            (None, _) => Ok(()),
        }
    }

    /// The event of its making has come after a later one, which named no request.
    fn learn_cause(&mut self, claim: &mut Claim, seen: &Sighting, money: &Moved) -> TxResult<()> {
        let is_new = |own: &&mut Origin| !own.by_request && seen.cause != Cause::NoRequest;
        let Some(origin) = claim.origin.as_mut().filter(is_new) else { return Ok(()) };
        origin.by_request = true;
        if origin.part_of.is_none() {
            origin.part_of = self.parent_of(seen, money)?.map(|own| own.id);
        }
        claim.client_key = seen.cause.key().cloned().or(claim.client_key.take());
        self.tx.put_claim(claim)?;
        self.tx.note_change(claim.subject)?;
        self.alert_if_it_left(claim, seen)
    }

    /// The event's copy has another shape than the claim's answer, so the object is read once.
    fn hear_of_own(&mut self, claim: &mut Claim, seen: &Sighting) -> TxResult<()> {
        // A charge that is only authorised stands as done. Its receipt tells the two apart.
        let is_authorised =
            claim.receipt.as_ref().is_some_and(|own| own.state == PaymentState::Authorised);
        let old =
            claim.standing().map(|own| if is_authorised { Standing::Authorised } else { own });
        if old.is_some_and(|old| is_news(old, seen.standing)) {
            (claim.has_news, claim.due_at) = (true, Some(self.now));
        }
        for tie in seen.ties.iter().filter(|_| seen.money.is_none()) {
            let tag = object_tag(self.account, tie);
            if !claim.further_tags.contains(&tag) {
                claim.further_tags.push(tag);
                self.tx.file(&[tag], claim.sent_at, claim.id)?;
            }
            self.name_the_order(Some(claim), tie)?;
            own_up(self.tx, self.account, claim, tie)?;
        }
        self.tx.put_claim(claim)
    }

    /// For a charge that was seen before the session which led to it.
    fn name_the_order(&mut self, session: Option<&Claim>, object: &str) -> TxResult<()> {
        for mut claim in claims_on(self.tx, self.account, object)? {
            let movement = self.with_order(session, object, &claim.movement);
            let has_no_parent = claim.origin.as_ref().is_some_and(|own| own.part_of.is_none());
            if has_no_parent && movement != *claim.movement {
                let (at, id) = (claim.sent_at, claim.id);
                self.tx.unfile(&tags_at_sending(self.account, &claim), at, id)?;
                claim.movement = with_known_email(self.tx, self.account, &Arc::new(movement))?;
                self.tx.file(&tags_at_sending(self.account, &claim), at, id)?;
                self.tx.put_claim(&claim)?;
                if likenesses(self.tx, self.account, self.flows, &claim)?.is_empty() {
                    let how = "its session shows that it is for another order";
                    self.tx.close_review(id.into(), ReviewKind::Suspected, how)?;
                }
                self.judge(claim)?;
            }
        }
        Ok(())
    }

    fn advance(&mut self, mut claim: Claim, new: Standing, money: &Moved) -> TxResult<()> {
        let minor = |movement: &Movement| movement.money().map(|own| own.minor);
        let has_grown = minor(&money.movement) > minor(&claim.movement);
        let State::Executed { standing, .. } = &mut claim.state else { return Ok(()) };
        let has_changed = is_news(*standing, new) || (has_grown && *standing == new);
        if !has_changed {
            return Ok(());
        }
        *standing = if new.was_paid() { new } else { Standing::Cancelled };
        Arc::make_mut(&mut claim.movement).cost.clone_from(&money.movement.cost);
        self.tx.put_claim(&claim)?;
        self.tx.note_change(claim.subject)?;
        self.follow_with_session(&claim)
    }

    /// A session stays paid at the vendor when its charge is refunded, and would hold the next one.
    fn follow_with_session(&mut self, charge: &Claim) -> TxResult<()> {
        let is_undone = charge.standing() == Some(Standing::Undone);
        let parent = charge.origin.as_ref().and_then(|own| own.part_of).filter(|_| is_undone);
        let parent = parent.map(|id| self.tx.claim(id)).transpose()?.flatten();
        if let Some(mut session) = parent.filter(|own| own.movement.pays_by_another)
            && let State::Executed { standing: standing @ Standing::Done, .. } = &mut session.state
        {
            *standing = Standing::Undone;
            self.tx.put_claim(&session)?;
            self.tx.note_change(session.subject)?;
        }
        Ok(())
    }

    fn adopt(
        &mut self,
        id: ClaimId,
        seen: &Sighting,
        money: &Moved,
        parent: Option<Claim>,
    ) -> TxResult<()> {
        let parent = match parent {
            Some(parent) => Some(parent),
            None => self.parent_of(seen, money)?,
        };
        let movement = self.with_order(parent.as_ref(), &seen.object, &money.movement);
        let movement = with_known_email(self.tx, self.account, &Arc::new(movement))?;
        let claim = self.claim_for(id, seen, money, movement, parent.map(|own| own.id));
        if self.is_still_awaited(&claim)? {
            return Ok(());
        }
        self.tx.file(&tags_at_sending(self.account, &claim), claim.sent_at, id)?;
        self.tx.put_claim(&claim)?;
        self.tx.note_change(id)?;
        self.follow_with_session(&claim)?;
        self.alert_if_it_left(&claim, seen)?;
        self.judge(claim)
    }

    /// The past is only for the rule to know. `scan` reports on it.
    fn is_of_the_past(&self, claim: &Claim) -> bool {
        claim.sent_at + Span::seconds(1) < self.account.created_at
    }

    fn judge(&mut self, claim: Claim) -> TxResult<()> {
        match self.road {
            _ if self.is_of_the_past(&claim) => Ok(()),
            Road::Page => list_repeats(self.tx, self.account, self.flows, &claim, self.now),
            Road::Webhook if likenesses(self.tx, self.account, self.flows, &claim)?.is_empty() => {
                Ok(())
            }
            // It is read again then, and listed if it still has a twin.
            Road::Webhook => {
                let due_at = Some(self.now + WEBHOOKS_AGREE_WITHIN);
                self.tx.put_claim(&Claim { has_news: true, due_at, ..claim })
            }
        }
    }

    /// The proxy's own claim that was sent under the same key, or that made an object of its payment.
    fn parent_of(&mut self, seen: &Sighting, money: &Moved) -> TxResult<Option<Claim>> {
        for tie in &seen.ties {
            let claims = claims_on(self.tx, self.account, tie)?;
            if let Some(own) = claims.into_iter().find(|own| own.origin.is_none()) {
                return Ok(Some(own));
            }
        }
        let Some(key) = seen.cause.key() else { return Ok(None) };
        let claim = match claim_under_key(self.tx, self.account, &seen.history, key)? {
            None => maker_of(&key.text).map(|id| self.tx.claim(id)).transpose()?.flatten(),
            bound => bound,
        };
        Ok(claim.filter(|own| {
            own.upstream_key == key.text && money.at.since(own.sent_at) < KEY_LIFETIME
        }))
    }

    /// Whether it may be a payment of the proxy's own whose answer has not come. Recovery finds that.
    fn is_still_awaited(&mut self, outside: &Claim) -> TxResult<bool> {
        let Some(profile) = Profile::of(outside) else { return Ok(false) };
        let filing = Index::new(self.account, outside.history(), &profile).filing();
        for id in self.tx.unseen(&filing, outside.sent_at - KEY_LIFETIME)? {
            let has_its_key = |own: &Claim| match &outside.client_key {
                Some(key) => key.text == own.upstream_key,
                None => own.movement.money() == outside.movement.money(),
            };
            if self.tx.claim(id)?.is_some_and(|own| !own.is_settled() && has_its_key(&own)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn claim_for(
        &self,
        id: ClaimId,
        seen: &Sighting,
        money: &Moved,
        movement: Arc<Movement>,
        part_of: Option<ClaimId>,
    ) -> Claim {
        let (at, by_request) = (money.at, seen.cause != Cause::NoRequest);
        Claim {
            id,
            account: self.account.id,
            key: Origin::KEY,
            operation: money.operation.to_owned(),
            namespace: seen.history.clone(),
            api_version: None,
            movement,
            counterparties: Vec::new(),
            client_key: seen.cause.key().cloned(),
            identity: None,
            filing: None,
            upstream_key: String::new(),
            subject: id,
            object: Some(seen.object.clone()),
            arrived_at: at,
            sent_at: at,
            last_sent_at: at,
            sender: CallId(id.0),
            sends: 0,
            state: State::Executed {
                standing: seen.standing,
                checked_at: at,
                delivery: Delivery::Seen { at },
            },
            due_at: None,
            replayable_until: at,
            history: Some(seen.history.clone()),
            holds: Vec::new(),
            further_tags: Vec::new(),
            is_separate: false,
            would_repeat: None,
            would_be_seen_at: None,
            has_news: false,
            declined_keys: Vec::new(),
            has_made_object: false,
            faltered_at: None,
            receipt: None,
            origin: Some(Origin { by_request, part_of, counterparty: money.counterparty.clone() }),
        }
    }

    fn alert_if_it_left(&mut self, claim: &Claim, seen: &Sighting) -> TxResult<()> {
        let is_an_operators = claim.movement.aftermath.objects().iter().any(|object| {
            seen.cause.key().is_some_and(|key| key.text == refund_key(self.account, object))
        });
        let is_by_another =
            claim.origin.as_ref().is_some_and(|own| own.by_request && own.part_of.is_none());
        let leaves =
            claim.movement.cost.as_ref().is_some_and(|own| own.direction == Direction::Out);
        // What the vendor adds to a payment, as a destination charge's transfer, has no content.
        let was_asked_for = claim.movement.content.is_some() && !self.is_of_the_past(claim);
        match claim
            .movement
            .money()
            .filter(|_| leaves && was_asked_for && is_by_another && !is_an_operators)
        {
            Some(money) => {
                let text = format!(
                    "{money} left the account `{}` as {}, by a request that did not cross the proxy. If nobody \
                     did that in the vendor's dashboard, another copy of the secret is in use.",
                    self.account.name, seen.object
                );
                self.tx.alert(&Alert::about_outside(claim.id, text, self.now))
            }
            None => Ok(()),
        }
    }
}
