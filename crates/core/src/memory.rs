//! A store in memory, for running the real decisions where nothing has to last.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use crate::{
    Account, AccountId, Alert, Answer, AuditRow, Binding, CallId, Completion, Concern, Credential,
    Digest, Kept, Key, KeyId, NodeId, Payment, PaymentId, Request, Review, ReviewKind, Slot,
    StoreError, Time, Tx, TxResult,
    ledger::{Entry, Meter},
    rule::Filing,
};

/// Every write takes effect at once. To roll back, keep a clone.
#[derive(Debug, Clone, Default)]
pub struct MemoryTx {
    pub accounts: BTreeMap<AccountId, Arc<Account>>,
    pub keys: BTreeMap<KeyId, Arc<Key>>,
    pub credentials: BTreeMap<Digest, Credential>,
    pub everything_is_stopped: bool,
    pub dead_nodes: BTreeSet<NodeId>,
    pub payments: BTreeMap<PaymentId, Payment>,
    pub entries: BTreeMap<(AccountId, PaymentId), Vec<Entry>>,
    pub totals: BTreeMap<Meter, u64>,
    pub audit: BTreeMap<CallId, AuditRow>,
    pub reviews: BTreeMap<(PaymentId, ReviewKind), Review>,
    pub requests: BTreeMap<(PaymentId, Kept), Request>,
    pub alerts: BTreeMap<Digest, Alert>,
    pub answers: BTreeMap<(PaymentId, Slot), Answer>,
    /// What a search has cost, in a measure that no machine changes.
    pub payments_read: usize,
    counters: BTreeMap<Digest, (Time, u64)>,
    bindings: BTreeMap<Digest, Binding>,
    tags: BTreeSet<(Digest, Time, PaymentId)>,
    unseen: BTreeMap<Digest, BTreeSet<PaymentId>>,
}

impl Tx for MemoryTx {
    fn credential(&mut self, hash: Digest) -> TxResult<Option<Credential>> {
        Ok(self.credentials.get(&hash).copied())
    }

    fn key(&mut self, id: KeyId) -> TxResult<Arc<Key>> {
        self.keys.get(&id).cloned().ok_or_else(|| StoreError(format!("{id} is missing")))
    }

    fn put_key(&mut self, key: &Key) -> TxResult<()> {
        self.keys.insert(key.id, Arc::new(key.clone()));
        Ok(())
    }

    fn account(&mut self, id: AccountId) -> TxResult<Arc<Account>> {
        self.accounts.get(&id).cloned().ok_or_else(|| StoreError(format!("{id} is missing")))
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

    fn payment(&mut self, id: PaymentId) -> TxResult<Option<Payment>> {
        self.payments_read += 1;
        Ok(self.payments.get(&id).cloned())
    }

    fn put_payment(&mut self, payment: &Payment) -> TxResult<()> {
        if let Some(filing) = &payment.filing {
            let unseen = self.unseen.entry(filing.party).or_default();
            match payment.unseen_filing() {
                Some(_) => unseen.insert(payment.id),
                None => unseen.remove(&payment.id),
            };
        }
        self.payments.insert(payment.id, payment.clone());
        Ok(())
    }

    fn file(&mut self, tags: &[Digest], at: Time, payment: PaymentId) -> TxResult<()> {
        self.tags.extend(tags.iter().map(|tag| (*tag, at, payment)));
        Ok(())
    }

    fn filed(&mut self, tag: Digest, since: Time, most: usize) -> TxResult<Vec<(Time, PaymentId)>> {
        let range = (tag, since, PaymentId(0))..=(tag, Time(i64::MAX), PaymentId(u128::MAX));
        Ok(self.tags.range(range).rev().take(most).map(|(_, at, id)| (*at, *id)).collect())
    }

    fn unseen(&mut self, filing: &Filing, since: Time) -> TxResult<Vec<PaymentId>> {
        let of_party = self.unseen.get(&filing.party).into_iter().flatten();
        let may_match = |payment: &&Payment| {
            let is_apart = |own: &Filing| own.slot == filing.slot && own.value != filing.value;
            payment.sent_at >= since && !payment.filing.as_ref().is_some_and(is_apart)
        };
        Ok(of_party
            .filter_map(|id| self.payments.get(id))
            .filter(may_match)
            .map(|p| p.id)
            .collect())
    }

    fn due(&mut self, account: AccountId, now: Time, most: usize) -> TxResult<Vec<PaymentId>> {
        let own = self.payments.values().filter(|payment| payment.account == account);
        let mut due: Vec<_> = own.filter_map(|p| Some((p.due_at?, p.id))).collect();
        due.sort_unstable();
        Ok(due.into_iter().take_while(|(at, _)| *at <= now).take(most).map(|(_, id)| id).collect())
    }

    fn request(&mut self, payment: PaymentId, which: Kept) -> TxResult<Option<Request>> {
        Ok(self.requests.get(&(payment, which)).cloned())
    }

    fn put_request(&mut self, payment: PaymentId, which: Kept, request: &Request) -> TxResult<()> {
        self.requests.insert((payment, which), request.clone());
        Ok(())
    }

    fn forget_request(&mut self, payment: PaymentId, which: Kept) -> TxResult<()> {
        self.requests.remove(&(payment, which));
        Ok(())
    }

    fn answer(&mut self, payment: PaymentId, slot: Slot) -> TxResult<Option<Answer>> {
        Ok(self.answers.get(&(payment, slot)).cloned())
    }

    fn put_answer(&mut self, payment: PaymentId, slot: Slot, answer: &Answer) -> TxResult<()> {
        self.answers.insert((payment, slot), answer.clone());
        Ok(())
    }

    fn entries(&mut self, account: AccountId, subject: PaymentId) -> TxResult<Vec<Entry>> {
        Ok(self.entries.get(&(account, subject)).cloned().unwrap_or_default())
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

    fn put_concern(&mut self, concern: &Concern) -> TxResult<bool> {
        let item = (concern.payment, concern.kind);
        let old = self.reviews.remove(&item);
        let count = old.as_ref().map_or(0, |review| review.count).saturating_add(1);
        self.reviews.insert(
            item,
            Review { latest: concern.clone(), count, resolution: None, granted_until: None },
        );
        Ok(old.is_none_or(|review| review.resolution.is_some()))
    }

    fn is_granted(&mut self, payment: PaymentId, kind: ReviewKind, now: Time) -> TxResult<bool> {
        Ok(self
            .reviews
            .get(&(payment, kind))
            .is_some_and(|review| review.granted_until > Some(now)))
    }

    fn use_grant(&mut self, payment: PaymentId, kind: ReviewKind) -> TxResult<()> {
        self.reviews.entry((payment, kind)).and_modify(|review| review.granted_until = None);
        Ok(())
    }

    fn alert(&mut self, alert: &Alert) -> TxResult<()> {
        self.alerts.entry(alert.id).or_insert_with(|| alert.clone());
        Ok(())
    }

    fn close_review(&mut self, payment: PaymentId, kind: ReviewKind, how: &str) -> TxResult<()> {
        let open = self.reviews.get_mut(&(payment, kind)).filter(|item| item.resolution.is_none());
        open.into_iter().for_each(|item| item.resolution = Some(how.to_owned()));
        Ok(())
    }
}
