//! The decisions' view of a session. The SQL is beside the tables that it concerns.

use std::sync::Arc;

use onceward_core::{
    Account, AccountId, Alert, Answer, AuditRow, Binding, CallId, Claim, ClaimId, Completion,
    Credential, Digest, Entry, Filing, ItemId, Key, KeyId, Meter, NodeId, Request, Review,
    ReviewKind, Slot, Swallowed, Time, Tx, TxResult,
};

use super::{
    Session,
    bodies::{AnswerOf, RequestOf},
    claims::EmailOf,
    ledger::BookOf,
    registry::{CredentialOf, Stop},
    reviews::ReviewOf,
};

impl Tx for Session<'_> {
    fn credential(&mut self, hash: Digest) -> TxResult<Option<Credential>> {
        self.look_up(&CredentialOf(hash))
    }

    fn key(&mut self, id: KeyId) -> TxResult<Arc<Key>> {
        self.look_up(&id)
    }

    fn put_key(&mut self, key: &Key) -> TxResult<()> {
        self.save_key(key)
    }

    fn account(&mut self, id: AccountId) -> TxResult<Arc<Account>> {
        self.look_up(&id)
    }

    fn everything_is_stopped(&mut self) -> TxResult<bool> {
        self.look_up(&Stop)
    }

    fn node_is_alive(&mut self, node: NodeId) -> TxResult<bool> {
        self.load_liveness(node)
    }

    fn count(&mut self, counter: Digest, window: Time) -> TxResult<u64> {
        self.add_to_counter(counter, window)
    }

    fn binding(&mut self, client_key: Digest) -> TxResult<Option<Binding>> {
        self.load_binding(client_key)
    }

    fn put_binding(&mut self, client_key: Digest, binding: &Binding) -> TxResult<()> {
        self.save_binding(client_key, binding)
    }

    fn email(&mut self, customer: Digest) -> TxResult<Option<Digest>> {
        self.look_up(&EmailOf(customer))
    }

    fn put_email(&mut self, customer: Digest, email: Digest, now: Time) -> TxResult<()> {
        self.save_email(customer, email, now)
    }

    fn claim(&mut self, id: ClaimId) -> TxResult<Option<Claim>> {
        Ok(self.look_up(&id)?.map(|claim| *claim))
    }

    fn put_claim(&mut self, claim: &Claim) -> TxResult<()> {
        self.save_claim(claim)
    }

    fn file(&mut self, tags: &[Digest], at: Time, claim: ClaimId) -> TxResult<()> {
        self.refile(tags, at, claim, true)
    }

    fn unfile(&mut self, tags: &[Digest], at: Time, claim: ClaimId) -> TxResult<()> {
        self.refile(tags, at, claim, false)
    }

    fn filed(&mut self, tag: Digest, since: Time, most: usize) -> TxResult<Vec<(Time, ClaimId)>> {
        self.load_filed(tag, since..=Time(i64::MAX), most)
    }

    fn filed_until(&mut self, tag: Digest, until: Time, most: usize) -> TxResult<Vec<ClaimId>> {
        Ok(self.load_filed(tag, Time::EPOCH..=until, most)?.into_iter().map(|(_, id)| id).collect())
    }

    fn unseen(&mut self, filing: &Filing, since: Time) -> TxResult<Vec<ClaimId>> {
        self.load_unseen(filing, since)
    }

    fn due(&mut self, account: AccountId, now: Time, most: usize) -> TxResult<Vec<ClaimId>> {
        self.load_due(account, now, most)
    }

    fn request(&mut self, claim: ClaimId) -> TxResult<Option<Request>> {
        self.look_up(&RequestOf::new(claim))
    }

    fn put_request(&mut self, claim: ClaimId, request: &Request) -> TxResult<()> {
        self.save_request(RequestOf::new(claim), request)
    }

    fn forget_request(&mut self, claim: ClaimId) -> TxResult<()> {
        self.delete_request(RequestOf::new(claim))
    }

    fn swallowed(&mut self, claim: ClaimId) -> TxResult<Option<Swallowed>> {
        self.load_swallowed(claim)
    }

    fn put_swallowed(&mut self, claim: ClaimId, swallowed: &Swallowed) -> TxResult<()> {
        self.save_swallowed(claim, swallowed)
    }

    fn forget_swallowed(&mut self, claim: ClaimId, call: Option<CallId>) -> TxResult<()> {
        self.delete_swallowed(claim, call)
    }

    fn answer(&mut self, claim: ClaimId, slot: Slot) -> TxResult<Option<Answer>> {
        self.look_up(&AnswerOf::new(claim, slot))
    }

    fn put_answer(&mut self, claim: ClaimId, slot: Slot, answer: &Answer) -> TxResult<()> {
        self.save_answer(AnswerOf::new(claim, slot), answer)
    }

    fn entries(&mut self, account: AccountId, subject: ClaimId) -> TxResult<Vec<Entry>> {
        Ok(self.look_up(&BookOf(account, subject))?.entries)
    }

    fn append_entry(&mut self, account: AccountId, entry: &Entry) -> TxResult<()> {
        self.save_entry(account, entry)
    }

    fn total(&mut self, meter: &Meter) -> TxResult<u64> {
        self.look_up(meter)
    }

    fn put_total(&mut self, meter: &Meter, total: u64) -> TxResult<()> {
        self.save_total(meter, total)
    }

    fn put_audit_row(&mut self, row: &AuditRow) -> TxResult<()> {
        self.save_audit_row(row)
    }

    fn complete_audit_row(&mut self, call: CallId, completion: &Completion) -> TxResult<()> {
        self.save_completion(call, completion)
    }

    fn mark_replayed(&mut self, call: CallId) -> TxResult<()> {
        self.save_replayed(call)
    }

    fn note_change(&mut self, subject: ClaimId) -> TxResult<()> {
        self.retally(subject)
    }

    fn review(&mut self, item: ItemId, kind: ReviewKind) -> TxResult<Option<Review>> {
        self.look_up(&ReviewOf(item, kind))
    }

    fn put_review(&mut self, review: &Review) -> TxResult<()> {
        self.save_review(review)
    }

    fn close_review(&mut self, item: ItemId, kind: ReviewKind, how: &str) -> TxResult<()> {
        self.save_resolution(item, kind, how)
    }

    fn alert(&mut self, alert: &Alert) -> TxResult<()> {
        self.save_alert(alert)
    }
}
