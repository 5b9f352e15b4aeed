//! What the decisions need from a store.

use std::sync::Arc;

use crate::{
    Account, AccountId, Alert, Answer, AuditRow, Binding, CallId, Completion, Concern, Credential,
    Digest, Key, KeyId, NodeId, Payment, PaymentId, Request, ReviewKind, Time,
    ledger::{Entry, Meter},
    rule::Filing,
};

/// The transaction did not commit, or it is not known whether it did.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct StoreError(pub String);

pub type TxResult<T> = Result<T, StoreError>;

/// A payment's stored answers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    /// What the vendor first said.
    First,
    /// The object as it was once the customer had acted.
    Latest,
}

/// A payment's stored requests.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kept {
    /// Its own, for as long as it may have to be resent.
    Own,
    /// The latest that was given its answer on timing alone, which an operator can still send.
    Swallowed,
}

/// One transaction, alone on its account until it ends. It loads and writes, and decides nothing.
pub trait Tx {
    fn credential(&mut self, hash: Digest) -> TxResult<Option<Credential>>;
    fn key(&mut self, id: KeyId) -> TxResult<Arc<Key>>;
    fn put_key(&mut self, key: &Key) -> TxResult<()>;
    fn account(&mut self, id: AccountId) -> TxResult<Arc<Account>>;
    fn everything_is_stopped(&mut self) -> TxResult<bool>;
    fn node_is_alive(&mut self, node: NodeId) -> TxResult<bool>;
    /// Adds one to a counter, and returns it. It starts again in each new window.
    fn count(&mut self, counter: Digest, window: Time) -> TxResult<u64>;

    fn binding(&mut self, client_key: Digest) -> TxResult<Option<Binding>>;
    fn put_binding(&mut self, client_key: Digest, binding: &Binding) -> TxResult<()>;

    fn payment(&mut self, id: PaymentId) -> TxResult<Option<Payment>>;
    fn put_payment(&mut self, payment: &Payment) -> TxResult<()>;
    /// Files a payment under each tag. Filing it again changes nothing.
    fn file(&mut self, tags: &[Digest], at: Time, payment: PaymentId) -> TxResult<()>;
    /// The newest payments filed under a tag at or after `since`, newest first.
    fn filed(&mut self, tag: Digest, since: Time, most: usize) -> TxResult<Vec<(Time, PaymentId)>>;
    /// Payments sent at or after `since` whose [`Payment::unseen_filing`] has this one's party,
    /// except those that have another value for this one's reference.
    fn unseen(&mut self, filing: &Filing, since: Time) -> TxResult<Vec<PaymentId>>;
    /// An account's payments that are due at or before `now`, longest due first.
    fn due(&mut self, account: AccountId, now: Time, most: usize) -> TxResult<Vec<PaymentId>>;

    fn request(&mut self, payment: PaymentId, which: Kept) -> TxResult<Option<Request>>;
    fn put_request(&mut self, payment: PaymentId, which: Kept, request: &Request) -> TxResult<()>;
    fn forget_request(&mut self, payment: PaymentId, which: Kept) -> TxResult<()>;
    fn answer(&mut self, payment: PaymentId, slot: Slot) -> TxResult<Option<Answer>>;
    fn put_answer(&mut self, payment: PaymentId, slot: Slot, answer: &Answer) -> TxResult<()>;

    fn entries(&mut self, account: AccountId, subject: PaymentId) -> TxResult<Vec<Entry>>;
    fn append_entry(&mut self, account: AccountId, entry: &Entry) -> TxResult<()>;
    /// Zero for a meter that has never run.
    fn total(&mut self, meter: &Meter) -> TxResult<u64>;
    fn put_total(&mut self, meter: &Meter, total: u64) -> TxResult<()>;

    /// Replaces the row with the same id, if there is one.
    fn put_audit_row(&mut self, row: &AuditRow) -> TxResult<()>;
    fn complete_audit_row(&mut self, call: CallId, completion: &Completion) -> TxResult<()>;
    /// Adds to the review item of this kind and payment, and says whether that opened it.
    fn put_concern(&mut self, concern: &Concern) -> TxResult<bool>;
    /// Whether an operator has said that the next such call may pass.
    fn is_granted(&mut self, payment: PaymentId, kind: ReviewKind, now: Time) -> TxResult<bool>;
    fn use_grant(&mut self, payment: PaymentId, kind: ReviewKind) -> TxResult<()>;
    /// Queues an alert, unless one with its id has been queued before.
    fn alert(&mut self, alert: &Alert) -> TxResult<()>;
    /// Closes the item if it is open.
    fn close_review(&mut self, payment: PaymentId, kind: ReviewKind, how: &str) -> TxResult<()>;
}
