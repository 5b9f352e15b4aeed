//! Reserves room and commits a claim, before a byte is sent.

use std::sync::Arc;

use super::{
    RESEND_WINDOW, Step, Ticket,
    admit::{Admission, Decision},
    attend::store,
};
use crate::{
    access::{Mode, Party},
    calls::{Movement, Refusal},
    ledger::{self, Book},
    records::{Action, Claim, Identity, State},
    rule::{Index, object_tag},
    storage::{Kept, TxResult},
    values::{ClaimId, Digest, Request, Time},
};

impl Admission<'_> {
    /// `index` is present for a call that is matched by content.
    pub(super) fn make_claim(
        &mut self,
        movement: &Arc<Movement>,
        index: Option<&Index<'_>>,
        identity: Option<Identity>,
        reason: String,
    ) -> TxResult<Decision> {
        let (call, now, policy) = (self.call, self.now, self.lineage.duplicates());
        let description = &call.description;
        let object =
            movement.target.as_deref().map(|target| object_tag(&self.lineage.account, target));
        let keeps_its_key = index.is_none() || policy.mode == Mode::Observe;
        let own_key = description.client_key.as_ref().filter(|_| keeps_its_key);
        // The call's random bits keep a restored backup from making one key twice.
        let made_key = || {
            self.lineage.account.salt.and(&[&description.digest.to_string(), &call.id.to_string()])
        };
        let mut claim = Claim {
            id: call.id.into(),
            account: self.lineage.account.id,
            key: self.lineage.key.id,
            operation: description.operation.unwrap_or_default().to_owned(),
            namespace: description.namespace.clone(),
            api_version: description.api_version.clone(),
            movement: movement.clone(),
            counterparties: self.counterparties(),
            client_key: description.client_key.clone(),
            identity,
            filing: index.map(Index::filing),
            upstream_key: own_key
                .map_or_else(|| format!("onceward-{}", made_key()), |key| key.text.clone()),
            subject: call.id.into(),
            object: movement.target.clone(),
            arrived_at: call.arrived_at,
            sent_at: now,
            last_sent_at: now,
            sender: call.id,
            sends: 1,
            state: State::InFlight { node: call.node },
            due_at: None,
            replayable_until: identity
                .map_or(now + policy.windows.longest_replay(), |_| Time::NEVER),
        };
        claim.subject = self.subject_on(object)?.unwrap_or(claim.subject);
        if let Err(refusal) = self.reserve(&claim)? {
            return Ok(Decision::refuse(refusal));
        }
        let mut tags = index.map(Index::tags).unwrap_or_default();
        tags.extend(identity.map(|identity| identity.digest).into_iter().chain(object));
        self.tx.file(&tags, now, claim.id)?;
        self.tx.put_request(claim.id, Kept::Own, &description.request)?;
        self.bind(&mut claim)?;
        self.issue(claim, description.request.clone(), reason)
    }

    /// Sends the stored request under the stored key, where that cannot pay twice or pass a cap.
    pub(super) fn resend(&mut self, unknown: &Claim) -> TxResult<Option<Decision>> {
        let is_safe = self.lineage.account.vendor_idempotency
            && self.now.since(unknown.sent_at) < RESEND_WINDOW;
        if !is_safe || self.progress.resent.is_some() {
            return Ok(None);
        }
        let Some(request) = self.tx.request(unknown.id, Kept::Own)? else { return Ok(None) };
        if request.large_body != self.call.description.request.large_body {
            return Ok(None);
        }
        let repriced = self
            .call
            .description
            .movement()
            .filter(|own| own.target.is_some() && own.target == unknown.movement.target);
        let cost = repriced.map_or(&unknown.movement.cost, |own| &own.cost).clone();
        let claim = Claim {
            movement: Arc::new(Movement { cost, ..Movement::clone(&unknown.movement) }),
            last_sent_at: self.now,
            sender: self.call.id,
            sends: unknown.sends.saturating_add(1),
            state: State::InFlight { node: self.call.node },
            ..unknown.clone()
        };
        // If the first send never arrived, the money moves now: in this period, by this key.
        if self.reserve(&claim)?.is_err() {
            return Ok(None);
        }
        let reason = format!("resent {}, whose outcome was unknown", claim.name());
        self.issue(claim, request, reason).map(Some)
    }

    fn subject_on(&mut self, object: Option<Digest>) -> TxResult<Option<ClaimId>> {
        let Some(tag) = object else { return Ok(None) };
        let Some((_, id)) = self.tx.filed(tag, Time::EPOCH, 1)?.pop() else { return Ok(None) };
        Ok(self.tx.claim(id)?.map(|earlier| earlier.subject))
    }

    fn counterparties(&self) -> Vec<Digest> {
        let all = self.call.description.parties.iter().filter(|party| party.is_counterparty());
        let salted =
            |id: &str| self.lineage.account.salt.and(&["counterparty", &id.to_lowercase()]);
        all.filter_map(Party::id).map(salted).collect()
    }

    fn reserve(&mut self, claim: &Claim) -> TxResult<Result<(), Refusal>> {
        let Some(reservation) = claim.reservation(self.lineage.key.id, self.now) else {
            return Ok(Ok(()));
        };
        let mut book = if claim.subject == claim.id && claim.sends == 1 {
            Book::blank(claim.account, claim.subject)
        } else {
            Book::open(self.tx, claim.account, claim.subject)?
        };
        let live = book.live();
        let alerts =
            match ledger::check(self.tx, self.lineage, &claim.operation, &live, &reservation)? {
                Ok(alerts) => alerts,
                Err(refusal) => return Ok(Err(refusal)),
            };
        let is_repriced = claim.movement.target.is_some() && claim.movement.money().is_some();
        let is_approved = if claim.sends == 1 || is_repriced {
            self.check_approval(claim, &live)?
        } else {
            Ok(())
        };
        if is_approved.is_ok() {
            alerts.iter().try_for_each(|alert| self.tx.alert(alert))?;
            book.record(self.tx, Action::Reserve, reservation)?;
        }
        Ok(is_approved)
    }

    fn issue(&mut self, mut claim: Claim, request: Request, reason: String) -> TxResult<Decision> {
        store(self.tx, &mut claim, self.now)?;
        let about = Some((claim.id, claim.object.clone()));
        let ticket =
            Ticket { account: self.lineage.account.clone(), claim, request, node: self.call.node };
        Ok(Decision { claim: about, ..Decision::new(Step::Send(Box::new(ticket)), reason) })
    }
}
