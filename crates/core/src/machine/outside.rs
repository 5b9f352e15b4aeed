//! Takes in what happened at the vendor. A payment that did not cross the proxy becomes a claim, so
//! that the rule and the books know it. One that did is read again if it has changed.

use std::sync::Arc;

use super::{
    KEY_LIFETIME, MADE_KEY_PREFIX,
    admission::{claim_under_key, with_known_email},
    pairs::list_repeats,
    update::claims_on,
};
use crate::{
    access::{Account, Direction},
    calls::Movement,
    records::{Alert, Cause, Claim, Delivery, Moved, Origin, Sighting, Standing, State},
    rule::{Index, Profile, flow::Flows, object_tag, tags_at_sending},
    storage::{Tx, TxResult},
    values::{CallId, ClaimId, KeyId, Span, Time},
};

/// Safe to repeat, in any order.
pub fn take_in(
    tx: &mut dyn Tx,
    account: &Account,
    flows: &Flows,
    sightings: &[Sighting],
    now: Time,
) -> TxResult<()> {
    // A session comes first, since it says what its charge is for. An intent only adds to its charge.
    let mut sightings = Vec::from_iter(sightings);
    sightings.sort_by_key(|own| match &own.money {
        Some(money) => (1, money.at),
        None => (if own.ties.is_empty() { 2 } else { 0 }, Time::EPOCH),
    });
    let mut intake = Intake { tx, account, flows, now };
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
    now: Time,
}

impl Intake<'_> {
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
        let Some(money) = &seen.money else { return Ok(()) };
        let id = ClaimId::new(money.at, u128::from_be_bytes(self.account.salt.and(&[&money.id]).0));
        match (self.tx.claim(id)?, own) {
            (Some(known), own) => {
                self.advance(known, seen.standing, money)?;
                own.map_or(Ok(()), |own| own_up(self.tx, self.account, &own, &seen.object))
            }
            (None, None) if seen.standing.was_paid() => self.adopt(id, seen, money, parent),
            (None, _) => Ok(()),
        }
    }

    /// The event's copy has another shape than the claim's answer, so the object is read once.
    fn hear_of_own(&mut self, claim: &mut Claim, seen: &Sighting) -> TxResult<()> {
        if claim.standing().is_some_and(|old| is_news(old, seen.standing)) {
            (claim.has_news, claim.due_at) = (true, Some(self.now));
        }
        for tie in seen.ties.iter().filter(|_| seen.money.is_none()) {
            let tag = object_tag(self.account, tie);
            if !claim.further_tags.contains(&tag) {
                claim.further_tags.push(tag);
                self.tx.file(&[tag], claim.sent_at, claim.id)?;
            }
            own_up(self.tx, self.account, claim, tie)?;
        }
        self.tx.put_claim(claim)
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
        self.tx.note_change(claim.subject)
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
        let mut movement = money.movement.clone();
        // A session's charge shows little of the order that the session named.
        if let (Some(content), Some(offer)) =
            (&mut movement.content, parent.as_ref().and_then(|own| own.movement.offer.as_ref()))
        {
            content.fields.clone_from(&offer.fields);
        }
        let movement = with_known_email(self.tx, self.account, &Arc::new(movement))?;
        let claim = self.claim_for(id, seen, money, movement, parent.map(|own| own.id));
        if self.is_still_awaited(&claim)? {
            return Ok(());
        }
        self.tx.file(&tags_at_sending(self.account, &claim), claim.sent_at, id)?;
        self.tx.put_claim(&claim)?;
        self.tx.note_change(id)?;
        // The past is only for the rule to know. `scan` reports on it.
        if money.at + Span::seconds(1) < self.account.created_at {
            return Ok(());
        }
        self.alert_if_it_left(&claim, seen)?;
        list_repeats(self.tx, self.account, self.flows, &claim, self.now)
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
        let claim = claim_under_key(self.tx, self.account, &seen.history, key)?;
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
            key: KeyId(0),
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
            origin: Some(Origin { by_request, part_of, counterparty: money.counterparty.clone() }),
        }
    }

    fn alert_if_it_left(&mut self, claim: &Claim, seen: &Sighting) -> TxResult<()> {
        let is_own = seen.cause.key().is_some_and(|key| key.text.starts_with(MADE_KEY_PREFIX));
        let is_by_another =
            claim.origin.as_ref().is_some_and(|own| own.by_request && own.part_of.is_none());
        let leaves =
            claim.movement.cost.as_ref().is_some_and(|own| own.direction == Direction::Out);
        match claim.movement.money().filter(|_| leaves && is_by_another && !is_own) {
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
