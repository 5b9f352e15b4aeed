//! Reserves room and commits a claim, before a byte is sent.

use std::sync::Arc;

use super::{Admission, Decision, Step, Ticket, client_key::KeyPast};
use crate::{
    access::Party,
    calls::{Movement, Refusal, Verdict},
    ledger::{self, Book},
    machine::{attend::store, made_key::made_key},
    records::{Action, Claim, Identity, State},
    rule::{Index, flow::Reach, object_tag},
    storage::TxResult,
    values::{ClaimId, Digest, Request, Span, Time},
};

/// How the duplicate rule will find a claim, and what it made of it.
#[derive(Clone, Copy)]
pub(super) struct Findable<'a> {
    pub index: &'a Index<'a>,
    pub identity: Option<Identity>,
    pub reach: &'a Reach,
    /// These two are as in [`Claim`].
    pub is_separate: bool,
    pub would_repeat: Option<(ClaimId, Verdict)>,
}

impl Admission<'_> {
    pub(super) fn make_claim(
        &mut self,
        movement: &Arc<Movement>,
        findable: Option<&Findable<'_>>,
        past: KeyPast,
        reason: String,
    ) -> TxResult<Decision> {
        if let Some(detour) = self.settle_parts(movement)? {
            return Ok(detour);
        }
        let (call, now, account) = (self.call, self.now, &self.lineage.account);
        let (description, identity) = (&call.description, findable.and_then(|own| own.identity));
        let by_guidance = findable.and_then(|own| own.reach.replays_for).unwrap_or(Span::ZERO);
        let replayable_for = self.lineage.duplicates().windows.longest_replay().max(by_guidance);
        let mut claim = Claim {
            id: call.id.into(),
            account: account.id,
            key: self.lineage.key.id,
            operation: description.operation.unwrap_or_default().to_owned(),
            namespace: description.namespace.clone(),
            api_version: description.api_version.clone(),
            movement: movement.clone(),
            counterparties: self.counterparties(),
            client_key: description.client_key.clone(),
            identity,
            filing: findable.filter(|_| movement.offer.is_none()).map(|own| own.index.filing()),
            upstream_key: self.upstream_key(past),
            subject: self.subject_of(movement)?.unwrap_or(call.id.into()),
            object: movement.target.clone(),
            arrived_at: call.arrived_at,
            sent_at: now,
            last_sent_at: now,
            sender: call.id,
            sends: 1,
            state: State::InFlight { node: call.node },
            due_at: None,
            replayable_until: identity.map_or(now + replayable_for, |_| Time::NEVER),
            history: Some(description.history.clone()),
            holds: Vec::new(),
            further_tags: findable.map(|own| own.index.learned_tags(own.reach)).unwrap_or_default(),
            is_separate: findable.is_some_and(|own| own.is_separate),
            would_repeat: findable.and_then(|own| own.would_repeat),
            would_be_seen_at: None,
            has_news: false,
            declined_keys: Vec::new(),
            has_made_object: false,
            faltered_at: None,
            origin: None,
            receipt: None,
        };
        if let Err(refusal) = self.reserve(&claim)? {
            return Ok(Decision::refuse(refusal));
        }
        let mut tags = findable.map(|own| own.index.tags()).unwrap_or_default();
        tags.extend(claim.other_tags(account));
        self.tx.file(&tags, now, claim.id)?;
        if let Some(request) = description.security_codes.cut_from(&description.request) {
            self.tx.put_request(claim.id, &request)?;
        }
        self.bind(&mut claim)?;
        self.issue(claim, description.request.clone(), past.was_written_off, reason)
    }

    /// The application's own, so that the vendor still knows an attempt that goes around the proxy.
    fn upstream_key(&self, past: KeyPast) -> String {
        // A vendor with no memory gains nothing by a key's second use, and its records could no
        // longer tell the two payments apart.
        let is_ambiguous = past.claim.is_some() && !self.lineage.account.vendor_idempotency;
        match &self.call.description.client_key {
            Some(own) if !past.is_spent && !is_ambiguous => own.text.clone(),
            // The call's random bits keep a restored backup from making one key twice.
            _ => made_key(self.call.id.into()),
        }
    }

    /// That of the earlier claims on the same object, if there are any.
    fn subject_of(&mut self, movement: &Movement) -> TxResult<Option<ClaimId>> {
        let Some(target) = &movement.target else { return Ok(None) };
        let tag = object_tag(&self.lineage.account, target);
        let Some((_, id)) = self.tx.filed(tag, Time::EPOCH, 1)?.pop() else { return Ok(None) };
        Ok(self.tx.claim(id)?.map(|earlier| earlier.subject))
    }

    pub(super) fn counterparties(&self) -> Vec<Digest> {
        let all = self.call.description.parties.iter().filter(|party| party.is_counterparty());
        let salted =
            |id: &str| self.lineage.account.salt.and(&["counterparty", &id.to_lowercase()]);
        all.filter_map(Party::id).map(salted).collect()
    }

    pub(super) fn reserve(&mut self, claim: &Claim) -> TxResult<Result<(), Refusal>> {
        let Some(mut reservation) = claim.reservation(self.lineage.key.id, self.now) else {
            return Ok(Ok(()));
        };
        reservation.included = self.room_of_parts(&claim.movement)?;
        let mut book = if claim.subject == claim.id && claim.sends == 1 {
            Book::blank(claim.account, claim.subject)
        } else {
            Book::open(self.tx, claim.account, claim.subject)?
        };
        let (live, call) = (book.live(), self.call.description.endpoint());
        let alerts = match ledger::check(self.tx, self.lineage, &call, &live, &reservation)? {
            Ok(alerts) => alerts,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let is_repriced = claim.movement.target.is_some() && claim.movement.money().is_some();
        if (claim.sends == 1 || is_repriced)
            && let Err(refusal) = self.check_approval(claim, &live)?
        {
            return Ok(Err(refusal));
        }
        alerts.iter().try_for_each(|alert| self.tx.alert(alert))?;
        if !book.covers(self.tx, &reservation)? {
            book.record(self.tx, Action::Reserve, [reservation])?;
        }
        Ok(Ok(()))
    }

    pub(super) fn issue(
        &mut self,
        mut claim: Claim,
        request: Request,
        follows_write_off: bool,
        reason: String,
    ) -> TxResult<Decision> {
        store(self.tx, &mut claim, self.now)?;
        let (account, node) = (self.lineage.account.clone(), self.call.node);
        let ticket = Arc::new(Ticket { account, claim, request, node, follows_write_off });
        Ok(Decision::new(Step::Send(ticket.clone()), reason).about(&ticket.claim))
    }
}
