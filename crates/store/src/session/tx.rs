//! The decisions' view of a session. The SQL is beside the tables that it concerns.

use std::sync::Arc;

use onceward_core::{
    Account, AccountId, Alert, Answer, AuditRow, Binding, CallId, Claim, ClaimId, Completion,
    Concern, Credential, Digest, Entry, Filing, Kept, Key, KeyId, Meter, NodeId, Request,
    ReviewKind, Slot, Time, Tx, TxResult,
};

use super::{Session, claims::Part};
use crate::connection::values;

impl Tx for Session<'_> {
    fn credential(&mut self, hash: Digest) -> TxResult<Option<Credential>> {
        self.load_credential(hash)
    }

    fn key(&mut self, id: KeyId) -> TxResult<Arc<Key>> {
        self.load_key(id)
    }

    fn put_key(&mut self, key: &Key) -> TxResult<()> {
        self.save_key(key)
    }

    fn account(&mut self, id: AccountId) -> TxResult<Arc<Account>> {
        self.load_account(id)
    }

    fn everything_is_stopped(&mut self) -> TxResult<bool> {
        self.load_stop()
    }

    fn node_is_alive(&mut self, node: NodeId) -> TxResult<bool> {
        if let Some(is_alive) = self.nodes.get(&node) {
            return Ok(*is_alive);
        }
        let is_alive = self.db.node_is_alive(node)?;
        self.nodes.insert(node, is_alive);
        Ok(is_alive)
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

    fn claim(&mut self, id: ClaimId) -> TxResult<Option<Claim>> {
        self.load_claim(id)
    }

    fn put_claim(&mut self, claim: &Claim) -> TxResult<()> {
        self.save_claim(claim)
    }

    fn file(&mut self, tags: &[Digest], at: Time, claim: ClaimId) -> TxResult<()> {
        self.save_tags(tags, at, claim)
    }

    fn filed(&mut self, tag: Digest, since: Time, most: usize) -> TxResult<Vec<(Time, ClaimId)>> {
        self.load_filed(tag, since, most)
    }

    fn unseen(&mut self, filing: &Filing, since: Time) -> TxResult<Vec<ClaimId>> {
        self.load_unseen(filing, since)
    }

    fn due(&mut self, account: AccountId, now: Time, most: usize) -> TxResult<Vec<ClaimId>> {
        let sql = "SELECT id FROM payments WHERE account_id = ?1 AND due_at <= ?2 ORDER BY due_at LIMIT ?3";
        self.column(sql, values![account, now, most])
    }

    fn request(&mut self, claim: ClaimId, which: Kept) -> TxResult<Option<Request>> {
        self.load_body(claim, Part::Request(which))
    }

    fn put_request(&mut self, claim: ClaimId, which: Kept, request: &Request) -> TxResult<()> {
        self.save_body(claim, Part::Request(which), request)
    }

    fn forget_request(&mut self, claim: ClaimId, which: Kept) -> TxResult<()> {
        self.delete_body(claim, Part::Request(which))
    }

    fn answer(&mut self, claim: ClaimId, slot: Slot) -> TxResult<Option<Answer>> {
        self.load_answer(claim, slot)
    }

    fn put_answer(&mut self, claim: ClaimId, slot: Slot, answer: &Answer) -> TxResult<()> {
        self.save_body(claim, Part::Answer(slot), answer)
    }

    fn entries(&mut self, account: AccountId, subject: ClaimId) -> TxResult<Vec<Entry>> {
        self.load_entries(account, subject)
    }

    fn append_entry(&mut self, account: AccountId, entry: &Entry) -> TxResult<()> {
        self.save_entry(account, entry)
    }

    fn total(&mut self, meter: &Meter) -> TxResult<u64> {
        self.load_total(meter)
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

    fn put_concern(&mut self, concern: &Concern) -> TxResult<bool> {
        self.save_concern(concern)
    }

    fn is_granted(&mut self, claim: ClaimId, kind: ReviewKind, now: Time) -> TxResult<bool> {
        self.load_grant(claim, kind, now)
    }

    fn use_grant(&mut self, claim: ClaimId, kind: ReviewKind) -> TxResult<()> {
        self.grant(claim, kind, None)
    }

    fn alert(&mut self, alert: &Alert) -> TxResult<()> {
        self.save_alert(alert)
    }

    fn close_review(&mut self, claim: ClaimId, kind: ReviewKind, how: &str) -> TxResult<()> {
        self.save_resolution(claim, kind, how)
    }
}
