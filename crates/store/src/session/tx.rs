//! The decisions' view of a session. The SQL is beside the tables that it concerns.

use std::sync::Arc;

use onceward_core::{
    Account, AccountId, Alert, Answer, AuditRow, Binding, CallId, Completion, Concern, Credential,
    Digest, Kept, Key, KeyId, NodeId, Payment, PaymentId, Request, ReviewKind, Slot, Time, Tx,
    TxResult,
    ledger::{Entry, Meter},
    rule::Filing,
};

use super::{Session, payments::Part};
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

    fn payment(&mut self, id: PaymentId) -> TxResult<Option<Payment>> {
        self.load_payment(id)
    }

    fn put_payment(&mut self, payment: &Payment) -> TxResult<()> {
        self.save_payment(payment)
    }

    fn file(&mut self, tags: &[Digest], at: Time, payment: PaymentId) -> TxResult<()> {
        self.save_tags(tags, at, payment)
    }

    fn filed(&mut self, tag: Digest, since: Time, most: usize) -> TxResult<Vec<(Time, PaymentId)>> {
        self.load_filed(tag, since, most)
    }

    fn unseen(&mut self, filing: &Filing, since: Time) -> TxResult<Vec<PaymentId>> {
        self.load_unseen(filing, since)
    }

    fn due(&mut self, account: AccountId, now: Time, most: usize) -> TxResult<Vec<PaymentId>> {
        let sql = "SELECT id FROM payments WHERE account_id = ?1 AND due_at <= ?2 ORDER BY due_at LIMIT ?3";
        self.column(sql, values![account, now, most])
    }

    fn request(&mut self, payment: PaymentId, which: Kept) -> TxResult<Option<Request>> {
        self.load_body(payment, Part::Request(which))
    }

    fn put_request(&mut self, payment: PaymentId, which: Kept, request: &Request) -> TxResult<()> {
        self.save_body(payment, Part::Request(which), request)
    }

    fn forget_request(&mut self, payment: PaymentId, which: Kept) -> TxResult<()> {
        self.delete_body(payment, Part::Request(which))
    }

    fn answer(&mut self, payment: PaymentId, slot: Slot) -> TxResult<Option<Answer>> {
        self.load_answer(payment, slot)
    }

    fn put_answer(&mut self, payment: PaymentId, slot: Slot, answer: &Answer) -> TxResult<()> {
        self.save_body(payment, Part::Answer(slot), answer)
    }

    fn entries(&mut self, account: AccountId, subject: PaymentId) -> TxResult<Vec<Entry>> {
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

    fn is_granted(&mut self, payment: PaymentId, kind: ReviewKind, now: Time) -> TxResult<bool> {
        self.load_grant(payment, kind, now)
    }

    fn use_grant(&mut self, payment: PaymentId, kind: ReviewKind) -> TxResult<()> {
        self.grant(payment, kind, None)
    }

    fn alert(&mut self, alert: &Alert) -> TxResult<()> {
        self.save_alert(alert)
    }

    fn close_review(&mut self, payment: PaymentId, kind: ReviewKind, how: &str) -> TxResult<()> {
        self.save_resolution(payment, kind, how)
    }
}
