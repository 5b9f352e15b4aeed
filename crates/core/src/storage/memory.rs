//! A store in memory, for running the real decisions where nothing has to last.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use crate::{
    access::{Account, Credential, Key},
    calls::Verdict,
    records::{
        Alert, AuditRow, Binding, Claim, Completion, Entry, Filing, Meter, Review, ReviewKind,
        Swallowed,
    },
    storage::{Slot, StoreError, Tx, TxResult},
    values::{AccountId, Answer, CallId, ClaimId, Digest, ItemId, KeyId, NodeId, Request, Time},
};

/// Every write takes effect at once. To roll back, keep a clone.
#[derive(Debug, Clone, Default)]
pub struct MemoryTx {
    pub accounts: BTreeMap<AccountId, Arc<Account>>,
    pub keys: BTreeMap<KeyId, Arc<Key>>,
    pub credentials: BTreeMap<Digest, Credential>,
    pub everything_is_stopped: bool,
    pub dead_nodes: BTreeSet<NodeId>,
    pub emails: BTreeMap<Digest, Digest>,
    pub claims: BTreeMap<ClaimId, Claim>,
    pub entries: BTreeMap<(AccountId, ClaimId), Vec<Entry>>,
    pub totals: BTreeMap<Meter, u64>,
    pub audit: BTreeMap<CallId, AuditRow>,
    pub reviews: BTreeMap<(ItemId, ReviewKind), Review>,
    pub requests: BTreeMap<ClaimId, Request>,
    pub swallowed: BTreeMap<ClaimId, BTreeMap<CallId, Swallowed>>,
    pub alerts: BTreeMap<Digest, Alert>,
    pub answers: BTreeMap<(ClaimId, Slot), Answer>,
    /// What a search has cost, in a measure that no machine changes.
    pub claims_read: usize,
    counters: BTreeMap<Digest, (Time, u64)>,
    bindings: BTreeMap<Digest, Binding>,
    tags: BTreeSet<(Digest, Time, ClaimId)>,
    unseen: BTreeMap<Digest, BTreeSet<ClaimId>>,
}

impl Tx for MemoryTx {
    fn credential(&mut self, hash: Digest) -> TxResult<Option<Credential>> {
        Ok(self.credentials.get(&hash).copied())
    }

    fn key(&mut self, id: KeyId) -> TxResult<Arc<Key>> {
        self.keys.get(&id).cloned().ok_or_else(|| StoreError::Lasting(format!("{id} is missing")))
    }

    fn put_key(&mut self, key: &Key) -> TxResult<()> {
        self.keys.insert(key.id, Arc::new(key.clone()));
        Ok(())
    }

    fn account(&mut self, id: AccountId) -> TxResult<Arc<Account>> {
        self.accounts
            .get(&id)
            .cloned()
            .ok_or_else(|| StoreError::Lasting(format!("{id} is missing")))
    }

    fn everything_is_stopped(&mut self) -> TxResult<bool> {
        Ok(self.everything_is_stopped)
    }

    fn node_is_alive(&mut self, node: NodeId) -> TxResult<bool> {
        Ok(!self.dead_nodes.contains(&node))
    }

    fn count(&mut self, counter: Digest, window: Time) -> TxResult<u64> {
        let (start, count) = self.counters.entry(counter).or_insert((window, 0));
        (*start, *count) = (window, if *start == window { *count + 1 } else { 1 });
        Ok(*count)
    }

    fn binding(&mut self, client_key: Digest) -> TxResult<Option<Binding>> {
        Ok(self.bindings.get(&client_key).copied())
    }

    fn put_binding(&mut self, client_key: Digest, binding: &Binding) -> TxResult<()> {
        self.bindings.insert(client_key, *binding);
        Ok(())
    }

    fn email(&mut self, customer: Digest) -> TxResult<Option<Digest>> {
        Ok(self.emails.get(&customer).copied())
    }

    fn put_email(&mut self, customer: Digest, email: Digest, _: Time) -> TxResult<()> {
        self.emails.insert(customer, email);
        Ok(())
    }

    fn claim(&mut self, id: ClaimId) -> TxResult<Option<Claim>> {
        self.claims_read += 1;
        Ok(self.claims.get(&id).cloned())
    }

    fn put_claim(&mut self, claim: &Claim) -> TxResult<()> {
        if let Some(filing) = &claim.filing {
            let unseen = self.unseen.entry(filing.party).or_default();
            match claim.unseen_filing() {
                Some(_) => unseen.insert(claim.id),
                None => unseen.remove(&claim.id),
            };
        }
        self.claims.insert(claim.id, claim.clone());
        Ok(())
    }

    fn file(&mut self, tags: &[Digest], at: Time, claim: ClaimId) -> TxResult<()> {
        self.tags.extend(tags.iter().map(|tag| (*tag, at, claim)));
        Ok(())
    }

    fn unfile(&mut self, tags: &[Digest], at: Time, claim: ClaimId) -> TxResult<()> {
        tags.iter().for_each(|tag| _ = self.tags.remove(&(*tag, at, claim)));
        Ok(())
    }

    fn filed(&mut self, tag: Digest, since: Time, most: usize) -> TxResult<Vec<(Time, ClaimId)>> {
        let range = (tag, since, ClaimId(0))..=(tag, Time(i64::MAX), ClaimId(u128::MAX));
        Ok(self.tags.range(range).rev().take(most).map(|(_, at, id)| (*at, *id)).collect())
    }

    fn filed_until(&mut self, tag: Digest, until: Time, most: usize) -> TxResult<Vec<ClaimId>> {
        let range = (tag, Time(i64::MIN), ClaimId(0))..=(tag, until, ClaimId(u128::MAX));
        Ok(self.tags.range(range).rev().take(most).map(|(.., id)| *id).collect())
    }

    fn unseen(&mut self, filing: &Filing, since: Time) -> TxResult<Vec<ClaimId>> {
        let of_party = self.unseen.get(&filing.party).into_iter().flatten();
        let may_match = |claim: &&Claim| {
            let is_apart = |own: &Filing| own.slot == filing.slot && own.value != filing.value;
            claim.sent_at >= since && !claim.filing.as_ref().is_some_and(is_apart)
        };
        Ok(of_party.filter_map(|id| self.claims.get(id)).filter(may_match).map(|p| p.id).collect())
    }

    fn due(&mut self, account: AccountId, now: Time, most: usize) -> TxResult<Vec<ClaimId>> {
        let own = self.claims.values().filter(|claim| claim.account == account);
        let mut due: Vec<&Claim> =
            own.filter(|own| own.due_at.is_some_and(|at| at <= now)).collect();
        due.sort_by_key(|own| (own.due_at.filter(|_| own.is_settled()), Reverse(own.id)));
        Ok(due.into_iter().take(most).map(|claim| claim.id).collect())
    }

    fn request(&mut self, claim: ClaimId) -> TxResult<Option<Request>> {
        Ok(self.requests.get(&claim).cloned())
    }

    fn put_request(&mut self, claim: ClaimId, request: &Request) -> TxResult<()> {
        self.requests.insert(claim, request.clone());
        Ok(())
    }

    fn forget_request(&mut self, claim: ClaimId) -> TxResult<()> {
        self.requests.remove(&claim);
        Ok(())
    }

    fn swallowed(&mut self, claim: ClaimId) -> TxResult<Option<Swallowed>> {
        Ok(self.swallowed.get(&claim).and_then(|all| all.values().next().cloned()))
    }

    fn put_swallowed(&mut self, claim: ClaimId, swallowed: &Swallowed) -> TxResult<()> {
        self.swallowed.entry(claim).or_default().insert(swallowed.call, swallowed.clone());
        Ok(())
    }

    fn forget_swallowed(&mut self, claim: ClaimId, call: Option<CallId>) -> TxResult<()> {
        let kept = self.swallowed.entry(claim).or_default();
        kept.retain(|own, _| call.is_some_and(|call| call != *own));
        Ok(())
    }

    fn answer(&mut self, claim: ClaimId, slot: Slot) -> TxResult<Option<Answer>> {
        Ok(self.answers.get(&(claim, slot)).cloned())
    }

    fn put_answer(&mut self, claim: ClaimId, slot: Slot, answer: &Answer) -> TxResult<()> {
        self.answers.insert((claim, slot), answer.clone());
        Ok(())
    }

    fn entries(&mut self, account: AccountId, subject: ClaimId) -> TxResult<Vec<Entry>> {
        Ok(Entry::without_void(self.entries.get(&(account, subject)).cloned().unwrap_or_default()))
    }

    fn append_entry(&mut self, account: AccountId, entry: &Entry) -> TxResult<()> {
        self.entries.entry((account, entry.subject)).or_default().push(entry.clone());
        Ok(())
    }

    fn total(&mut self, meter: &Meter) -> TxResult<u64> {
        Ok(self.totals.get(meter).copied().unwrap_or(0))
    }

    fn put_total(&mut self, meter: &Meter, total: u64) -> TxResult<()> {
        self.totals.insert(meter.clone(), total);
        Ok(())
    }

    fn put_audit_row(&mut self, row: &AuditRow) -> TxResult<()> {
        self.audit.insert(row.id, row.clone());
        Ok(())
    }

    fn complete_audit_row(&mut self, call: CallId, completion: &Completion) -> TxResult<()> {
        if let Some(row) = self.audit.get_mut(&call) {
            row.completion = completion.clone();
        }
        Ok(())
    }

    fn mark_replayed(&mut self, call: CallId) -> TxResult<()> {
        self.audit.entry(call).and_modify(|row| {
            row.verdict = Verdict::Replayed;
            row.explain_vendors_replay();
        });
        Ok(())
    }

    fn note_change(&mut self, _: ClaimId) -> TxResult<()> {
        Ok(())
    }

    fn review(&mut self, item: ItemId, kind: ReviewKind) -> TxResult<Option<Review>> {
        Ok(self.reviews.get(&(item, kind)).cloned())
    }

    fn put_review(&mut self, review: &Review) -> TxResult<()> {
        self.reviews.insert((review.latest.item, review.latest.kind), review.clone());
        Ok(())
    }

    fn alert(&mut self, alert: &Alert) -> TxResult<()> {
        self.alerts.entry(alert.id).or_insert_with(|| alert.clone());
        Ok(())
    }

    fn close_review(&mut self, item: ItemId, kind: ReviewKind, how: &str) -> TxResult<()> {
        let open = self.reviews.get_mut(&(item, kind)).filter(|item| item.resolution.is_none());
        open.into_iter().for_each(|item| item.resolution = Some(how.to_owned()));
        Ok(())
    }
}
