//! What the decisions need from a store.

use std::sync::Arc;

use crate::{
    access::{Account, Credential, Key},
    records::{
        Alert, AuditRow, Binding, Claim, Completion, Entry, Filing, Meter, Review, ReviewKind,
        Swallowed,
    },
    values::{AccountId, Answer, CallId, ClaimId, Digest, ItemId, KeyId, NodeId, Request, Time},
};

/// The transaction did not commit, or it is not known whether it did.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum StoreError {
    /// The same work may commit later: the database is away, say, or its disk is full.
    #[error("{0}")]
    Passing(String),
    /// The same work would fail again: a record is damaged, say, or breaks a constraint.
    #[error("{0}")]
    Lasting(String),
    /// It was not tried, since too much was already waiting. Only a new call is turned away so.
    #[error("too many calls are waiting for the store")]
    Overloaded,
}

pub type TxResult<T> = Result<T, StoreError>;

/// A claim's stored answers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    /// What the vendor first said.
    First,
    /// The object as it was read, once the first answer had become untrue.
    Latest,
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

    /// The e-mail address of a customer whose creation crossed the proxy.
    fn email(&mut self, customer: Digest) -> TxResult<Option<Digest>>;
    fn put_email(&mut self, customer: Digest, email: Digest, now: Time) -> TxResult<()>;

    fn claim(&mut self, id: ClaimId) -> TxResult<Option<Claim>>;
    fn put_claim(&mut self, claim: &Claim) -> TxResult<()>;
    /// Files a claim under each tag. Filing it again changes nothing.
    fn file(&mut self, tags: &[Digest], at: Time, claim: ClaimId) -> TxResult<()>;
    fn unfile(&mut self, tags: &[Digest], at: Time, claim: ClaimId) -> TxResult<()>;
    /// The newest claims filed under a tag at or after `since`, newest first.
    fn filed(&mut self, tag: Digest, since: Time, most: usize) -> TxResult<Vec<(Time, ClaimId)>>;
    /// The same, at or before `until`.
    fn filed_until(&mut self, tag: Digest, until: Time, most: usize) -> TxResult<Vec<ClaimId>>;
    /// Claims sent at or after `since` whose [`Claim::unseen_filing`] has this one's party,
    /// except those that have another value for this one's reference.
    fn unseen(&mut self, filing: &Filing, since: Time) -> TxResult<Vec<ClaimId>>;
    /// An account's claims that are due by `now`: the unsettled from the newest, then the others
    /// from the longest due.
    fn due(&mut self, account: AccountId, now: Time, most: usize) -> TxResult<Vec<ClaimId>>;

    /// A claim's own request, which is kept for as long as it may be resent.
    fn request(&mut self, claim: ClaimId) -> TxResult<Option<Request>>;
    fn put_request(&mut self, claim: ClaimId, request: &Request) -> TxResult<()>;
    fn forget_request(&mut self, claim: ClaimId) -> TxResult<()>;
    /// The oldest of the requests that were given this claim's answer.
    fn swallowed(&mut self, claim: ClaimId) -> TxResult<Option<Swallowed>>;
    fn put_swallowed(&mut self, claim: ClaimId, swallowed: &Swallowed) -> TxResult<()>;
    /// That of one call, or else all.
    fn forget_swallowed(&mut self, claim: ClaimId, call: Option<CallId>) -> TxResult<()>;
    fn answer(&mut self, claim: ClaimId, slot: Slot) -> TxResult<Option<Answer>>;
    fn put_answer(&mut self, claim: ClaimId, slot: Slot, answer: &Answer) -> TxResult<()>;

    /// Those of the subject's reservations that are not void.
    fn entries(&mut self, account: AccountId, subject: ClaimId) -> TxResult<Vec<Entry>>;
    fn append_entry(&mut self, account: AccountId, entry: &Entry) -> TxResult<()>;
    /// Zero for a meter that has never run.
    fn total(&mut self, meter: &Meter) -> TxResult<u64>;
    fn put_total(&mut self, meter: &Meter, total: u64) -> TxResult<()>;

    /// Replaces the row with the same id, if there is one.
    fn put_audit_row(&mut self, row: &AuditRow) -> TxResult<()>;
    fn complete_audit_row(&mut self, call: CallId, completion: &Completion) -> TxResult<()>;
    /// For a call that was forwarded, and that the vendor answered from memory.
    fn mark_replayed(&mut self, call: CallId) -> TxResult<()>;

    /// For the reports, of a subject that has changed with no call.
    fn note_change(&mut self, subject: ClaimId) -> TxResult<()>;

    fn review(&mut self, item: ItemId, kind: ReviewKind) -> TxResult<Option<Review>>;
    fn put_review(&mut self, review: &Review) -> TxResult<()>;
    /// Closes the item if there is one and it is open.
    fn close_review(&mut self, item: ItemId, kind: ReviewKind, how: &str) -> TxResult<()>;
    /// Queues an alert, unless one with its id has been queued before.
    fn alert(&mut self, alert: &Alert) -> TxResult<()>;
}

/// The claims of what [`Tx::filed`] lists.
pub(crate) fn claims_filed(
    tx: &mut dyn Tx,
    (tag, since, most): (Digest, Time, usize),
) -> TxResult<Vec<Claim>> {
    tx.filed(tag, since, most)?.into_iter().filter_map(|(_, id)| tx.claim(id).transpose()).collect()
}
